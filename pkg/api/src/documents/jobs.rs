//! The pods of the present or last run.

use kwatt_formats::epoch::timestamp;
use kwatt_live::RunReport;
use kwatt_model::Span;
use kwatt_telemetry::calendar::Date;
use kwatt_workload::{Completion, PodState};
use schemars::JsonSchema;
use serde::Serialize;

const NEVER: &str = "0001-01-01T00:00:00Z";

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Jobs<'a> {
    count: usize,
    jobs: Vec<Entry<'a>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Job")]
struct Entry<'a> {
    job_id: &'a str,
    workload_id: &'a str,
    workload_type: &'a str,
    pod_role: &'a str,
    gang: bool,
    class: &'a str,
    submitted: bool,
    completed: bool,
    node: &'a str,
    requested_cpu_cores: f64,
    requested_gpus: u32,
    cpu_units_total: f64,
    cpu_units_remaining: f64,
    gpu_units_total: f64,
    gpu_units_remaining: f64,
    #[schemars(with = "Date")]
    last_progress_at: String,
    #[schemars(with = "Date")]
    delete_requested_at: String,
    stalled_for_sec: f64,
}

impl<'a> Jobs<'a> {
    /// Unfinished ones first, and then by id.
    pub(crate) fn of(run: Option<&'a RunReport>) -> Self {
        let entries =
            run.into_iter().flat_map(|run| (0..run.plan.pods.len()).map(|pod| entry(run, pod)));
        let mut jobs: Vec<_> = entries.collect();
        jobs.sort_by_key(|job| (job.completed, job.job_id));
        Self { count: jobs.len(), jobs }
    }
}

fn entry(run: &RunReport, index: usize) -> Entry<'_> {
    let (pod, record) = (&run.plan.pods[index], run.progress.pod(index));
    let date = |time: Option<Span>| {
        time.map_or(NEVER.into(), |time| timestamp(run.started + time).to_string())
    };
    let completed = matches!(record.state, PodState::Completing | PodState::Completed);
    let total = run.plan.units(index, pod.work);
    let left = record.usage.map_or(total, |usage| run.plan.units(index, usage.left));
    let stood_still = record
        .progressed
        .filter(|_| record.state == PodState::Running)
        .map(|last| run.elapsed - last);
    Entry {
        job_id: &pod.id,
        workload_id: &pod.template.workload_id,
        workload_type: &pod.template.workload_type,
        pod_role: &pod.template.role,
        gang: pod.gang.is_some(),
        class: &run.plan.job_of(index).intent.0,
        submitted: record.submitted.is_some(),
        completed,
        node: &record.node,
        requested_cpu_cores: pod.resources.cores.as_f64(),
        requested_gpus: pod.resources.gpus,
        cpu_units_total: total.0,
        cpu_units_remaining: left.0,
        gpu_units_total: total.1,
        gpu_units_remaining: left.1,
        last_progress_at: date(record.progressed),
        delete_requested_at: date(
            record.ended.filter(|_| completed && run.plan.options.completion == Completion::Delete),
        ),
        stalled_for_sec: stood_still.unwrap_or_default().as_secs(),
    }
}
