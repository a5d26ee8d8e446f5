apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: live}
spec:
  pools:
    - {name: cpu, profile: intel-xeon-2s-rapl, count: 1}
    - name: gpu
      profile: nvidia-l40s-4gpu
      count: 1
      baseLoad:
        cpuUtil: 0.9
        gpuUtil: 0.95
        memoryIntensity: 0.2
        cpuClass: cpu.compute_bound
        gpuClass: gpu.compute_bound
