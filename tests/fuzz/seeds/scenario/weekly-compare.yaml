schemaVersion: 1
name: mine
description: One workload with no power management, with one cap for all, and with two tiers of nodes.
cluster:
  spec: simcluster/clusters/small.yaml
duration: 60m
drain: 40m
variants:
  - {name: baseline}
  - {name: capped, kwatt: {cpuCap: 60%, gpuCap: 55%}}
  - name: tiered
    kwatt: {powerPolicy: static, performanceShare: 0.5, cpuEcoPercent: 60, gpuEcoPercent: 55, extender: builtin}
workload:
  namespace: weekly
  placement:
    tolerations:
      - {key: kwok.x-k8s.io/node, operator: Exists}
      - {key: nvidia.com/gpu, operator: Exists}
  jobs:
    - &train
      name: serve
      class: performance
      count: 12
      every: 4m30s
      runtime: 6m
      requests: {cpu: 4, memory: 32Gi}
      gpus: {resource: nvidia.com/gpu, count: 1}
      workClass: {gpu: gpu.compute_bound}
      profile: {gpuUtilization: 0.95}
    - {<<: *train, name: train, class: standard, count: 16, every: 3m, runtime: 8m}
    - name: solve
      class: standard
      count: 20
      every: 2m30s
      runtime: 6m
      requests: {cpu: 80, memory: 64Gi}
      workClass: {cpu: cpu.compute_bound}
      profile: {cpuUtilization: 1}
assertions:
  - {name: all-done, type: jobs, expect: {completedFraction: "== 1"}}
compare:
  - {name: a-cap-saves-energy, metric: class.standard.energy, variant: capped, reference: baseline, expect: "< 0.97"}
  - {name: a-cap-slows-urgent-jobs, metric: class.performance.slowdown.p50, variant: capped, reference: baseline, expect: "> 1.1"}
  - {name: tiers-save-energy, metric: class.standard.energy, variant: tiered, reference: baseline, expect: "< 0.97"}
  - {name: tiers-spare-urgent-jobs, metric: class.performance.slowdown.p95, variant: tiered, reference: baseline, expect: "<= 1.02"}
