//! What a run comes to: its status, its failures and warnings, and `summary.json`.

use kwatt_model::Time;
use kwatt_model::names::counted;
use kwatt_telemetry::calendar;
use kwatt_telemetry::otlp::SCHEMA_URL;
use serde_json::{Value as Json, json};

use super::compare::Sides;
use super::job::Outcome;
use super::verdict::{Grade, Verdict};
use super::{Run, Skipped, totals};
use crate::file::assertion::Kind;
use crate::file::field::{Words, words};
use crate::folder::SUMMARY;
use crate::{Joulie, JoulieState, Reason};

const SCHEMA: &str = "joulie.simcluster.summary/v1";

words! {
    Status {
        Success = "success", Failure = "failure", TimedOut = "timed_out", Aborted = "aborted",
    }
}

impl Status {
    pub(super) fn exit_code(self) -> u8 {
        (self as u8).min(2)
    }
}

/// The outcome of one variant, or of all together.
#[derive(Debug)]
pub(super) struct Summary {
    pub(super) name: String,
    pub(super) status: Status,
    pub(super) assertions: Vec<(Kind, Verdict)>,
    comparisons: Vec<(Sides, Verdict)>,
    pub(super) skipped: Skipped,
    /// Why the run fails, other than by a check.
    pub(super) fault: Option<String>,
    /// The warnings that are about no check.
    pub(super) notes: Vec<String>,
    /// The simulated time that it took.
    pub(super) seconds: f64,
    /// The rest of `summary.json`.
    details: Json,
}

impl Summary {
    pub(super) fn of_variant(
        run: &Run,
        assertions: Vec<(Kind, Verdict)>,
        skipped: Skipped,
    ) -> Self {
        let (scenario, facts) = (run.scenario, run.facts.as_ref());
        let mut summary = Self::new(run, skipped);
        summary.name.extend(run.variant.name.iter().map(|name| format!("/{name}")));
        summary.assertions = assertions;
        summary.notes = notes(run);
        summary.seconds = facts.map_or(0.0, |facts| facts.seconds());
        summary.details["runId"] = run.identity.run_id.as_str().into();
        extend(&mut summary.details, period(std::slice::from_ref(run)));
        extend(&mut summary.details, facts.map(totals::of).unwrap_or_default());

        let jobs = facts.iter().flat_map(|facts| &facts.jobs);
        let left = jobs.filter(|job| job.outcome == Outcome::Incomplete).count();
        if let Some(abortion) = run.abortion() {
            summary.blame(Status::Aborted, abortion.into());
        } else if left > 0 && run.end.as_ref().is_some_and(|end| end.reason == Reason::Deadline) {
            let (left, deadline) = (counted(left as u64, "job"), scenario.deadline());
            summary.blame(Status::TimedOut, format!("{left} left at the deadline of {deadline}"));
        }
        // With comparisons, it is for the whole to say whether anything was checked.
        summary.conclude(scenario.comparisons.is_empty(), &[]);
        summary
    }

    pub(super) fn of_whole(
        runs: &[Run],
        variants: &[Self],
        comparisons: Vec<(Sides, Verdict)>,
        skipped: Skipped,
    ) -> Self {
        let mut summary = Self { comparisons, ..Self::new(&runs[0], skipped) };
        summary.seconds = variants.iter().map(|variant| variant.seconds).sum();
        let names = runs.iter().map(|run| run.variant.name.as_deref().unwrap_or_default());
        let entries = names.clone().zip(variants).map(|(name, Self { status, .. })| {
            let (path, code) = (format!("{name}/{SUMMARY}"), status.exit_code());
            json!({"name": name, "status": status.word(), "exitCode": code, "summary": path})
        });
        summary.details["variants"] = entries.collect();
        let suffix = format!("-{}", names.clone().next().unwrap_or_default());
        summary.details["runId"] = runs[0].identity.run_id.strip_suffix(&suffix).into();
        extend(&mut summary.details, period(runs));
        summary.conclude(!summary.comparisons.is_empty(), variants);
        summary
    }

    fn new(run: &Run, skipped: Skipped) -> Self {
        let Run { scenario, variant, identity, end, .. } = run;
        Self {
            name: scenario.name.clone(),
            status: Status::Success,
            assertions: Vec::new(),
            comparisons: Vec::new(),
            skipped,
            fault: None,
            notes: Vec::new(),
            seconds: 0.0,
            details: json!({
                "schema": SCHEMA,
                "scenario": scenario.name,
                "spec": scenario.spec.text,
                "mode": end.as_ref().map(|end| end.mode),
                "telemetryMode": variant.joulie.telemetry(),
                "powerScope": Joulie::POWER_SCOPE,
                "timing": scenario.timing.word(),
                "git": identity.git,
                "images": {},
                "semconvSchemaUrl": SCHEMA_URL,
                "knownDefects": [],
                "variants": [],
            }),
        }
    }

