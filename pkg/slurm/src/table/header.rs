//! The header of a table, which tells how its fields are laid out.

use std::ops::Range;

use kwatt_formats::table::name_and_unit;
use kwatt_formats::text::is_same_name;

const MOST_COLUMNS: usize = 500;
/// Of a header whose names hold line breaks.
const MOST_LINES: usize = 20;
/// So many marks are enough to tell the delimiter from those in names.
const SAMPLED_MARKS: usize = 32;
/// The units of Slurm's bare numbers, by how the name of their column starts.
const UNITS: [(&str, &[&str]); 3] = [
    ("consumedenergy", &["j", "joule", "joules"]),
    ("elapsed", &["s", "sec", "seconds"]),
    ("timelimit", &["min", "minutes"]),
];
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
    /// Reads a header that starts with the first of `lines`, line `number`, if there can be one.
    pub(crate) fn parse(lines: &[&str], number: u64) -> Option<Self> {
        let count = line_count(lines);
        let (text, last) = (lines.get(..count)?.join(" "), number + count as u64 - 1);
        let (layout, line) = match lines.get(count).and_then(|next| Layout::underlined(next)) {
            Some(fixed) => (fixed, last + 1),
            None => (Layout::of_header(&text), last),
        };
        let delimited = layout.delimited(text);
        let names = delimited.split(layout.delimiter()).map(|name| name.trim().trim_matches('"'));
        let mut names: Vec<_> = names.take(MOST_COLUMNS + 1).map(String::from).collect();
        let is_closed = names.pop_if(|name| name.is_empty()).is_some();
        // People add columns of their own, with any name.
        let plain = names.iter().filter(|it| name_and_unit(it).0.chars().all(is_in_name)).count();
        let is_header = (2..=MOST_COLUMNS).contains(&names.len()) && 2 * plain > names.len();
        is_header.then_some(Self { names, layout, is_closed, line })
    }

    /// The header of a file that has none.
    pub(crate) fn assumed(names: &[&str]) -> Self {
        let names = names.iter().map(|&name| name.into()).collect();
        Self { names, layout: Layout::Delimited("|".into()), is_closed: false, line: 0 }
    }

    /// The column with the first of these names that there is.
    pub(super) fn position(&self, aliases: &[&str]) -> Option<usize> {
        let respelled = |name: &str, alias: &str| is_respelled(name, alias) && has_own_unit(name);
        self.find(aliases, is_spelled).or_else(|| self.find(aliases, respelled))
    }

    /// The same where punctuation counts: `job_id` marks a trace, and `JobID` the output of sacct.
    pub(crate) fn has(&self, aliases: &[&str]) -> bool {
        self.find(aliases, is_spelled).is_some()
    }

    /// A column that would have one of these names, but for a unit that is not Slurm's.
    pub(super) fn in_other_unit(&self, aliases: &[&str]) -> Option<usize> {
        self.find(aliases, |name, alias| is_respelled(name, alias) && !has_own_unit(name))
    }

    /// The letters of each name in lower case, or none for a column that is read under no name.
    pub(super) fn keys(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| {
            let key = key(name);
            let is_read = self.position(&[&key]).is_some_and(|at| self.names[at] == *name);
            if is_read { key } else { String::new() }
        })
    }

    fn find(&self, aliases: &[&str], is_named: impl Fn(&str, &str) -> bool) -> Option<usize> {
        aliases.iter().find_map(|alias| self.names.iter().position(|name| is_named(name, alias)))
    }

    /// Whether long values are cut short.
    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.layout, Layout::Fixed(_))
    }
}

impl Layout {
    fn of_header(text: &str) -> Self {
        let marks = text.split(is_in_name).filter(|mark| !mark.is_empty());
        let marks: Vec<_> = marks.take(SAMPLED_MARKS).collect();
        let count = |mark: &&&str| marks.iter().filter(|other| other == mark).count();
        let most_usual = marks.iter().rev().max_by_key(count);
        most_usual.map_or(Self::Blanks, |&delimiter| Self::Delimited(delimiter.into()))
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

/// How many lines the first row has. A quote that the next lines do not close is a title's.
fn line_count(lines: &[&str]) -> usize {
    let has_odd_quote = |line: &&str| line.matches('"').count() % 2 == 1;
    if !lines.first().is_some_and(has_odd_quote) {
        return 1;
    }
    let further = lines.iter().take(MOST_LINES).skip(1).take_while(|line| line.contains('"'));
    further.copied().position(|line| has_odd_quote(&line)).map_or(1, |index| index + 2)
}

fn is_spelled(name: &str, alias: &str) -> bool {
    name.replace(' ', "").eq_ignore_ascii_case(alias)
}

fn is_respelled(name: &str, alias: &str) -> bool {
    is_same_name(name_and_unit(name).0, alias)
}

fn key(name: &str) -> String {
    name_and_unit(name).0.replace(|c: char| !c.is_alphanumeric(), "").to_ascii_lowercase()
}

/// Whether a name states no unit, the one that Slurm means, or a pattern such as `(hh:mm:ss)`.
fn has_own_unit(name: &str) -> bool {
    let (column, unit) = (key(name), name_and_unit(name).1);
    let is_own =
        |(start, own): &(&str, &[&str])| column.starts_with(start) && own.contains(&&*key(unit));
    unit.is_empty() || key(unit).ends_with("mmss") || UNITS.iter().any(is_own)
}

/// A column of fixed width cuts a long name with `+`.
fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | ' ' | '+' | '/' | '"')
}
