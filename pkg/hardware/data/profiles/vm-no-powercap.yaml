schemaVersion: 1
name: vm-no-powercap
description: A virtual machine of 8 CPUs that sees neither power nor clocks.
extends: parts/host

node:
  capacity: {memoryKi: 32000000, src: corpus:joulie}
  reserved: {cpu: 100m, memory: 512Mi}
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "Intel"
        feature.node.kubernetes.io/cpu-model.hypervisor: "KVM"

pci: []

cpu:
  src: corpus:joulie
  vendorID: GenuineIntel
  modelName: Intel(R) Xeon(R) Silver 4216 CPU @ 2.10GHz
  family: 6
  model: 85
  stepping: 7
  sockets: 8
  coresPerSocket: 1
  threadsPerCore: 1
  oneSocketPerVCPU: true
  hypervisor: KVM
  cpuMHz: 2100

physics:
  src: assumed:a guest cannot see its power
  cpu: {idlePkgW: 0, maxPkgW: 0}
