# Three ways to offer GPUs. Each node is tainted with its vendor's resource name.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: shared-gpus
spec:
  pools:
    - name: whole # 8 x amd.com/gpu
      profile: amd-instinct-mi300x-8gpu
      count: 1
    - name: mig # 56 x nvidia.com/mig-1g.12gb
      profile: nvidia-h100-nvl-8gpu
      count: 1
      overrides:
        gpus: {exposure: mig-mixed, migProfile: 1g.12gb, migDevicesPerGPU: 7}
    - name: turns # 16 x nvidia.com/gpu.shared
      profile: nvidia-l40s-4gpu
      count: 1
      overrides:
        gpus: {exposure: timeslice-rename, timesliceReplicas: 4}
