//! Events, which OTLP carries as log records.

use kwatt_model::Time;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::{Attribute, Document, Draft, Resource, Scope, unix_nanos};

/// How bad an event is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// All is well.
    Info,
    /// Something is not as intended.
    Warn,
    /// Something has failed.
    Error,
}

/// One event.
#[derive(Debug, Clone, PartialEq)]
pub struct Record<'a> {
    /// When it happened, counted from the Unix epoch.
    pub time: Time,
    /// Its kind.
    pub name: &'a str,
    /// How bad it is.
    pub severity: Severity,
    /// All else about it.
    pub attributes: Vec<Attribute<'a>>,
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (number, text) = match self.severity {
            Severity::Info => (9, "INFO"),
            Severity::Warn => (13, "WARN"),
            Severity::Error => (17, "ERROR"),
        };
        let mut record = out.serialize_struct("LogRecord", 5)?;
        record.serialize_field("timeUnixNano", &unix_nanos(self.time))?;
        record.serialize_field("eventName", self.name)?;
        record.serialize_field("severityNumber", &number)?;
        record.serialize_field("severityText", text)?;
        record.serialize_field("attributes", &self.attributes)?;
        record.end()
    }
}

/// A document of events, in the making.
#[derive(Debug)]
pub struct LogsData(Draft);

impl Default for LogsData {
    fn default() -> Self {
        Self(Draft::new(["resourceLogs", "scopeLogs", "logRecords"]))
    }
}

impl LogsData {
    /// Adds a resource with these records, if there are any.
    pub fn add(&mut self, resource: &Resource, scope: Scope, records: &[Record]) {
        if !records.is_empty() {
            self.0.document.items += records.len() as u64;
            self.0.add(resource, scope, records);
        }
    }

    /// Closes it.
    pub fn finish(self) -> Document {
        self.0.finish()
    }
}
