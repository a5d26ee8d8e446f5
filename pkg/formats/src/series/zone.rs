//! The time zone that a column's name or a cell states.

use jiff::tz::TimeZone;

use super::quantity::words;
use crate::table::offset;

/// The zones that operators name by an abbreviation, with that of its summer time.
const ZONES: [([&str; 2], &str); 4] = [
    (["utc", "gmt"], "UTC"),
    (["cet", "cest"], "Europe/Brussels"),
    (["eet", "eest"], "Europe/Helsinki"),
    (["wet"; 2], "Europe/Lisbon"),
];

/// The zone in a name such as `HourUTC`, `Date (GMT+1)` or `MTU (CET/CEST)`.
pub(super) fn zone_of(name: &str) -> Option<TimeZone> {
    let compact = name.to_lowercase().replace(' ', "").replace('−', "-");
    let after_utc = ["utc", "gmt"].iter().find_map(|utc| Some(compact.split_once(utc)?.1));
    if let Some(shift) = after_utc.filter(|rest| rest.starts_with(['+', '-']))
        && shift[1..].starts_with(|c: char| c.is_ascii_digit())
    {
        return offset(shift.split([')', ']']).next()?).map(TimeZone::fixed);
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
    text.split_once(" (").map_or((text.trim(), None), |(date, zone)| (date.trim(), zone_of(zone)))
}