    fn blame(&mut self, status: Status, fault: String) {
        (self.status, self.fault) = (status, Some(fault));
    }

    /// Settles the status by its own verdicts and by the `variants` that it stands for.
    fn conclude(&mut self, needs_a_verdict: bool, variants: &[Self]) {
        let is_failed = self.verdicts().any(|verdict| verdict.fails_the_run(self.skipped));
        let own = if is_failed { Status::Failure } else { Status::Success };
        let all = variants.iter().map(|variant| variant.status).chain([own, self.status]);
        self.status = all.max_by_key(|status| *status as u8).unwrap_or(own);
        let verdicts = variants.iter().flat_map(Self::verdicts).chain(self.verdicts());
        let grades: Vec<_> = verdicts.map(|verdict| verdict.grade).collect();
        let is_blind = !grades.is_empty() && grades.iter().all(|grade| *grade == Grade::Skipped);
        if needs_a_verdict && is_blind && self.status == Status::Success {
            self.blame(Status::Failure, "none of the checks could be evaluated".into());
        }
    }

    pub(super) fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        let of_comparisons = self.comparisons.iter().map(|(_, verdict)| verdict);
        self.assertions.iter().map(|(_, verdict)| verdict).chain(of_comparisons)
    }

    pub(super) fn failures(&self) -> Vec<String> {
        let failed = self.verdicts().filter(|verdict| verdict.fails_the_run(self.skipped));
        self.fault.iter().cloned().chain(failed.filter_map(Verdict::complaint)).collect()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let others = self.verdicts().filter(|verdict| !verdict.fails_the_run(self.skipped));
        others.filter_map(Verdict::complaint).chain(self.notes.iter().cloned()).collect()
    }

    /// `summary.json`, in which the failures and warnings of `variants` come before its own.
    pub(super) fn document(&self, variants: &[Self]) -> Json {
        let lines = |of: fn(&Self) -> Vec<String>| -> Vec<_> {
            let inherited = variants.iter().flat_map(|variant| {
                of(variant).into_iter().map(|line| format!("{}: {line}", variant.name))
            });
            inherited.chain(of(self)).collect()
        };
        let assertions = self.assertions.iter().map(|(kind, verdict)| {
            let keys = ["test.case.name", "test.case.result.status"];
            entry(verdict, keys, json!({"type": kind.word()}))
        });
        let comparisons = self.comparisons.iter();
        let comparisons =
            comparisons.map(|(sides, it)| entry(it, ["name", "status"], json!(sides)));
        let mut document = json!({
            "test.suite.name": self.name,
            "test.suite.run.status": self.status.word(),
            "exitCode": self.status.exit_code(),
            "failures": lines(Self::failures),
            "warnings": lines(Self::warnings),
            "assertions": Json::from_iter(assertions),
            "comparisons": Json::from_iter(comparisons),
            "durationsSeconds": {"run": self.seconds},
        });
        extend(&mut document, self.details.clone());
        document
    }
}

fn entry(verdict: &Verdict, [name, status]: [&str; 2], more: Json) -> Json {
    let mut entry = json!({
        name: verdict.name,
        status: verdict.grade.word(),
        "severity": verdict.severity.word(),
        "observed": verdict.observed,
        "expected": verdict.expected.to_string(),
        "message": verdict.message,
    });
    extend(&mut entry, more);
    entry
}

fn extend(object: &mut Json, more: Json) {
    if let (Json::Object(object), Json::Object(more)) = (object, more) {
        object.extend(more);
    }
}

/// From the first start to the last end, on the clock of the simulator's files.
fn period(runs: &[Run]) -> Json {
    let facts = runs.iter().filter_map(|run| run.facts.as_ref());
    let date = |time: Option<Time>| calendar::serialize(&time?, serde_json::value::Serializer).ok();
    json!({
        "startTime": date(facts.clone().map(|facts| facts.start).min()),
        "endTime": date(facts.map(|facts| facts.end).max()),
    })
}

/// The runner's notes, and the settings that had no effect.
fn notes(run: &Run) -> Vec<String> {
    let Some(end) = &run.end else { return Vec::new() };
    let mut notes = end.notes.clone();
    let joulie = &run.variant.joulie;
    let is_moot = joulie.is_disabled && end.joulie == JoulieState::Absent;
    let cause = match end.joulie {
        JoulieState::Absent => Some("the run had no Joulie"),
        JoulieState::AsFound => Some("Joulie ran as it was found"),
        JoulieState::Configured => None,
    };
    let cause = cause.filter(|_| joulie.is_given && !is_moot);
    notes.extend(cause.map(|cause| format!("the joulie block was not applied: {cause}")));
    let idle = run.variant.idle_settings();
    notes.extend(idle.map(|key| format!("simulator.set {key} was not applied: only env.SIM_* is")));
    notes
}
