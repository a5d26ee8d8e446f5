schemaVersion: 1
name: intel-xeon6-2s-no-powercap
description: Two Xeon 6787P under a kernel that has no RAPL driver for them.
extends: parts/intel-host

node:
  capacity: {memoryKi: 1056000000, src: corpus:joulie}
  reserved: {cpu: 2, memory: 8Gi}
  labels:
    cpu:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/cpu-model.vendor_id: "Intel"
        feature.node.kubernetes.io/cpu-model.family: "6"
        feature.node.kubernetes.io/cpu-model.id: "173"
        feature.node.kubernetes.io/cpu-model.hypervisor: "none"
    kernel:
      src: corpus:joulie
      values:
        feature.node.kubernetes.io/kernel-version.major: "6"
        feature.node.kubernetes.io/kernel-version.minor: "1"

cpu:
  src: corpus:joulie
  modelName: Intel(R) Xeon(R) 6787P
  family: 6
  model: 173
  stepping: 1
  coresPerSocket: {v: 86, src: published:vendor}

cpufreq:
  src: published:vendor
  cpuinfoMinKHz: {v: 800000, src: corpus:joulie}
  baseKHz: 2000000
  cpuinfoMaxKHz: 3800000

physics:
  cpu:
    idlePkgW: {v: 50, src: assumed:no reading at idle}
    maxPkgW: {v: 350, src: published:vendor#TDP}
