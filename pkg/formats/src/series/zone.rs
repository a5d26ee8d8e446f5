//! The time zone that a column's name or a cell states.

use jiff::tz::TimeZone;

use super::quantity::words;
use crate::excerpt;
use crate::table::{in_brackets, offset};

/// The zones that operators name by an abbreviation, with that of its summer time.
const ZONES: [([&str; 2], &str); 4] = [
    (["utc", "gmt"], "UTC"),
    (["cet", "cest"], "Europe/Brussels"),
    (["eet", "eest"], "Europe/Helsinki"),
    (["wet"; 2], "Europe/Lisbon"),
];

/// The zone in a name such as `HourUTC`, `Date (GMT+1)`, `time (Asia/Tokyo)` or `MTU (CET/CEST)`.
pub(super) fn zone_of(name: &str) -> Option<TimeZone> {
    let bracketed = in_brackets(name);
    let compact = name.to_lowercase().replace(' ', "").replace('−', "-");
    let after_utc = ["utc", "gmt"].iter().find_map(|utc| Some(compact.split_once(utc)?.1));
    let shift = after_utc.unwrap_or(bracketed);
    let rest = shift.trim_start_matches(|c: char| c.is_ascii_digit() || "+-:".contains(c));
    let shift = &shift[..shift.len() - rest.len()];
    if shift.starts_with(['+', '-']) && shift.len() > 1 {
        // `UTC+1/+2` does not say when which holds.
        return offset(shift).filter(|_| !rest.starts_with('/')).map(TimeZone::fixed);
    }
    if bracketed.contains('/')
        && let Ok(zone) = TimeZone::get(bracketed)
    {
        return Some(zone);
    }
    let words = words(name);
    let is_named = |short: &&str| {
        words.iter().any(|word| word == short || *short == "utc" && word.ends_with(short))
    };
    let (_, zone) = ZONES.into_iter().find(|(shorts, _)| shorts.iter().any(is_named))?;
    TimeZone::get(zone).ok()
}

/// Splits a cell such as `2024-10-27 02:00:00 (CEST)`.
pub(super) fn date_and_zone(text: &str) -> (&str, Option<TimeZone>) {
    text.split_once(" (").map_or((text.trim(), None), |(date, _)| (date.trim(), zone_of(text)))
}

/// A warning if `text` ends in an abbreviation such as `(EST)`, which several zones may share.
pub(super) fn unknown_zone(text: &str) -> Option<String> {
    let short = in_brackets(text);
    let is_zone = short.ends_with('T') && short.chars().all(|c| c.is_ascii_uppercase() || c == '/');
    (is_zone && zone_of(text).is_none()).then(|| {
        format!("the zone {} is not known, so dates are UTC; give --timezone", excerpt(short))
    })
}
