schemaVersion: 1
name: nvidia-l40s-4gpu
description: Four L40S on two EPYC 9534.
extends: [amd-epyc-9534-2s-energy-only, parts/nvidia-gpu]

gpus:
  src: corpus:joulie
  count: 4
  product: NVIDIA L40S
  pci: {device: "0x26b9"}
  architecture: ampere
  computeCapability: "8.9"
  memoryMiB: 46068
  persistenceMode: disabled
  limits: {minW: 100, defaultW: 350, maxW: 350, src: published:vendor}
  clocks:
    sm: {minMHz: 210, maxMHz: 2520, idleMHz: 210}
    mem: {minMHz: 405, maxMHz: 9001, runtimeLock: true}
    idlePState: P8
    supported:
      memMHz: [9001, 5001, 810, 405]
      smMaxByMem: {405: 645, src: assumed:as on other boards with this lowest memory clock}
  transfer: {peerLinkGBps: 32}

physics:
  gpu: {idleW: 36.3, src: measured:readings}
