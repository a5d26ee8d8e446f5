schemaVersion: 1
name: nvidia-h100-sxm-4gpu
description: Four H100 SXM on two Xeon Gold 6530.
extends: [intel-xeon-6530-2s-rapl, parts/h100-sxm]

gpus:
  count: {v: 4, src: corpus:joulie}
  pci: {device: "0x2330"}
