//! Tables, as programs and spreadsheets save them.
//!
//! The header is searched for, and tells the separator. Columns are found by name. A value that
//! could be read in two ways is an error that says so.

mod date;
mod loose;
mod measure;
mod number;
mod record;
mod serial;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use jiff::tz::TimeZone;
use kwatt_model::BadValue;

use crate::limits::{LONGEST_HEADER, MOST_TITLE_ROWS};
use crate::text::{Lines, Source, is_same_name};
use crate::{InputError, excerpt};
use date::WrittenDate;
pub(crate) use date::offset;
pub use date::{DayOrder, Readings};
pub use measure::{Amount, Measure, Measured};
pub use number::{Numbers, Precision};
use record::Record;

/// A comma also occurs in names and numbers, so of two that fit as well, the later one counts.
const SEPARATORS: [u8; 4] = *b",|;\t";
pub(crate) const SECONDS: [&str; 5] = ["", "s", "sec", "secs", "seconds"];

/// The names of a table's columns.
pub struct Header(Vec<String>);

impl Header {
    /// Whether a column has one of these names.
    pub fn has(&self, aliases: &[&str]) -> bool {
        aliases.iter().any(|alias| self.positions(alias).next().is_some())
    }

    /// The names as they are written.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The present line as a header, and as the row that a table starts on.
    fn read(lines: &Lines, separator: u8) -> (Self, Record) {
        let mut record = Record::new(separator);
        record.start(lines);
        let mut names: Vec<_> = record.cells().map(Cow::into_owned).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        (Self(names), record)
    }

    fn positions(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&index| is_same_name(name_and_unit(&self.0[index]).0, name))
    }
}

/// Splits a name such as `duration (s)`.
pub(crate) fn name_and_unit(name: &str) -> (&str, &str) {
    name.split_once(['(', '[']).unwrap_or((name, ""))
}

/// Whether `text` is a calendar time in any spelling.
pub fn is_date(text: &str) -> bool {
    WrittenDate::parse(text).is_some()
}

/// A column that a table is known to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Column(usize);

/// A cursor over the rows of a table. It starts on the header.
pub struct Table {
    lines: Lines,
    record: Record,
    header: Header,
    header_line: u64,
    numbers: Numbers,
    day_order: Option<DayOrder>,
    /// The loose column, and the cells of the header with any empty ones at its end.
    loose: Option<(Column, usize)>,
}

impl Table {
    /// The table in the file at `path`, whose header is known by a `column` that it must have.
    pub fn open(path: &Path, column: &[&str]) -> Result<Self, InputError> {
        let source = Source::new(path)?;
        let problem = || format!("has no header with the column {}", column.join(" or "));
        let table = Self::find(Lines::open(&source)?, |header| header.has(column))?;
        table.ok_or_else(|| InputError::new(&source, problem()))
    }

    /// The table under the first row that `is_header` accepts, if one is near the top.
    pub fn find(
        mut lines: Lines,
        is_header: impl Fn(&Header) -> bool,
    ) -> Result<Option<Self>, InputError> {
        for _ in 0..=MOST_TITLE_ROWS {
            if !lines.advance_past_blanks()? || lines.line().len() > LONGEST_HEADER {
                break;
            }
            let separators = SEPARATORS.into_iter().filter(|byte| lines.line().contains(byte));
            let best = (separators.map(|separator| Header::read(&lines, separator)))
                .filter(|(header, _)| is_header(header))
                .max_by_key(|(header, _)| header.0.len());
            if let Some(header) = best {
                return Ok(Some(Self::under(header, lines)));
            }
        }
        Ok(None)
    }

    /// The table further down, if this one's header turns out to be a title.
    pub(crate) fn find_below(
        self,
        is_header: impl Fn(&Header) -> bool,
    ) -> Result<Option<Self>, InputError> {
        Self::find(self.lines, is_header)
    }

    /// A second cursor, on the header, for a look ahead.
    pub(crate) fn again(&self) -> Result<Self, InputError> {
        let mut lines = Lines::open(self.source())?;
        while lines.number() < self.header_line && lines.advance()? {}
        let header = Header::read(&lines, self.record.separator());
        Ok(Self { loose: self.loose, ..Self::under(header, lines) })
    }

    /// Fails if there are more lines of rows. Counting them takes far less than reading them.
    pub(crate) fn allow_rows(&self, most: usize) -> Result<(), InputError> {
        let (mut lines, mut count) = (self.again()?.lines, 0);
        while lines.advance_past_blanks()? {
            count += 1;
            if count > most {
                return Err(InputError::new(self.source(), format!("has more than {most} rows")));
            }
        }
        Ok(())
    }

    fn under((header, record): (Header, Record), lines: Lines) -> Self {
        let (header_line, numbers) = (lines.number(), Numbers::new(record.separator()));
        Self { lines, record, header, header_line, numbers, day_order: None, loose: None }
    }

    /// The names of its columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The column of the name at this position of the header.
    pub fn column_at(&self, position: usize) -> Column {
        Column(position)
    }

