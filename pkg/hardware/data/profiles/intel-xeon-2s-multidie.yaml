schemaVersion: 1
name: intel-xeon-2s-multidie
description: Two Xeon Platinum 9282 with RAPL limits on each of their two dies.
extends: parts/intel-host

node:
  capacity: {memoryKi: 790000000, src: corpus:joulie}
  reserved: {cpu: 2, memory: 8Gi}
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "Intel"
        feature.node.kubernetes.io/cpu-model.family: "6"
        feature.node.kubernetes.io/cpu-model.id: "85"
        feature.node.kubernetes.io/cpu-model.hypervisor: "none"

cpu:
  src: corpus:joulie
  modelName: Intel(R) Xeon(R) Platinum 9282 CPU @ 2.60GHz
  family: 6
  model: 85
  stepping: 7
  coresPerSocket: {v: 56, src: published:vendor}
  diesPerPackage: 2

powercap:
  src: assumed:scaled from the TDP
  controlTypes:
    - name: intel-rapl
      zones:
        - repeat: per-die
          nameFormat: package-%d-die-%d
          enabled: true
          energyUnitNJ: 61035
          powerUnitUW: 125000
          constraints:
            - name: long_term
              powerLimitUW: 200000000
              maxPowerUW: 200000000
              timeWindowUS: 999424
            - name: short_term
              powerLimitUW: 240000000
              maxPowerUW: 500000000
              timeWindowUS: 976
          children:
            - nameFormat: dram
              enabled: false
              energyUnitNJ: 15300
              constraints:
                - name: long_term
                  powerLimitUW: 0
                  maxPowerUW: 47250000
                  timeWindowUS: 976
                  rejectWrites: disabled

cpufreq:
  src: published:vendor
  cpuinfoMinKHz: {v: 1000000, src: corpus:joulie}
  baseKHz: 2600000
  cpuinfoMaxKHz: 3800000
  uncore: {layout: per-die, initialMinKHz: 1200000, initialMaxKHz: 2400000, src: corpus:joulie}

physics:
  cpu:
    idlePkgW: {v: 80, src: assumed:no reading at idle}
    maxPkgW: {v: 400, src: published:vendor#TDP}
  dram:
    wattsPerSocket: {v: 16, src: assumed:twice that of one die}
