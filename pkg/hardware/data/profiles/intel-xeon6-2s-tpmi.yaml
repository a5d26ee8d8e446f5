schemaVersion: 1
name: intel-xeon6-2s-tpmi
description: Two Xeon 6787P with RAPL limits through TPMI.
extends: intel-xeon6-2s-no-powercap

node:
  labels:
    kernel:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/kernel-version.major: "6"
        feature.node.kubernetes.io/kernel-version.minor: "12"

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
          limitBits: 18
          constraints:
            - name: long_term
              powerLimitUW: 350000000
              maxPowerUW: 350000000
              timeWindowUS: 999424
            - name: short_term
              powerLimitUW: 420000000
              maxPowerUW: 875000000
              timeWindowUS: 976
            - name: peak_power
              powerLimitUW: 840000000
              maxPowerUW: 1750000000
          children:
            - {nameFormat: dram, enabled: false, energyUnitNJ: 61035}
        - repeat: once
          nameFormat: psys
          enabled: false
          energyUnitNJ: 61035
          powerUnitUW: 125000
          limitBits: 18
          constraints:
            - {name: long_term, powerLimitUW: 0, timeWindowUS: 999424}
            - {name: short_term, powerLimitUW: 0, timeWindowUS: 976}

cpufreq:
  uncore:
    src: corpus:joulie
    layout: per-cluster
    clustersPerDie: {v: 4, src: assumed:two compute and two I/O dies in a package}
    initialMinKHz: 800000
    initialMaxKHz: 2200000
    elc: true

physics:
  platform:
    otherW: {v: 20, src: assumed:no reading of psys}
