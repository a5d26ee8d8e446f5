//! Scenarios: what a policy must do, and whether it did.
//!
//! This crate reads and writes files. It starts no process, opens no socket and reads no clock:
//! carrying a run out is left to a runner, which goes through these steps.
//!
//! 1. [`validate`] reads a scenario file and all that it names, and gives a [`Valid`] scenario.
//! 2. [`plan`] writes the run folder. Unless [`Plan::is_refused`], the run can begin.
//! 3. For each of [`Plan::variants`], the runner plays [`Folder::trace`] on [`Valid::cluster_file`]
//!    with the [`Variant`]'s settings and [`Workload::options`], until all jobs have ended, or
//!    [`Scenario::deadline`], or a stall if [`Scenario::aborts_on_stall`]. It leaves the files below.
//! 4. [`evaluate`] judges the folder from its files alone, and gives the exit code.
//!
//! | In a variant's [`Folder`] | Written by | Read for |
//! |---|---|---|
//! | `variant.json`, `trace.jsonl`, and `scenario.effective.yaml` there or above | [`plan`] | everything |
//! | `run-end.json` | [`Folder::record_end`], last, however the run ended | the status, and which checks apply |
//! | `otlp/simulator.logs.jsonl` | the simulator | `jobs`, `latency`, `stall`, `placement`, `events` |
//! | `otlp/simulator.metrics.jsonl` | the simulator | `energy`, `twinPower` |
//! | `k8s/{nodes,pods,jobs,nodetwins,nodehardwares}-end.yaml` | [`Folder::record_objects`] | `objects` |
//! | `otlp/harness.metrics.jsonl` | [`Folder::record_twins`], [`Folder::record_capture`] | `twinPower` |
//! | `prometheus.json` | [`Folder::record_answers`], if there is a Prometheus | `promql` |
//!
//! The simulator's two files are those of [`kwatt_workload::otlp`]. Their times are the start of the
//! run plus simulated time, and samples of twins must be stamped by the same clock.

mod evaluate;
mod file;
mod folder;
mod plan;
#[cfg(test)]
mod tests;
mod trace;
mod validate;

pub use evaluate::{Evaluation, Skipped, evaluate};
pub use file::{Capture, Extender, Isolation, Joulie, Kwatt, Policy, Scenario, Variant, Workload};
pub use folder::{End, Folder, Git, JoulieState, Mode, Moment, Objects, Reason};
pub use plan::{Plan, PlannedVariant, plan};
pub use validate::{Valid, Violations, validate};
