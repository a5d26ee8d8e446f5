//! A scenario's workload as a v3 trace, whichever way it was given.

use std::io::{self, Write};
use std::path::Path;

use clap::Parser;
use kwatt_formats::InputError;
use kwatt_formats::text::{Lines, Source};
use kwatt_formats::trace::{self, Format, Order, TraceError, TraceOptions};
use kwatt_model::names::counted;
use kwatt_model::{Job, Span};
use kwatt_workload::Plan;
use kwatt_workloadgen::{Flags, Recipe};
use serde_json::Value as Json;

use crate::file::field::{Named, Place};
use crate::file::jobs::InlineJob;
use crate::file::workload::Origin;
use crate::validate::Paths;
use crate::{Scenario, Violations};

/// It scales the work of v2 traces only, which a scenario never has.
const IDLE_FLAG: &str = "work-scale";

#[derive(Debug, Default)]
pub(crate) struct Trace {
    /// The lines of `trace.jsonl`.
    pub(crate) text: Vec<u8>,
    /// What a run will make of them, in the order of submission.
    pub(crate) jobs: Vec<Job>,
    pub(crate) warnings: Vec<String>,
}

impl Trace {
    /// Gives nothing only if there are violations.
    pub(crate) fn make(
        scenario: &Scenario,
        paths: &Paths,
        violations: &mut Violations,
    ) -> Option<Self> {
        let workload = &scenario.workload;
        let mut trace = match workload.origin.as_ref()? {
            Origin::Inline(jobs) => inline(jobs, workload.base_speed(), violations),
            Origin::Generated(flags) => generated(flags, scenario, violations)?,
            Origin::Trace(file) => {
                let path = paths.find(file, violations)?;
                violations.note_at(file, copied(&path, scenario))?
            }
        };
        if !violations.0.is_empty() {
            return None;
        }
        let jobs = match trace.text.is_empty() {
            true => Ok(Vec::new()),
            false => read_back(&trace.text, workload.base_speed(), &workload.place),
        };
        trace.jobs = jobs.map_err(|error| violations.0.push(error)).ok()?;
        if !(1..=Plan::MOST_PODS).contains(&trace.jobs.len()) {
            violations.0.push(workload.place.error(format_args!(
                "has {} jobs that are due before the duration, expected 1 to {}",
                trace.jobs.len(),
                Plan::MOST_PODS
            )));
        }
        Some(trace)
    }
}

/// The jobs of a trace of pods.
pub(crate) fn read_jobs(path: &Path, base_speed: f64) -> Result<Vec<Job>, InputError> {
    let options = TraceOptions { base_speed, format: Some(Format::Pods), ..Default::default() };
    let jobs = trace::Trace::open(&[path.into()], options)?.keeping_templates();
    jobs.jobs(Order::Sorted)?.collect::<Result<_, _>>().map_err(|error| match error {
        TraceError::Input(error) => error,
        TraceError::OutOfOrder => InputError::new(path.display(), error),
    })
}

/// Puts `text` through the reader that a run will use, and blames `place` for what that refuses.
fn read_back(text: &[u8], base_speed: f64, place: &Place) -> Result<Vec<Job>, InputError> {
    let file = tempfile::NamedTempFile::new()
        .and_then(|mut file| file.write_all(text).map(|()| file))
        .map_err(|error| place.error(format_args!("needs a temporary file: {error}")))?;
    read_jobs(file.path(), base_speed).map_err(|error| {
        // The user knows nothing of the file and its lines.
        let (error, name) = (error.to_string(), file.path().display().to_string());
        let cause = error.strip_prefix(&name).and_then(|rest| rest.split_once(' '));
        place.error(format_args!("makes a bad record: {}", cause.map_or(&*error, |(_, it)| it)))
    })
}

