//! The ClusterSpec and WorkloadRun resources and their controllers.
