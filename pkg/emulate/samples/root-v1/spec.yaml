apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: sample
spec:
  pools:
    - { name: gpu, profile: nvidia-h100-sxm-4gpu, count: 1, rack: r1 }
