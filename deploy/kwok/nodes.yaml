# How KWOK keeps a fake Node Ready. The names are those of KWOK's own Stages, which these replace.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-initialize
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      # A new Node, one that the node controller has given up on, or one that has no address.
      - key: >-
          .status | any(.conditions[]?; .type == "Ready" and .status == "True")
          and any(.addresses[]?; .type == "Hostname")
        operator: NotIn
        values: ["true"]
  next:
    statusTemplate: |
      {{ $time := Now | Quote }}
      conditions:
      {{ range NodeConditions }}
        - type: {{ Quote .type }}
          status: {{ Quote .status }}
          reason: {{ Quote .reason }}
          message: KWOK plays this Node's kubelet
          lastHeartbeatTime: {{ $time }}
          lastTransitionTime: {{ $time }}
      {{ end }}
      {{ $ip := NodeIP }}
      {{ range .status.addresses }}{{ if eq .type "InternalIP" }}{{ $ip = .address }}{{ end }}{{ end }}
      addresses:
        - {type: Hostname, address: {{ Quote .metadata.name }} }
      {{ with $ip }}
        - {type: InternalIP, address: {{ Quote . }} }
      {{ end }}
      nodeInfo:
        kubeletVersion: {{ or .status.nodeInfo.kubeletVersion "kwok" | Quote }}
        operatingSystem: {{ or .status.nodeInfo.operatingSystem "linux" | Quote }}
        architecture: {{ or .status.nodeInfo.architecture "amd64" | Quote }}
---
# KWOK's renewals of the Node's Lease are the real heartbeat, so this one can be rare.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-heartbeat-with-lease
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - key: >-
          .status | any(.conditions[]?; .type == "Ready" and .status == "True")
          and any(.addresses[]?; .type == "Hostname")
        operator: In
        values: ["true"]
  delay:
    durationMilliseconds: 3000000
    jitterDurationMilliseconds: 3600000
  next:
    statusTemplate: |
      conditions:
        - {type: Ready, status: "True", lastHeartbeatTime: {{ Now | Quote }} }
