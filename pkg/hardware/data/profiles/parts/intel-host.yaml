schemaVersion: 1
name: parts/intel-host
description: What the Intel servers share.
extends: [parts/host, parts/active-pstate]

node:
  labels:
    pstate:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-hardware_multithreading: "true"
        feature.node.kubernetes.io/cpu-pstate.turbo: "true"
        feature.node.kubernetes.io/cpu-pstate.status: "active"
        feature.node.kubernetes.io/cpu-pstate.scaling_governor: "powersave"

cpu: {vendorID: GenuineIntel}

cpufreq:
  driver: intel_pstate
  governor: powersave
  policyGrouping: per-cpu
  hwp: true
  boost: true
  boostScope: no-turbo
