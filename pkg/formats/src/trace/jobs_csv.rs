//! A table of batch jobs, with the columns of DR_EVT's simple format.

use kwatt_model::{Draw, Job, Owner, Span, Text, Time, Watts};

use super::Trace;
use super::batch::{self, History, Row, Stated};
use super::clock::{Clock, following};
use super::feed::{Parsed, Parser};
use super::ids::{self, SeenIds};
use crate::InputError;
use crate::table::{Column, Header, Precision, Table, WATTS};
use crate::text::{Lines, Source};

const ID: &[&str] = &["job_id"];
const SUBMIT: &[&str] = &["job_submit_time", "submit_time"];
pub(super) const NODES: &[&str] = &["num_nodes"];
pub(super) const LIMIT: &[&str] = &["time_limit", "walltime"];
const RUN_TIME: &[&str] = &["actual_run_time", "duration", "actual_duration", "run_time"];
pub(super) const BEGIN: &[&str] = &["begin_time"];
pub(super) const END: &[&str] = &["end_time"];
pub(super) const QUEUE: &[&str] = &["queue", "q_id"];
const POWER: &[&str] = &["avgpcon"];

/// Far above any machine, and low enough to keep every sum finite.
const MOST_POWER: Watts = Watts(1e12);

/// Two of our columns are enough to tell, so that a missing one can be named.
pub(super) fn is_header(header: &Header) -> bool {
    [SUBMIT, NODES, LIMIT, RUN_TIME].into_iter().filter(|aliases| header.has(aliases)).count() >= 2
}

/// The table in `lines`, and its column of submit times.
pub(super) fn table(lines: Lines) -> Result<(Table, Column), InputError> {
    let table = super::table(lines, is_header, "job_submit_time, num_nodes and time_limit")?;
    let submit = table.required_column(SUBMIT)?;
    Ok((table, submit))
}

/// The name of the column that holds the queue.
pub(super) fn queue_column(source: &Source) -> Result<Option<&'static str>, InputError> {
    let (table, _) = table(Lines::open(source)?)?;
    Ok(QUEUE.iter().copied().find(|name| matches!(table.column(&[name]), Ok(Some(_)))))
}

pub(super) struct JobsCsv {
    seen: SeenIds,
    clock: Clock,
    is_replayed: bool,
    last_submit: Time,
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
    power: Option<Column>,
}

impl JobsCsv {
    pub(super) fn new(trace: &Trace) -> Self {
        Self {
            seen: SeenIds::default(),
            clock: Clock::new(trace),
            is_replayed: trace.options.replay,
            last_submit: Time::ZERO,
        }
    }

    fn history(
        &mut self,
        table: &mut Table,
        (begin, end): (Column, Column),
        submit: Time,
    ) -> Result<Option<History>, InputError> {
        if table.text(begin).is_empty() && table.text(end).is_empty() {
            return Ok(None);
        }
        let began = following(submit, self.clock.read(table, begin)?);
        let ended = following(began, self.clock.read(table, end)?);
        if ended < began {
            return Err(table.bad_cell(end, "a time that is not before begin_time"));
        }
        Ok(Some(History { begin: began, end: ended }))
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
            None => batch::numbered(index),
        };
        if self.seen.insert(&id) { Ok(id) } else { Err(table.error(ids::repeated(&id))) }
    }
}

impl Parser for JobsCsv {
    type File = File;
    type Row = Row;

    fn open(&self, lines: Lines) -> Result<File, InputError> {
        let (table, submit) = table(lines)?;
        let columns = Columns {
            id: table.column(ID)?,
            submit,
            nodes: table.required_column(NODES)?,
            limit: table.column(LIMIT)?,
            run_time: table.column(RUN_TIME)?,
            history: match (table.column(BEGIN)?, table.column(END)?) {
                (None, None) if self.is_replayed => {
                    return Err(table.error("the header has no begin_time and end_time to replay"));
                }
                (None, None) => None,
                (Some(begin), Some(end)) => Some((begin, end)),
                _ => return Err(table.error("expected both begin_time and end_time, or neither")),
            },
            queue: table.column(QUEUE)?,
            power: table.column_in(&WATTS, POWER)?,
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
        let submit = following(self.last_submit, self.clock.read(table, columns.submit)?);
        self.last_submit = submit;
        let limit = span(table, columns.limit, Precision::Whole)?;
        let run_time = span(table, columns.run_time, Precision::Fractional)?;
        let history = match columns.history {
            Some(columns) => self.history(table, columns, submit)?,
            None => None,
        };
        if limit.is_none() && run_time.is_none() && history.is_none() {
            return Err(table.error("the row has neither a time_limit nor a run time"));
        }
        let is_timed = run_time.is_some() || history.is_some();
        let timing = Stated { submit, limit, run_time, history }.settle(self.is_replayed);
        if let (Some(Span::ZERO), Some(column)) = (limit, columns.limit)
            && (timing.is_ok() || !is_timed)
        {
            return Err(table.bad_cell(column, "seconds above 0"));
        }
        let timing = match timing {
            Ok(timing) => timing,
            Err(reason) => return Ok(Some(Parsed::Skipped(reason))),
        };
        let partition = columns.queue.map(|column| table.text(column).into()).unwrap_or_default();
        Ok(Some(Parsed::Job(Row {
            index,
            timing,
            nodes: nodes(table, columns.nodes)?,
            id: self.id(table, columns.id, index)?,
            owner: Owner { partition, ..Owner::default() },
            draw: draw(table, columns.power)?,
        })))
    }

    fn rank(row: &Row) -> (Time, u64) {
        row.rank()
    }

    fn job(&self, row: Row) -> Job {
        row.into_job()
    }
}

pub(super) fn span(
    table: &Table,
    column: Option<Column>,
    precision: Precision,
) -> Result<Option<Span>, InputError> {
    let Some(column) = table.filled(column) else { return Ok(None) };
    let span = table.number(column, precision)?.and_then(Span::try_from_secs);
    span.map(Some).ok_or_else(|| table.bad_cell(column, super::SECONDS))
}

fn nodes(table: &Table, column: Column) -> Result<u32, InputError> {
    let count = table.number(column, Precision::Whole)?;
    count
        .and_then(super::whole)
        .filter(|&count| count > 0)
        .ok_or_else(|| table.bad_cell(column, "a whole number above 0"))
}

/// No job draws nothing, so 0 stands for a missing measurement.
fn draw(table: &Table, column: Option<Column>) -> Result<Draw, InputError> {
    let Some(column) = table.filled(column) else { return Ok(Draw::Modelled) };
    match table.number(column, Precision::Fractional)?.map(Watts) {
        Some(Watts::ZERO) => Ok(Draw::Modelled),
        Some(power) if Watts::ZERO < power && power <= MOST_POWER => Ok(Draw::Recorded(power)),
        _ => Err(table.bad_cell(column, "watts, from 0 to 10^12")),
    }
}
