apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: one}
spec: {pools: [{name: cpu, profile: intel-xeon-2s-rapl, count: 1}]}
