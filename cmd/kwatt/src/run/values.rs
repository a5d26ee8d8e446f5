//! What the flags' values may be.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kwatt_model::{BadValue, Span};

/// Accepts the names of `all`, and lists them in the help.
pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(move |value| name(*value))).try_map(move |given| {
        let named = all.iter().copied().find(|value| name(*value) == given);
        named.ok_or(BadValue { expected: "one of the possible values" })
    })
}

pub(super) fn count(text: &str) -> Result<u32, BadValue> {
    let count = text.trim().parse().ok().filter(|count| *count > 0);
    count.ok_or(BadValue { expected: "a whole number from 1 to 4294967295" })
}

pub(super) fn positive_span(text: &str) -> Result<Span, BadValue> {
    let span = text.parse()?;
    if span > Span::ZERO { Ok(span) } else { Err(BadValue { expected: "a duration above 0" }) }
}

pub(super) fn share(text: &str) -> Result<f64, BadValue> {
    number(text, "a number from 0 to 1", |share| (0.0..=1.0).contains(&share))
}

pub(super) fn positive_share(text: &str) -> Result<f64, BadValue> {
    number(text, "a number above 0 and up to 1", |share| share > 0.0 && share <= 1.0)
}

pub(super) fn finite(text: &str) -> Result<f64, BadValue> {
    number(text, "a number", |_| true)
}

pub(super) fn non_negative(text: &str) -> Result<f64, BadValue> {
    number(text, "a number of at least 0", |number| number >= 0.0)
}

pub(super) fn hour(text: &str) -> Result<f64, BadValue> {
    number(text, "an hour from 0 to 24", |hour| (0.0..=24.0).contains(&hour))
}

fn number(text: &str, expected: &'static str, is_valid: fn(f64) -> bool) -> Result<f64, BadValue> {
    let number = text.trim().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && is_valid(*number))
        .ok_or(BadValue { expected })
}
