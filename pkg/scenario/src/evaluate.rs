//! From the files of a run folder to verdicts, and from those to `summary.json` and `junit.xml`.

mod compare;
mod facts;
mod job;
mod junit;
mod objects;
mod observe;
mod otlp;
mod placement;
mod promql;
mod sample;
mod summary;
mod telemetry;
mod terminal;
mod totals;
mod twins;
mod verdict;

use std::path::Path;

use kwatt_formats::InputError;
use kwatt_formats::stored::check_format;
use kwatt_formats::text::read_to_string;

use crate::folder::{
    EFFECTIVE, END, IDENTITY, Identity, SUMMARY, damaged, read_json, write, write_json,
};
use crate::{End, Folder, Reason, Scenario, Variant};
use facts::Facts;
use observe::Observer;
use summary::Summary;
use verdict::{Unseen, Verdict};

/// What becomes of a check that does not apply to the run, such as one that needs Joulie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skipped {
    /// It is a warning.
    Warn,
    /// It counts as failed.
    Fail,
}

/// The verdicts on a run. It is shown as a table for each variant, and the outcome.
#[derive(Debug)]
pub struct Evaluation {
    /// Empty if the whole is a single variant's.
    variants: Vec<Summary>,
    whole: Summary,
}

impl Evaluation {
    /// 0 for a success, 1 if a check has failed, and 2 if the run was not carried out in time.
    pub fn exit_code(&self) -> u8 {
        self.whole.status.exit_code()
    }
}

/// One variant's folder, as far as it was run.
struct Run<'a> {
    scenario: &'a Scenario,
    variant: &'a Variant,
    folder: Folder,
    identity: Identity,
    /// `None` if it was never run, or its runner was killed.
    end: Option<End>,
    facts: Option<Facts>,
}

/// Judges a run folder, or one variant's, and writes `summary.json`, `junit.xml` and the harness's
/// events into it. Doing so again gives the same files.
pub fn evaluate(dir: &Path, skipped: Skipped) -> Result<Evaluation, InputError> {
    let is_variant = dir.join(IDENTITY).is_file();
    let is_top = dir.join(EFFECTIVE).is_file();
    if !is_variant && !is_top {
        let problem = format_args!("is no run folder: it has neither {EFFECTIVE} nor {IDENTITY}");
        return Err(InputError::new(dir.display(), problem));
    }
    let own = is_variant.then(|| read_identity(dir)).transpose()?;
    let scenario = read_scenario(&if is_top { dir.into() } else { dir.join("..") })?;
    match own.filter(|_| !is_top || scenario.variants[0].name.is_none()) {
        Some(Identity { variant: name, .. }) => {
            let variant = scenario.variants.iter().find(|variant| variant.name == name);
            let unknown = || damaged(&dir.join(IDENTITY), "its variant is not in the scenario");
            let run = Run::read(&scenario, variant.ok_or_else(unknown)?, Folder(dir.into()))?;
            Ok(Evaluation { variants: Vec::new(), whole: run.judge(skipped)? })
        }
        None => {
            let read = |variant| Run::read(&scenario, variant, Folder::of(dir, variant));
            let runs = scenario.variants.iter().map(read).collect::<Result<Vec<_>, _>>()?;
            let variants: Vec<_> =
                runs.iter().map(|run| run.judge(skipped)).collect::<Result<_, _>>()?;
            let whole = Summary::of_whole(&runs, &variants, compare::all(&runs), skipped);
            publish(dir, &whole, &variants)?;
            Ok(Evaluation { variants, whole })
        }
    }
}

impl<'a> Run<'a> {
    fn read(
        scenario: &'a Scenario,
        variant: &'a Variant,
        folder: Folder,
    ) -> Result<Self, InputError> {
        let identity = read_identity(&folder.0)?;
        let end = folder.0.join(END);
        let end = end.exists().then(|| read_json(&end)).transpose()?;
        let mut run = Self { scenario, variant, folder, identity, end, facts: None };
        let facts = Facts::read(&run.folder, scenario);
        // A run that was cut short has a right to files that are.
        run.facts = if run.abortion().is_some() { facts.ok() } else { Some(facts?) };
        Ok(run)
    }

    /// Why the run cannot be judged.
    fn abortion(&self) -> Option<&'static str> {
        match self.end.as_ref().map(|end| end.reason) {
            None => Some("the run has not been carried out, or has not ended"),
            Some(Reason::Interrupted) => Some("the run was interrupted"),
            Some(Reason::Failed) => Some("the run could not be carried out"),
            Some(Reason::Finished | Reason::Deadline | Reason::Stalled) => None,
        }
    }

    fn observer(&self) -> Result<Observer<'_>, Unseen> {
        let Self { scenario, variant, folder, end, facts, .. } = self;
        match (self.abortion(), end, facts) {
            (None, Some(end), Some(facts)) => {
                Ok(Observer { scenario, variant, folder, end, facts })
            }
            (abortion, ..) => Err(Unseen::Inapplicable(abortion.unwrap_or_default().into())),
        }
    }

    fn judge(&self, skipped: Skipped) -> Result<Summary, InputError> {
        let mut verdicts = Vec::new();
        for assertion in &self.scenario.assertions {
            for check in &assertion.checks {
                let observation = self.observer().and_then(|it| it.observe(&check.test));
                if let Err(Unseen::Damaged(error)) = observation {
                    return Err(error);
                }
                let verdict =
                    Verdict::new(&check.name, assertion.severity, &check.expect, observation);
                verdicts.push((assertion.kind, verdict));
            }
        }
        let summary = Summary::of_variant(self, verdicts, skipped);
        if let Some(end) = &self.end {
            telemetry::record(self, end, &summary)?;
        }
        publish(&self.folder.0, &summary, &[])?;
        Ok(summary)
    }
}

fn publish(dir: &Path, summary: &Summary, variants: &[Summary]) -> Result<(), InputError> {
    let suites: Vec<_> = variants.iter().chain([summary]).collect();
    write(&dir.join("junit.xml"), junit::document(&summary.name, &suites))?;
    write_json(&dir.join(SUMMARY), &summary.document(variants))
}

fn read_identity(dir: &Path) -> Result<Identity, InputError> {
    let path = dir.join(IDENTITY);
    let json = read_to_string(&path)?;
    check_format(&path, json.as_bytes(), Identity::SCHEMA)?;
    serde_json::from_str(&json).map_err(|error| damaged(&path, error))
}

fn read_scenario(dir: &Path) -> Result<Scenario, InputError> {
    let path = dir.join(EFFECTIVE);
    let (scenario, violations) =
        Scenario::parse(&path.display().to_string(), &read_to_string(&path)?, None)?;
    violations.in_order().0.into_iter().next().map_or(Ok(scenario), Err)
}
