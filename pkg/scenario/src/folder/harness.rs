//! What a runner samples beside the simulator, as OTLP metrics.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use kwatt_formats::{InputError, Variables};
use kwatt_model::{Span, Time};
use kwatt_telemetry::otlp::Number::Double;
use kwatt_telemetry::otlp::Shape::{Gauge, UpDown};
use kwatt_telemetry::otlp::{Instrument, Metric, MetricsData, NODE_NAME, Period, Resource, Scope};
use serde_json::Value as Json;

use super::{Folder, unwritable};
use crate::Capture;

pub(crate) const TWIN_POWER: &str = "joulie.capture.nodetwin.measured_power";
pub(crate) const TWIN_CLASS: &str = "joulie.capture.nodetwin.schedulable_class";
pub(crate) const SCHEDULABLE_CLASS: &str = "joulie.node.schedulable_class";

#[rustfmt::skip]
static OF_TWINS: [Instrument; 3] = [
    Instrument::new(TWIN_POWER, "W", Gauge(Double), "The power that a node's twin reports."),
    Instrument::new(TWIN_CLASS, "1", UpDown, "1 for the class that a node's twin has."),
    Instrument::new("joulie.capture.nodetwin.control_result", "1", UpDown,
        "1 for what became of the last attempt to set a limit."),
];
static CAPTURED: Instrument =
    Instrument::new("", "", Gauge(Double), "Captured from Prometheus.").between(f64::MIN, f64::MAX);

/// Whom the harness's documents come from.
pub(crate) fn resource() -> Resource {
    let own = [("OTEL_SERVICE_NAME", "simscenario"), ("POD_NAME", "harness")];
    Resource::from_variables(&Variables::from_iter(own))
}

/// The entries of a JSON list. Anything else has none.
pub(crate) fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl Folder {
    /// Adds a sample of the NodeTwins in `list`, which is the API server's answer. `at` is the start
    /// of the run plus the simulated time since.
    pub fn record_twins(&self, at: Time, list: &Json) -> Result<(), InputError> {
        let [mut power, mut class, mut control] = OF_TWINS.each_ref().map(Metric::new);
        for twin in items(&list["items"]) {
            let name = twin["spec"]["nodeName"].as_str().or(twin["metadata"]["name"].as_str());
            let (node, status) = ((NODE_NAME, name.unwrap_or_default()), &twin["status"]);
            let measurement = &status["powerMeasurement"];
            if let Some(watts) = measurement["measuredNodePowerW"].as_f64() {
                power.put(
                    [node, ("joulie.nodetwin.power_source", text(&measurement["source"]))],
                    watts,
                );
            }
            if let Some(name) = status["schedulableClass"].as_str() {
                class.put([node, (SCHEDULABLE_CLASS, name)], 1.0);
            }
            for kind in ["cpu", "gpu"] {
                let attempt = &status["controlStatus"][kind];
                if let Some(result) = attempt["result"].as_str() {
                    let backend = ("joulie.nodetwin.control.backend", text(&attempt["backend"]));
                    let result = ("joulie.nodetwin.control.result", result);
                    control.put([node, ("hw.type", kind), backend, result], 1.0);
                }
            }
        }
        self.append(&line(at, &[power, class, control]))
    }

    /// Adds the series with which Prometheus answered `/api/v1/query_range` for `capture`.
    pub fn record_capture(&self, capture: &Capture, answer: &Json) -> Result<(), InputError> {
        let mut lines = Vec::new();
        for series in items(&answer["data"]["result"]) {
            let labels = series["metric"].as_object().into_iter().flatten();
            let labels = labels.map(|(key, value)| (key.as_str(), text(value)));
            for (at, value) in items(&series["values"]).iter().filter_map(sample) {
                let mut metric = Metric::new(&CAPTURED).renamed(&capture.name, &capture.unit);
                metric.put(labels.clone().filter(|(key, _)| *key != "__name__"), value);
                lines.extend(line(at, &[metric]));
            }
        }
        self.append(&lines)
    }

    pub(crate) fn harness_metrics(&self) -> PathBuf {
        self.0.join("otlp/harness.metrics.jsonl")
    }

    pub(crate) fn harness_logs(&self) -> PathBuf {
        self.0.join("otlp/harness.logs.jsonl")
    }

    fn append(&self, lines: &[u8]) -> Result<(), InputError> {
        let path = self.harness_metrics();
        fs::create_dir_all(self.0.join("otlp"))
            .and_then(|()| OpenOptions::new().create(true).append(true).open(&path))
            .and_then(|mut file| {
                // A full disk leaves whole lines.
                let length = file.metadata()?.len();
                file.write_all(lines).or_else(|error| file.set_len(length).and(Err(error)))
            })
            .map_err(|error| unwritable(&path, &error))
    }
}

/// One document, with the values that `metrics` have at this instant.
pub(crate) fn line(at: Time, metrics: &[Metric]) -> Vec<u8> {
    let mut data = MetricsData::default();
    data.add(&resource(), Scope::HARNESS, Period { start: at, end: at }, metrics);
    data.finish().line
}

/// Prometheus's `[seconds, "value"]`, if the value is finite.
pub(crate) fn sample(pair: &Json) -> Option<(Time, f64)> {
    let value = pair[1].as_str()?.parse().ok().filter(|value: &f64| value.is_finite())?;
    Some((Time::at(Span::try_from_secs(pair[0].as_f64()?)?), value))
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
