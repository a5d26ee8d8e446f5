//! A table of batch jobs, with the columns of DR_EVT's simple format.

use jiff::tz::TimeZone;
use kwatt_model::{Demand, Job, Owner, Span, Text, Time};

use super::feed::{Parsed, Parser};
use super::ids::{self, SeenIds};
use crate::InputError;
use crate::table::{Column, Precision, Table};
use crate::text::{Lines, Source};

const ID: &[&str] = &["job_id"];
const SUBMIT: &[&str] = &["job_submit_time", "submit_time"];
const NODES: &[&str] = &["num_nodes"];
const LIMIT: &[&str] = &["time_limit", "walltime"];
const RUN_TIME: &[&str] = &["actual_run_time", "duration", "actual_duration", "run_time"];
const BEGIN: &[&str] = &["begin_time"];
const END: &[&str] = &["end_time"];
const QUEUE: &[&str] = &["queue", "q_id"];

/// The table of jobs in these lines, if they hold one. Two of our columns are enough to tell, so
/// that a missing one can be named.
pub(super) fn table(lines: Lines) -> Result<Option<Table>, InputError> {
    Table::find(lines, |header| {
        [SUBMIT, NODES, LIMIT, RUN_TIME].into_iter().filter(|aliases| header.has(aliases)).count()
            >= 2
    })
}

/// Whether the first row's submit time is a date or Unix time.
pub(super) fn is_calendar(sources: &[Source], zone: &TimeZone) -> Result<bool, InputError> {
    let mut parser = JobsCsv::new(zone);
    for source in sources {
        let File { mut table, columns } = parser.open(Lines::open(source)?)?;
        if table.advance()? {
            let submit = parser.time(&mut table, columns.submit)?;
            if is_date_serial(submit, &table.text(columns.submit)) {
                let expected = "a date or seconds: this looks like a spreadsheet's count of days";
                return Err(table.bad_cell(columns.submit, expected));
            }
            return Ok(parser.has_dates == Some(true) || submit >= Time::EARLIEST_UNIX);
        }
    }
    Ok(false)
}

/// A date that lost its format in a spreadsheet is a number of days since 1900, with many decimals
/// that come to a whole second.
fn is_date_serial(submit: Time, text: &str) -> bool {
    let Some((_, decimals)) = text.split_once(['.', ',']) else { return false };
    let seconds = format!("0.{decimals}").parse().map_or(0.5, |day: f64| day * 86_400.0);
    (30_000.0..60_000.0).contains(&submit.offset().as_secs())
        && decimals.trim_end_matches('0').len() > 6
        && (seconds - seconds.round()).abs() < 1e-3
}

pub(super) struct JobsCsv {
    zone: TimeZone,
    seen: SeenIds,
    has_dates: Option<bool>,
}

pub(super) struct File {
    table: Table,
    columns: Columns,
}

struct Columns {
    id: Option<Column>,
    submit: Column,
    nodes: Column,
    limit: Option<Column>,
    run_time: Option<Column>,
    history: Option<(Column, Column)>,
    queue: Option<Column>,
}

pub(super) struct Row {
    index: u64,
    id: Text,
    submit: Time,
    nodes: u32,
    run_time: Span,
    limit: Span,
    queue: Text,
}

impl JobsCsv {
    pub(super) fn new(zone: &TimeZone) -> Self {
        Self { zone: zone.clone(), seen: SeenIds::default(), has_dates: None }
    }

    fn time(&mut self, table: &mut Table, column: Column) -> Result<Time, InputError> {
        let (offset, is_date) = match table.number(column, Precision::Fractional)? {
            Some(seconds) => (Span::try_from_secs(seconds), false),
            None => {
                let date = table.timestamp(column, &self.zone)?;
                (date.map(|date| Span::from_micros(date.as_microsecond())), true)
            }
        };
        let Some(offset) =
            offset.filter(|offset| (Span::ZERO..=Span::LONGEST_INPUT).contains(offset))
        else {
            let expected = "seconds, or a date such as 2024-01-31 13:05:00, within a thousand years from 0 or 1970";
            return Err(table.bad_cell(column, expected));
        };
        if *self.has_dates.get_or_insert(is_date) != is_date {
            return Err(table.bad_cell(column, "dates throughout or numbers throughout"));
        }
        Ok(Time::at(offset))
    }

