# Fifty nodes: two kinds of CPU server, and 160 GPUs of both vendors.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: mixed-50
spec:
  defaults:
    labels:
      joulie.io/managed: "true"
  pools:
    - {name: intel, profile: intel-xeon-2s-rapl, count: 16}
    - {name: epyc, profile: amd-epyc-2s-hsmp, count: 10}
    - {name: h100, profile: nvidia-h100-sxm-8gpu, count: 12}
    - {name: l40s, profile: nvidia-l40s-4gpu, count: 8}
    - {name: mi300x, profile: amd-instinct-mi300x-8gpu, count: 4}
