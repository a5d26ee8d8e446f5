//! A variant's verdicts as OTLP events and metrics.

use std::fs;
use std::io::ErrorKind;

use kwatt_formats::InputError;
use kwatt_model::Time;
use kwatt_telemetry::otlp::Number::Double;
use kwatt_telemetry::otlp::Shape::Gauge;
use kwatt_telemetry::otlp::{Attribute, Instrument, LogsData, Metric, Record, Scope, Severity};

use super::Run;
use super::summary::Summary;
use super::verdict::{Grade, Verdict};
use crate::End;
use crate::file::assertion::Kind;
use crate::file::field::Words;
use crate::folder::{harness, write};

const NAME: &str = "joulie.assertion.name";
const VALUE_NAME: &str = "joulie.scenario.assertion.value";
static VALUE: Instrument =
    Instrument::new(VALUE_NAME, "{value}", Gauge(Double), "What a check saw, and what it wants.")
        .between(f64::MIN, f64::MAX);

pub(super) fn record(run: &Run, end: &End, summary: &Summary) -> Result<(), InputError> {
    let (start, end) = run.facts.as_ref().map_or((end.at, end.at), |it| (it.start, it.end));
    let identity = [
        Attribute::text("joulie.scenario.name", &run.scenario.name),
        Attribute::text("joulie.scenario.variant", run.variant.name.as_deref().unwrap_or_default()),
    ];
    let event =
        |time, name| Record { time, name, severity: Severity::Info, attributes: Vec::new() };
    let mut events = vec![
        event(start, "joulie.scenario.started"),
        event(start, "joulie.scenario.variant.started"),
    ];
    events.extend(summary.assertions.iter().map(|(kind, verdict)| evaluated(end, *kind, verdict)));
    let status = Attribute::text("test.suite.run.status", summary.status.word());
    events.push(Record { attributes: vec![status], ..event(end, "joulie.scenario.finished") });
    events.iter_mut().for_each(|event| event.attributes.extend(identity.clone()));
    let mut logs = LogsData::default();
    logs.add(&harness::resource(), Scope::HARNESS, &events);
    write(&run.folder.harness_logs(), logs.finish().line)?;
    record_values(run, end, summary)
}

fn evaluated(time: Time, kind: Kind, verdict: &Verdict) -> Record<'_> {
    let mut attributes = vec![
        Attribute::text(NAME, &verdict.name),
        Attribute::text("joulie.assertion.type", kind.word()),
        Attribute::switch("joulie.assertion.passed", verdict.grade == Grade::Pass),
        Attribute::shown("joulie.assertion.expected", &verdict.expected),
    ];
    attributes
        .extend(verdict.observed.map(|it| Attribute::double("joulie.assertion.observed", it)));
    let (severity, error) = match verdict.grade {
        Grade::Pass => (Severity::Info, None),
        Grade::Fail => (Severity::Error, Some("assertion_failed")),
        Grade::Skipped => (Severity::Warn, Some("not_evaluated")),
    };
    attributes.extend(error.map(|error| Attribute::text("error.type", error)));
    Record { time, name: "joulie.scenario.assertion.evaluated", severity, attributes }
}

/// Adds a line to the runner's samples, in place of that of an earlier evaluation.
fn record_values(run: &Run, time: Time, summary: &Summary) -> Result<(), InputError> {
    let mut values = Metric::new(&VALUE);
    for verdict in summary.verdicts() {
        let sources =
            [("observed", verdict.observed), ("expected", Some(verdict.expected.threshold))];
        for (source, value) in sources.into_iter().filter_map(|(key, it)| Some((key, it?))) {
            values.put([(NAME, verdict.name.as_str()), ("joulie.assertion.source", source)], value);
        }
    }
    let path = run.folder.harness_metrics();
    let samples = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(|error| InputError::new(path.display(), error))?,
    };
    let own = format!(r#""name":"{VALUE_NAME}""#);
    let kept = samples.lines().filter(|line| !line.contains(&own));
    let mut lines: Vec<_> = kept.flat_map(|line| line.bytes().chain(*b"\n")).collect();
    if !summary.assertions.is_empty() {
        lines.extend(harness::line(time, &[values]));
    }
    write(&path, lines)
}
