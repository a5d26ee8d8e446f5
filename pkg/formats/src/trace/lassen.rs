//! The allocation history of LLNL's Lassen, in its full and its public form.
//!
//! It has the columns of a simple table, but is a raw log: a row that makes no job is skipped and
//! counted, and the full form's `user_script` holds commas and quotes that nothing escapes.

use kwatt_model::{Draw, Job, Owner, Span, Text, Time};

use super::batch::{self, History, Row, Stated};
use super::clock::Clock;
use super::feed::{Parsed, Parser};
use super::jobs_csv::{self, BEGIN, END, LIMIT, NODES, QUEUE};
use super::{MachineSize, Trace};
use crate::InputError;
use crate::table::{Column, Header, Precision, Table};
use crate::text::Lines;

pub(super) const MACHINE: MachineSize = MachineSize { nodes: Some(795), processors: None };
pub(super) const ZONE: &str = "America/Los_Angeles";

const SCRIPT: &str = "user_script";

/// Whether the header of a simple table is in fact Lassen's.
pub(super) fn is_header(header: &Header) -> bool {
    header.has(BEGIN) && header.has(&[SCRIPT, "allocation_id", "primary_job_id"])
}

/// The table in `lines`, and its column of submit times.
pub(super) fn table(lines: Lines) -> Result<(Table, Column), InputError> {
    let (mut table, submit) = jobs_csv::table(lines)?;
    if let Some(script) = table.column(&[SCRIPT])? {
        table.loosen(script);
    }
    Ok((table, submit))
}

pub(super) struct Lassen {
    clock: Clock,
    is_replayed: bool,
    last_begin: Option<Time>,
}

pub(super) struct File {
    table: Table,
    submit: Column,
    begin: Column,
    end: Column,
    nodes: Column,
    limit: Column,
    queue: Option<Column>,
    user: Option<Column>,
    account: Option<Column>,
}

impl File {
    fn owner(&self) -> Owner {
        let text = |column: Option<Column>| {
            column.map_or_else(Text::default, |column| self.table.text(column).into())
        };
        Owner { user: text(self.user), account: text(self.account), partition: text(self.queue) }
    }
}

impl Lassen {
    pub(super) fn new(trace: &Trace) -> Self {
        Self { clock: Clock::new(trace), is_replayed: trace.options.replay, last_begin: None }
    }

    /// The submit time and the history of the present row, or `None` if it ends before it begins.
    ///
    /// Where the clocks leave a choice, the times are put in their order. The rows come roughly
    /// by start, so the start nearest to the one before is taken, and then the shortest stay.
    fn times(&mut self, file: &mut File) -> Result<Option<(Time, Option<History>)>, InputError> {
        let File { ref mut table, submit, begin, end, .. } = *file;
        let submits = self.clock.read(table, submit)?;
        if table.text(begin).is_empty() || table.text(end).is_empty() {
            return Ok(Some((submits[0], None)));
        }
        let (begins, ends) = (self.clock.read(table, begin)?, self.clock.read(table, end)?);
        let histories = begins.into_iter().flat_map(|begin| ends.map(|end| History { begin, end }));
        let apart = |one: Time, other: Time| (one - other).max(other - one);
        let best = histories
            .filter(|history| history.begin <= history.end)
            .flat_map(|history| submits.map(|submit| (submit, history)))
            .min_by_key(|&(submit, History { begin, end })| {
                let leap = self.last_begin.map(|last| apart(last, begin));
                (begin < submit, leap, apart(submit, begin) + (end - begin))
            });
        self.last_begin = best.map(|(_, history)| history.begin).or(self.last_begin);
        Ok(best.map(|(submit, history)| (submit, Some(history))))
    }
}

impl Parser for Lassen {
    type File = File;
    type Row = Row;

    fn open(&self, lines: Lines) -> Result<File, InputError> {
        let (table, submit) = table(lines)?;
        Ok(File {
            submit,
            begin: table.required_column(BEGIN)?,
            end: table.required_column(END)?,
            nodes: table.required_column(NODES)?,
            limit: table.required_column(LIMIT)?,
            queue: table.column(QUEUE)?,
            user: table.column(&["user_name", "hashed_user_id"])?,
            account: table.column(&["account", "hashed_user_group_id"])?,
            table,
        })
    }

    fn parse(&mut self, file: &mut File, index: u64) -> Result<Option<Parsed<Row>>, InputError> {
        if !file.table.advance()? {
            return Ok(None);
        }
        let nodes = super::count(&file.table, file.nodes)?;
        let limit = jobs_csv::span(&file.table, Some(file.limit), Precision::Whole)?;
        let limit = limit.filter(|&limit| limit > Span::ZERO);
        let timing = match self.times(file)? {
            _ if nodes == 0 => Err("no_nodes"),
            None => Err(batch::NO_RUN_TIME),
            Some((submit, history)) => {
                Stated { submit, limit, run_time: None, history }.settle(self.is_replayed)
            }
        };
        let (id, owner, draw) = (batch::numbered(index), file.owner(), Draw::Modelled);
        Ok(Some(match timing {
            Ok(timing) => Parsed::Job(Row { index, id, timing, nodes, owner, draw }),
            Err(reason) => Parsed::Skipped(reason),
        }))
    }

    fn rank(row: &Row) -> (Time, u64) {
        row.rank()
    }

    fn job(&self, row: Row) -> Job {
        row.into_job()
    }
}
