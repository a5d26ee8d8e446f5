schemaVersion: 1
name: amd-epyc-2s-energy-only
description: Two EPYC 9654 with a measured load curve and no power limit.
extends: parts/amd-host

cpu:
  src: corpus:joulie
  modelName: AMD EPYC 9654 96-Core Processor
  coresPerSocket: {v: 96, src: published:vendor}

cpufreq:
  src: measured:readings
  baseKHz: 2400000
  cpuinfoMaxKHz: 3707812
  availableKHz: [2400000, 1900000, 1500000]

physics:
  cpu:
    model: {v: catalog-curve, src: published:specpower}
    maxPkgW: {v: 360, src: published:vendor#TDP}
