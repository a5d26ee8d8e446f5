//! The hash by which a restart tells whether a node's profile is still the same.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::yaml::{Content, Field, Meaning};

/// What may change without making it other hardware.
const REMARKS: [&str; 4] = ["sources", "extends", "description", "src"];

pub(super) fn of(profile: &Field<'_>) -> String {
    let figures = figures(profile.content()).unwrap_or_default();
    format!("sha256:{:x}", Sha256::digest(figures.to_string()))
}

/// JSON with sorted keys, and without remarks. `None` for nothing, zero, false and the empty.
fn figures(content: &Content) -> Option<Value> {
    match content {
        Content::Null => None,
        Content::Scalar(_, Meaning::Switch(switch)) => switch.then_some(Value::Bool(true)),
        Content::Scalar(_, Meaning::Number(number)) => (*number != 0.0)
            .then(|| if number.fract() == 0.0 { json!(*number as i64) } else { json!(number) }),
        Content::Scalar(text, Meaning::Text) => (!text.is_empty()).then(|| json!(text)),
        Content::List(items) => (!items.is_empty())
            .then(|| items.iter().map(|item| figures(&item.content).unwrap_or_default()).collect()),
        Content::Mapping(entries) => {
            let kept = entries.iter().filter(|(key, _)| !REMARKS.contains(&key.as_str()));
            let sorted: BTreeMap<_, _> =
                kept.filter_map(|(key, value)| Some((key, figures(&value.content)?))).collect();
            (!sorted.is_empty()).then(|| json!(sorted))
        }
    }
}
