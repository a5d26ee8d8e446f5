//! A run's events, as log records.

use kwatt_model::Span;
use serde_json::{Value, json};

use super::{CLASS, Export, NODE, PROFILE, text};
use crate::{Event, EventKind, Owner, PodState, Stall};

#[derive(Clone, Copy)]
enum Severity {
    Info = 9,
    Warn = 13,
    Error = 17,
}

/// An event's name without its subject, its severity, and its own attributes.
type Description = (&'static str, Severity, Vec<Value>);

impl Export<'_> {
    /// A `LogsData` with the events that the progress holds.
    pub fn logs(&self) -> Value {
        let records = self.progress.events.iter().map(|event| self.record(event));
        self.document("Logs", "logRecords", records.collect())
    }

    fn record(&self, event: &Event) -> Value {
        let (subject, (verb, severity, mut attributes)) = match event.pod {
            Some(pod) => ("job", self.of_pod(pod, event)),
            None => ("run", self.of_run(event)),
        };
        attributes.extend(event.pod.into_iter().flat_map(|pod| self.identity(pod)));
        json!({
            "timeUnixNano": self.nanos(event.time),
            "eventName": format!("joulie.sim.{subject}.{verb}"),
            "severityNumber": severity as u8,
            "severityText": match severity {
                Severity::Info => "INFO",
                Severity::Warn => "WARN",
                Severity::Error => "ERROR",
            },
            "attributes": attributes,
        })
    }

    fn of_run(&self, event: &Event) -> Description {
        let jobs = self.progress.tally(self.plan, self.elapsed);
        let mut counts = vec![integer("run.jobs", jobs.total)];
        match event.kind {
            EventKind::Stalled(stall, age) => ("stalled", Severity::Warn, stalled(stall, age)),
            EventKind::Resumed(stall, age) => ("resumed", Severity::Info, stalled(stall, age)),
            EventKind::Ended => {
                counts.push(integer("run.completed_jobs", jobs.completed));
                counts.push(integer("run.failed_jobs", jobs.failed));
                counts.push(integer("run.incomplete_jobs", jobs.incomplete));
                ("finished", Severity::Info, counts)
            }
            _ => ("started", Severity::Info, counts),
        }
    }

    fn of_pod(&self, pod: usize, event: &Event) -> Description {
        let record = self.progress.pod(pod);
        let node = text(NODE, &record.node);
        match &event.kind {
            EventKind::Submitted => {
                let is_in_gang = self.plan.pods[pod].gang.is_some();
                (
                    "submitted",
                    Severity::Info,
                    vec![attribute("gang", json!({"boolValue": is_in_gang}))],
                )
            }
            EventKind::Adopted => ("adopted", Severity::Warn, Vec::new()),
            EventKind::Scheduled(tier) => {
                let wait = event.time - record.submitted.unwrap_or(event.time);
                let mut attributes = vec![
                    node,
                    text(PROFILE, self.profile_of(&record.node)),
                    double("job.queue_wait", wait.as_secs()),
                ];
                attributes
                    .extend(tier.as_ref().map(|tier| text("joulie.node.power_profile", tier)));
                ("scheduled", Severity::Info, attributes)
            }
            EventKind::Started(gpus) => {
                let values: Vec<_> =
                    gpus.iter().map(|index| json!({"intValue": index.to_string()})).collect();
                let gpus = attribute("gpu.indices", json!({"arrayValue": {"values": values}}));
                ("started", Severity::Info, vec![node, gpus])
            }
            EventKind::Stalled(stall, age) => ("stalled", Severity::Warn, stalled(*stall, *age)),
            EventKind::Resumed(stall, age) => ("resumed", Severity::Info, stalled(*stall, *age)),
            EventKind::Ended => self.ending(pod),
        }
    }

    fn ending(&self, pod: usize) -> Description {
        let (record, work) = (self.progress.pod(pod), self.plan.pods[pod].work);
        let since = |start: Option<Span>| {
            record.ended.zip(start).map_or(0.0, |(end, start)| (end - start).as_secs())
        };
        match record.state {
            PodState::Failed(failure) => {
                ("failed", Severity::Error, vec![text("error.type", failure.name())])
            }
            PodState::Completed => {
                let (cpu, gpu) = self.plan.units(pod, work);
                let figures = [
                    ("job.duration", since(record.submitted)),
                    ("job.run_time", since(record.started)),
                    ("job.ideal_run_time", work.run_time().as_secs()),
                    ("job.energy", record.usage.unwrap_or_default().energy.total().0),
                    ("work.cpu", cpu),
                    ("work.gpu", gpu),
                ];
                ("completed", Severity::Info, figures.map(|(key, value)| double(key, value)).into())
            }
            _ => {
                let (cpu, gpu) =
                    self.plan.units(pod, record.usage.map_or(work, |usage| usage.left));
                (
                    "incomplete",
                    Severity::Warn,
                    vec![double("work.cpu_remaining", cpu), double("work.gpu_remaining", gpu)],
                )
            }
        }
    }

    fn identity(&self, index: usize) -> impl Iterator<Item = Value> {
        let (pod, record) = (&self.plan.pods[index], self.progress.pod(index));
        let group = pod.group.map(|group| &self.plan.groups[group]);
        let job = group.filter(|_| self.plan.options.owner == Owner::Job);
        let always = [
            ("joulie.sim.job.id", pod.id.as_str()),
            ("joulie.sim.workload.id", &pod.template.workload_id),
            ("joulie.sim.workload.type", &pod.template.workload_type),
            ("joulie.sim.pod.role", &pod.template.role),
            (CLASS, self.plan.class_of(index)),
            ("k8s.namespace.name", group.map_or("", |group| &group.namespace)),
        ];
        let once_known = [
            ("k8s.job.name", job.map_or("", |job| job.name.as_str())),
            ("k8s.pod.name", &record.name),
            ("k8s.pod.uid", &record.uid),
        ];
        let known = once_known.into_iter().filter(|(_, value)| !value.is_empty());
        always.into_iter().chain(known).map(|(key, value)| text(key, value))
    }
}

fn stalled(stall: Stall, age: Span) -> Vec<Value> {
    vec![
        attribute("stall.reason", json!({"stringValue": stall})),
        double("stall.age", age.as_secs()),
    ]
}

fn attribute(key: &str, value: Value) -> Value {
    json!({"key": format!("joulie.sim.{key}"), "value": value})
}

fn integer(key: &str, value: u32) -> Value {
    attribute(key, json!({"intValue": value.to_string()}))
}

fn double(key: &str, value: f64) -> Value {
    attribute(key, json!({"doubleValue": value}))
}
