//! A run's totals so far, as cumulative metrics.

use std::collections::BTreeMap;

use kwatt_model::{Span, Work};
use kwatt_telemetry::otlp::Number::{Double, Integer};
use kwatt_telemetry::otlp::Shape::{Counter, Histogram, UpDown};
use kwatt_telemetry::otlp::{Document, Instrument, Metric, MetricsData, NODE_NAME, Period, Scope};

use super::{CLASS, Export, PROFILE};
use crate::PodState;

const SECONDS: &[f64] =
    &[1.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1_200.0, 1_800.0, 3_600.0, 7_200.0];
const SLOWDOWNS: &[f64] = &[1.0, 1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2.0, 3.0, 5.0];

#[rustfmt::skip]
static INSTRUMENTS: [Instrument; 8] = [
    Instrument::new("joulie.sim.workload.jobs.submitted", "{job}", Counter(Integer),
        "Jobs that were submitted."),
    Instrument::new("joulie.sim.workload.jobs.finished", "{job}", Counter(Integer),
        "Jobs that have ended."),
    Instrument::new("joulie.sim.workload.jobs.active", "{job}", UpDown,
        "Jobs between submission and their end."),
    Instrument::new("joulie.sim.workload.job.duration", "s", Histogram(SECONDS),
        "Time from submission to completion."),
    Instrument::new("joulie.sim.workload.job.queue_wait", "s", Histogram(SECONDS),
        "Time from submission to binding."),
    Instrument::new("joulie.sim.workload.job.slowdown", "1", Histogram(SLOWDOWNS),
        "Run time over ideal run time."),
    Instrument::new("joulie.sim.workload.work", "{unit}", Counter(Double),
        "Work that was done."),
    Instrument::new("joulie.sim.workload.energy", "J", Counter(Double),
        "Energy of packages and GPUs, by whom it is charged to."),
];

/// The values that have been seen, by their attributes.
#[derive(Default)]
struct Series<'a>(BTreeMap<Vec<(&'static str, &'a str)>, Vec<f64>>);

impl<'a> Series<'a> {
    fn add(&mut self, class: &'a str, more: &[(&'static str, &'a str)], value: f64) {
        self.0.entry([&[(CLASS, class)], more].concat()).or_default().push(value);
    }

    fn into_metric(self, instrument: &'static Instrument) -> Metric<'a> {
        let mut metric = Metric::new(instrument);
        self.0.into_iter().for_each(|(attributes, values)| metric.put_all(attributes, &values));
        metric
    }
}

impl Export<'_> {
    /// A `MetricsData` with everything since the run started.
    pub fn metrics(&self) -> Document {
        let [
            mut submitted,
            mut finished,
            mut active,
            mut duration,
            mut wait,
            mut slowdown,
            mut work,
        ]: [Series; 7] = Default::default();
        for (index, pod) in self.plan.pods.iter().enumerate() {
            let (record, class) = (self.progress.pod(index), self.plan.class_of(index));
            let between = |from: Option<Span>, to: Option<Span>| Some((to? - from?).as_secs());
            submitted.add(class, &[], f64::from(u8::from(record.submitted.is_some())));
            let state = match record.state {
                PodState::Waiting | PodState::Creating => "",
                PodState::Submitted | PodState::Scheduled => "pending",
                PodState::Running if record.stall.is_some() => "stalled",
                PodState::Running | PodState::Completing => "running",
                PodState::Completed => "completed",
                PodState::Incomplete => "incomplete",
                PodState::Failed(_) => "failed",
            };
            let one_if = |name: &str| f64::from(u8::from(state == name));
            for name in ["pending", "running", "stalled"] {
                active.add(class, &[("joulie.sim.job.state", name)], one_if(name));
            }
            for name in ["completed", "failed", "incomplete"] {
                finished.add(class, &[("joulie.sim.job.outcome", name)], one_if(name));
            }
            between(record.submitted, record.scheduled)
                .into_iter()
                .for_each(|s| wait.add(class, &[], s));
            if record.state == PodState::Completed {
                duration.add(class, &[], between(record.submitted, record.ended).unwrap_or(0.0));
                let ideal = pod.work.run_time().max(Span::MICROSECOND).as_secs();
                slowdown.add(
                    class,
                    &[],
                    between(record.started, record.ended).unwrap_or(ideal) / ideal,
                );
            }
            let left = record.usage.map_or(pod.work, |usage| usage.left);
            let (cpu, gpu) = self
                .plan
                .units(index, Work { cpu: pod.work.cpu - left.cpu, gpu: pod.work.gpu - left.gpu });
            work.add(class, &[("joulie.sim.work.kind", "cpu")], cpu);
            work.add(class, &[("joulie.sim.work.kind", "gpu")], gpu);
        }
        let all = [submitted, finished, active, duration, wait, slowdown, work, self.energy()];
        let metrics: Vec<_> =
            all.into_iter().zip(&INSTRUMENTS).map(|(series, it)| series.into_metric(it)).collect();
        let period = Period { start: self.started, end: self.started + self.elapsed };
        let mut data = MetricsData::default();
        data.add(&self.resource(), Scope::WORKLOAD, period, &metrics);
        data.finish()
    }

    /// By class and node. What the run's pods are not charged for is of the class `idle`.
    fn energy(&self) -> Series<'_> {
        let mut series = Series::default();
        let mut unclaimed: BTreeMap<_, _> =
            self.nodes.iter().map(|(name, (_, energy))| (name.as_str(), *energy)).collect();
        let mut add = |class, node, energy: kwatt_physics::Parts<kwatt_model::Joules>| {
            let has_gpus = self.nodes.get(node).is_some_and(|(_, energy)| energy.gpu.0 > 0.0);
            for (kind, joules) in [("cpu", energy.cpu), ("gpu", energy.gpu)]
                .into_iter()
                .take(1 + usize::from(has_gpus))
            {
                series.add(
                    class,
                    &[("hw.type", kind), (NODE_NAME, node), (PROFILE, self.profile_of(node))],
                    joules.0.max(0.0),
                );
            }
        };
        for index in 0..self.plan.pods.len() {
            let record = self.progress.pod(index);
            if let (Some(usage), Some(rest)) =
                (record.usage, unclaimed.get_mut(record.node.as_str()))
            {
                *rest = *rest - usage.energy;
                add(self.plan.class_of(index), record.node.as_str(), usage.energy);
            }
        }
        unclaimed.into_iter().for_each(|(node, energy)| add("idle", node, energy));
        series
    }
}
