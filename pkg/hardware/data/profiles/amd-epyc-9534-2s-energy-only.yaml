schemaVersion: 1
name: amd-epyc-9534-2s-energy-only
description: Two EPYC 9534 with no power limit.
extends: parts/amd-host

cpu:
  src: corpus:joulie
  modelName: AMD EPYC 9534 64-Core Processor
  coresPerSocket: {v: 64, src: published:vendor}

cpufreq:
  src: measured:readings
  baseKHz: 2450000
  cpuinfoMaxKHz: 3718066
  availableKHz: [2450000, 1900000, 1500000]

physics:
  cpu:
    idlePkgW: {v: 40, src: assumed:no reading at idle}
    maxPkgW: {v: 280, src: published:vendor#TDP}
