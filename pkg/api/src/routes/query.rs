//! A stand-in for Prometheus' query route. It evaluates nothing: it looks for a name that it knows.

use std::collections::BTreeMap;
use std::iter;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use kwatt_live::Site;
use kwatt_openapi::{Content, Either, Json, Operation, Output, Parameters};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shared;
use crate::answer::Answer;
use crate::documents::facility::Figure;

/// Without their unit suffixes. `None` is a figure that is known not to be modelled.
const NAMES: [(&str, Option<Figure>); 12] = [
    ("joulie_facility_ambient_temperature", Some(Figure::Ambient)),
    ("datacenter_ambient_temperature", Some(Figure::Ambient)),
    ("joulie_facility_it_power", Some(Figure::ItPower)),
    // Clients ask for the rate of an energy counter, so the answer is in watts.
    ("joulie_facility_it_energy", Some(Figure::ItPower)),
    ("datacenter_total_it_power", Some(Figure::ItPower)),
    ("joulie_facility_cooling_power", Some(Figure::CoolingPower)),
    ("joulie_facility_cooling_energy", Some(Figure::CoolingPower)),
    ("datacenter_cooling_power", Some(Figure::CoolingPower)),
    ("joulie_cooling_zone_ambient_temperature", None),
    ("joulie_rack_power", None),
    ("joulie_rack_energy", None),
    ("hw_host_ambient_temperature", None),
];

const HINTS: [(&[&str], Figure); 4] = [
    (&["ambient", "temp"], Figure::Ambient),
    (&["it_power"], Figure::ItPower),
    (&["cooling", "power"], Figure::CoolingPower),
    (&["pue"], Figure::Pue),
];

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub(super) struct Question {
    /// PromQL that names a figure of the facility.
    #[schemars(length(min = 1), example = &"joulie_facility_it_power_watts")]
    query: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct QueryResult {
    status: &'static str,
    data: InstantVector,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InstantVector {
    result_type: &'static str,
    /// Empty unless the query names a figure that is modelled.
    result: Vec<Sample>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Sample {
    metric: BTreeMap<String, String>,
    /// Unix time, and a number as text.
    value: (i64, String),
}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct QueryError {
    status: &'static str,
    error: &'static str,
}

impl IntoResponse for QueryError {
    fn into_response(self) -> Response {
        (StatusCode::BAD_REQUEST, Json::of(&self)).into_response()
    }
}

impl Output for QueryError {
    fn describe(operation: &mut Operation) {
        operation.answers(400, Content::json::<Self>(), "The query is missing or empty.");
    }
}

pub(super) async fn query(
    State(app): Shared,
    Parameters(Question { query }): Parameters<Question>,
) -> Answer<Either<Json<QueryResult>, QueryError>> {
    if query.is_empty() {
        return Ok(Either::Right(QueryError { status: "error", error: "missing query parameter" }));
    }
    let cluster = app.site.call(Site::cluster).await?;
    let sample = figure_for(&query).map(|figure| Sample {
        metric: BTreeMap::new(),
        value: (Timestamp::now().as_second(), figure.of(&cluster).to_string()),
    });
    let data = InstantVector { result_type: "vector", result: Vec::from_iter(sample) };
    Ok(Either::Left(Json::of(&QueryResult { status: "success", data })))
}

fn figure_for(query: &str) -> Option<Figure> {
    let named = words(query).find_map(|word| {
        let name = word.replace('.', "_");
        let name = name.strip_suffix("_total").unwrap_or(&name);
        let unitless =
            ["_celsius", "_watts", "_joules"].iter().find_map(|it| name.strip_suffix(it));
        NAMES.into_iter().find(|(known, _)| *known == unitless.unwrap_or(name))
    });
    if let Some((_, figure)) = named {
        return figure;
    }
    let query = query.to_lowercase();
    let hinted = HINTS.into_iter().find(|(parts, _)| parts.iter().all(|part| query.contains(part)));
    hinted.map(|(_, figure)| figure)
}

/// The identifiers, numbers and quoted strings of a PromQL query, outside its comments.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_:.".contains(c);
    iter::from_fn(move || {
        loop {
            let mut chars = rest.chars();
            let word;
            match chars.next()? {
                '#' => rest = rest.split_once('\n')?.1,
                quote @ ('"' | '\'' | '`') => {
                    (word, rest) = quoted(chars.as_str(), quote);
                    return Some(word);
                }
                first if in_word(first) => {
                    (word, rest) = rest.split_at(rest.find(|c| !in_word(c)).unwrap_or(rest.len()));
                    return Some(word);
                }
                _ => rest = chars.as_str(),
            }
        }
    })
}

/// Splits `text` around the quote that closes it.
fn quoted(text: &str, quote: char) -> (&str, &str) {
    let mut is_escaped = false;
    let closes = |c| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && quote != '`' && !is_escaped;
        closes
    };
    text.split_once(closes).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_known_name_decides_and_then_any_hint() {
        let cases = [
            ("sum(rate(joulie_facility_it_energy_joules_total[5m]))", Some(Figure::ItPower)),
            (r#"{"joulie.facility.cooling.energy"}"#, Some(Figure::CoolingPower)),
            ("datacenter_cooling_power / joulie_facility_it_power", Some(Figure::CoolingPower)),
            ("# joulie_rack_power_watts\ndatacenter_total_it_power_watts", Some(Figure::ItPower)),
            (r##"up{a="\"#"} or joulie_facility_it_energy"##, Some(Figure::ItPower)),
            ("hw_host_ambient_temperature_celsius", None),
            ("room_ambient_temp", Some(Figure::Ambient)),
            ("site:PUE:avg", Some(Figure::Pue)),
            ("up é \"open", None),
        ];
        for (query, figure) in cases {
            assert_eq!(figure_for(query), figure, "{query}");
        }
    }
}
