//! Reading OTLP/JSON back, whoever wrote it: one document of events or metrics at a time.
//!
//! As protobuf's JSON allows, a number may stand in a string, an enum may be a name, and unknown
//! fields are passed over.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use kwatt_formats::excerpt;
use kwatt_model::{Span, Text, Time};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The flag of a point that only says that its series has ended.
const NO_RECORDED_VALUE: u32 = 1;

/// The [`Event`]s or the [`Metric`]s of one resource.
#[derive(Debug, Deserialize)]
pub struct Group<T> {
    #[serde(default)]
    resource: Resource,
    #[serde(rename = "scopeLogs", alias = "scopeMetrics", default = "Vec::new")]
    scopes: Vec<Scope<T>>,
}

// Logs and metrics are wrapped alike, under other names.
#[derive(Deserialize)]
struct Document<T> {
    #[serde(rename = "resourceLogs", alias = "resourceMetrics", default = "Vec::new")]
    groups: Vec<Group<T>>,
}

#[derive(Debug, Default, Deserialize)]
struct Resource {
    #[serde(default)]
    attributes: Attributes,
}

#[derive(Debug, Deserialize)]
struct Scope<T> {
    #[serde(rename = "logRecords", alias = "metrics", default = "Vec::new")]
    items: Vec<T>,
}

/// The groups of the document on this `line`, or else what is wrong with it, and in which column.
pub fn groups<T: DeserializeOwned>(line: &[u8]) -> Result<Vec<Group<T>>, String> {
    let document = serde_json::from_slice::<Document<T>>(line);
    let complaint = |error: serde_json::Error| error.to_string().replace(" at line 1 ", " at ");
    document.map(|document| document.groups).map_err(complaint)
}

impl<T> Group<T> {
    /// The attributes of the resource.
    pub fn resource(&self) -> &Attributes {
        &self.resource.attributes
    }

    /// Those of all its scopes.
    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.scopes.iter().flat_map(|scope| &scope.items)
    }

    /// The same, to keep.
    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.scopes.into_iter().flat_map(|scope| scope.items)
    }
}

/// Attributes, each value without the name of its type.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<Attribute>")]
pub struct Attributes(BTreeMap<Text, Value>);

#[derive(Deserialize)]
struct Attribute {
    key: Text,
    #[serde(default)]
    value: BTreeMap<Text, Value>,
}

impl From<Vec<Attribute>> for Attributes {
    fn from(list: Vec<Attribute>) -> Self {
        let pair = |it: Attribute| Some((it.key, it.value.into_values().next()?));
        Self(list.into_iter().filter_map(pair).collect())
    }
}

impl Attributes {
    /// A value of any type.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// One that is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// One that is a finite number.
    pub fn number(&self, key: &str) -> Option<f64> {
        as_text(self.get(key)?).parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Each key, and its value as text.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.0.iter().map(|(key, value)| (key.as_str(), as_text(value)))
    }
}

/// A log record.
#[derive(Debug, Deserialize)]
pub struct Event {
    /// When it happened.
    #[serde(rename = "timeUnixNano", deserialize_with = "time")]
    pub time: Time,
    /// Its kind.
    #[serde(rename = "eventName", default)]
    pub name: Text,
    /// All else about it.
    #[serde(default)]
    pub attributes: Attributes,
}

/// A gauge or a sum. A histogram has no points here.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metric {
    /// Its name.
    pub name: Text,
    /// Its unit, or nothing.
    pub unit: Text,
    #[serde(rename = "sum", alias = "gauge")]
    series: Series,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Series {
    aggregation_temporality: Value,
    data_points: Vec<Point>,
}

impl Metric {
    /// Whether it is a sum that begins anew after each point.
    pub fn is_delta(&self) -> bool {
        let temporality = as_text(&self.series.aggregation_temporality);
        matches!(&*temporality, "1" | "AGGREGATION_TEMPORALITY_DELTA")
    }

    /// Each point that has a value, and that value. It need not be finite.
    pub fn points(&self) -> impl Iterator<Item = (&Point, f64)> {
        let recorded =
            self.series.data_points.iter().filter(|it| it.flags & NO_RECORDED_VALUE == 0);
        recorded.filter_map(|point| Some((point, point.value?.0)))
    }
}

/// A data point.
#[derive(Debug, Deserialize)]
pub struct Point {
    /// When its value holds.
    #[serde(rename = "timeUnixNano", deserialize_with = "time")]
    pub time: Time,
    /// What tells its series from the others.
    #[serde(default)]
    pub attributes: Attributes,
    #[serde(rename = "startTimeUnixNano")]
    start: Option<Number<u64>>,
    #[serde(rename = "asDouble", alias = "asInt")]
    value: Option<Number<f64>>,
    #[serde(default)]
    flags: u32,
}

impl Point {
    /// Since when a sum has counted, if it says.
    pub fn start(&self) -> Option<Time> {
        self.start.map(|Number(nanos)| nanos).filter(|nanos| *nanos > 0).map(time_at)
    }
}

/// The time so many nanoseconds after the Unix epoch.
pub fn time_at(nanos: u64) -> Time {
    Time::at(Span::from_micros((nanos / 1_000).cast_signed()))
}

fn time<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    Number::deserialize(input).map(|Number(nanos)| time_at(nanos))
}

/// Bare or in a string.
#[derive(Debug, Clone, Copy)]
struct Number<T>(T);

impl<'de, T: FromStr> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(input)?;
        let text = as_text(&value);
        let refuse = |_| D::Error::custom(format_args!("{} is no time or value", excerpt(&text)));
        text.parse().map(Self).map_err(refuse)
    }
}

fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}
