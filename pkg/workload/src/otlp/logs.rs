//! A run's events, as log records.

use kwatt_model::Span;
use kwatt_telemetry::hardware;
use kwatt_telemetry::otlp::{Attribute, Document, LogsData, NODE_NAME, Record, Scope, Severity};

use super::{CLASS, Export, PROFILE};
use crate::{Event, EventKind, Owner, PodState, Stall};

/// Keeps a line to a few megabytes, also in virtual time, where all events are written at once.
const EVENTS_PER_DOCUMENT: usize = 2_048;

/// An event's name, its severity, and its own attributes.
type Description<'a> = (&'static str, Severity, Vec<Attribute<'a>>);

impl<'a> Export<'a> {
    /// Each a `LogsData`, with the events that the progress holds, and with copies of these events
    /// of emulated hardware on their nodes' resources.
    pub fn logs(&self, of_hardware: &[kwatt_telemetry::Event]) -> impl Iterator<Item = Document> {
        let mut own = self.progress.events.chunks(EVENTS_PER_DOCUMENT);
        let (mut copies, resource) = (of_hardware.chunks(EVENTS_PER_DOCUMENT), self.resource());
        std::iter::from_fn(move || {
            let (own, copies) = (own.next().unwrap_or_default(), copies.next().unwrap_or_default());
            let records: Vec<_> = own.iter().map(|event| self.record(event)).collect();
            let mut data = LogsData::default();
            data.add(&resource, Scope::WORKLOAD, &records);
            hardware::add_events(&mut data, &resource, Scope::WORKLOAD, copies);
            Some(data.finish()).filter(|document| document.items > 0)
        })
    }

    fn record(&self, event: &'a Event) -> Record<'_> {
        let (name, severity, mut attributes) = match event.pod {
            Some(pod) => self.of_pod(pod, event),
            None => self.of_run(event),
        };
        attributes.extend(event.pod.into_iter().flat_map(|pod| self.identity(pod)));
        Record { time: self.started + event.time, name, severity, attributes }
    }

    fn of_run(&self, event: &Event) -> Description<'_> {
        let jobs = self.progress.tally(self.plan, self.elapsed);
        let mut counts = vec![Attribute::integer("joulie.sim.run.jobs", jobs.total)];
        match event.kind {
            EventKind::Stalled(stall, age) => {
                ("joulie.sim.run.stalled", Severity::Warn, stalled(stall, age))
            }
            EventKind::Resumed(stall, age) => {
                ("joulie.sim.run.resumed", Severity::Info, stalled(stall, age))
            }
            EventKind::Ended => {
                counts.push(Attribute::integer("joulie.sim.run.completed_jobs", jobs.completed));
                counts.push(Attribute::integer("joulie.sim.run.failed_jobs", jobs.failed));
                counts.push(Attribute::integer("joulie.sim.run.incomplete_jobs", jobs.incomplete));
                ("joulie.sim.run.finished", Severity::Info, counts)
            }
            _ => ("joulie.sim.run.started", Severity::Info, counts),
        }
    }

    fn of_pod(&self, pod: usize, event: &'a Event) -> Description<'_> {
        let record = self.progress.pod(pod);
        let node = Attribute::text(NODE_NAME, &record.node);
        match &event.kind {
            EventKind::Submitted => {
                let is_in_gang = self.plan.pods[pod].gang.is_some();
                (
                    "joulie.sim.job.submitted",
                    Severity::Info,
                    vec![Attribute::switch("joulie.sim.gang", is_in_gang)],
                )
            }
            EventKind::Adopted => ("joulie.sim.job.adopted", Severity::Warn, Vec::new()),
            EventKind::Scheduled(tier) => {
                let wait = event.time - record.submitted.unwrap_or(event.time);
                let mut attributes = vec![
                    node,
                    Attribute::text(PROFILE, self.profile_of(&record.node)),
                    Attribute::double("joulie.sim.job.queue_wait", wait.as_secs()),
                ];
                attributes.extend(
                    tier.as_ref().map(|tier| Attribute::text("joulie.node.power_profile", tier)),
                );
                ("joulie.sim.job.scheduled", Severity::Info, attributes)
            }
            EventKind::Started(gpus) => {
                let indices = gpus.iter().copied().map(i64::from);
                let gpus = Attribute::integers("joulie.sim.gpu.indices", indices);
                ("joulie.sim.job.started", Severity::Info, vec![node, gpus])
            }
            EventKind::Stalled(stall, age) => {
                ("joulie.sim.job.stalled", Severity::Warn, stalled(*stall, *age))
            }
            EventKind::Resumed(stall, age) => {
                ("joulie.sim.job.resumed", Severity::Info, stalled(*stall, *age))
            }
            EventKind::Ended => self.ending(pod),
        }
    }

    fn ending(&self, pod: usize) -> Description<'_> {
        let (record, work) = (self.progress.pod(pod), self.plan.pods[pod].work);
        let since = |start: Option<Span>| {
            record.ended.zip(start).map_or(0.0, |(end, start)| (end - start).as_secs())
        };
        match record.state {
            PodState::Failed(failure) => (
                "joulie.sim.job.failed",
                Severity::Error,
                vec![Attribute::text("error.type", failure.name())],
            ),
            PodState::Completed => {
                let (cpu, gpu) = self.plan.units(pod, work);
                let figures = [
                    ("joulie.sim.job.duration", since(record.submitted)),
                    ("joulie.sim.job.run_time", since(record.started)),
                    ("joulie.sim.job.ideal_run_time", work.run_time().as_secs()),
                    ("joulie.sim.job.energy", record.usage.unwrap_or_default().energy.total().0),
                    ("joulie.sim.work.cpu", cpu),
                    ("joulie.sim.work.gpu", gpu),
                ];
                (
                    "joulie.sim.job.completed",
                    Severity::Info,
                    figures.map(|(key, value)| Attribute::double(key, value)).into(),
                )
            }
            _ => {
                let (cpu, gpu) =
                    self.plan.units(pod, record.usage.map_or(work, |usage| usage.left));
                (
                    "joulie.sim.job.incomplete",
                    Severity::Warn,
                    vec![
                        Attribute::double("joulie.sim.work.cpu_remaining", cpu),
                        Attribute::double("joulie.sim.work.gpu_remaining", gpu),
                    ],
                )
            }
        }
    }

    fn identity(&self, index: usize) -> impl Iterator<Item = Attribute<'_>> {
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
        always.into_iter().chain(known).map(|(key, value)| Attribute::text(key, value))
    }
}

fn stalled(stall: Stall, age: Span) -> Vec<Attribute<'static>> {
    vec![
        Attribute::text("joulie.sim.stall.reason", stall.name()),
        Attribute::double("joulie.sim.stall.age", age.as_secs()),
    ]
}
