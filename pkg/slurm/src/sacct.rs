//! The rows of all `sacct` files, as one record of each attempt to run a job.

mod attempt;
mod columns;
mod id;
mod times;

use std::mem;
use std::sync::Arc;

use foldhash::HashSet;
use jiff::tz::TimeZone;
use kwatt_formats::InputError;
use kwatt_model::names::counted;
use kwatt_model::{Joules, Span, Time};

use crate::allowance::Allowance;
use crate::host_list;
use crate::names::{Name, Names};
use crate::notes::Notes;
use crate::submit_line::{self, Request};
use crate::table::{Row, RowError, Table};
pub(crate) use attempt::{Attempt, Limit, Size, Stage, State};
use columns::Columns;
pub(crate) use id::{JobId, Part, RowId};

/// For the unstarted tasks of all arrays, which take no room in the file. It holds about 500,000.
const MOST_TASK_BYTES: usize = 140 << 20;
const HOUR: Span = Span::from_secs(3_600);

/// The attempts in a dump.
#[derive(Debug)]
pub(crate) struct Accounting {
    /// In the order of their keys.
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) names: Names,
    requests: HashSet<Arc<Request>>,
    /// That of a line without options. Most jobs have theirs in the script.
    bare_request: Arc<Request>,
    task_bytes: usize,
    named_nodes: Allowance,
}

impl Accounting {
    pub(crate) fn new() -> Self {
        Self {
            attempts: Vec::new(),
            names: Names::default(),
            requests: HashSet::default(),
            bare_request: Arc::new(Request { has_line: true, ..Request::default() }),
            task_bytes: 0,
            named_nodes: Allowance::FOR_JOBS,
        }
    }

    /// Adds a file. What it says of attempts that are already here is merged into them.
    pub(crate) fn read(
        &mut self,
        table: &Table,
        zone: &TimeZone,
        notes: &mut Notes,
    ) -> Result<(), InputError> {
        let mut file = File {
            columns: Columns::of(table)?,
            name: self.names.add(&table.source.to_string()),
            zone,
            known: self.attempts.len(),
            accounting: self,
            latest: None,
            step_energy: Joules::ZERO,
            last_job: None,
            slips: 0,
            tiny_elapsed: [0; 2],
            partial_arrays: 0,
        };
        let count = table.read(notes, |row, notes| file.add(row, notes))?;
        notes.tally.rows += count.readable + count.unreadable;
        (0..count.unreadable).for_each(|_| notes.skip("unreadable"));
        file.check_elapsed(table)?;
        file.warn(table, notes);

        self.attempts.sort_by_cached_key(Attempt::key);
        self.attempts.dedup_by(|later, earlier| {
            let is_same = later.key() == earlier.key();
            if is_same {
                merge(earlier, mem::take(later), notes);
            }
            is_same
        });
        Ok(())
    }

    /// The copy of a request that all jobs with an equal one share.
    fn shared(&mut self, request: Request) -> Arc<Request> {
        self.requests.get(&request).cloned().unwrap_or_else(|| {
            let request = Arc::new(request);
            self.requests.insert(request.clone());
            request
        })
    }
}

fn merge(attempt: &mut Attempt, other: Attempt, notes: &mut Notes) {
    if attempt.is_row && other.is_row {
        notes.skip("merged with another row of the job");
    }
    attempt.absorb(other);
}

/// One file as it is read.
struct File<'a> {
    accounting: &'a mut Accounting,
    columns: Columns,
    name: Name,
    zone: &'a TimeZone,
    /// How many attempts earlier files gave.
    known: usize,
    latest: Option<Latest>,
    /// Of the numbered steps of the latest job.
    step_energy: Joules,
    /// The id of the latest job, if its row can be told from a step's without the id.
    last_job: Option<JobId>,
    /// For how many jobs Elapsed is not far below End less Start, and for how many it is.
    tiny_elapsed: [u64; 2],
    /// Jobs whose End is an hour from where Start and Elapsed put it.
    slips: u64,
    partial_arrays: u64,
}

/// The job that the steps being read belong to.
#[derive(Clone, Copy)]
struct Latest {
    index: usize,
    lacks_energy: bool,
}

