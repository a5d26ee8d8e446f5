schemaVersion: 1
name: smoke
description: Nine jobs of every shape go through the whole machinery, in about seven minutes.
cluster:
  spec: simcluster/clusters/small.yaml
duration: 20m
# A run ends with its last job. The room is for a busy machine at a high --speed, where a second
# of the control plane's counts as minutes of waiting. No check below depends on waiting.
drain: 4h
workload:
  namespace: smoke
  stallReport: 2h
  jobs:
    - {name: web, class: performance, count: 3, every: 1m, runtime: 3m, requests: {cpu: 8, memory: 4Gi}}
    - {name: etl, class: standard, count: 3, every: 1m, runtime: 4m, requests: {cpu: 16, memory: 16Gi}}
    - name: infer
      class: performance
      runtime: 5m
      requests: {cpu: 4, memory: 8Gi}
      gpus: {resource: nvidia.com/gpu, count: 1}
      tolerations: &gpu [{key: nvidia.com/gpu, operator: Exists}]
    - name: train
      class: standard
      pods: 2
      gang: true
      runtime: 6m
      requests: {cpu: 8, memory: 32Gi}
      gpus: {resource: nvidia.com/gpu, count: 2}
      tolerations: *gpu
assertions:
  - {name: all-done, type: jobs, expect: {completed: "== 9", failed: "== 0", incomplete: "== 0"}}
  - {name: no-stall, type: stall, expect: {gangIncomplete: "== 0", noProgress: "== 0", runStalled: "== 0"}}
  - {name: no-job-is-cut-short, type: latency, metric: runTime, workload: train, quantile: 0.5, expect: ">= 6min"}
  - {name: no-job-is-capped, type: latency, metric: slowdown, class: performance, quantile: max, expect: "<= 1.2"}
  - {name: gpus-draw-power, type: energy, scope: "class:standard", hwType: gpu, expect: ">= 300kJ"}
  - name: the-gang-is-one
    type: events
    event: joulie.sim.job.submitted
    where: {joulie.sim.gang: "true"}
    expect: "== 2"
