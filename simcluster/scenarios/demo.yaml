schemaVersion: 1
name: demo
description: Half an hour to watch on the dashboard. The fast nodes follow a burst of urgent jobs.
cluster:
  spec: simcluster/clusters/small.yaml
duration: 30m
drain: 30m
kwatt: {powerPolicy: queue-aware, extender: builtin}
simulator:
  set: {env.SIM_SA_RECONCILE_INTERVAL: 1m, env.SIM_SA_PERF_PER_HP_NODE: "2"}
workload:
  namespace: demo
  placement:
    tolerations:
      - {key: kwok.x-k8s.io/node, operator: Exists}
      - {key: nvidia.com/gpu, operator: Exists}
  jobs:
    - {name: query, class: performance, count: 10, every: 45s, runtime: 6m, requests: {cpu: 24, memory: 16Gi}}
    - {name: etl, class: standard, count: 12, every: 2m, runtime: 5m, requests: {cpu: 32, memory: 32Gi}}
    - name: train
      class: standard
      count: 3
      every: 9m
      pods: 2
      gang: true
      runtime: 6m
      requests: {cpu: 8, memory: 64Gi}
      gpus: {resource: nvidia.com/gpu, count: 2}
      workClass: {gpu: gpu.compute_bound}
assertions:
  - {name: all-done, type: jobs, expect: {completedFraction: "== 1"}}
  - {name: never-on-eco, type: placement, class: performance, forbidden: [eco], graceSeconds: 0, expect: "== 0"}
  - {name: eco-is-used, type: jobs, nodeProfile: eco, expect: {completed: ">= 4"}}
  - {name: short-waits, type: latency, class: performance, metric: queueWait, quantile: 0.95, expect: "<= 2min", severity: warn}
