schemaVersion: 1
name: parts/amd-gpu
description: What the AMD GPUs share.
extends: parts/gpu

node:
  taints: [{key: amd.com/gpu, effect: NoSchedule}]

gpus:
  vendor: amd
  pci: {vendor: "0x1002"}

physics:
  gpu: {capSettleTauMS: 350, gatingOffIdleW: 20, src: assumed:the same on every AMD GPU}
