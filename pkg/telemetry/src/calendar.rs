//! A [`Time`] as an RFC 3339 date, for `#[serde(with)]`.

use std::borrow::Cow;

use jiff::Timestamp;
use kwatt_model::{Span, Text, Time};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serializer, de, ser};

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
    let date = Timestamp::from_microsecond(time.offset().as_micros());
    out.collect_str(&date.map_err(ser::Error::custom)?)
}

/// Reads one.
pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    Text::deserialize(input)?.parse().map(time_of).map_err(de::Error::custom)
}

/// The [`Time`] of a date, counted from the Unix epoch.
pub fn time_of(date: Timestamp) -> Time {
    Time::at(Span::from_micros(date.as_microsecond()))
}
