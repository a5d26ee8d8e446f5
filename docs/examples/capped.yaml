# Do jobs use less energy under a CPU cap, and still end in time?
schemaVersion: 1
name: capped # the file's stem
cluster: {spec: simcluster/clusters/small.yaml}
duration: 10m # jobs are submitted for so long,
drain: 20m # and may take so much longer
workload:
  jobs:
    - name: solve
      count: 4
      every: 1m
      runtime: 5m
      requests: {cpu: 90}
      workClass: {cpu: cpu.compute_bound}
      profile: {cpuUtilization: 1, memoryIntensity: 0.1}
variants:
  - {name: plain}
  - {name: capped, kwatt: {cpuCap: 55%}}
assertions:
  - {name: done, type: jobs, expect: {completedFraction: "== 1"}}
  - {name: quick, type: latency, metric: runTime, quantile: 0.95, expect: "<= 10 min"}
compare:
  - {name: saves, metric: class.standard.energy, variant: capped, reference: plain, expect: "< 1"}