    /// The time from the recorded start to the recorded end.
    fn recorded_run_time(
        &mut self,
        table: &mut Table,
        (begin, end): (Column, Column),
    ) -> Result<Option<Span>, InputError> {
        if table.text(begin).is_empty() && table.text(end).is_empty() {
            return Ok(None);
        }
        let (began, ended) = (self.time(table, begin)?, self.time(table, end)?);
        if ended < began {
            return Err(table.bad_cell(end, "a time that is not before begin_time"));
        }
        Ok(Some(ended - began))
    }

    fn id(
        &mut self,
        table: &Table,
        column: Option<Column>,
        index: u64,
    ) -> Result<Text, InputError> {
        let id = match column {
            Some(column) if table.text(column).is_empty() => {
                return Err(table.bad_cell(column, "an id"));
            }
            Some(column) => table.text(column).into(),
            None => Text::new(itoa::Buffer::new().format(index)),
        };
        if self.seen.insert(&id) { Ok(id) } else { Err(table.error(ids::repeated(&id))) }
    }
}

impl Parser for JobsCsv {
    type File = File;
    type Row = Row;

    fn open(&self, lines: Lines) -> Result<File, InputError> {
        let source = lines.source().clone();
        let table =
            table(lines)?.ok_or_else(|| InputError::new(source, "changed while it was read"))?;
        let columns = Columns {
            id: table.column(ID)?,
            submit: table.required_column(SUBMIT)?,
            nodes: table.required_column(NODES)?,
            limit: table.column(LIMIT)?,
            run_time: table.column(RUN_TIME)?,
            history: match (table.column(BEGIN)?, table.column(END)?) {
                (None, None) => None,
                (Some(begin), Some(end)) => Some((begin, end)),
                _ => return Err(table.error("expected both begin_time and end_time, or neither")),
            },
            queue: table.column(QUEUE)?,
        };
        if columns.run_time.is_none() && columns.history.is_none() {
            table.required_column(LIMIT)?;
        }
        Ok(File { table, columns })
    }

    fn parse(&mut self, file: &mut File, index: u64) -> Result<Option<Parsed<Row>>, InputError> {
        let File { table, columns } = file;
        if !table.advance()? {
            return Ok(None);
        }
        let submit = self.time(table, columns.submit)?;
        let limit = span(table, columns.limit, Precision::Whole)?;
        let stated = span(table, columns.run_time, Precision::Fractional)?;
        let recorded = match columns.history {
            Some(history) => self.recorded_run_time(table, history)?,
            None => None,
        };
        if stated.or(recorded) == Some(Span::ZERO) {
            return Ok(Some(Parsed::Skipped("no_run_time")));
        }
        if let (Some(Span::ZERO), Some(column)) = (limit, columns.limit) {
            return Err(table.bad_cell(column, "seconds above 0"));
        }
        let Some(run_time) = stated.or(recorded).or(limit) else {
            return Err(table.error("the row has neither a time_limit nor a run time"));
        };
        Ok(Some(Parsed::Job(Row {
            index,
            nodes: nodes(table, columns.nodes)?,
            id: self.id(table, columns.id, index)?,
            submit,
            run_time,
            limit: limit.unwrap_or(run_time),
            queue: columns.queue.map(|column| table.text(column).into()).unwrap_or_default(),
        })))
    }

    fn rank(row: &Row) -> (Time, u64) {
        (row.submit, row.index)
    }

    fn job(&self, row: Row) -> Job {
        let owner = Owner { partition: row.queue, ..Owner::default() };
        let demand = Demand::Nodes(row.nodes);
        Job { owner, ..Job::batch(row.id, row.submit, demand, row.run_time, Some(row.limit)) }
    }
}

fn span(
    table: &mut Table,
    column: Option<Column>,
    precision: Precision,
) -> Result<Option<Span>, InputError> {
    let Some(column) = table.filled(column) else { return Ok(None) };
    let span = table.number(column, precision)?.and_then(Span::try_from_secs);
    span.map(Some).ok_or_else(|| table.bad_cell(column, super::SECONDS))
}

fn nodes(table: &mut Table, column: Column) -> Result<u32, InputError> {
    let count = table.number(column, Precision::Whole)?;
    count
        .filter(|&count| count >= 1.0 && f64::from(count as u32) == count)
        .map(|count| count as u32)
        .ok_or_else(|| table.bad_cell(column, "a whole number above 0"))
}
