# Six nodes: four with CPUs only and two with GPUs. The place to start.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: small
spec:
  defaults:
    labels:
      joulie.io/managed: "true"
    # What the nodes do while no workload runs.
    baseLoad:
      cpuUtil: 0.3
      memoryIntensity: 0.2
  pools:
    - name: cpu # cpu-0 to cpu-3
      profile: intel-xeon-2s-rapl
      count: 4
    - name: gpu # 4 x nvidia.com/gpu each
      profile: nvidia-h100-sxm-4gpu
      count: 2
      baseLoad: # added to the defaults, field by field
        gpuUtil: 0.8
        gpuClass: gpu.compute_bound
