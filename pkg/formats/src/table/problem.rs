//! What every reader of tables says of a header or a row that is amiss.

use crate::excerpt;
use crate::text::is_same_name;

/// The header has none of these names.
pub fn no_column(aliases: &[&str]) -> String {
    format!("the header has no column {}", aliases.join(" or "))
}

/// A row that has this `start` is not as wide as the header.
pub fn field_count(found: usize, expected: usize, start: &str) -> String {
    let start = excerpt(start);
    format!(
        "the row has {found} fields, expected {expected} as in the header; it starts with {start}"
    )
}

/// Refuses the `unit` of the column `name` unless it is among `known`, whose first is none.
pub(crate) fn check_unit(name: &str, unit: &str, known: &[&str]) -> Result<(), String> {
    if known.iter().any(|known| is_same_name(unit, known)) {
        return Ok(());
    }
    Err(format!("the unit of {} is unknown, expected none or ({})", excerpt(name), known[1]))
}
