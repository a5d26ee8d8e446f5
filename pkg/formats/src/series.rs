//! Carbon intensities, prices and power budgets over time, as grid operators publish them.

mod columns;
mod quantity;
#[cfg(test)]
mod tests;
mod zone;

use std::path::Path;

use jiff::tz::TimeZone;
use kwatt_model::{Series, Span, Time};

use crate::limits::{MOST_ROWS, MOST_TITLE_ROWS};
use crate::table::{Column, Header, Precision, Readings, Table};
use crate::text::{Lines, Source};
use crate::{InputError, excerpt};
use columns::Columns;
pub use quantity::Quantity;

/// Whether a cell stands for a value that is not known.
fn is_blank(cell: &str) -> bool {
    let blanks = ["", "-", "n/a", "#n/a", "n/e", "na", "nan", "null"];
    blanks.iter().any(|blank| blank.eq_ignore_ascii_case(cell))
}

/// How a file is to be read.
#[derive(Debug, Clone)]
pub struct Options<'a> {
    /// What it holds.
    pub quantity: Quantity,
    /// The column of the values, if their name does not tell.
    pub column: Option<&'a str>,
    /// Their unit, such as `EUR/MWh`, in place of the column's.
    pub unit: Option<&'a str>,
    /// For dates that have no offset, in a column whose name has no zone.
    pub zone: &'a TimeZone,
}

/// The values of a file: grams or money for each kilowatt-hour, or watts.
#[derive(Debug, Clone, PartialEq)]
pub struct Timetable {
    steps: Vec<(Time, Option<f64>)>,
    /// Whether its times are dates, and not offsets from the start of a run.
    pub is_calendar: bool,
    /// What was guessed.
    pub warnings: Vec<String>,
}

struct Row {
    line: u64,
    from: Time,
    until: Option<Time>,
    value: Option<f64>,
}

impl Timetable {
    /// Reads a table of times and values, in any order.
    pub fn read(path: &Path, options: &Options) -> Result<Self, InputError> {
        let source = Source::new(path)?;
        let (mut table, has_header) = open(&source, options.quantity)?;
        if has_header && !table.advance()? {
            return Err(InputError::new(&source, "has a header and no rows"));
        }
        let mut warnings = Vec::new();
        let columns = Columns::choose(&table, has_header, options, &mut warnings)?;
        table.allow_rows(MOST_ROWS)?;
        table.refuse_date_serials(columns.time)?;
        let mut rows: Vec<Row> = Vec::new();
        loop {
            let before = rows.last().map_or(Time::ZERO, |row| row.from);
            rows.push(columns.read(&mut table, before, options.quantity)?);
            if !table.advance()? {
                break;
            }
        }
        let rows = in_order(rows, &source)?;
        warnings.extend(options.quantity.doubt(&rows, columns.has_unit));
        warnings.iter_mut().for_each(|warning| *warning = format!("{source}: {warning}"));
        let is_calendar = columns.has_dates || rows[0].from >= Time::EARLIEST_UNIX;
        let steps = match options.quantity {
            Quantity::Power => rows.iter().map(|row| (row.from, row.value)).collect(),
            Quantity::Carbon | Quantity::Price => with_gaps(&rows),
        };
        Ok(Self { steps, is_calendar, warnings })
    }

    /// The time of its first row.
    pub fn start(&self) -> Time {
        self.steps[0].0
    }

    /// Its values, each `shift` later than the file has it.
    pub fn series(&self, shift: Span) -> Series {
        Series::new(self.steps.iter().map(|&(time, value)| (time + shift, value)))
    }
}

/// Tells whether the table has a header. One that has none is on its first row.
fn open(source: &Source, quantity: Quantity) -> Result<(Table, bool), InputError> {
    let is_data = |header: &Header| {
        let is_numeric = |cell: &String| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        header.names().len() == 2 && header.names().iter().all(is_numeric)
    };
    if let Some(table) = under_header(source)? {
        return Ok((table, true));
    }
    let table = Table::find(Lines::open(source)?, is_data)?.map(|table| (table, false));
    table.ok_or_else(|| {
        let example = quantity.example();
        InputError::new(
            source,
            format!("is no time series, expected CSV under a header such as {example}"),
        )
    })
}

/// Almost any name will do for the times, so a title such as `Time zone,UTC` looks like a header.
/// The real one has a time below it. If none has, the first is left to tell what is wrong.
fn under_header(source: &Source) -> Result<Option<Table>, InputError> {
    let is_header = |header: &Header| {
        header.names().len() >= 2 && header.names().iter().any(|name| columns::is_time(name))
    };
    let is_of_words = |header: &Header| {
        is_header(header) && !header.names().iter().any(|name| columns::may_be_time(name))
    };
    let mut candidate = Table::find(Lines::open(source)?, is_of_words)?;
    while let Some(table) = candidate.filter(|table| table.line() <= MOST_TITLE_ROWS as u64) {
        let mut below = table.again()?;
        if below.advance() == Ok(true) && columns::has_time(&below) {
            return Ok(Some(table));
        }
        candidate = table.find_below(is_of_words)?;
    }
    Table::find(Lines::open(source)?, is_header)
}

