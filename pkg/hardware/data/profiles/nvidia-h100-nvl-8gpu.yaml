schemaVersion: 1
name: nvidia-h100-nvl-8gpu
description: Eight H100 NVL on two Xeon Platinum 8260.
extends: [intel-xeon-2s-rapl, parts/h100, parts/nvidia-smi-needs]

gpus:
  src: corpus:joulie
  count: 8
  product: NVIDIA H100 NVL
  pci: {device: "0x2321"}
  memoryMiB: 95830
  limits:
    defaultW: {v: 310, src: published:vendor}
    maxW: {v: 400, src: published:vendor}
    currentW: 400
  clocks:
    sm: {maxMHz: 1785}
  transfer: {peerLinkGBps: 64}

physics:
  gpu: {idleW: 58.6, src: measured:readings}
