//! A sweep as OTLP JSON Lines: one `MetricsData` on each line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use kwatt_formats::text::{Lines, Source};
use kwatt_formats::{InputError, excerpt};
use kwatt_telemetry::otlp::NODE_NAME;
use serde::Deserialize;
use serde_json::Value;

use super::Recording;
use super::point::{Point, time_at};
use super::series::Sample;

/// The flag of a point that only says that its series has ended.
const NO_RECORDED_VALUE: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MetricsData {
    resource_metrics: Vec<ResourceMetrics>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceMetrics {
    resource: Resource,
    scope_metrics: Vec<ScopeMetrics>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    attributes: Vec<Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ScopeMetrics {
    metrics: Vec<Metric>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metric {
    name: String,
    unit: String,
    #[serde(rename = "gauge", alias = "sum")]
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data {
    aggregation_temporality: Value,
    data_points: Vec<DataPoint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DataPoint {
    attributes: Vec<Attribute>,
    start_time_unix_nano: Option<Value>,
    time_unix_nano: Value,
    #[serde(rename = "asDouble", alias = "asInt")]
    value: Option<Value>,
    flags: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    key: String,
    value: AnyValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AnyValue {
    #[serde(rename = "stringValue", alias = "intValue", alias = "doubleValue")]
    scalar: Value,
}

/// The recording of each node that has any, by its name.
pub(super) fn read(source: &Source) -> Result<BTreeMap<String, Recording>, InputError> {
    let (mut lines, mut nodes) = (Lines::open(source)?, BTreeMap::new());
    while lines.advance_past_blanks()? {
        let added = add_line(&mut nodes, lines.line());
        added.map_err(|problem| InputError::new(source, problem).at_line(lines.number()))?;
    }
    nodes.retain(|_, recording| !recording.is_empty());
    Ok(nodes)
}

fn add_line(nodes: &mut BTreeMap<String, Recording>, line: &[u8]) -> Result<(), String> {
    let document: MetricsData = serde_json::from_slice(line)
        .map_err(|error| format!("bad OTLP JSON: {error}").replace(" at line 1 ", " at "))?;
    for ResourceMetrics { resource, scope_metrics } in &document.resource_metrics {
        let recording = nodes.entry(resource.node().into_owned()).or_default();
        for metric in scope_metrics.iter().flat_map(|scope| &scope.metrics) {
            for point in &metric.data.data_points {
                metric.point(point)?.map_or(Ok(()), |point| recording.add(&point))?;
            }
        }
    }
    Ok(())
}

impl Resource {
    fn node(&self) -> Cow<'_, str> {
        let named = |key| self.attributes.iter().find(|attribute| attribute.key == key);
        let name = named(NODE_NAME).or_else(|| named("host.name"));
        name.map(|name| text(&name.value.scalar)).unwrap_or_default()
    }
}

impl Metric {
    fn point<'a>(&'a self, point: &'a DataPoint) -> Result<Option<Point<'a>>, String> {
        let Some(value) = point.value.as_ref().filter(|_| point.flags & NO_RECORDED_VALUE == 0)
        else {
            return Ok(None);
        };
        let start = point.start_time_unix_nano.as_ref();
        let start = start.map(|start| number("startTimeUnixNano", start)).transpose()?;
        let temporality = text(&self.data.aggregation_temporality);
        let sample = Sample {
            value: number("a point's value", value)?,
            start: start.filter(|nanos| *nanos > 0).map(time_at),
            is_delta: matches!(&*temporality, "1" | "AGGREGATION_TEMPORALITY_DELTA"),
        };
        let pair = |attribute: &'a Attribute| (&*attribute.key, text(&attribute.value.scalar));
        Ok(Some(Point {
            metric: &self.name,
            unit: &self.unit,
            attributes: point.attributes.iter().map(pair).collect(),
            time: time_at(number("timeUnixNano", &point.time_unix_nano)?),
            sample,
        }))
    }
}

fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// Protobuf's JSON has any number either bare or in a string.
fn number<T: FromStr>(field: &str, value: &Value) -> Result<T, String> {
    let text = text(value);
    text.parse().map_err(|_| format!("{field} is {}, expected a number", excerpt(&text)))
}
