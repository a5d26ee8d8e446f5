schemaVersion: 1
name: intel-flex-170-4gpu
description: Four Data Center GPU Flex 170 on two Xeon Gold 6530.
extends: [intel-xeon-6530-2s-rapl, parts/gpu]

node:
  labels:
    gpu:
      src: corpus:joulie
      values:
        intel.feature.node.kubernetes.io/gpu: "true"
        gpu.intel.com/family: "Flex_Series"
        gpu.intel.com/product: "Flex_170"
        gpu.intel.com/device.count: "4"
        gpu.intel.com/device-id.0380-56c0.present: "true"
        gpu.intel.com/device-id.0380-56c0.count: "4"

gpus:
  src: corpus:joulie
  vendor: intel
  count: 4
  product: Intel Data Center GPU Flex 170
  pci: {class: "0x038000", vendor: "0x8086", device: "0x56c0"}
  intel: {driver: i915, powerUnitShift: 3, maxIntervalMS: 1000}
  limits:
    src: published:vendor
    minW: {v: 40, src: assumed:no minimum is published}
    defaultW: 150
    maxW: 150

physics:
  gpu: {idleW: 30, src: assumed:no reading at idle}
