schemaVersion: 1
name: amd-epyc-2s-hsmp
description: Two EPYC 9655 with a power limit through HSMP.
extends: [parts/amd-host, parts/active-pstate]

node:
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "AMD"
        feature.node.kubernetes.io/cpu-model.family: "26"
        feature.node.kubernetes.io/cpu-model.id: "2"
        feature.node.kubernetes.io/cpu-model.hypervisor: "none"
    kernel:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/kernel-version.major: "6"
        feature.node.kubernetes.io/kernel-version.minor: "16"

cpu:
  src: corpus:joulie
  modelName: AMD EPYC 9655 96-Core Processor
  family: 26
  model: 2
  stepping: 1
  coresPerSocket: {v: 96, src: published:vendor}

cpufreq:
  src: published:vendor
  driver: amd-pstate-epp
  governor: performance
  boostScope: per-cpu
  policyBoost: true
  cpuinfoMinKHz: {v: 1500000, src: corpus:joulie}
  baseKHz: 2600000
  cpuinfoMaxKHz: 4500000

hsmp: {layout: platform, capMaxUW: 400000000, capDefaultUW: 400000000, src: published:vendor#TDP}

physics:
  cpu:
    idlePkgW: {v: 45, src: assumed:no reading at idle}
    maxPkgW: {v: 400, src: published:vendor#TDP}
  hsmp:
    settleTauMS: {v: 1000, src: assumed:as long as RAPL's window}
