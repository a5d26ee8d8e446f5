schemaVersion: 1
name: mine
description: What capping half the nodes costs compute-bound jobs, and what a deeper cap adds.
cluster:
  spec: simcluster/clusters/one-rack.yaml
duration: 20m
drain: 40m
kwatt: {powerPolicy: static, performanceShare: 0.5}
variants:
  - {name: mild, kwatt: {cpuEcoPercent: 63}}
  - {name: deep, kwatt: {cpuEcoPercent: 55}}
workload:
  namespace: cap-cost
  jobs:
    # Each wave has one pod for every node, so both halves do the same work.
    - name: solve
      class: standard
      count: 2
      every: 10m
      pods: 8
      runtime: 6m
      requests: {cpu: 90, memory: 64Gi}
      workClass: {cpu: cpu.compute_bound}
      profile: {cpuUtilization: 1, memoryIntensity: 0.1}
assertions:
  - {name: all-done, type: jobs, expect: {completedFraction: "== 1"}}
  - name: eco-is-slower
    type: latency
    nodeProfile: eco
    metric: slowdown
    quantile: 0.5
    reference: {nodeProfile: performance}
    expect: "> 1.05"
compare:
  - {name: deeper-is-slower, metric: class.standard.slowdown.max, variant: deep, reference: mild, expect: "> 1.05"}
  - {name: deeper-saves-energy, metric: class.standard.energy, variant: deep, reference: mild, expect: "< 1"}
