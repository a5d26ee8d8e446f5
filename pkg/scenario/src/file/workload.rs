//! Where a scenario's jobs come from, and how they are submitted.

use kwatt_formats::Variables;
use kwatt_model::{Span, TaintEffect};
use kwatt_workload::{Plan, RunOptions, Toleration};
use serde_json::json;

use super::field::{Field, Named, Place};
use super::jobs::InlineJob;

#[rustfmt::skip]
const GENERATOR_FLAGS: [&str; 26] = [
    "amd-gpu-ratio", "arrival-window-sec", "burst-day-probability", "burst-mean-jobs",
    "burst-multiplier", "compute-bound-perf-boost", "cpu-sensitivity", "dip-day-probability",
    "dip-multiplier", "diurnal-burst-max", "diurnal-burst-min", "diurnal-peak-rate",
    "emit-workload-records", "gpu-ratio", "gpu-sensitivity", "jobs", "max-duration-sec",
    "mean-inter-arrival-sec", "min-gpu-request", "mode", "namespace", "peer-transfer-intensity",
    "perf-ratio", "sim-hours", "time-scale", "work-scale",
];

/// A scenario's jobs.
#[derive(Debug, Clone)]
pub struct Workload {
    /// The options to start a run with. The base speed is always set.
    pub options: RunOptions,
    /// `None` if it was refused.
    pub(crate) origin: Option<Origin>,
    pub(crate) place: Place,
}

#[derive(Debug, Clone)]
pub(crate) enum Origin {
    Inline(Vec<InlineJob>),
    /// The generator's flags by name.
    Generated(Vec<(String, Named)>),
    Trace(Named),
}

impl Workload {
    /// The work units that a core or a GPU does in a second at full speed.
    pub(crate) fn base_speed(&self) -> f64 {
        self.options.base_speed_per_core.unwrap_or(1.0)
    }

    pub(super) fn read(field: &Field, duration: Option<Span>) -> Self {
        #[rustfmt::skip]
        field.allow(&[
            "namespace", "owner", "intent", "completion", "jobTTL", "stallReport",
            "baseSpeedPerCore", "placement", "jobs", "generate", "trace",
        ]);
        let mut workload = Self { options: options(field), origin: None, place: field.place() };
        let [jobs, generate, trace] = ["jobs", "generate", "trace"].map(|key| field.get(key));
        let mut origins = [
            jobs.is_present().then(|| inline(&jobs, duration, workload.base_speed())),
            generate.is_present().then(|| generated(&generate)),
            trace.is_present().then(|| Origin::Trace(trace.named("the path of a trace"))),
        ]
        .into_iter()
        .flatten();
        workload.origin = origins.next().filter(|_| origins.next().is_none());
        if workload.origin.is_none() {
            field.fault("must have exactly one of jobs, generate and trace");
        }
        workload
    }
}

fn inline(field: &Field, duration: Option<Span>, base_speed: f64) -> Origin {
    let read = |job| InlineJob::read(job, duration, base_speed);
    let mut jobs: Vec<_> = field.named_items().iter().map(read).collect();
    let pods = jobs.iter().map(InlineJob::pod_count).fold(0, u64::saturating_add);
    if pods > Plan::MOST_PODS as u64 {
        field.fault(format_args!("has {pods} pods, expected at most {}", Plan::MOST_PODS));
        jobs.clear();
    }
    Origin::Inline(jobs)
}

fn generated(field: &Field) -> Origin {
    field.allow(&["workloadgen"]);
    let flags = field.get("workloadgen");
    flags.allow(&GENERATOR_FLAGS);
    let given = GENERATOR_FLAGS.iter().filter(|name| flags.get(name).is_present());
    Origin::Generated(given.map(|&name| (name.into(), flags.get(name).named("a value"))).collect())
}

fn options(field: &Field) -> RunOptions {
    let placement = field.get("placement");
    placement.allow(&["nodeSelector", "tolerations"]);
    let (selector, tolerations) = (placement.get("nodeSelector"), placement.get("tolerations"));
    // Each is checked by itself, by the rules of the run that will get it.
    let checked = |key: &str, expected: &str| {
        field.get(key).optional(expected, |text| {
            let options: RunOptions = serde_json::from_value(json!({key: text})).ok()?;
            options.resolve(&Variables::default()).is_ok().then_some(options)
        })
    };
    let mut options = RunOptions::default();
    options.namespace =
        checked("namespace", "the name of a Kubernetes namespace").and_then(|it| it.namespace);
    options.owner = checked("owner", "job or pod").and_then(|it| it.owner);
    options.intent =
        checked("intent", "annotation, affinity, both or none").and_then(|it| it.intent);
    options.completion = checked("completion", "kwok or delete").and_then(|it| it.completion);
    options.job_ttl = checked("jobTTL", "a duration in whole seconds").and_then(|it| it.job_ttl);
    options.stall_report =
        checked("stallReport", "a duration above 0").and_then(|it| it.stall_report);
    let base_speed = (field.get("baseSpeedPerCore"))
        .number("a number from 1e-9 to 1e9", |speed| (1e-9..=1e9).contains(&speed));
    options.base_speed_per_core = Some(base_speed.unwrap_or(1.0));
    options.node_selector = selector.is_present().then(|| selector.labels());
    options.tolerations =
        tolerations.is_present().then(|| tolerations.items().iter().map(toleration).collect());
    options
}

fn toleration(field: &Field) -> Toleration {
    field.allow(&["key", "operator", "value", "effect", "tolerationSeconds"]);
    let effects = TaintEffect::ALL.map(TaintEffect::name);
    Toleration {
        key: field.get("key").text(),
        operator: field.get("operator").one_of(&["Equal", "Exists"]).map(String::from),
        value: field.get("value").text(),
        effect: field.get("effect").one_of(&effects).map(String::from),
        toleration_seconds: (field.get("tolerationSeconds"))
            .optional("a whole number", |text| text.parse().ok()),
    }
}
