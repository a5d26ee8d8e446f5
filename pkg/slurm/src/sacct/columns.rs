//! From a row of `sacct` to an [`Attempt`].

use jiff::tz::TimeZone;
use kwatt_formats::InputError;
use kwatt_formats::table::Precision::Whole;
use kwatt_model::{BadValue, Bytes, Joules, Span, Time};

use super::attempt::{Attempt, Limit, Size, State};
use super::times::{Times, WrittenTimes};
use crate::names::Names;
use crate::table::{Column, Row, Table};
use crate::{clock, host_list, value};

/// A simulation's timers tick for as long as a job keeps another waiting.
const LONGEST_RUN: Span = Span::from_secs(3_653 * 86_400);

/// Where a file has the columns that we read.
pub(super) struct Columns {
    pub(super) id: Column,
    pub(super) submit_line: Column,
    raw_id: Column,
    name: Column,
    user: Column,
    account: Column,
    partition: Column,
    qos: Column,
    reservation: Column,
    constraints: Column,
    state: Column,
    reason: Column,
    submit: Column,
    eligible: Column,
    start: Column,
    end: Column,
    elapsed: Column,
    limit: Column,
    node_list: Column,
    allocated_nodes: Column,
    nodes: Column,
    cores: Column,
    allocated_tres: Column,
    requested_nodes: Column,
    requested_cores: Column,
    requested_memory: Column,
    requested_tres: Column,
    gres: Column,
    energy: Column,
}

impl Columns {
    pub(super) fn of(table: &Table) -> Result<Self, InputError> {
        table.require(&["JobID", "JobIDRaw"])?;
        table.require(&["Submit"])?;
        table.require(&["Elapsed", "ElapsedRaw", "Start"])?;
        table.require(&["Elapsed", "ElapsedRaw", "End"])?;
        let column = |name| table.column(&[name]);
        Ok(Self {
            id: table.column(&["JobID", "JobIDRaw"]),
            submit_line: column("SubmitLine"),
            raw_id: column("JobIDRaw"),
            name: column("JobName"),
            user: table.column(&["User", "UID"]),
            account: column("Account"),
            partition: column("Partition"),
            qos: column("QOS"),
            reservation: column("Reservation"),
            constraints: column("Constraints"),
            state: column("State"),
            reason: column("Reason"),
            submit: column("Submit"),
            eligible: column("Eligible"),
            start: column("Start"),
            end: column("End"),
            elapsed: table.column(&["ElapsedRaw", "Elapsed"]),
            limit: table.column(&["Timelimit", "TimelimitRaw"]),
            node_list: column("NodeList"),
            allocated_nodes: column("AllocNodes"),
            nodes: column("NNodes"),
            cores: table.column(&["AllocCPUS", "NCPUS"]),
            allocated_tres: column("AllocTRES"),
            requested_nodes: column("ReqNodes"),
            requested_cores: column("ReqCPUS"),
            requested_memory: column("ReqMem"),
            requested_tres: column("ReqTRES"),
            gres: table.column(&["AllocGRES", "ReqGRES"]),
            energy: table.column(&["ConsumedEnergyRaw", "ConsumedEnergy"]),
        })
    }

    /// All but the id and what the submit line says.
    pub(super) fn attempt(
        &self,
        row: &Row,
        zone: &TimeZone,
        submit_before: Time,
        names: &mut Names,
    ) -> Result<Attempt, InputError> {
        let state = match row.text(self.state) {
            text if value::is_blank(text) => None,
            text => {
                Some(State::parse(text).map_err(|bad| row.bad_field(self.state, bad.expected))?)
            }
        };
        let times = self.times(row, state, zone, submit_before)?;
        let is_unassigned = is_unassigned(row.text(self.node_list));
        let listed = if is_unassigned { None } else { row.get(self.node_list, host_list::count)? };
        let allocated_nodes = row.count(self.allocated_nodes)?;
        let (requested, allocated) = self.sizes(row, allocated_nodes, listed)?;
        let is_placed = allocated_nodes.map(|nodes| nodes > 0);
        let mut name = |column| names.add(row.text(column));
        Ok(Attempt {
            raw_id: value::whole(row.text(self.raw_id)).unwrap_or(0),
            is_row: true,
            times,
            state,
            is_placed: is_placed.or((is_unassigned || listed.is_some()).then_some(!is_unassigned)),
            is_held: self.eligible.is_present() && times.eligible.is_none()
                || value::starts_with(row.text(self.reason), "JobHeld"),
            limit: match row.text(self.limit) {
                text if text.eq_ignore_ascii_case("UNLIMITED") => Some(Limit::Unlimited),
                text if value::starts_with(text, "P") => Some(Limit::Partition),
                _ => row.number(self.limit, Whole, limit)?,
            },
            user: name(self.user),
            account: name(self.account),
            partition: name(self.partition),
            qos: name(self.qos),
            reservation: name(self.reservation),
            constraint: name(self.constraints),
            name: row.text(self.name).into(),
            nodes: listed.map_or("", |_| row.text(self.node_list)).into(),
            requested,
            allocated,
            energy: self.energy(row)?,
            ..Attempt::default()
        })
    }

