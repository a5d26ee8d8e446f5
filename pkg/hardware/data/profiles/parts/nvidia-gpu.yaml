schemaVersion: 1
name: parts/nvidia-gpu
description: What the NVIDIA GPUs share.
extends: parts/gpu

node:
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]

gpus:
  vendor: nvidia
  labeller: gfd
  persistenceMode: enabled
  pci: {class: "0x030200", vendor: "0x10de"}
  tools: [{name: nvidia-smi}]
  clocks: {lockFloorAtIdle: true, locksResetOnDeinit: true, src: assumed:no reading under a lock}
