# Two racks of different servers in a room with a warm corner.
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata:
  name: two-zones
spec:
  facility:
    ambientC: 22
    amplitudeC: 3
    periodH: 24
    coolingZones:
      - {name: cool, offsetC: -1}
      - {name: warm, offsetC: 6}
  pools:
    # Both pools share a prefix, and so number their nodes as one: n-1 to n-16.
    - name: intel
      profile: intel-xeon6-2s-tpmi
      count: 8
      prefix: n
      startIndex: 1
      rack: r1
      coolingZone: cool
    - name: amd
      profile: amd-epyc-2s-hsmp
      count: 8
      prefix: n
      startIndex: 9
      rack: r2
      coolingZone: warm
