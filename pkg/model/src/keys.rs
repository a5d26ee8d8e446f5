//! The Kubernetes labels, annotations and taints that several crates must spell alike.

/// The annotation that marks a Node as fake, and the key of that Node's taint.
pub const FAKE_NODE: &str = "kwok.x-k8s.io/node";
/// The label that names the ClusterSpec of a Node.
pub const CLUSTER: &str = "sim.joulie.io/cluster";
/// The annotation that says a pod's work is done.
pub const COMPLETE: &str = "sim.joulie.io/complete";
