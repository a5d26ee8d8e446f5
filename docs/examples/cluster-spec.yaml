# Three CPU nodes, and a GPU node in a warm corner.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: lab
spec:
  facility:
    ambientC: 27
    amplitudeC: 0
    coolingZones:
      - {name: warm, offsetC: 5}
  pools:
    - name: lab-cpu # lab-cpu-0 to lab-cpu-2
      profile: intel-xeon-2s-rapl
      count: 3
    - name: lab-gpu # 4 x nvidia.com/gpu
      profile: nvidia-l40s-4gpu
      count: 1
      coolingZone: warm
