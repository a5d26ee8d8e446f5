//! The result files of a live run, which are those of a standalone one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use kwatt_engine::{ClusterSnapshot, Fate, JobRecord, JobSnapshot, Observer, Settings, Story};
use kwatt_model::{Celsius, Job, JobKey, Node, NodeId, Placement, Span, Text, Work};
use kwatt_physics::{Host, Parts};
use kwatt_report::{Recorder, ReportError, RunSettings};
use kwatt_sched::Unfit;
use kwatt_workload::{Failure, PodState};

use crate::RunReport;

/// Lag is worth a warning if it is longer than this, and than this share of the median run time.
const HARMLESS_LAG: (Span, f64) = (Span::from_secs(5), 0.05);

pub(super) fn write(
    folder: &Path,
    run: &RunReport,
    end: &ClusterSnapshot,
    settings: &Settings,
    speed: Option<f64>,
) -> Result<(), ReportError> {
    let RunReport { plan, progress, record, .. } = run;
    let mut nodes = run.nodes.clone();
    for pod in 0..plan.pods.len() {
        nodes.entry(progress.pod(pod).node.clone()).or_default();
    }
    nodes.remove("");
    let hosts: Vec<_> = nodes
        .iter()
        .map(|(name, (host, _))| host.clone().unwrap_or_else(|| unknown(name)))
        .collect();
    let numbers: BTreeMap<_, _> = nodes.keys().zip((0..).map(NodeId)).collect();

    // The samples have been taken already, so the interval only keeps them from being thinned.
    let mut recorder =
        Recorder::new(&hosts).writing_to(folder, plan.origin, Some(Span::FOREVER))?;
    record.samples.rows().iter().try_for_each(|sample| recorder.sample(sample))?;
    for (index, job) in plan.jobs.iter().enumerate() {
        let (asked, available) = plan.target.shape.cores_for(job);
        let too_wide = Unfit::TooWide { unit: "core", asked, available };
        let fate = match (progress.job_state(plan, index), job.ending) {
            (PodState::Completed, ending) => ending.into(),
            (PodState::Failed(Failure::NeverFits), _) => Fate::Rejected(&too_wide),
            (PodState::Failed(failure), _) => Fate::Cancelled(failure.name()),
            _ => Fate::Unfinished,
        };
        let job = &Job { work: plan.pods[plan.pods_of(index).start].work, ..job.clone() };
        let run = merged_pods(run, index, &numbers);
        recorder.job(JobRecord { job, fate, run: run.as_ref(), story: &Story::default() })?;
    }
    let mut run_times: Vec<_> = plan.jobs.iter().map(|job| job.work.run_time()).collect();
    run_times.sort_unstable();
    let median = run_times.get(run_times.len() / 2).copied().unwrap_or_default();
    let lag = progress.longest_lag;
    if lag > HARMLESS_LAG.0.max(median.scaled(HARMLESS_LAG.1)) {
        recorder.warn(format!(
            "the control plane lagged by up to {:.1} simulated seconds, which count as waiting; a lower --speed reduces that",
            lag.as_secs()
        ));
    }
    let mut described = RunSettings::new(&hosts, settings)
        .with("engine", serde_json::json!(plan.options.engine))
        .with("base_speed", plan.options.base_speed);
    if let Some(speed) = speed {
        described = described.with("speed", speed).with("longest_lag_s", lag.as_secs());
        (described.backfill, described.priority) =
            ("kube-scheduler".into(), "kube-scheduler".into());
    }
    let meters = nodes.values().map(|(_, meter)| *meter);
    recorder.finish_at(plan.origin, end, meters, record.input.clone(), described).map(drop)
}

/// A job from the first of its pods to start to the last to end, if any started.
fn merged_pods(
    run: &RunReport,
    job: usize,
    numbers: &BTreeMap<&Text, NodeId>,
) -> Option<JobSnapshot> {
    let RunReport { plan, progress, .. } = run;
    let records = plan.pods_of(job).map(|pod| progress.pod(pod));
    let mut merged = JobSnapshot {
        key: JobKey(0),
        started: plan.origin + records.clone().filter_map(|record| record.started).min()?,
        time: plan.origin + records.filter_map(|record| record.ended).max()?,
        placement: Placement::default(),
        work_left: Work::default(),
        energy: Parts::default(),
        footprint: Default::default(),
    };
    let mut held = BTreeMap::<_, kwatt_model::Resources>::new();
    for (pod, record) in plan.pods_of(job).map(|pod| (&plan.pods[pod], progress.pod(pod))) {
        let usage = record.usage.unwrap_or_default();
        let left = if record.usage.is_some() || record.state == PodState::Completed {
            usage.left
        } else {
            pod.work
        };
        merged.work_left = Work {
            cpu: merged.work_left.cpu.max(left.cpu),
            gpu: merged.work_left.gpu.max(left.gpu),
        };
        merged.energy += usage.energy;
        numbers
            .get(&record.node)
            .into_iter()
            .for_each(|node| *held.entry(*node).or_default() += pod.resources);
    }
    held.into_iter().for_each(|(node, held)| merged.placement.push(node, held.cores, held.gpus));
    Some(merged)
}

/// A node that has gone, or was never modelled.
fn unknown(name: &str) -> Host {
    Host {
        node: Node { name: name.into(), ..Node::default() },
        hardware: Arc::default(),
        inlet_offset: Celsius::ZERO,
    }
}
