//! Reading OTLP/JSON Lines, one document at a time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use kwatt_formats::InputError;
use kwatt_model::{Span, Text, Time};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use crate::folder::damaged;

/// Attributes, each value without the name of its type.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<Attribute>")]
pub(super) struct Attributes(BTreeMap<Text, Json>);

#[derive(Deserialize)]
struct Attribute {
    key: Text,
    #[serde(default)]
    value: BTreeMap<Text, Json>,
}

impl From<Vec<Attribute>> for Attributes {
    fn from(list: Vec<Attribute>) -> Self {
        let pair = |it: Attribute| Some((it.key, it.value.into_values().next()?));
        Self(list.into_iter().filter_map(pair).collect())
    }
}

impl Attributes {
    pub(super) fn get(&self, key: &str) -> Option<&Json> {
        self.0.get(key)
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub(super) fn number(&self, key: &str) -> Option<f64> {
        number(self.get(key)?)
    }
}

/// A finite number, which OTLP may have put in a string.
pub(super) fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number| number.is_finite())
}

fn unix_nanos<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    let value = Json::deserialize(input)?;
    let nanos = value.as_u64().or_else(|| value.as_str()?.parse().ok());
    let micros = nanos.ok_or_else(|| D::Error::custom("expected a time in nanoseconds"))? / 1_000;
    Ok(Time::at(Span::from_micros(micros.cast_signed())))
}

#[derive(Debug, Deserialize)]
pub(super) struct Event {
    #[serde(rename = "timeUnixNano", deserialize_with = "unix_nanos")]
    pub(super) time: Time,
    #[serde(rename = "eventName", default)]
    pub(super) name: Text,
    #[serde(default)]
    pub(super) attributes: Attributes,
}

#[derive(Debug, Deserialize)]
pub(super) struct Point {
    #[serde(rename = "timeUnixNano", deserialize_with = "unix_nanos")]
    pub(super) time: Time,
    #[serde(default)]
    pub(super) attributes: Attributes,
    #[serde(rename = "asDouble", alias = "asInt", default)]
    value: Json,
}

impl Point {
    pub(super) fn value(&self) -> f64 {
        number(&self.value).unwrap_or(0.0)
    }
}

/// A gauge or a sum. A histogram has no points here.
#[derive(Debug, Deserialize)]
pub(super) struct Metric {
    pub(super) name: Text,
    #[serde(rename = "sum", alias = "gauge", default)]
    data: Points,
}

#[derive(Debug, Default, Deserialize)]
struct Points {
    #[serde(rename = "dataPoints", default)]
    points: Vec<Point>,
}

/// The points of the metric with this name.
pub(super) fn points<'a>(metrics: &'a [Metric], name: &'a str) -> impl Iterator<Item = &'a Point> {
    metrics.iter().filter(move |it| it.name == name).flat_map(|it| &it.data.points)
}

// Logs and metrics are wrapped alike, under other names.
#[derive(Deserialize)]
struct Document<T> {
    #[serde(rename = "resourceLogs", alias = "resourceMetrics")]
    resources: Vec<OfResource<T>>,
}

#[derive(Deserialize)]
struct OfResource<T> {
    #[serde(default)]
    resource: Resource,
    #[serde(rename = "scopeLogs", alias = "scopeMetrics", default = "Vec::new")]
    scopes: Vec<OfScope<T>>,
}

#[derive(Default, Deserialize)]
struct Resource {
    #[serde(default)]
    attributes: Attributes,
}

#[derive(Deserialize)]
struct OfScope<T> {
    #[serde(rename = "logRecords", alias = "metrics", default = "Vec::new")]
    items: Vec<T>,
}

/// Shows `visit` each event, and the attributes of its resource.
pub(super) fn each_event(
    path: &Path,
    mut visit: impl FnMut(&Event, &Attributes) -> Result<(), String>,
) -> Result<(), InputError> {
    each_document(path, |document: Document<Event>| {
        document.resources.iter().try_for_each(|OfResource { resource, scopes }| {
            let mut events = scopes.iter().flat_map(|scope| &scope.items);
            events.try_for_each(|event| visit(event, &resource.attributes))
        })
    })
}

/// Hands `visit` the metrics of each document.
pub(super) fn each_export(
    path: &Path,
    mut visit: impl FnMut(Vec<Metric>),
) -> Result<(), InputError> {
    each_document(path, |document: Document<Metric>| {
        let scopes = document.resources.into_iter().flat_map(|resource| resource.scopes);
        visit(scopes.flat_map(|scope| scope.items).collect());
        Ok(())
    })
}

fn each_document<T: DeserializeOwned>(
    path: &Path,
    mut visit: impl FnMut(Document<T>) -> Result<(), String>,
) -> Result<(), InputError> {
    let unreadable = |error| InputError::new(path.display(), error);
    let lines = BufReader::new(File::open(path).map_err(unreadable)?).split(b'\n');
    for (number, line) in (1..).zip(lines) {
        let line = line.map_err(unreadable)?;
        if !line.trim_ascii().is_empty() {
            let document = serde_json::from_slice(&line)
                .map_err(|error| error.to_string().replace(" at line 1 column ", " at column "));
            document.and_then(&mut visit).map_err(|cause| damaged(path, cause).at_line(number))?;
        }
    }
    Ok(())
}
