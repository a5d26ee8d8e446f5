schemaVersion: 1
name: nvidia-h100-sxm-8gpu
description: Eight H100 SXM on two Xeon Platinum 8260.
extends: [intel-xeon-2s-rapl, parts/h100-sxm]

gpus:
  count: {v: 8, src: corpus:joulie}
  limits:
    currentW: {v: 400, src: assumed:as on the H100 NVL node; unconfirmed}
