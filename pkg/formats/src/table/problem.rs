//! What every reader of tables says of a header or a row that is amiss.

use crate::excerpt;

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
