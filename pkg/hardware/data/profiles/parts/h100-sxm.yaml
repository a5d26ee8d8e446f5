schemaVersion: 1
name: parts/h100-sxm
description: What the H100 SXM boards share.
extends: parts/h100

gpus:
  src: corpus:joulie
  product: NVIDIA H100 80GB HBM3
  memoryMiB: 81559
  limits: {defaultW: 700, maxW: 700, src: published:vendor}
  clocks:
    sm: {maxMHz: 1980}
  transfer: {peerLinkGBps: 450}

physics:
  gpu: {idleW: 69.6, src: measured:readings}
