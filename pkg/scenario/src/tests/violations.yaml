schemaVersion: 2 # schemaVersion is "2", expected 1
name: other # name is "other", expected "trial"
seed: 1.5 # seed is "1.5"
colour: red # colour is an unknown key, expected one of schemaVersion
cluster:
  spec: small.yaml
  timing: fast # cluster.timing is "fast", expected one of dev, production
duration: 1m
drain: -1s # drain is "-1s"
abortOnRunStalled: "yes" # abortOnRunStalled is "yes", expected true or false
isolation: reuse # isolation is "reuse", expected cluster
workload:
  namespace: A_B # workload.namespace is "A_B"
  owner: me # workload.owner is "me", expected job or pod
  jobTTL: 1.5s # workload.jobTTL is "1.5s"
  baseSpeedPerCore: 0 # workload.baseSpeedPerCore is "0"
  placement:
    tolerations: [{operator: Is}] # workload.placement.tolerations[0].operator is "Is"
  jobs:
    - name: a
      class: eco # workload.jobs[0].class is "eco"
      count: 3
      every: 30s # workload.jobs[0].every makes the last group due at 60s
      pods: 0 # workload.jobs[0].pods is "0"
      requests: {cpu: 0} # workload.jobs[0].requests.cpu is "0"
      gpus: {resource: amd.com/gpu} # workload.jobs[0].gpus.resource is "amd.com/gpu", which no node offers
      runtime: 1s
      workClass: {cpu: fast} # workload.jobs[0].workClass.cpu is "fast"
      profile: {ioIntensity: 2} # workload.jobs[0].profile.ioIntensity is "2"
    - name: a # workload.jobs[1].name is "a", expected a name that is not in the list
      requests: {cpu: 1}
      profile: {gpuResponse: bert} # workload.jobs[1].profile.gpuResponse is "bert", which no whole GPU has
      gpus: {resource: nvidia.com/mig-1g} # workload.jobs[1].gpus.resource is "nvidia.com/mig-1g", expected
      runtime: 1s
    - {name: b, requests: {cpu: 1}} # workload.jobs[2].runtime is missing
    - {name: c, requests: {cpu: 1}, runtime: 1s, affinity: {near: x}} # workload.jobs[3] makes a bad record: podTemplate.affinity
    - nothing # workload.jobs[4] is "nothing", expected a mapping
joulie:
  inputPreset: rapl # joulie.inputPreset is "rapl"
  set: {x.env.NODE_POWER_URL: y} # joulie.set.x.env.NODE_POWER_URL is not for a scenario to set
  values: [values.yaml] # joulie.values[0] cannot be used: values.yaml:3: FACILITY_X is not
kwatt:
  cpuCap: 120% # kwatt.cpuCap is "120%"
  extender: ftp://x # kwatt.extender is "ftp://x"
variants: # variants has 5, expected at most 4
  - name: a
  - {name: b, kwatt: {policy: static}} # variants[1].kwatt.policy is an unknown key
  - name: "true" # variants[2].name is "true"
  - name: ../x # variants[3].name is "../x"
  - name: otlp # variants[4].name is "otlp"
capture:
  interval: 500ms # capture.interval is "500ms"
  prometheus: [{name: power, query: x}] # capture.prometheus[0].name is "power"
assertions:
  - {name: a, type: magic} # assertions[0].type is "magic"
  - {name: b, type: jobs, expect: "== 1"} # assertions[1].expect is "== 1", expected a mapping
  - {name: c, type: stall, expect: {stuck: "== 1"}} # assertions[2].expect.stuck is an unknown key
  - {name: d, type: latency, metric: slowdown, quantile: 1, expect: "< 1s"} # assertions[3].expect is "< 1s"
  - {name: e, type: latency, metric: duration, quantile: 0.4, expect: "< 1s"} # assertions[4].quantile is "0.4"
  - {name: f, type: energy, query: x, expect: "< 1kJ"} # assertions[5].query is an unknown key
  - {name: g, type: energy, scope: pool, expect: "< 1"} # assertions[6].scope is "pool"
  - {name: h, type: placement, class: performance} # assertions[7].forbidden names no class
  - {name: i, type: promql, query: x, at: start, expect: "< 1W"} # assertions[8].at is "start"
  - {name: j, type: events, severity: warn, expect: "< 1"} # assertions[9].event is missing
compare:
  - {name: a, metric: energy, variant: a, reference: b, expect: "< 1"} # compare[0].metric is "energy"
  - {name: b, metric: energy.total, variant: a, reference: c, expect: "< 1"} # compare[1].reference is "c"
  - {name: c, metric: energy.total, variant: a, reference: a, expect: "< 1"} # compare[2].reference is "a"
