//! Tables, as programs and spreadsheets save them.
//!
//! The header is searched for, and tells the separator. Columns are found by name. A value that
//! could be read in two ways is an error that says so.

mod date;
mod header;
mod loose;
mod measure;
mod number;
pub mod problem;
mod record;
mod serial;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use jiff::tz::TimeZone;
use kwatt_model::BadValue;

use crate::InputError;
use crate::text::{Lines, Source};
use date::WrittenDate;
pub(crate) use date::offset;
pub use date::{DayOrder, Readings, is_date};
pub use header::{Header, name_and_unit};
pub(crate) use header::{in_brackets, name_and_suffix};
pub use measure::{Amount, Measure, Measured};
pub use number::{Numbers, Precision};
use record::Record;

pub(crate) const SECONDS: [&str; 5] = ["", "s", "sec", "secs", "seconds"];
pub(crate) const WATTS: [&str; 3] = ["", "W", "watts"];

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
        Ok(header::find(&mut lines, is_header)?.map(|header| Self::under(header, lines)))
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
        while lines.number() + 1 < self.header_line && lines.advance()? {}
        let mut header = Record::new(self.record.separator(), self.header_line);
        header.read(&mut lines)?;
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

    fn under(record: Record, lines: Lines) -> Self {
        let (header, header_line) = (Header::of(&record), record.line());
        let numbers = Numbers::new(record.separator());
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
        self.column_in(&SECONDS, aliases)
    }

    /// The same, for one whose name may state one of these `units`.
    pub(crate) fn column_in(
        &self,
        units: &[&str],
        aliases: &[&str],
    ) -> Result<Option<Column>, InputError> {
        let names = self.header.names();
        let found = match self.position(aliases)? {
            Some(index) => Some((index, name_and_unit(&names[index]).1)),
            None => self.header.suffixed(aliases).map(|it| (it, name_and_suffix(&names[it]).1)),
        };
        let Some((index, unit)) = found else { return Ok(None) };
        problem::check_unit(&names[index], unit, units).map_err(|problem| self.error(problem))?;
        Ok(Some(Column(index)))
    }

    fn position(&self, aliases: &[&str]) -> Result<Option<usize>, InputError> {
        for alias in aliases {
            let mut positions: Vec<_> = self.header.positions(alias).collect();
            // The exact spelling wins over looser ones.
            if positions.iter().any(|&index| self.header.names()[index] == *alias) {
                positions.retain(|&index| self.header.names()[index] == *alias);
            }
            match positions[..] {
                [] => {}
                [index] => return Ok(Some(index)),
                _ => return Err(self.error(format_args!("two columns are named {alias}"))),
            }
        }
        Ok(None)
    }

    /// [`Table::column`], for one that must be there.
    pub fn required_column(&self, aliases: &[&str]) -> Result<Column, InputError> {
        self.column(aliases)?.ok_or_else(|| self.error(problem::no_column(aliases)))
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
            let (found, expected) = (self.record.len(), self.header.names().len());
            if found < expected
                || (expected..found).any(|index| !self.record.cell(index).is_empty())
            {
                return Err(self.error(problem::field_count(
                    found,
                    expected,
                    &self.record.cell(0),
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
            &self.header.names()[column.0],
            &self.text(column),
            expected,
        )
        .at_line(self.record.line())
    }
}
