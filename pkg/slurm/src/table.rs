//! Tables as Slurm's tools print them.
//!
//! Nothing is quoted, so free text may hold delimiters and go on over several lines. The shapes of
//! the other columns tell where it ends. A table that has been through a spreadsheet is read too,
//! with its quotes and its spelling of numbers and dates.

mod header;
mod rows;
mod shape;
mod split;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;

use kwatt_formats::table::{DayOrder, Numbers, Precision, problem};
use kwatt_formats::text::Source;
use kwatt_formats::{InputError, excerpt};
use kwatt_model::BadValue;

use crate::allowance::Exceeded;
use crate::notes::Notes;
use crate::value;
pub(crate) use header::Header;
use rows::Rows;
pub(crate) use shape::is_cut;
use split::Fields;

/// With so many unreadable rows, and more of them than readable ones, a file is given up.
const HOPELESS: u64 = 200;

/// A file whose header has been found.
pub(crate) struct Table {
    pub(crate) source: Source,
    pub(crate) header: Header,
    numbers: Numbers,
    /// Looked for once a date needs it.
    day_order: OnceCell<Option<DayOrder>>,
    /// Whether a date or a number could be read in two ways.
    is_ambiguous: Cell<bool>,
    /// Columns that were asked for, and have a unit that is not Slurm's.
    left_out: RefCell<Vec<usize>>,
}

/// A column, if the table has it. One that it lacks is empty in every row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column(Option<usize>);

impl Column {
    pub(crate) fn is_present(self) -> bool {
        self.0.is_some()
    }
}

/// How many rows a table has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RowCount {
    pub(crate) readable: u64,
    pub(crate) unreadable: u64,
}

/// Why a row is of no use.
pub(crate) enum RowError {
    Unreadable(InputError),
    /// Nothing is gained by reading on.
    EndsFile(InputError),
}

impl From<InputError> for RowError {
    fn from(error: InputError) -> Self {
        Self::Unreadable(error)
    }
}

impl Table {
    pub(crate) fn new(source: Source, header: Header) -> Self {
        // Slurm prints no decimals in a count, so `1.200` is in doubt whatever the delimiter.
        let numbers = Numbers::new(b';');
        let (day_order, is_ambiguous, left_out) = Default::default();
        Self { source, header, numbers, day_order, is_ambiguous, left_out }
    }

    /// The column with the first of these names that the header has.
    pub(crate) fn column(&self, aliases: &[&str]) -> Column {
        let position = self.header.position(aliases);
        if position.is_none() {
            self.left_out.borrow_mut().extend(self.header.in_other_unit(aliases));
        }
        Column(position)
    }

    /// Checks that the header has one of these names.
    pub(crate) fn require(&self, aliases: &[&str]) -> Result<(), InputError> {
        if self.header.position(aliases).is_some() {
            return Ok(());
        }
        Err(InputError::new(&self.source, problem::no_column(aliases)).at_line(self.header.line))
    }

    /// Visits each row. One that cannot be cut into fields, or that `visit` refuses, is noted, and
    /// is an error only if the file is hopeless.
    pub(crate) fn read(
        &self,
        notes: &mut Notes,
        mut visit: impl FnMut(&Row, &mut Notes) -> Result<(), RowError>,
    ) -> Result<RowCount, InputError> {
        for name in self.left_out.take().into_iter().map(|at| excerpt(&self.header.names[at])) {
            let problem = format!("the column {name} is left out, expected it as Slurm prints it");
            notes.warn(&self.source, problem);
        }
        let mut rows = Rows::open(self)?;
        let (mut count, mut first_error) = (RowCount::default(), None);
        while count.unreadable < HOPELESS.max(count.readable) {
            let Some(row) = rows.next()? else { break };
            match row.map_err(RowError::from).and_then(|row| visit(&row, notes)) {
                Ok(()) => count.readable += 1,
                Err(RowError::EndsFile(error)) => return Err(error),
                // To keep only the rows that happen to leave no doubt would help nobody.
                Err(RowError::Unreadable(error)) if self.is_ambiguous.get() => {
                    return Err(error);
                }
                Err(RowError::Unreadable(error)) => {
                    count.unreadable += 1;
                    first_error.get_or_insert_with(|| error.clone());
                    notes.unreadable(error);
                }
            }
        }
        let is_hopeless = count.readable == 0 || count.unreadable >= HOPELESS.max(count.readable);
        first_error.filter(|_| is_hopeless).map_or(Ok(count), Err)
    }
}

/// One row, cut into fields.
pub(crate) struct Row<'a> {
    table: &'a Table,
    line: Line,
    fields: Fields,
}

impl Row<'_> {
    #[inline]
    pub(crate) fn text(&self, column: Column) -> &str {
        let Some(index) = column.0 else { return "" };
        split::field(&self.line.text, &self.fields[index])
    }

    /// The value of a field, unless it has none or has been cut short.
    #[inline]
    pub(crate) fn get<'a, T>(
        &'a self,
        column: Column,
        parse: impl FnOnce(&'a str) -> Result<T, BadValue>,
    ) -> Result<Option<T>, InputError> {
        let text = self.text(column);
        if value::is_blank(text) || is_cut(text) && self.table.header.is_fixed() {
            return Ok(None);
        }
        parse(text).map(Some).map_err(|bad| self.bad_field(column, bad.expected))
    }

    /// The same for a number, which a spreadsheet may have given other marks.
    pub(crate) fn number<T>(
        &self,
        column: Column,
        precision: Precision,
        parse: impl FnOnce(&str) -> Result<T, BadValue>,
    ) -> Result<Option<T>, InputError> {
        self.get(column, |text| {
            let is_plain =
                text.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b':' | b'-'));
            let number = if is_plain { Ok(None) } else { self.table.numbers.read(text, precision) };
            let number = number.inspect_err(|_| self.table.is_ambiguous.set(true))?;
            parse(number.map(|number| number.to_string()).as_deref().unwrap_or(text))
        })
    }

    pub(crate) fn count(&self, column: Column) -> Result<Option<u32>, InputError> {
        self.number(column, Precision::Whole, value::count)
    }

    /// Whether the day or the month comes first, if any time in its table tells.
    pub(crate) fn day_order(&self) -> Option<DayOrder> {
        // A file that cannot be read says so to the reader that is already in it.
        let order =
            *self.table.day_order.get_or_init(|| Rows::open(self.table).ok()?.first_day_order());
        self.table.is_ambiguous.update(|was| was || order.is_none());
        order
    }

    /// Undoes the doubling of quotes within quotes.
    fn unescape(&mut self) {
        for range in &mut self.fields {
            if let [b'"', .., b'"'] = self.line.text[range.clone()].trim_ascii().as_bytes() {
                let plain = split::field(&self.line.text, range).replace("\"\"", "\"");
                let start = self.line.text.len();
                self.line.text.extend(["\"", &plain, "\""]);
                *range = start..self.line.text.len();
            }
        }
    }

    /// A field that holds something it should not.
    pub(crate) fn bad_field(&self, column: Column, expected: &str) -> InputError {
        let name = column.0.map_or("a field", |index| &self.table.header.names[index]);
        InputError::field(&self.table.source, name, self.text(column), expected)
            .at_line(self.line.number)
    }

    pub(crate) fn error(&self, problem: impl fmt::Display) -> InputError {
        InputError::new(&self.table.source, problem).at_line(self.line.number)
    }

    /// With this row, the dump is past one of its limits.
    pub(crate) fn exceeds(&self, limit: Exceeded) -> RowError {
        RowError::EndsFile(self.error(limit))
    }
}

struct Line {
    number: u64,
    text: String,
}
