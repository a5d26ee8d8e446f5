//! The row that names the columns, and the search for it.

use std::cmp::Reverse;

use super::record::Record;
use crate::InputError;
use crate::limits::{LONGEST_HEADER, MOST_TITLE_ROWS};
use crate::text::{Lines, is_same_name};

/// A comma also occurs in names and numbers, so of two that fit as well, the later one counts.
const SEPARATORS: [u8; 4] = *b",|;\t";
const SUFFIXES: [&str; 14] = [
    "s", "sec", "secs", "seconds", "ms", "min", "mins", "minutes", "h", "hours", "w", "watts",
    "kw", "mw",
];

/// The names of a table's columns.
pub struct Header(Vec<String>);

impl Header {
    /// Whether a column has one of these names.
    pub fn has(&self, aliases: &[&str]) -> bool {
        aliases.iter().any(|alias| self.positions(alias).next().is_some())
    }

    /// The names as they are written, each on one line.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    pub(super) fn of(row: &Record) -> Self {
        let mut names: Vec<_> = row.cells().map(|name| name.replace('\n', " ")).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        Self(names)
    }

    /// The first column that has one of these names before a unit, as in `duration_s`.
    pub(super) fn suffixed(&self, aliases: &[&str]) -> Option<usize> {
        let place = |alias| self.0.iter().position(|it| is_same_name(name_and_suffix(it).0, alias));
        aliases.iter().copied().find_map(place)
    }

    pub(super) fn positions(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&index| is_same_name(name_and_unit(&self.0[index]).0, name))
    }
}

/// Reads to the end of the first row that `is_header` accepts, if one is near the top.
pub(super) fn find(
    lines: &mut Lines,
    is_header: impl Fn(&Header) -> bool,
) -> Result<Option<Record>, InputError> {
    // A quote that is open may be a name of two lines, or a title's. So each line also starts anew.
    let mut open: Vec<Record> = Vec::new();
    for _ in 0..=MOST_TITLE_ROWS {
        if !lines.advance_past_blanks()? || lines.line().len() > LONGEST_HEADER {
            break;
        }
        // Quotes that pair off within this line close nothing above it, and open nothing.
        let has_odd_quote = memchr::memchr_iter(b'"', lines.line()).count() % 2 == 1;
        let separators =
            SEPARATORS.into_iter().filter(|it| has_odd_quote || lines.line().contains(it));
        open.extend(separators.map(|separator| Record::new(separator, lines.number())));
        let best = (open.extract_if(.., |row| row.feed_line(lines.line())))
            .filter(|row| has_odd_quote || row.line() == lines.number())
            .map(|row| (Header::of(&row), row))
            .filter(|(header, _)| is_header(header))
            .max_by_key(|(header, row)| (header.0.len(), Reverse(row.line())));
        if let Some((_, row)) = best {
            return Ok(Some(row));
        }
        open.retain(|row| row.size() <= LONGEST_HEADER);
    }
    Ok(None)
}

/// Splits a name such as `duration_s` or `duration (s)`.
pub(crate) fn name_and_suffix(name: &str) -> (&str, &str) {
    let is_unit = |(_, end): &(&str, &str)| SUFFIXES.iter().any(|it| end.eq_ignore_ascii_case(it));
    name.rsplit_once(['_', ' ']).filter(is_unit).unwrap_or_else(|| name_and_unit(name))
}

/// Splits a name such as `duration (s)` at its first bracket.
pub fn name_and_unit(name: &str) -> (&str, &str) {
    name.split_once(['(', '[']).unwrap_or((name, ""))
}

/// The `s` of `duration (s)`.
pub(crate) fn in_brackets(name: &str) -> &str {
    name_and_unit(name).1.trim_matches([')', ']', ' '])
}