fn inline(jobs: &[InlineJob], base_speed: f64, violations: &mut Violations) -> Trace {
    for job in jobs {
        let first = job.records().next().map(|(_, line)| line).unwrap_or_default();
        violations.0.extend(read_back(first.as_bytes(), base_speed, &job.place).err());
    }
    let mut records: Vec<_> = jobs.iter().flat_map(InlineJob::records).collect();
    records.sort_by_key(|(due, _)| *due);
    let text = records.into_iter().flat_map(|(_, line)| line.into_bytes()).collect();
    Trace { text, ..Trace::default() }
}

fn generated(
    flags: &[(String, Named)],
    scenario: &Scenario,
    violations: &mut Violations,
) -> Option<Trace> {
    let parse = |flags: &[String]| {
        Flags::try_parse_from(["workloadgen"].into_iter().chain(flags.iter().map(String::as_str)))
    };
    let mut words = vec![format!("--base-speed-per-core={}", scenario.workload.base_speed())];
    let mut warnings = Vec::new();
    for (name, value) in flags.iter().filter(|(_, value)| !value.text.is_empty()) {
        let word = format!("--{name}={}", value.text);
        match parse(std::slice::from_ref(&word)) {
            Ok(_) if name == IDLE_FLAG => {
                warnings.push(format!("{name} has no effect on a v3 trace"))
            }
            Ok(_) => words.push(word),
            Err(error) => {
                let error = error.to_string();
                let cause =
                    error.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
                violations.0.push(value.place.error(format_args!("has an {cause}")));
            }
        }
    }
    let mut window = Window { end: scenario.duration, ..Window::default() };
    let mut generate = || -> Result<(), Box<dyn std::error::Error>> {
        let recipe = Recipe::new(&parse(&words)?)?;
        warnings.extend_from_slice(recipe.warnings());
        match violations.0.is_empty().then(|| recipe.write(scenario.seed, &mut window)) {
            Some(Err(error)) if !window.is_closed => Err(error.into()),
            _ => Ok(()),
        }
    };
    let refuse =
        |error| scenario.workload.place.error(format_args!("cannot be generated: {error}"));
    generate().map_err(|error| violations.0.push(refuse(error))).ok()?;
    if window.is_closed {
        warnings.push("the jobs that would be due at or after the duration are left out".into());
    }
    Some(Trace { text: window.kept, jobs: Vec::new(), warnings })
}

/// Takes a trace in the order of submission, and stops its writer at the first record that is late.
#[derive(Default)]
struct Window {
    end: Span,
    kept: Vec<u8>,
    line: Vec<u8>,
    records: usize,
    is_closed: bool,
}

impl Write for Window {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if !self.is_closed && piece.ends_with(b"\n") {
                self.is_closed = is_late(&serde_json::from_slice(&self.line)?, self.end);
                self.kept.extend(self.line.drain(..).filter(|_| !self.is_closed));
                self.records += 1;
            }
            // A workload has one record of its own, and at least one pod.
            if self.is_closed || self.records > 2 * Plan::MOST_PODS {
                return Err(io::Error::other(format!("it has over {} pods", Plan::MOST_PODS)));
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_late(record: &Json, end: Span) -> bool {
    record["submitTimeOffsetSec"].as_f64().is_some_and(|offset| offset >= end.as_secs())
}

fn copied(path: &Path, scenario: &Scenario) -> Result<Trace, InputError> {
    read_jobs(path, scenario.workload.base_speed())?;
    let (mut trace, mut late) = (Trace::default(), 0);
    let mut lines = Lines::open(&Source::new(path)?)?;
    while lines.advance_past_blanks()? {
        let record: Json = serde_json::from_slice(lines.line()).unwrap_or_default();
        let (is_job, version) = (record["type"] == "job", &record["schemaVersion"]);
        if is_job && version != "v3" {
            let found = version.as_str().unwrap_or_default();
            let error = InputError::field(path.display(), "schemaVersion", found, "v3");
            return Err(error.at_line(lines.number()));
        }
        if is_late(&record, scenario.duration) {
            late += u64::from(is_job);
        } else {
            trace.text.extend(lines.line().iter().chain(b"\n"));
        }
    }
    if late > 0 {
        let late = counted(late, "job");
        trace.warnings.push(format!("left out {late} due at or after the duration"));
    }
    Ok(trace)
}
