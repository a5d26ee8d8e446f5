schemaVersion: 1
name: nightly-mixed
description: An hour of generated machine-learning work on fifty nodes, under the queue-aware policy.
seed: 7
cluster:
  spec: simcluster/clusters/mixed-50.yaml
duration: 60m
drain: 20m
kwatt: {powerPolicy: queue-aware, extender: builtin}
simulator:
  set: {env.SIM_SA_RECONCILE_INTERVAL: 1m}
workload:
  namespace: nightly
  stallReport: 10m
  placement:
    tolerations:
      - {key: kwok.x-k8s.io/node, operator: Exists}
      - {key: nvidia.com/gpu, operator: Exists}
      - {key: amd.com/gpu, operator: Exists}
  generate:
    workloadgen:
      jobs: 250
      mean-inter-arrival-sec: 3
      arrival-window-sec: 3300
      max-duration-sec: 600
      gpu-ratio: 0.6
      amd-gpu-ratio: 0.15
      perf-ratio: 0.15
      compute-bound-perf-boost: 2
assertions:
  - {name: nearly-all-done, type: jobs, expect: {completedFraction: ">= 0.95", failed: "== 0"}}
  - {name: no-stall, type: stall, expect: {noProgress: "== 0", runStalled: "== 0"}}
  - {name: never-on-eco, type: placement, class: performance, forbidden: [eco], expect: "== 0"}
  - {name: urgent-jobs-are-fast, type: latency, class: performance, metric: slowdown, quantile: 0.5, expect: "<= 1.15"}
  - {name: energy, type: energy, scope: total, expect: "<= 110MJ"}
