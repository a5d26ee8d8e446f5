schema: kwatt.sweep-file/v1
base: {traces: log.swf, cores-per-node: 4}
grid: {nodes: [2, 5]}