impl File<'_> {
    fn add(&mut self, row: &Row, notes: &mut Notes) -> Result<(), RowError> {
        match self.id_of(row)? {
            RowId::Step(id, step) => {
                self.add_step(id, step, self.columns.energy(row)?);
                notes.skip("job step");
            }
            RowId::Job(id) => {
                let attempt = self.attempt(id, None, row)?;
                self.count_named_nodes(&attempt, 1, row)?;
                self.keep(attempt, notes);
            }
            RowId::Tasks(tasks) => {
                let array = JobId { job: tasks.job, part: Part::Whole };
                let attempt = self.attempt(array, tasks.limit, row)?;
                let needed = tasks.len().saturating_mul(attempt.footprint());
                let all = self.accounting.task_bytes.saturating_add(needed);
                if all > MOST_TASK_BYTES {
                    let tasks = counted(tasks.len() as u64, "task");
                    let problem = format!("no room is left for {tasks} that never started");
                    return Err(row.error(problem).into());
                }
                self.count_named_nodes(&attempt, tasks.len(), row)?;
                for (index, id) in tasks.ids().enumerate() {
                    self.keep(Attempt { id, is_row: index == 0, ..attempt.clone() }, notes);
                }
                self.accounting.task_bytes = all;
                self.partial_arrays += u64::from(tasks.is_partial);
            }
        }
        Ok(())
    }

    /// A spreadsheet saves the step `101.0` as `101`.
    fn id_of<'r>(&mut self, row: &'r Row) -> Result<RowId<'r>, InputError> {
        let id = RowId::parse(row.text(self.columns.id));
        let id = id.map_err(|bad| row.bad_field(self.columns.id, bad.expected))?;
        if let RowId::Job(job) = id {
            if self.columns.has_job_fields(row) {
                self.last_job = Some(job);
            } else if self.last_job == Some(job) {
                return Ok(RowId::Step(job, "0"));
            }
        }
        Ok(id)
    }

    fn attempt(
        &mut self,
        id: JobId,
        array_limit: Option<u32>,
        row: &Row,
    ) -> Result<Attempt, InputError> {
        let Accounting { attempts, names, .. } = &mut *self.accounting;
        let before = self.latest.map(|latest| &attempts[latest.index]);
        let submit_before =
            before.filter(|before| before.id <= id).map(|before| before.times.submit);
        let submit_before = submit_before.unwrap_or(Time::ZERO);
        let mut attempt = self.columns.attempt(row, self.zone, submit_before, names)?;
        (attempt.id, attempt.file) = (id, self.name);

        let line = row.text(self.columns.submit_line);
        if array_limit.is_none() && !line.bytes().any(|byte| byte == b'-') {
            attempt.request = (!line.is_empty()).then(|| self.accounting.bare_request.clone());
        } else {
            let (mut request, dependencies) = submit_line::parse(line, &attempt, self.zone);
            request.array_limit = array_limit.or(request.array_limit).filter(|&limit| limit > 0);
            attempt.request = Some(self.accounting.shared(request));
            attempt.dependencies = dependencies.into();
        }
        self.slips += u64::from(attempt.times.slip() == HOUR);
        if let Some(is_tiny) = attempt.times.is_elapsed_tiny() {
            self.tiny_elapsed[usize::from(is_tiny)] += 1;
        }
        Ok(attempt)
    }

    fn count_named_nodes(
        &mut self,
        each: &Attempt,
        jobs: usize,
        row: &Row,
    ) -> Result<(), RowError> {
        let named = each.host_lists().map(|list| host_list::count(list).unwrap_or(0));
        let allowance = &mut self.accounting.named_nodes;
        allowance.grant(jobs * Allowance::NODES_PER_JOB);
        allowance.spend(jobs * named.sum::<usize>()).map_err(|limit| row.exceeds(limit))
    }

    fn keep(&mut self, attempt: Attempt, notes: &mut Notes) {
        let attempts = &mut self.accounting.attempts;
        let lacks_energy = attempt.energy == Joules::ZERO;
        let found = attempts[..self.known].binary_search_by_key(&attempt.key(), Attempt::key);
        let index = found.unwrap_or(attempts.len());
        match attempts.get_mut(index) {
            Some(known) => merge(known, attempt, notes),
            None => attempts.push(attempt),
        }
        (self.latest, self.step_energy) = (Some(Latest { index, lacks_energy }), Joules::ZERO);
    }

    /// `batch` and `extern` last as long as the job, so they overlap the numbered steps.
    fn add_step(&mut self, id: JobId, step: &str, mut energy: Joules) {
        let Some(Latest { index, lacks_energy: true }) = self.latest else { return };
        let attempt = &mut self.accounting.attempts[index];
        if attempt.id == id {
            if step.starts_with(|c: char| c.is_ascii_digit()) {
                self.step_energy += energy;
                energy = self.step_energy;
            }
            attempt.energy = attempt.energy.max(energy);
        }
    }

    /// One job may have been suspended for that long, but not most.
    fn check_elapsed(&self, table: &Table) -> Result<(), InputError> {
        let [usual, tiny] = self.tiny_elapsed;
        if tiny <= usual.max(1) {
            return Ok(());
        }
        let problem = "Elapsed is under a tenth of End less Start for most jobs, as if saved in \
            h:mm or in days; expected h:mm:ss or seconds, or no such column";
        Err(InputError::new(&table.source, problem))
    }

    fn warn(&self, table: &Table, notes: &mut Notes) {
        if self.slips > 0 {
            let jobs = counted(self.slips, "job");
            let problem = format!(
                "End less Start is an hour off Elapsed for {jobs}; if the clocks changed, give the site's --timezone"
            );
            notes.warn(&table.source, problem);
        }
        if self.partial_arrays > 0 {
            let arrays = counted(self.partial_arrays, "array");
            let problem = format!(
                "sacct left out tasks of {arrays} that never started; dump with SLURM_BITSTR_LEN=0"
            );
            notes.warn(&table.source, problem);
        }
        if table.header.is_fixed() {
            notes.warn(&table.source, "columns of fixed width cut long values; dump with sacct -P");
        }
    }
}
