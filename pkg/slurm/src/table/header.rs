//! The header of a table, which tells how its fields are laid out.

use std::ops::Range;

const MOST_COLUMNS: usize = 500;
/// What stands between the fields of a table that has no delimiter of its own.
const UNIT_SEPARATOR: &str = "\x1f";

/// The columns of a table.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub(super) names: Vec<String>,
    pub(super) layout: Layout,
    /// Whether it ends with one more delimiter, as `sacct -p` writes.
    pub(super) is_closed: bool,
    /// The number of its last line, or 0 if the file leaves it out.
    pub(super) line: u64,
}

/// How fields are told apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Layout {
    Delimited(String),
    /// Each has these bytes of a line.
    Fixed(Vec<Range<usize>>),
    Blanks,
}

impl Header {
    /// Reads line `number` as a header, if it can be one. The `next` line may underline it.
    pub(crate) fn parse(text: &str, next: &str, number: u64) -> Option<Self> {
        let (layout, line) = match Layout::underlined(next) {
            Some(fixed) => (fixed, number + 1),
            None => (Layout::of_header(text), number),
        };
        let delimited = layout.delimited(text.into());
        let names = delimited.split(layout.delimiter()).map(|name| name.trim().trim_matches('"'));
        let mut names: Vec<_> = names.take(MOST_COLUMNS + 1).map(String::from).collect();
        let is_closed = names.pop_if(|name| name.is_empty()).is_some();
        // People add columns of their own, with any name.
        let plain = names.iter().filter(|name| name.chars().all(is_in_name)).count();
        let is_header = (2..=MOST_COLUMNS).contains(&names.len()) && 2 * plain > names.len();
        is_header.then_some(Self { names, layout, is_closed, line })
    }

    /// The header of a file that has none.
    pub(crate) fn assumed(names: &[&str]) -> Self {
        let names = names.iter().map(|&name| name.into()).collect();
        Self { names, layout: Layout::Delimited("|".into()), is_closed: false, line: 0 }
    }

    /// The column with the first of these names that there is.
    pub(crate) fn position(&self, aliases: &[&str]) -> Option<usize> {
        // Punctuation counts, unlike in other tables: `job_id` is a trace's, and `JobID` is sacct's.
        let is_named = |name: &str, alias: &str| name.replace(' ', "").eq_ignore_ascii_case(alias);
        aliases.iter().find_map(|alias| self.names.iter().position(|name| is_named(name, alias)))
    }

    pub(crate) fn has(&self, aliases: &[&str]) -> bool {
        self.position(aliases).is_some()
    }

    /// Whether long values are cut short.
    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.layout, Layout::Fixed(_))
    }
}

impl Layout {
    fn of_header(text: &str) -> Self {
        let rest = text.trim_start_matches(is_in_name);
        match rest.split(is_in_name).next() {
            Some("") | None => Self::Blanks,
            Some(delimiter) => Self::Delimited(delimiter.into()),
        }
    }

    fn underlined(rule: &str) -> Option<Self> {
        let mut columns = Vec::new();
        let mut start = 0;
        for dashes in rule.trim_end().split(' ') {
            if dashes.is_empty() || dashes.bytes().any(|byte| byte != b'-') {
                return None;
            }
            columns.push(start..start + dashes.len());
            start += dashes.len() + 1;
        }
        (columns.len() > 1).then_some(Self::Fixed(columns))
    }

    pub(super) fn delimiter(&self) -> &str {
        match self {
            Self::Delimited(delimiter) => delimiter,
            Self::Fixed(_) | Self::Blanks => UNIT_SEPARATOR,
        }
    }

    /// The line with [`Layout::delimiter`] between its fields.
    pub(super) fn delimited(&self, line: String) -> String {
        match self {
            Self::Delimited(_) => line,
            Self::Blanks => line.split_whitespace().collect::<Vec<_>>().join(UNIT_SEPARATOR),
            Self::Fixed(columns) => {
                let at = |byte| line.floor_char_boundary(byte);
                let fields = columns.iter().map(|column| &line[at(column.start)..at(column.end)]);
                fields.collect::<Vec<_>>().join(UNIT_SEPARATOR)
            }
        }
    }
}

/// A column of fixed width cuts a long name with `+`.
fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | ' ' | '+' | '/' | '"')
}
