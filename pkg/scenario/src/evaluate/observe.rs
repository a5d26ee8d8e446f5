//! The figure that each kind of check is about.

use std::path::PathBuf;

use kwatt_formats::InputError;
use kwatt_model::Labels;
use kwatt_model::names::counted;
use serde_json::Value as Json;

use super::facts::Facts;
use super::job::{Job, Outcome};
use super::otlp;
use super::verdict::{Observation, Unseen, inapplicable, no_data};
use crate::file::assertion::{Filter, HwType, JobCount, Latency, Scope, Test};
use crate::file::field::Words;
use crate::{End, Folder, JoulieState, Mode, Scenario, Variant};

/// The families of events that only emulated hardware has.
const OF_HARDWARE: [&str; 5] = ["node.", "cap.", "setting.", "write.", "fault."];

/// A run that has been carried out.
pub(super) struct Observer<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) variant: &'a Variant,
    pub(super) folder: &'a Folder,
    pub(super) end: &'a End,
    pub(super) facts: &'a Facts,
}

impl Observer<'_> {
    pub(super) fn observe(&self, test: &Test) -> Observation {
        match test {
            Test::Jobs(filter, count) => self.jobs(filter, *count),
            Test::Latency { of, metric, quantile, reference } => {
                let own = self.latency(of, *metric, *quantile)?;
                let Some(reference) = reference else { return Ok(own) };
                ratio(own, self.latency(reference, *metric, *quantile)?)
            }
            Test::Stall(stall) => {
                let count = self.facts.stalls.iter().filter(|it| *it == stall).count();
                Ok((
                    count as f64,
                    format!("of {}", counted(self.facts.stalls.len() as u64, "stall")),
                ))
            }
            Test::Placement { of, forbidden, grace } => self.placement(of, forbidden, *grace),
            Test::Energy { scope, hardware, is_per_job: false } => self.energy(scope, *hardware),
            Test::Energy { scope, hardware, is_per_job: true } => {
                self.energy_per_job(scope, *hardware)
            }
            Test::Events { name, attributes } => self.events(name, attributes),
            Test::Objects(count) => self.objects(*count),
            Test::TwinPower(test) => self.twin_power(test),
            Test::Promql(query) => self.promql(query),
        }
    }

    pub(super) fn needs_joulie(&self) -> Result<(), Unseen> {
        match self.end.joulie {
            JoulieState::Absent if self.end.mode == Mode::Standalone => {
                Err(inapplicable("a standalone run has no Joulie"))
            }
            JoulieState::Absent => Err(inapplicable("Joulie is not installed")),
            JoulieState::Configured if self.variant.joulie.is_disabled => {
                Err(inapplicable("Joulie is disabled"))
            }
            JoulieState::AsFound | JoulieState::Configured => Ok(()),
        }
    }

    fn jobs(&self, filter: &Filter, count: JobCount) -> Observation {
        let jobs = self.facts.matching(filter);
        let tally = |counts: fn(&&Job) -> bool| jobs.clone().filter(counts).count();
        let (due, completed) = (tally(|_| true), tally(|job| job.is_completed()));
        let failed = tally(|job| job.outcome == Outcome::Failed);
        if due == 0 {
            return Err(no_data(format!("no job{} was due", filter.described())));
        }
        let figure = match count {
            JobCount::CompletedFraction => completed as f64 / due as f64,
            JobCount::Completed => completed as f64,
            JobCount::Failed => failed as f64,
            JobCount::Incomplete => (due - completed - failed) as f64,
        };
        let due = counted(due as u64, "due job");
        Ok((
            figure,
            format!("{completed} completed and {failed} failed of {due}{}", filter.described()),
        ))
    }

    pub(super) fn latency(&self, filter: &Filter, metric: Latency, quantile: f64) -> Observation {
        let (sample, whose) = (self.facts.latencies(filter, metric), filter.described());
        let figure = sample.quantile(quantile);
        let figure = figure.ok_or_else(|| no_data(format!("no job{whose} has completed")))?;
        let (metric, jobs) = (metric.word(), counted(sample.size(), "job"));
        Ok((figure, format!("{metric} at quantile {quantile} of {jobs}{whose}")))
    }

    pub(super) fn energy(&self, scope: &Scope, hardware: HwType) -> Observation {
        let devices = match hardware {
            HwType::Cpu => "CPUs",
            HwType::Gpu => "GPUs",
            HwType::All => "CPUs and GPUs",
        };
        let subject = match scope {
            Scope::Total => format!("all {devices}"),
            Scope::Idle => format!("idle {devices}"),
            Scope::Class(class) => format!("the {devices} of {} jobs", class.word()),
            Scope::Node(name) => format!("the {devices} of {name}"),
        };
        let joules = self.facts.energy(scope, hardware);
        let joules =
            joules.ok_or_else(|| no_data(format!("no energy was recorded for {subject}")))?;
        Ok((joules, format!("joules of {subject}")))
    }

    fn energy_per_job(&self, scope: &Scope, hardware: HwType) -> Observation {
        let (joules, message) = self.energy(scope, hardware)?;
        let is_in_scope = |job: &&Job| match scope {
            Scope::Total | Scope::Idle => true,
            Scope::Class(class) => job.class == *class,
            Scope::Node(name) => job.bind.as_ref().is_some_and(|bind| bind.node == name),
        };
        match self.facts.jobs.iter().filter(is_in_scope).filter(|job| job.is_completed()).count() {
            0 => Err(no_data("no job has completed to divide the energy by")),
            jobs => Ok((
                joules / jobs as f64,
                format!("{message}, over {}", counted(jobs as u64, "job")),
            )),
        }
    }

    fn events(&self, name: &str, wanted: &Labels) -> Observation {
        let (mut named, mut matching) = (0, 0_u32);
        for file in self.log_files()? {
            otlp::each_event(&file, |event, resource| {
                if event.name == name {
                    let found = |key| event.attributes.get(key).or_else(|| resource.get(key));
                    named += 1;
                    matching += u32::from(wanted.iter().all(|(key, value)| {
                        found(key).is_some_and(|found| is_written_as(found, value))
                    }));
                }
                Ok(())
            })?;
        }
        let family = name.strip_prefix("joulie.sim.").unwrap_or_default();
        let is_of_hardware = OF_HARDWARE.iter().any(|it| family.starts_with(it));
        if named == 0 && is_of_hardware && self.end.mode != Mode::Emulated {
            return Err(inapplicable("only emulated hardware has this event"));
        }
        Ok((matching.into(), format!("of {} named {name}", counted(named, "event"))))
    }

    /// All but the harness's, which is what an evaluation writes.
    fn log_files(&self) -> Result<Vec<PathBuf>, InputError> {
        let folder = self.folder.0.join("otlp");
        let files: Result<Vec<_>, _> =
            folder.read_dir().and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let mut files = files.map_err(|error| InputError::new(folder.display(), error))?;
        files.retain(|file| {
            file.to_string_lossy().ends_with(".logs.jsonl") && *file != self.folder.harness_logs()
        });
        Ok(files)
    }
}

fn is_written_as(found: &Json, text: &str) -> bool {
    match found {
        Json::String(string) => string == text,
        Json::Bool(switch) => text.parse() == Ok(*switch),
        _ => found.as_f64().is_some_and(|number| text.parse() == Ok(number)),
    }
}

/// One figure divided by another.
pub(super) fn ratio(
    (figure, own): (f64, String),
    (reference, other): (f64, String),
) -> Observation {
    if reference == 0.0 {
        return Err(no_data(format!("the reference is 0: {other}")));
    }
    Ok((figure / reference, format!("{figure:.3} ({own}) over {reference:.3} ({other})")))
}

impl Filter {
    /// Words to follow "job", with a space before them.
    pub(super) fn described(&self) -> String {
        let parts = [
            self.class.map(|class| format!(" of class {}", class.word())),
            self.workload.as_ref().map(|name| format!(" of workload {name}")),
            self.node_profile.as_ref().map(|profile| format!(" on {profile} nodes")),
        ];
        parts.into_iter().flatten().collect()
    }
}
