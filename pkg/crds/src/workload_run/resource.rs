//! The WorkloadRun resource.

#![expect(clippy::duplicated_attributes, reason = "printer columns may have the same type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use kwatt_live::{JobTally, RunOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::definitions::for_kubernetes;

/// What to play, and how. An edit has no effect once the run has started.
#[derive(Debug, Clone, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sim.joulie.io",
    version = "v1alpha1",
    kind = "WorkloadRun",
    namespaced,
    category = "kwatt",
    doc = "One play of a trace, as Jobs and pods on the fake Nodes.",
    status = "Status",
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Jobs", type_ = "integer", json_path = ".status.jobs.total"),
    printcolumn(name = "Running", type_ = "integer", json_path = ".status.jobs.running"),
    printcolumn(name = "Completed", type_ = "integer", json_path = ".status.jobs.completed"),
    printcolumn(name = "Failed", type_ = "integer", json_path = ".status.jobs.failed"),
    printcolumn(name = "Joules", type_ = "integer", json_path = ".status.energyJoules"),
    printcolumn(name = "Seconds", type_ = "integer", json_path = ".status.elapsedSeconds"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[schemars(transform = for_kubernetes)]
pub(crate) struct Spec {
    pub(super) trace: Trace,
    /// One that is left out takes the server's default, but the namespace is this resource's own.
    #[serde(default)]
    pub(super) options: RunOptions,
}

/// Where the trace is: exactly one of these. It may have any format that `kwatt run` reads.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Trace {
    /// Its text.
    pub(super) inline: Option<String>,
    /// An entry of a ConfigMap in this namespace.
    pub(super) config_map: Option<ConfigMapEntry>,
    /// A file or folder inside kwatt's SIM_RUNS_DIR, from which a relative path counts.
    pub(super) path: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct ConfigMapEntry {
    /// The ConfigMap's name.
    pub(super) name: String,
    /// A key of its data or binaryData. The value may be gzipped.
    pub(super) key: String,
}

/// How far the run is. Its figures are those of the last change in its jobs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(transform = for_kubernetes)]
pub(crate) struct Status {
    /// The generation of the spec that kwatt has seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) observed_generation: Option<i64>,
    pub(super) phase: Phase,
    /// Its name in the run API and in its results, once it has started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) run_id: Option<String>,
    /// When it started by the simulated clock, as RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) started_at: Option<String>,
    /// Its jobs by state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) jobs: Option<JobTally>,
    /// The cluster's IT energy while it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) energy_joules: Option<f64>,
    /// How long it has run, in simulated time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) elapsed_seconds: Option<f64>,
    /// The folder of its result files, where kwatt runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) results: Option<String>,
    /// Valid: nothing is known to be wrong with the spec or its trace. Finished: the run has ended
    /// in any way. Complete: every job has completed.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub(super) conditions: Vec<Condition>,
}

/// Pending until its turn, then Running. Finished when every job has ended, Aborted if it was ended
/// before that, and Failed if it is invalid or has no results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) enum Phase {
    #[default]
    Pending,
    Running,
    Finished,
    Aborted,
    Failed,
}
