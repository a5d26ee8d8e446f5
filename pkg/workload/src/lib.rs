//! Plays a trace as Kubernetes pods: which objects to create and when, and what became of each job.
//!
//! A [`Plan`] is fixed when a run starts. A [`Run`] follows it: it is told the time and what has
//! been seen of its pods, and answers with what to create. The two engines, `legacy` and `v1`,
//! differ only in their [manifests](Plan::manifest).
//!
//! This crate has no I/O and no clock. It works out no progress or energy; the `World` does that.

mod options;
pub mod otlp;
mod plan;
mod run;

pub use options::{Completion, Engine, IntentStyle, Options, Owner, RunOptions, Toleration};
pub use plan::{Group, NodeShape, Plan, PlannedPod, PodTag, RUN_LABEL, Target, run_label};
pub use run::{
    Answer, Event, EventKind, Failure, JobTally, PodPhase, PodRecord, PodState, Progress, Run,
    Sighting, Stall, Usage,
};
