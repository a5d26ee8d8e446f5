//! The Kubernetes labels, annotations and taints that several crates must spell alike.

/// The annotation that marks a Node as fake, and the key of that Node's taint.
pub const FAKE_NODE: &str = "kwok.x-k8s.io/node";
/// The label that names the ClusterSpec of a Node.
pub const CLUSTER: &str = "sim.joulie.io/cluster";
/// The annotation that says a pod's work is done.
pub const COMPLETE: &str = "sim.joulie.io/complete";
/// The value of [`FAKE_NODE`].
pub const FAKE: &str = "fake";
/// The label that names the pool of a Node.
pub const POOL: &str = "sim.joulie.io/pool";
/// The annotation that names the hardware profile of a Node.
pub const PROFILE: &str = "sim.joulie.io/profile";

/// The annotation with a pod's id in its trace.
pub const JOB_ID: &str = "sim.joulie.io/jobId";
/// The annotation with a pod's class.
pub const WORKLOAD_CLASS: &str = "joulie.io/workload-class";
/// The annotation with how busy a pod keeps its cores, in percent.
pub const CPU_UTILIZATION: &str = "sim.joulie.io/cpu-util-pct";
/// The same for its GPUs.
pub const GPU_UTILIZATION: &str = "sim.joulie.io/gpu-util-pct";
/// The annotation with a pod's memory intensity, in percent.
pub const MEMORY_INTENSITY: &str = "sim.joulie.io/memory-pressure-pct";
/// The annotation with a pod's I/O intensity, from 0 to 1.
pub const IO_INTENSITY: &str = "sim.joulie.io/io-intensity";
