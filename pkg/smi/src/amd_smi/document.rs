//! What `amd-smi` has to say, and its three forms.

use std::collections::BTreeMap;

use kwatt_gpufiles::{Power, Result};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::ser::PrettyFormatter;

const INDENT: &str = "    ";

/// Keys and values, in order.
pub(super) type Members = Vec<(&'static str, Value)>;

#[derive(Clone)]
pub(super) enum Value {
    Text(String),
    Count(u64),
    /// With its unit.
    Measure(u64, &'static str),
    Group(Members),
}

impl Value {
    pub(super) fn text(text: Result<String>) -> Self {
        Self::Text(text.unwrap_or_else(|_| "N/A".into()))
    }

    pub(super) fn count(count: Result<u64>) -> Self {
        count.map_or_else(|error| Self::text(Err(error)), Self::Count)
    }

    pub(super) fn measure(amount: Result<u64>, unit: &'static str) -> Self {
        amount.map_or_else(|error| Self::text(Err(error)), |amount| Self::Measure(amount, unit))
    }

    pub(super) fn watts(power: Result<Power>) -> Self {
        Self::measure(power.map(|power| power.watts().round() as u64), "W")
    }
}

struct Object<'a>(&'a Members);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            Self::Count(count) => count.serialize(serializer),
            Self::Group(members) => Object(members).serialize(serializer),
            Self::Measure(amount, unit) => {
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("value", amount)?;
                map.serialize_entry("unit", unit)?;
                map.end()
            }
        }
    }
}

/// An array of GPUs, bare or under a key.
pub(super) fn json(gpus: &[Members], key: Option<&str>) -> String {
    let gpus: Vec<_> = gpus.iter().map(Object).collect();
    match key {
        Some(key) => pretty(&BTreeMap::from([(key, gpus)])),
        None => pretty(&gpus),
    }
}

fn pretty(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(INDENT.as_bytes());
    (value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)))
        .expect("all keys are text, and memory takes every write");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The first member of each GPU heads the others.
pub(super) fn text(gpus: &[Members]) -> String {
    let mut blocks = Vec::new();
    for members in gpus {
        let mut block = String::new();
        for (place, member) in members.iter().enumerate() {
            push_lines(member, usize::from(place > 0), &mut block);
        }
        blocks.push(block);
    }
    blocks.join("\n")
}

fn push_lines((key, value): &(&str, Value), depth: usize, text: &mut String) {
    let (shown, inner) = match value {
        Value::Text(words) => (format!(" {words}"), &[][..]),
        Value::Count(count) => (format!(" {count}"), &[][..]),
        Value::Measure(amount, unit) => (format!(" {amount} {unit}"), &[][..]),
        Value::Group(members) => (String::new(), &members[..]),
    };
    *text += &format!("{}{}:{shown}\n", INDENT.repeat(depth), key.to_uppercase());
    inner.iter().for_each(|member| push_lines(member, depth + 1, text));
}

/// A column for each value, without units.
pub(super) fn csv(gpus: &[Members]) -> String {
    let rows: Vec<_> = gpus.iter().map(|members| cells(members, 0, "")).collect();
    let header = rows.iter().take(1).map(|row| row.iter().map(|(key, _)| key.as_str()).collect());
    let values = rows.iter().map(|row| row.iter().map(|(_, value)| value.as_str()).collect());
    header.chain(values).map(|line: Vec<_>| line.join(",")).collect::<Vec<_>>().join("\n")
}

/// A group within a group lends its name to its columns, as in `ppt0_max_power_limit`.
fn cells(members: &Members, depth: usize, prefix: &str) -> Vec<(String, String)> {
    let flatten = |(key, value): &(&str, Value)| match value {
        Value::Text(text) => vec![(format!("{prefix}{key}"), text.replace(',', ""))],
        Value::Count(amount) | Value::Measure(amount, _) => {
            vec![(format!("{prefix}{key}"), amount.to_string())]
        }
        Value::Group(inner) if depth == 0 => cells(inner, 1, ""),
        Value::Group(inner) => cells(inner, depth + 1, &format!("{prefix}{key}_")),
    };
    members.iter().flat_map(flatten).collect()
}
