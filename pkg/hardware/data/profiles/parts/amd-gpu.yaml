schemaVersion: 1
name: parts/amd-gpu
description: What the AMD GPUs share.
extends: parts/gpu

node:
  taints: [{key: amd.com/gpu, effect: NoSchedule}]

# The board's own display adapter comes before the GPUs.
pci:
  - {class: "0x030000", vendor: "0x1a03", drm: true, src: corpus:joulie}

gpus:
  src: corpus:joulie
  vendor: amd
  pci: {vendor: "0x1002"}
  dpm: {default: auto, unprivilegedSetIsNoop: true}
  tools:
    - name: rocm-smi
      variant: current
      requires:
        - paths: [/usr/bin/env]
          exit: 127
          stderr: "rocm-smi: /usr/bin/env: bad interpreter: No such file or directory"
        - paths: [/usr/bin/python3, /usr/local/bin/python3]
          exit: 127
          stderr: "/usr/bin/env: 'python3': No such file or directory"
    - name: amd-smi
      variant: "7.2"
      requires:
        - paths: [/usr/bin/env]
          exit: 127
          stderr: "amd-smi: /usr/bin/env: bad interpreter: No such file or directory"
        - paths: [/usr/bin/python3, /usr/local/bin/python3]
          exit: 127
          stderr: "/usr/bin/env: 'python3': No such file or directory"

physics:
  gpu: {capSettleTauMS: 350, gatingOffIdleW: 20, src: assumed:the same on every AMD GPU}
