//! A run's totals so far, as cumulative metrics.

use std::collections::BTreeMap;

use kwatt_model::{Span, Work};
use serde_json::{Value, json};

use super::{CLASS, Export, NODE, PROFILE, text};
use crate::PodState;

const CUMULATIVE: u8 = 2;
const SECONDS: &[f64] =
    &[1.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1_200.0, 1_800.0, 3_600.0, 7_200.0];
const SLOWDOWNS: &[f64] = &[1.0, 1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2.0, 3.0, 5.0];

/// The values that have been seen, by their attributes.
#[derive(Default)]
struct Series<'a>(BTreeMap<Vec<(&'static str, &'a str)>, Vec<f64>>);

impl<'a> Series<'a> {
    fn add(&mut self, class: &'a str, more: &[(&'static str, &'a str)], value: f64) {
        self.0.entry([&[(CLASS, class)], more].concat()).or_default().push(value);
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Count { is_monotonic: bool },
    Amount,
    Histogram(&'static [f64]),
}

impl Export<'_> {
    /// A `MetricsData` with everything since the run started.
    pub fn metrics(&self) -> Value {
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
        let metrics = [
            ("jobs.submitted", "{job}", Shape::Count { is_monotonic: true }, submitted),
            ("jobs.finished", "{job}", Shape::Count { is_monotonic: true }, finished),
            ("jobs.active", "{job}", Shape::Count { is_monotonic: false }, active),
            ("job.duration", "s", Shape::Histogram(SECONDS), duration),
            ("job.queue_wait", "s", Shape::Histogram(SECONDS), wait),
            ("job.slowdown", "1", Shape::Histogram(SLOWDOWNS), slowdown),
            ("work", "{unit}", Shape::Amount, work),
            ("energy", "J", Shape::Amount, self.energy()),
        ];
        let metrics = metrics.into_iter().filter(|(.., series)| !series.0.is_empty());
        self.document(
            "Metrics",
            "metrics",
            metrics
                .map(|(name, unit, shape, series)| self.metric(name, unit, shape, series))
                .collect(),
        )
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
                    &[("hw.type", kind), (NODE, node), (PROFILE, self.profile_of(node))],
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

    fn metric(&self, name: &str, unit: &str, shape: Shape, series: Series) -> Value {
        let point = |(attributes, values): (Vec<(&str, &str)>, Vec<f64>)| {
            let sum = values.iter().fold(0.0, |sum, value| sum + value);
            let mut point = match shape {
                Shape::Count { .. } => json!({"asInt": sum.to_string()}),
                Shape::Amount => json!({"asDouble": sum}),
                Shape::Histogram(bounds) => {
                    let mut counts = vec![0_u64; bounds.len() + 1];
                    values.iter().for_each(|value| {
                        counts[bounds.partition_point(|bound| bound < value)] += 1
                    });
                    let counts: Vec<_> = counts.iter().map(u64::to_string).collect();
                    json!({"count": values.len().to_string(), "sum": sum, "bucketCounts": counts, "explicitBounds": bounds})
                }
            };
            point["attributes"] =
                attributes.into_iter().map(|(key, value)| text(key, value)).collect();
            point["startTimeUnixNano"] = json!(self.nanos(Span::ZERO));
            point["timeUnixNano"] = json!(self.nanos(self.elapsed));
            point
        };
        let points: Vec<_> = series.0.into_iter().map(point).collect();
        let mut data = json!({"aggregationTemporality": CUMULATIVE, "dataPoints": points});
        let kind = match shape {
            Shape::Histogram(_) => "histogram",
            Shape::Count { .. } | Shape::Amount => {
                data["isMonotonic"] = json!(!matches!(shape, Shape::Count { is_monotonic: false }));
                "sum"
            }
        };
        json!({"name": format!("joulie.sim.workload.{name}"), "unit": unit, kind: data})
    }
}
