abortOnRunStalled: false
assertions:
- expect:
    completed: == 1
  name: all
  type: jobs
- expect: "> 1 kJ"
  name: joules
  type: energy
capture:
  interval: 15s
cluster:
  spec: one.yaml
  timing: dev
drain: 0s
duration: 1m
isolation: reuse
kwatt:
  powerPolicy: none
name: sample
schemaVersion: 1
seed: 0
simulator:
  set: {}
workload:
  baseSpeedPerCore: 1.0
  jobs:
  - name: solve
    requests:
      cpu: 8
    runtime: 20s
