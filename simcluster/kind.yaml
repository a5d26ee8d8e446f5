# One real node, for the control plane and kwatt's pod. `make kind-up` uses it.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
networking:
  # Every Node is given a /24, fake or not. The default range would run out at 256.
  podSubnet: 10.240.0.0/12
nodes:
  - role: control-plane
