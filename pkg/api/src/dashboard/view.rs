//! All that one refresh of the page shows, read at one instant.

use std::sync::Arc;

use axum::extract::State;
use kwatt_live::{RunStatus, Site};
use kwatt_openapi::{Json, Parameters};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::history::PowerSample;
use super::jobs::{JobTable, Stage};
use super::nodes::{NodeDetail, NodeGroup};
use crate::App;
use crate::answer::Answer;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Wishes {
    /// The node to show in full.
    node: String,
    /// The `time` of the newest sample that is known. Without a number, all are given.
    since: String,
    /// `running`, `waiting` or `ended` lists only such jobs.
    stage: String,
    /// Lists only the jobs of this node.
    jobs_on: String,
}

/// What the dashboard shows. Its shape follows the page, and may change with any version.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DashboardView<'a> {
    role: ReplicaRole,
    /// Whether Nodes and pods have been listed.
    is_ready: bool,
    /// Simulated seconds to each real one.
    speed: f64,
    now: PowerSample,
    /// One sample for each real second of the last hour, oldest first.
    history: Vec<PowerSample>,
    cluster: ClusterFigures,
    groups: Vec<NodeGroup<'a>>,
    /// The node that was asked for, if it exists.
    node: Option<NodeDetail<'a>>,
    /// The active or last run, without its folder.
    run: Option<RunStatus>,
    jobs: JobTable,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReplicaRole {
    /// It has no API server.
    Offline,
    /// It reads from the API server, and does not hold the Lease.
    Observer,
    /// It writes to the API server.
    Leader,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClusterFigures {
    /// The highest instant IT power since the process started.
    peak_watts: f64,
    /// IT energy, as `/debug/energy` has it.
    joules: f64,
    pue: f64,
    /// The busy share of all cores.
    cpu_busy: f64,
    /// The busy share of all GPUs.
    gpu_busy: f64,
}

pub(crate) async fn view(
    State(app): State<Arc<App>>,
    Parameters(Wishes { node, since, stage, jobs_on }): Parameters<Wishes>,
) -> Answer<Json<DashboardView<'static>>> {
    // Read first, so that no sample is later than the report.
    let history = app.history.since(since.parse().unwrap_or(f64::NEG_INFINITY));
    let read = move |site: &mut Site| {
        let jobs_on = Some(jobs_on.as_str()).filter(|name| !name.is_empty());
        let jobs = JobTable::of(site, Stage::named(&stage), jobs_on);
        (site.report(), jobs, RunStatus::of(site), site.is_ready(), site.is_leading())
    };
    let (report, jobs, run, is_ready, is_leading) = app.site.call(read).await?;
    let report = app.with_ledgers(report).await?;
    let cluster = &report.cluster;
    let view = DashboardView {
        role: match &app.runs {
            None => ReplicaRole::Offline,
            Some(_) if is_leading => ReplicaRole::Leader,
            Some(_) => ReplicaRole::Observer,
        },
        is_ready,
        speed: app.site.speed(),
        now: PowerSample::of(cluster),
        history,
        cluster: ClusterFigures {
            peak_watts: cluster.peak_power.0,
            joules: cluster.energy.parts.total().0,
            pue: cluster.pue,
            cpu_busy: cluster.cpu_utilization,
            gpu_busy: cluster.gpu_utilization,
        },
        groups: NodeGroup::all(&report.nodes),
        node: report.nodes.iter().find(|it| it.name == node).map(NodeDetail::of),
        run,
        jobs,
    };
    Ok(Json::of(&view))
}
