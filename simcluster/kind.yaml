# One real node, for the control plane and kwatt's pod. `make kind-up` uses it.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
networking:
  # Every Node is given a /24, fake or not. The default range would run out at 256.
  podSubnet: 10.240.0.0/12
# Lets a pod that asks for a GPU tolerate the GPU Nodes' taint. kind applies the patch whose version
# it uses itself.
kubeadmConfigPatches:
  - |
    apiVersion: kubeadm.k8s.io/v1beta3
    kind: ClusterConfiguration
    apiServer:
      extraArgs:
        enable-admission-plugins: NodeRestriction,ExtendedResourceToleration
  - |
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: ClusterConfiguration
    apiServer:
      extraArgs:
        - name: enable-admission-plugins
          value: NodeRestriction,ExtendedResourceToleration
nodes:
  - role: control-plane
