//! The ClusterSpec and WorkloadRun resources and their controllers.
//!
//! A ClusterSpec becomes fake Nodes, and a WorkloadRun becomes a run. Each controller keeps a
//! mirror of the objects that it needs, compares all of it with what should be whenever something
//! changes, and writes only the differences.
//!
//! This crate checks no spec by itself and simulates nothing. It creates no Job or pod.

mod cluster_spec;
mod definitions;
mod mirror;
mod render;
mod retry;
mod status;
#[cfg(test)]
mod testing;
mod workload_run;

pub use cluster_spec::{MOST_NODES, run_cluster_specs};
pub use definitions::definitions;
pub use render::{render_nodes, render_yaml};
pub use workload_run::run_workload_runs;
