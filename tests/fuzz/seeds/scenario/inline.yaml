schemaVersion: 1
name: mine
cluster: {spec: simcluster/clusters/small.yaml}
duration: 20m
drain: 1h
workload:
  jobs:
    - {name: web, class: performance, count: 3, every: 1m, runtime: 3m, requests: {cpu: 8, memory: 4Gi}}
    - {name: train, class: standard, pods: 2, gang: true, runtime: 6m, requests: {cpu: 8}, gpus: {resource: nvidia.com/gpu, count: 2}}
assertions:
  - {name: done, type: jobs, expect: {completed: "== 5"}}
  - {name: quick, type: latency, metric: runTime, quantile: 0.5, expect: ">= 6min"}
  - {name: thrifty, type: energy, scope: "class:standard", hwType: gpu, expect: "<= 300kJ"}