impl Columns {
    fn read(&self, table: &mut Table, before: Time, quantity: Quantity) -> Result<Row, InputError> {
        let mut start = table.text(self.time).into_owned();
        if let Some(clock) = self.clock {
            start = format!("{start} {}", table.text(clock));
        }
        let (start, end) = match (start.split_once(" - "), self.end) {
            (Some((start, end)), _) => (start, Some((self.time, end.to_owned()))),
            (None, end) => (&*start, end.map(|end| (end, table.text(end).into_owned()))),
        };
        let from = self.time(table, self.time, start, before)?;
        let after = from + Span::MICROSECOND;
        let until = end.map(|(column, text)| self.time(table, column, &text, after)).transpose()?;

        let value = match table.number(self.value, Precision::Fractional)? {
            Some(number) => Some(number * self.scale),
            None if quantity != Quantity::Power && is_blank(&table.text(self.value)) => {
                return Ok(Row { line: table.line(), from, until, value: None });
            }
            None => quantity.parse(&table.text(self.value)).ok(),
        };
        let value = value.filter(|value| quantity.allows(*value));
        let value = value.ok_or_else(|| table.bad_cell(self.value, quantity.expected()))?;
        Ok(Row { line: table.line(), from, until, value: Some(value) })
    }

    /// In an hour that the clocks repeat, the earlier time unless that is not after `before`.
    fn time(
        &self,
        table: &mut Table,
        column: Column,
        text: &str,
        before: Time,
    ) -> Result<Time, InputError> {
        if !self.has_dates {
            let seconds = table.number(column, Precision::Fractional)?;
            let span = seconds
                .map_or_else(|| text.parse().ok(), |it| Span::try_from_secs(it * self.seconds));
            return span
                .map(Time::at)
                .ok_or_else(|| table.bad_cell(column, "a time from 0 on, such as 3600 or 1h30m"));
        }
        let (date, zone) = zone::date_and_zone(text);
        let readings = table.readings_of(date, column, zone.as_ref().unwrap_or(&self.zone))?;
        match readings.map(Readings::times) {
            Some([earlier, later]) if earlier <= before && before < later => Ok(later),
            Some([earlier, _]) => Ok(earlier),
            None => {
                Err(table.bad_cell(column, "a date such as 2024-01-31 13:00, as in the first row"))
            }
        }
    }
}

/// One row for each time. Operators leave an empty one for the hour that the clocks skip.
fn in_order(mut rows: Vec<Row>, source: &Source) -> Result<Vec<Row>, InputError> {
    rows.sort_by_key(|row| (row.from, row.value.is_none()));
    let clash = rows.windows(2).find(|pair| {
        pair[0].from == pair[1].from && pair[1].value.is_some() && pair[0].value != pair[1].value
    });
    if let Some([first, second]) = clash {
        let problem = format!(
            "has the time of line {} again, with another value; expected the rows of one zone",
            first.line
        );
        return Err(InputError::new(source, problem).at_line(second.line));
    }
    rows.dedup_by_key(|row| row.from);
    Ok(rows)
}

/// A row lasts until its stated end, or else until the next. But where most rows are evenly spaced,
/// a long step means that rows are missing.
fn with_gaps(rows: &[Row]) -> Vec<(Time, Option<f64>)> {
    let lengths: Vec<Span> = rows.windows(2).map(|pair| pair[1].from - pair[0].from).collect();
    let mut usual: Vec<Span> =
        lengths.windows(2).filter(|it| it[0] == it[1]).map(|it| it[0]).collect();
    let mut length = usual.first().copied();
    usual.sort_unstable();
    let is_usual = |length: &Span| usual.binary_search(length).is_ok();
    let is_even = 2 * lengths.iter().filter(|length| is_usual(length)).count() > lengths.len();

    let mut steps = Vec::with_capacity(rows.len() + 1);
    for (index, row) in rows.iter().enumerate() {
        let to_next = lengths.get(index).copied();
        if let Some(to_next) = to_next.filter(|it| !is_even || is_usual(it)) {
            length = Some(to_next);
        }
        let is_cut_short = |length: &Span| to_next.is_none_or(|it| it > length.scaled(1.5));
        let until = row.until.or(length.filter(is_cut_short).map(|length| row.from + length));
        steps.push((row.from, row.value));
        let is_gap =
            |until: &Time| *until > row.from && to_next.is_none_or(|it| *until < row.from + it);
        steps.extend(until.filter(is_gap).map(|until| (until, None)));
    }
    steps
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().take(12).map(|name| excerpt(name)).collect::<Vec<_>>().join(", ")
}
