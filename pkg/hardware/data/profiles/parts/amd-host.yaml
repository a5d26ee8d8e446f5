schemaVersion: 1
name: parts/amd-host
description: What the AMD servers share.
extends: [parts/host, parts/governors]

node:
  capacity: {memoryKi: 1584000000, src: corpus:joulie}
  reserved: {cpu: 2, memory: 1000Mi}
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "AMD"
        feature.node.kubernetes.io/cpu-model.family: "25"
        feature.node.kubernetes.io/cpu-model.id: "17"
        feature.node.kubernetes.io/cpu-model.hypervisor: "none"

cpu: {vendorID: AuthenticAMD, family: 25, model: 17, stepping: 1, src: corpus:joulie}

# RAPL counts energy here, but has no limits.
powercap:
  src: assumed:no reading of RAPL
  controlTypes:
    - name: intel-rapl
      zones:
        - repeat: per-package
          nameFormat: package-%d
          enabled: false
          energyUnitNJ: 15258
          children:
            - {nameFormat: core, enabled: false, energyUnitNJ: 15258}

cpufreq:
  driver: acpi-cpufreq
  governor: schedutil
  policyGrouping: per-cpu
  boost: true
  boostScope: global
  # The policies boot showing 0, although they boost.
  policyBoost: false
  cpuinfoMinKHz: {v: 1500000, src: measured:readings}

physics:
  cpu:
    coreFraction: {v: 0.7, src: assumed:no reading of the core zone}