    /// Whether a row has any of the fields that a step leaves empty.
    pub(super) fn has_job_fields(&self, row: &Row) -> bool {
        [self.user, self.partition, self.limit].iter().any(|column| !row.text(*column).is_empty())
    }

    pub(super) fn energy(&self, row: &Row) -> Result<Joules, InputError> {
        let in_tres = |text| {
            let mut pairs = value::tres_pairs(text).flatten();
            pairs
                .find(|&(name, _)| name == "energy")
                .map_or(Ok(Joules::ZERO), |(_, joules)| value::energy(joules))
        };
        let energy = match self.energy.is_present() {
            true => row.number(self.energy, Whole, value::energy)?,
            false => row.get(self.allocated_tres, in_tres)?,
        };
        Ok(energy.unwrap_or_default())
    }

    fn times(
        &self,
        row: &Row,
        state: Option<State>,
        zone: &TimeZone,
        submit_before: Time,
    ) -> Result<Times, InputError> {
        let local = |column| clock::local(row, column, zone);
        let written = WrittenTimes {
            submit: local(self.submit)?.ok_or_else(|| row.bad_field(self.submit, "a time"))?,
            eligible: local(self.eligible)?,
            // Until they happen, these may be forecasts.
            start: local(self.start)?.filter(|_| state != Some(State::Pending)),
            end: local(self.end)?
                .filter(|_| !matches!(state, Some(State::Pending | State::Running))),
            elapsed: row.number(self.elapsed, Whole, value::elapsed)?,
        };
        let mut times = written.settle(submit_before);
        match (times.start, times.end, times.elapsed) {
            (Some(start), Some(end), None) if end < start => {
                return Err(row.bad_field(self.end, "a time from Start on"));
            }
            (Some(start), Some(end), None) => times.elapsed = Some(end - start),
            (None, Some(end), Some(elapsed)) if !self.start.is_present() => {
                times.start = Some(Time::at(end.offset() - elapsed));
            }
            _ => {}
        }
        if times.elapsed > Some(LONGEST_RUN) {
            return Err(match written.elapsed {
                Some(_) => row.bad_field(self.elapsed, "at most ten years"),
                None => row.bad_field(self.end, "a time at most ten years after Start"),
            });
        }
        // The clocks of two hosts may disagree.
        times.submit = times.submit.min(times.start.unwrap_or(Time::NEVER));
        Ok(times)
    }

    /// What was requested and what was allocated.
    fn sizes(
        &self,
        row: &Row,
        allocated_nodes: Option<u32>,
        listed_nodes: Option<usize>,
    ) -> Result<(Size, Size), InputError> {
        let least = |text: &str| value::count(text.split(['-']).next().unwrap_or(text));
        let nodes =
            allocated_nodes.filter(|&nodes| nodes > 0).or(row.number(self.nodes, Whole, least)?);
        let mut allocated = row.get(self.allocated_tres, size)?.unwrap_or_default().or(Size {
            nodes: nodes.or(listed_nodes.map(|nodes| nodes as u32)).unwrap_or(0),
            cores: row.count(self.cores)?.unwrap_or(0),
            ..Size::default()
        });
        let on_all_nodes = |text| value::times(value::gpus(text)?.0.into(), allocated.nodes);
        let gpus = row.get(self.gres, on_all_nodes)?.unwrap_or(0);
        allocated = allocated.or(Size { gpus, ..allocated });

        let requested = row.get(self.requested_tres, size)?.unwrap_or_default().or(Size {
            nodes: row.number(self.requested_nodes, Whole, least)?.unwrap_or(0),
            cores: row.count(self.requested_cores)?.unwrap_or(0),
            ..Size::default()
        });
        let memory =
            row.get(self.requested_memory, |text| memory(text, allocated.or(requested)))?;
        Ok((requested.or(Size { memory: memory.unwrap_or_default(), ..requested }), allocated))
    }
}

fn is_unassigned(node_list: &str) -> bool {
    node_list.starts_with("None") || value::is_one_of(node_list, &["None", "None assigned"])
}

/// A bare number is minutes, as in `TimelimitRaw`.
fn limit(text: &str) -> Result<Limit, BadValue> {
    let limit = value::limit(text)?.filter(|&limit| limit > Span::ZERO);
    Ok(limit.map_or(Limit::Unlimited, Limit::Of))
}

fn size(text: &str) -> Result<Size, BadValue> {
    let tres = value::tres(text)?;
    let count = |count: Option<u64>| value::times(count.unwrap_or(0), 1);
    let memory = Bytes::new(tres.memory.unwrap_or(0));
    Ok(Size {
        nodes: count(tres.nodes)?,
        cores: count(tres.cores)?,
        gpus: count(tres.gpus)?,
        memory,
    })
}

/// Before Slurm 21.08, `ReqMem` is for each core (`c`) or node (`n`), and `0?` is none.
fn memory(text: &str, size: Size) -> Result<Bytes, BadValue> {
    let times = match text.chars().next_back() {
        Some('c') => size.cores,
        Some('n') => size.nodes,
        _ => 1,
    };
    let each = value::memory(text.trim_end_matches(['c', 'n', '?']))?;
    value::times(each.get(), times).map(Bytes::new)
}
