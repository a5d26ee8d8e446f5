//! OTLP/JSON, for every document that kwatt exports, and the way to [`read`] one.
//!
//! A document is written to bytes one resource at a time, so a large cluster never exists as a
//! tree. JSON here follows protobuf's mapping: 64-bit integers are strings, and enums are numbers.

mod logs;
mod metrics;
pub mod read;
mod resource;

use std::fmt::Display;

use kwatt_model::{Text, Time};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

pub use logs::{LogsData, Record, Severity};
pub use metrics::{Instrument, Metric, MetricsData, Number, Period, Shape};
pub use resource::{NODE_NAME, Resource};

/// The version of the semantic conventions that every document follows.
pub const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/1.44.0";
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The code that a document's items come from.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "OtlpScope")]
pub struct Scope {
    name: &'static str,
    version: &'static str,
}

// Pipelines that were built for Joulie's simulator select on these names.
impl Scope {
    /// Nodes and the facility.
    pub const HARDWARE: Self =
        Self { name: "github.com/matbun/joulie/simulator/pkg/telemetry", version: VERSION };
    /// The files of a run.
    pub const WORKLOAD: Self =
        Self { name: "github.com/matbun/joulie/simulator/pkg/workload", version: VERSION };
    /// What a scenario samples and finds.
    pub const HARNESS: Self =
        Self { name: "github.com/matbun/joulie/simulator/pkg/scenario", version: VERSION };
    /// A calibration sweep.
    pub const CALIBRATION: Self =
        Self { name: "github.com/matbun/joulie/simulator/pkg/calib", version: VERSION };
}

/// A key and its value.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "OtlpAttribute")]
pub struct Attribute<'a> {
    key: &'a str,
    value: Value<'a>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "OtlpValue")]
enum Value<'a> {
    #[serde(rename = "stringValue")]
    Borrowed(&'a str),
    #[serde(rename = "stringValue")]
    #[schemars(skip)]
    Owned(Text),
    #[serde(rename = "boolValue")]
    Switch(bool),
    #[serde(rename = "intValue")]
    Integer(Quoted<i64>),
    #[serde(rename = "doubleValue")]
    Double(f64),
    #[serde(rename = "arrayValue")]
    Array { values: Vec<Self> },
}

impl<'a> Attribute<'a> {
    /// With a string.
    pub fn text(key: &'a str, value: &'a str) -> Self {
        Self { key, value: Value::Borrowed(value) }
    }

    /// With a string that is made for the occasion.
    pub fn shown(key: &'a str, value: impl Display) -> Self {
        Self { key, value: Value::Owned(value.to_string().into()) }
    }

    /// With a boolean.
    pub fn switch(key: &'a str, value: bool) -> Self {
        Self { key, value: Value::Switch(value) }
    }

    /// With an integer.
    pub fn integer(key: &'a str, value: impl Into<i64>) -> Self {
        Self { key, value: Value::Integer(Quoted(value.into())) }
    }

    /// With an array of integers.
    pub fn integers(key: &'a str, values: impl IntoIterator<Item = i64>) -> Self {
        let values = values.into_iter().map(|value| Value::Integer(Quoted(value))).collect();
        Self { key, value: Value::Array { values } }
    }

    /// With a double.
    pub fn double(key: &'a str, value: f64) -> Self {
        Self { key, value: Value::Double(value) }
    }
}

/// A number in a string.
#[derive(Debug, Clone, Copy, PartialEq, JsonSchema)]
#[schemars(rename = "OtlpInteger", bound = "")]
struct Quoted<T>(#[schemars(with = "String", pattern("^-?[0-9]+$"))] T);

impl<T: itoa::Integer> Serialize for Quoted<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(itoa::Buffer::new().format(self.0))
    }
}

fn unix_nanos(time: Time) -> Quoted<u64> {
    Quoted(u64::try_from(time.offset().as_micros()).unwrap_or(0).saturating_mul(1_000))
}

/// A finished document.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    /// One line of JSON, with its newline.
    pub line: Vec<u8>,
    /// Its data points or log records.
    pub items: u64,
    /// The data points that were left out, because their values are impossible.
    pub(crate) dropped: u64,
}

/// A document that is open for more resources.
#[derive(Debug)]
struct Draft {
    document: Document,
    scopes_key: &'static str,
    items_key: &'static str,
}

impl Draft {
    fn new([resources_key, scopes_key, items_key]: [&'static str; 3]) -> Self {
        let line = format!(r#"{{"{resources_key}":["#).into_bytes();
        Self { document: Document { line, ..Document::default() }, scopes_key, items_key }
    }

    /// The schema of what is written with these keys, around items of the type `T`.
    fn schema<T: JsonSchema>(
        [resources_key, scopes_key, items_key]: [&'static str; 3],
        schemas: &mut SchemaGenerator,
    ) -> Schema {
        let list = |items: Schema| json_schema!({"type": "array", "items": items});
        let level = |(head_key, head): (&str, Schema), list_key: &str, items| {
            json_schema!({
                "type": "object",
                "properties": {"schemaUrl": {"type": "string"}, head_key: head, list_key: list(items)},
                "required": ["schemaUrl", head_key, list_key],
            })
        };
        let scope = ("scope", schemas.subschema_for::<Scope>());
        let resource = ("resource", schemas.subschema_for::<resource::WireResource>());
        let resources =
            level(resource, scopes_key, level(scope, items_key, schemas.subschema_for::<T>()));
        json_schema!({
            "type": "object",
            "properties": {resources_key: list(resources)},
            "required": [resources_key],
        })
    }

    fn add(&mut self, resource: &Resource, scope: Scope, items: &[impl Serialize]) {
        let (scopes_key, items_key) = (self.scopes_key, self.items_key);
        if !self.document.line.ends_with(b"[") {
            self.document.line.push(b',');
        }
        self.put(&format!(r#"{{"schemaUrl":"{SCHEMA_URL}","resource":"#), resource);
        self.put(&format!(r#","{scopes_key}":[{{"schemaUrl":"{SCHEMA_URL}","scope":"#), &scope);
        self.put(&format!(r#","{items_key}":"#), items);
        self.document.line.extend(b"}]}");
    }

    fn put(&mut self, lead: &str, value: &(impl Serialize + ?Sized)) {
        self.document.line.extend(lead.as_bytes());
        serde_json::to_writer(&mut self.document.line, value).expect("all keys are text");
    }

    fn finish(mut self) -> Document {
        self.document.line.extend(b"]}\n");
        self.document
    }
}
