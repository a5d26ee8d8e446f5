//! A [`Time`] as an RFC 3339 date, for `#[serde(with)]`.

use std::borrow::Cow;

use kwatt_formats::epoch::{time_of, timestamp};
use kwatt_model::{Text, Time};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serializer, de};

/// Stands for such a date in `#[schemars(with)]`.
#[derive(Debug)]
pub struct Date;

impl JsonSchema for Date {
    fn schema_name() -> Cow<'static, str> {
        "Date".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}

/// Writes the date.
pub fn serialize<S: Serializer>(time: &Time, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&timestamp(*time))
}

/// Reads one.
pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    Text::deserialize(input)?.parse().map(time_of).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_beyond_the_calendar_is_still_written() {
        let date = serialize(&Time::from_secs(300_000_000_000), serde_json::value::Serializer);
        assert!(date.unwrap().as_str().unwrap().starts_with("9999-12-"));
    }
}
