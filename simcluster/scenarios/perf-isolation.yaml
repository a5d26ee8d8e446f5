schemaVersion: 1
name: perf-isolation
description: With half the nodes slowed, the extender keeps performance jobs on the others.
cluster:
  spec: simcluster/clusters/one-rack.yaml
duration: 20m
drain: 40m
kwatt: {powerPolicy: static, performanceShare: 0.5, cpuEcoPercent: 55, extender: builtin}
workload:
  namespace: perf-isolation
  jobs:
    - &busy
      name: urgent
      class: performance
      count: 12
      every: 80s
      runtime: 4m
      requests: {cpu: 80, memory: 32Gi}
      workClass: {cpu: cpu.compute_bound}
      profile: {cpuUtilization: 1, memoryIntensity: 0.1}
    - {<<: *busy, name: patient, class: standard}
assertions:
  - {name: all-done, type: jobs, expect: {completedFraction: "== 1"}}
  - {name: never-on-eco, type: placement, class: performance, forbidden: [eco, draining], graceSeconds: 0, expect: "== 0"}
  # These servers' own governor costs 13 %.
  - {name: not-capped, type: latency, class: performance, metric: slowdown, quantile: max, expect: "<= 1.15"}
  # Without these two, the checks above would hold in a cluster that slows nobody.
  - {name: eco-is-used, type: jobs, class: standard, nodeProfile: eco, expect: {completed: ">= 6"}}
  - {name: eco-is-slower, type: latency, nodeProfile: eco, metric: slowdown, quantile: 0.5, reference: {class: performance}, expect: "> 1.05"}
