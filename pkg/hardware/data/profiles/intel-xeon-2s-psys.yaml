schemaVersion: 1
name: intel-xeon-2s-psys
description: Two Xeon Gold 6530 with a RAPL zone for the whole platform.
extends: intel-xeon-6530-2s-rapl

node:
  capacity: {memoryKi: 528000000, src: corpus:joulie}
  reserved: {cpu: 1, memory: 4Gi}
  labels:
    pstate:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-hardware_multithreading: "true"
        feature.node.kubernetes.io/cpu-pstate.turbo: "true"
        feature.node.kubernetes.io/cpu-pstate.status: "active"
        feature.node.kubernetes.io/cpu-pstate.scaling_governor: "powersave"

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
        - repeat: once
          nameFormat: psys
          enabled: false
          energyUnitNJ: 1000000000
          powerUnitUW: 125000
          constraints:
            - {name: long_term, powerLimitUW: 0, timeWindowUS: 999424}
            - {name: short_term, powerLimitUW: 0, timeWindowUS: 976}

cpufreq:
  src: corpus:joulie
  driver: intel_pstate
  driverMode: active
  governor: powersave
  availableGovernors: [performance, powersave]
  hwp: true
  epp: {default: balance_performance}

physics:
  cpu:
    idlePkgW: {v: 40, src: assumed:no reading at idle}
  platform:
    otherW: {v: 15, src: assumed:no reading of psys}