    /// The column with the first of these names that the header has.
    pub fn column(&self, aliases: &[&str]) -> Result<Option<Column>, InputError> {
        for alias in aliases {
            let mut positions: Vec<_> = self.header.positions(alias).collect();
            // The exact spelling wins over looser ones.
            if positions.iter().any(|&index| self.header.0[index] == *alias) {
                positions.retain(|&index| self.header.0[index] == *alias);
            }
            let index = match positions[..] {
                [] => continue,
                [index] => index,
                _ => return Err(self.error(format_args!("two columns are named {alias}"))),
            };
            let (_, unit) = name_and_unit(&self.header.0[index]);
            if !SECONDS.iter().any(|seconds| is_same_name(unit, seconds)) {
                let name = excerpt(&self.header.0[index]);
                return Err(
                    self.error(format_args!("the unit of {name} is unknown, expected none or (s)"))
                );
            }
            return Ok(Some(Column(index)));
        }
        Ok(None)
    }

    /// The same, for a column that must be there.
    pub fn required_column(&self, aliases: &[&str]) -> Result<Column, InputError> {
        self.column(aliases)?.ok_or_else(|| {
            self.error(format_args!("the header has no column {}", aliases.join(" or ")))
        })
    }

    /// Lets the cells of `column` hold separators and quotes that nothing escapes. This is for
    /// a table that is still on its header, and makes a row one line.
    pub(crate) fn loosen(&mut self, column: Column) {
        self.loose = Some((column, self.record.len()));
    }

    fn read_record(&mut self) -> Result<bool, InputError> {
        match self.loose {
            Some((loose, count)) => self.record.read_around(&mut self.lines, loose.0, count),
            None => self.record.read(&mut self.lines),
        }
    }

    /// Moves to the next row that is not empty, if there is one.
    pub fn advance(&mut self) -> Result<bool, InputError> {
        while self.read_record()? {
            if self.record.cells().all(|cell| cell.is_empty()) {
                continue;
            }
            let (found, expected) = (self.record.len(), self.header.0.len());
            if found < expected
                || (expected..found).any(|index| !self.record.cell(index).is_empty())
            {
                let first = excerpt(&self.record.cell(0));
                return Err(self.error(format_args!(
                    "the row has {found} fields, expected {expected} as in the header; it starts with {first}"
                )));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// A cell of the present row, trimmed.
    pub fn text(&self, column: Column) -> Cow<'_, str> {
        self.record.cell(column.0)
    }

    /// The column, if there is one and its cell is not empty.
    pub fn filled(&self, column: Option<Column>) -> Option<Column> {
        column.filter(|&column| !self.text(column).is_empty())
    }

    /// A cell as a finite number, or `None` if it is something else.
    pub fn number(&self, column: Column, precision: Precision) -> Result<Option<f64>, InputError> {
        let number = self.numbers.read(&self.record.cell(column.0), precision);
        number.map_err(|bad| self.bad_cell(column, bad.expected))
    }

    /// A cell as a calendar time, or `None` if it is something else. A time without an offset is
    /// in `zone`.
    pub fn readings(
        &mut self,
        column: Column,
        zone: &TimeZone,
    ) -> Result<Option<Readings>, InputError> {
        let date = WrittenDate::parse(&self.text(column));
        self.resolve(date, column, zone)
    }

    /// Likewise, for `text` that is made from the cell.
    pub(crate) fn readings_of(
        &mut self,
        text: &str,
        column: Column,
        zone: &TimeZone,
    ) -> Result<Option<Readings>, InputError> {
        self.resolve(WrittenDate::parse(text), column, zone)
    }

    fn resolve(
        &mut self,
        date: Option<WrittenDate>,
        column: Column,
        zone: &TimeZone,
    ) -> Result<Option<Readings>, InputError> {
        let Some(date) = date else { return Ok(None) };
        if self.day_order.is_none() && date.needs_order() {
            self.day_order = self.find_day_order()?;
        }
        let refuse = |bad: BadValue| self.bad_cell(column, bad.expected);
        date.resolve(self.day_order, zone).map(Some).map_err(refuse)
    }

    /// Reads the table again, up to the first date that can only be in one order.
    fn find_day_order(&self) -> Result<Option<DayOrder>, InputError> {
        let mut table = self.again()?;
        while table.advance()? {
            // A cell may hold a period, from one date to another.
            let order_of = |cell: &str| DayOrder::shown_by(cell.split(" - ").next()?);
            let order = table.record.cells().find_map(|cell| order_of(&cell));
            if order.is_some() {
                return Ok(order);
            }
        }
        Ok(None)
    }

    pub(crate) fn source(&self) -> &Source {
        self.lines.source()
    }

    /// The line on which the present row begins.
    pub fn line(&self) -> u64 {
        self.record.line()
    }

    /// A problem with the present row.
    pub fn error(&self, problem: impl fmt::Display) -> InputError {
        InputError::new(self.lines.source(), problem).at_line(self.record.line())
    }

    /// A cell of the present row that holds something it should not.
    pub fn bad_cell(&self, column: Column, expected: &str) -> InputError {
        InputError::field(
            self.lines.source(),
            &self.header.0[column.0],
            &self.text(column),
            expected,
        )
        .at_line(self.record.line())
    }
}
