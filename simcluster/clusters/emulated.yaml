# One node for each interface that power agents use. The default of `kwatt cluster up --emulate`.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: emulated
spec:
  defaults:
    labels:
      joulie.io/managed: "true"
    # Busy enough for a limit to show while no workload runs.
    baseLoad:
      cpuUtil: 0.8
      gpuUtil: 0.9
      gpuClass: gpu.compute_bound
  pools:
    - name: intel # intel-0: powercap and intel_pstate
      profile: intel-xeon-2s-rapl
      count: 1
    - name: amd # amd-0: HSMP and amd-pstate
      profile: amd-epyc-2s-hsmp
      count: 1
    - name: nvidia # nvidia-0: nvidia-smi and NVML
      profile: nvidia-h100-sxm-4gpu
      count: 1
    - name: instinct # instinct-0: amdgpu's hwmon, rocm-smi and amd-smi
      profile: amd-instinct-mi300x-8gpu
      count: 1
