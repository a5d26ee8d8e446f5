//! From the rows of any format to jobs in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::vec;

use kwatt_model::{Job, Time};

use super::{Order, Tally, Trace, TraceError};
use crate::InputError;
use crate::text::{Lines, Source};

/// What a row turned out to be.
pub(super) enum Parsed<Row> {
    Job(Row),
    Skipped(&'static str),
}

/// A format. One parser reads all the files of a trace.
pub(super) trait Parser: Send {
    /// A cursor in one file.
    type File: Send;
    /// A job while it waits for its turn.
    type Row: Send;

    fn open(&self, lines: Lines) -> Result<Self::File, InputError>;

    /// The next row of `file`. `index` rows of the trace came before it.
    fn parse(
        &mut self,
        file: &mut Self::File,
        index: u64,
    ) -> Result<Option<Parsed<Self::Row>>, InputError>;

    /// The submit time, and a number that settles ties.
    fn rank(row: &Self::Row) -> (Time, u64);

    /// Whether this row changes the jobs of another instant, which rules out streaming.
    fn reaches_back(_row: &Self::Row) -> bool {
        false
    }

    fn job(&self, row: Self::Row) -> Job;
}

/// The rows that are jobs, in file order.
struct Rows<P: Parser> {
    parser: P,
    trace_name: String,
    unopened: vec::IntoIter<Source>,
    file: Option<P::File>,
    tally: Tally,
    jobs: u64,
    max_jobs: u64,
    bytes_read: Arc<AtomicU64>,
    bytes: Option<u64>,
}

impl<P: Parser> Rows<P> {
    fn next(&mut self) -> Result<Option<P::Row>, InputError> {
        while self.jobs < self.max_jobs {
            let Some(file) = &mut self.file else {
                let Some(source) = self.unopened.next() else { break };
                let lines = Lines::open_counting(&source, self.bytes_read.clone())?;
                self.file = Some(self.parser.open(lines)?);
                continue;
            };
            let Some(parsed) = self.parser.parse(file, self.tally.rows)? else {
                self.file = None;
                continue;
            };
            self.tally.rows += 1;
            match parsed {
                Parsed::Skipped(reason) => *self.tally.skipped.entry(reason).or_default() += 1,
                Parsed::Job(row) => {
                    self.jobs += 1;
                    return Ok(Some(row));
                }
            }
        }
        if self.jobs == 0 { Err(self.no_jobs()) } else { Ok(None) }
    }

    fn no_jobs(&self) -> InputError {
        let skipped =
            self.tally.skipped.iter().map(|(reason, count)| format!("{count} as {reason}"));
        let problem = match skipped.collect::<Vec<_>>().join(", ") {
            _ if self.max_jobs == 0 => "has no jobs within a limit of 0".to_owned(),
            list if list.is_empty() => "has no jobs".to_owned(),
            list => format!("has no jobs; every row was skipped: {list}"),
        };
        InputError::new(&self.trace_name, problem)
    }

    fn fraction_read(&self) -> f64 {
        let of_bytes =
            self.bytes.map_or(0.0, |all| self.bytes_read.load(Relaxed) as f64 / all as f64);
        of_bytes.max(self.jobs as f64 / self.max_jobs as f64).min(1.0)
    }
}

/// Sorts rows a batch at a time. A batch is one instant, or the whole trace.
pub(super) struct Feed<P: Parser> {
    rows: Rows<P>,
    order: Order,
    batch: VecDeque<P::Row>,
    /// The first row of the next batch. Without one, the input has ended.
    ahead: Option<P::Row>,
}

impl<P: Parser> Feed<P> {
    pub(super) fn new(trace: &Trace, parser: P, order: Order) -> Result<Self, InputError> {
        let mut rows = Rows {
            parser,
            trace_name: trace.name.clone(),
            unopened: trace.sources.clone().into_iter(),
            file: None,
            tally: Tally::default(),
            jobs: 0,
            max_jobs: trace.options.max_jobs.unwrap_or(u64::MAX),
            bytes_read: Arc::default(),
            bytes: trace.sources.iter().map(Source::size).sum(),
        };
        let mut feed = Self { ahead: rows.next()?, rows, order, batch: VecDeque::new() };
        if order == Order::Sorted {
            feed.read_batch(|_| true)?;
        }
        Ok(feed)
    }

    fn read_batch(&mut self, belongs: impl Fn(&P::Row) -> bool) -> Result<(), InputError> {
        // This rewinds the ring, so that the batch lies in one piece.
        self.batch.clear();
        while let Some(row) = self.ahead.take_if(|row| belongs(row)) {
            if self.batch.try_reserve(1).is_err() {
                return Err(InputError::new(
                    &self.rows.trace_name,
                    "is too large to sort in memory",
                ));
            }
            self.batch.push_back(row);
            self.ahead = self.rows.next()?;
        }
        self.batch.make_contiguous().sort_unstable_by_key(P::rank);
        Ok(())
    }

    fn read_instant(&mut self, now: Time) -> Result<(), TraceError> {
        self.read_batch(|row| P::rank(row).0 == now && !P::reaches_back(row))?;
        match &self.ahead {
            Some(row) if P::rank(row).0 < now || P::reaches_back(row) => {
                Err(TraceError::OutOfOrder)
            }
            _ => Ok(()),
        }
    }
}

/// A [`Feed`] of any format.
pub(super) trait AnyFeed: Send {
    fn next_job(&mut self) -> Option<Result<Job, TraceError>>;
    fn tally(&self) -> &Tally;
    fn fraction_read(&self) -> f64;
}

impl<P: Parser> AnyFeed for Feed<P> {
    fn next_job(&mut self) -> Option<Result<Job, TraceError>> {
        if self.batch.is_empty() {
            let (now, _) = P::rank(self.ahead.as_ref()?);
            if let Err(error) = self.read_instant(now) {
                self.batch.clear();
                self.ahead = None;
                return Some(Err(error));
            }
        }
        self.batch.pop_front().map(|row| Ok(self.rows.parser.job(row)))
    }

    fn tally(&self) -> &Tally {
        &self.rows.tally
    }

    fn fraction_read(&self) -> f64 {
        match self.order {
            Order::Sorted => 1.0 - self.batch.len() as f64 / self.rows.jobs as f64,
            Order::Streamed if self.ahead.is_none() => 1.0,
            Order::Streamed => self.rows.fraction_read(),
        }
    }
}
