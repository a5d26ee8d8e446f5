# Eight equal CPU servers, so that a difference between two of them comes from the policy alone.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: one-rack
spec:
  defaults:
    labels:
      joulie.io/managed: "true"
  pools:
    - {name: cpu, profile: intel-xeon-2s-rapl, count: 8}
