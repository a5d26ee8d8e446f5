schemaVersion: 1
name: intel-xeon-2s-rapl
description: Two Xeon Platinum 8260 with RAPL limits.
extends: parts/intel-host

node:
  capacity: {memoryKi: 791917286, src: corpus:joulie}
  reserved: {cpu: 1, memory: 4Gi}
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "Intel"
        feature.node.kubernetes.io/cpu-model.family: "6"
        feature.node.kubernetes.io/cpu-model.id: "85"
        feature.node.kubernetes.io/cpu-model.hypervisor: "none"

pci:
  - {class: "0x030000", vendor: "0x102b", src: corpus:joulie}

cpu:
  src: corpus:joulie
  modelName: Intel(R) Xeon(R) Platinum 8260 CPU @ 2.40GHz
  family: 6
  model: 85
  stepping: 7
  coresPerSocket: {v: 24, src: published:vendor}

powercap:
  src: measured:readings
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
              powerLimitUW: 165000000
              maxPowerUW: 165000000
              timeWindowUS: 999424
            - name: short_term
              powerLimitUW: 198000000
              maxPowerUW: 413000000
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
  baseKHz: 2400000
  cpuinfoMaxKHz: 3900000

physics:
  cpu:
    idlePkgW: {v: 40, src: assumed:no reading at idle}
    maxPkgW: {v: 165, src: published:vendor#TDP}
