schemaVersion: 1
name: intel-xeon-6530-2s-rapl
description: Two Xeon Gold 6530 with RAPL limits and passive intel_pstate.
extends: [parts/intel-host, parts/governors]

node:
  capacity: {memoryKi: 1073741824, src: corpus:joulie}
  reserved: {cpu: 2, memory: 1000Mi}
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "Intel"
        feature.node.kubernetes.io/cpu-model.family: "6"
        feature.node.kubernetes.io/cpu-model.id: "207"
        feature.node.kubernetes.io/cpu-model.hypervisor: "none"
    pstate:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-hardware_multithreading: "true"
        feature.node.kubernetes.io/cpu-pstate.turbo: "true"
        feature.node.kubernetes.io/cpu-pstate.status: "passive"

cpu:
  src: corpus:joulie
  modelName: INTEL(R) XEON(R) GOLD 6530
  family: 6
  model: 207
  stepping: 2
  coresPerSocket: {v: 32, src: published:vendor}

powercap:
  src: assumed:scaled from the TDP
  controlTypes:
    - name: intel-rapl
      zones:
        - repeat: per-package
          nameFormat: package-%d
          enabled: true
          energyUnitNJ: 61035
          powerUnitUW: 125000
          constraints:
            - name: long_term
              powerLimitUW: 270000000
              maxPowerUW: 270000000
              timeWindowUS: 999424
            - name: short_term
              powerLimitUW: 324000000
              maxPowerUW: 675000000
              timeWindowUS: 976
          children:
            - nameFormat: dram
              enabled: false
              energyUnitNJ: 61035
              constraints:
                - name: long_term
                  powerLimitUW: 0
                  maxPowerUW: 47250000
                  timeWindowUS: 976
                  rejectWrites: disabled

cpufreq:
  src: measured:readings
  driver: intel_cpufreq
  governor: schedutil
  hwp: false
  cpuinfoMinKHz: 800000
  baseKHz: 2100000
  cpuinfoMaxKHz: 4000000
  tunables:
    schedutil: {rate_limit_us: 500}

physics:
  cpu:
    idlePkgW: {v: 50, src: assumed:no reading at idle}
    maxPkgW: {v: 270, src: published:vendor#TDP}
