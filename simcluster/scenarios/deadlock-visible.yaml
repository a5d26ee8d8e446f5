schemaVersion: 1
name: deadlock-visible
description: Two gangs each hold GPUs that the other lacks. That must be reported, and not waited out.
# Either gang fits the 8 GPUs alone. But a short job has one of them when "wide" (2 pods of 4 GPUs)
# comes, so only one of its pods starts. "narrow" (4 pods of 2) then takes what is left, and the
# scheduler, which knows nothing of gangs, takes nothing back.
cluster:
  spec: simcluster/clusters/small.yaml
duration: 30m
drain: 30m
abortOnRunStalled: true
workload:
  namespace: deadlock
  stallReport: 5m
  placement:
    tolerations:
      - {key: kwok.x-k8s.io/node, operator: Exists}
      - {key: nvidia.com/gpu, operator: Exists}
  trace: simcluster/scenarios/traces/deadlock.jsonl
assertions:
  - {name: reported, type: stall, expect: {gangIncomplete: "== 3", noProgress: "== 0", runStalled: "== 1"}}
  - {name: only-the-short-job-ends, type: jobs, expect: {completed: "== 1", failed: "== 0", incomplete: "== 6"}}
  - {name: waiting-burns-energy, type: energy, scope: "class:standard", hwType: gpu, expect: ">= 1MJ"}
