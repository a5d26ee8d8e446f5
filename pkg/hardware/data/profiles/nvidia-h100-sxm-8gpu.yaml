schemaVersion: 1
name: nvidia-h100-sxm-8gpu
description: Eight H100 SXM on two Xeon Platinum 8260.
extends: [intel-xeon-2s-rapl, parts/h100-sxm, parts/nvidia-smi-needs]

gpus:
  count: {v: 8, src: corpus:joulie}
  pci: {device: "0x2330", src: assumed:as on the node with four of them}
  limits:
    currentW: {v: 400, src: assumed:as on the H100 NVL node; unconfirmed}
