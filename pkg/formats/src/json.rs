//! The fields of a JSON object, with complaints that name them.

use serde_json::{Map, Value};

use crate::excerpt;
use crate::limits::{LONGEST_LINE, MIB};

/// What is wrong, without the place.
pub(crate) type Problem = String;

pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        if text.len() > LONGEST_LINE {
            return Err(format!("it is over the limit of {} MiB", LONGEST_LINE / MIB));
        }
        match serde_json::from_str(text) {
            Ok(Value::Object(fields)) => Ok(Self(fields)),
            Ok(_) => Err(format!("{} is not a JSON object", excerpt(text.trim()))),
            Err(error) => Err(not_json(&error)),
        }
    }

    /// The field as `read` understands it, unless it is missing or null.
    pub(crate) fn optional<'a, T>(
        &'a self,
        key: &str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        let Some(value) = self.0.get(key).filter(|value| !value.is_null()) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| {
            let found = match value {
                Value::String(text) => excerpt(text),
                Value::Array(_) | Value::Object(_) => excerpt(&value.to_string()),
                plain => plain.to_string(),
            };
            format!("{key} is {found}, expected {expected}")
        })
    }

    pub(crate) fn required<'a, T>(
        &'a self,
        key: &str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<T, Problem> {
        let found = self.optional(key, expected, read)?;
        found.ok_or_else(|| format!("{key} is missing, expected {expected}"))
    }
}

/// A string that is not empty, or a number as it is written.
pub(crate) fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The parser's complaint with its column. The caller knows the line better.
pub(crate) fn not_json(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    format!("bad JSON at column {}: {cause}", error.column())
}
