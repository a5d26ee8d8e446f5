//! What the simulator's files say of a run: its jobs, its stalls and its energy.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Text, Time};
use kwatt_telemetry::otlp::NODE_NAME;
use kwatt_telemetry::otlp::read::{Attributes, Metric};

use super::job::Job;
use super::otlp;
use super::sample::Sample;
use crate::file::assertion::{Filter, HwType, Latency, Scope, Stall};
use crate::file::field::Words;
use crate::file::jobs::Class;
use crate::folder::damaged;
use crate::trace::read_jobs;
use crate::{Folder, Scenario};

const CLASS: &str = "joulie.workload.class";
const ENERGY: &str = "joulie.sim.workload.energy";

#[derive(Debug)]
pub(super) struct Facts {
    pub(super) start: Time,
    pub(super) end: Time,
    /// The jobs that were due before the end.
    pub(super) jobs: Vec<Job>,
    pub(super) not_due: usize,
    pub(super) stalls: Vec<Stall>,
    /// For each node, its joules since the start at each export.
    pub(super) meters: BTreeMap<Text, Vec<(Time, f64)>>,
    last_export: Vec<Metric>,
}

impl Facts {
    pub(super) fn read(folder: &Folder, scenario: &Scenario) -> Result<Self, InputError> {
        let jobs = read_jobs(&folder.trace(), scenario.workload.base_speed())?;
        let mut facts = Self::from_events(&folder.simulator_logs(), jobs)?;
        facts.add_metrics(&folder.simulator_metrics())?;
        Ok(facts)
    }

    fn from_events(path: &Path, trace: Vec<kwatt_model::Job>) -> Result<Self, InputError> {
        let mut jobs: Vec<_> = trace.into_iter().map(Job::from).collect();
        let places: HashMap<_, usize> = jobs.iter().map(|job| job.id.clone()).zip(0..).collect();
        let (mut start, mut end, mut stalls) = (None, None, Vec::new());
        otlp::each_event(path, |event, _| {
            match event.name.as_str() {
                "joulie.sim.run.started" => start = Some(event.time),
                "joulie.sim.run.finished" => end = Some(event.time),
                "joulie.sim.run.stalled" => stalls.push(Stall::RunStalled),
                "joulie.sim.job.stalled" => stalls.push(stall_of_job(&event.attributes)),
                _ => {}
            }
            let Some(kind) = event.name.strip_prefix("joulie.sim.job.") else { return Ok(()) };
            let id = event.attributes.text("joulie.sim.job.id").unwrap_or_default();
            let unknown = || format!("the job {} is not in the trace", excerpt(id));
            jobs[*places.get(id).ok_or_else(unknown)?].note(kind, event)
        })?;
        let start = start.ok_or_else(|| damaged(path, "it has no joulie.sim.run.started"))?;
        let end = end.ok_or_else(|| damaged(path, "it has no joulie.sim.run.finished"))?;
        let total = jobs.len();
        jobs.retain(|job| job.was_due_within(end - start));
        let not_due = total - jobs.len();
        Ok(Self {
            start,
            end,
            jobs,
            not_due,
            stalls,
            meters: BTreeMap::new(),
            last_export: Vec::new(),
        })
    }

    fn add_metrics(&mut self, path: &Path) -> Result<(), InputError> {
        otlp::each_export(path, |metrics| {
            let mut readings = BTreeMap::new();
            for (point, joules) in otlp::points(&metrics, ENERGY) {
                let node = point.attributes.text(NODE_NAME).unwrap_or_default();
                readings.entry(node).or_insert((point.time, 0.0)).1 += joules;
            }
            for (node, reading) in readings {
                self.meters
                    .entry(node.into())
                    .or_insert_with(|| vec![(self.start, 0.0)])
                    .push(reading);
            }
            self.last_export = metrics;
        })?;
        // Every line is whole by itself, so only the count of jobs tells that the last one is lost.
        let finished = self.sum("joulie.sim.workload.jobs.finished", |_| true).unwrap_or(0.0);
        if finished < self.jobs.len() as f64 {
            return Err(damaged(path, "its last line is from before the end of the run"));
        }
        Ok(())
    }

    pub(super) fn seconds(&self) -> f64 {
        (self.end - self.start).as_secs()
    }

    pub(super) fn matching<'a>(
        &'a self,
        filter: &'a Filter,
    ) -> impl Iterator<Item = &'a Job> + Clone {
        self.jobs.iter().filter(|job| job.matches(filter))
    }

    /// Those of the completed jobs.
    pub(super) fn latencies(&self, filter: &Filter, metric: Latency) -> Sample {
        self.matching(filter).filter_map(|job| job.latency(metric)).collect()
    }

    /// Completed jobs an hour.
    pub(super) fn throughput(&self, filter: &Filter) -> Option<f64> {
        let completed = self.matching(filter).filter(|job| job.is_completed()).count();
        (self.seconds() > 0.0).then(|| completed as f64 * 3_600.0 / self.seconds())
    }

    /// The joules at the end, if there is any such series.
    pub(super) fn energy(&self, scope: &Scope, hardware: HwType) -> Option<f64> {
        self.sum(ENERGY, |of| {
            let is_in_scope = match scope {
                Scope::Total => true,
                Scope::Idle => of.text(CLASS) == Some("idle"),
                Scope::Class(class) => of.text(CLASS) == Some(class.word()),
                Scope::Node(name) => of.text(NODE_NAME) == Some(name),
            };
            is_in_scope && (hardware == HwType::All || of.text("hw.type") == Some(hardware.word()))
        })
    }

    /// The units of work that were done.
    pub(super) fn work(&self, class: Class, kind: HwType) -> Option<f64> {
        self.sum("joulie.sim.workload.work", |of| {
            of.text(CLASS) == Some(class.word())
                && of.text("joulie.sim.work.kind") == Some(kind.word())
        })
    }

    fn sum(&self, metric: &str, counts: impl Fn(&Attributes) -> bool) -> Option<f64> {
        let points =
            otlp::points(&self.last_export, metric).filter(|(it, _)| counts(&it.attributes));
        points.map(|(_, value)| value).reduce(|sum, value| sum + value)
    }
}

fn stall_of_job(attributes: &Attributes) -> Stall {
    match attributes.text("joulie.sim.stall.reason") {
        Some("gang_incomplete") => Stall::GangIncomplete,
        _ => Stall::NoProgress,
    }
}
