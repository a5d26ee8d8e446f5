//! Traces of any format, as jobs in the order of their submission.
//!
//! A format is a `Parser`, which turns the rows of a file into compact values. Everything else
//! (several files, order, counting) is the same for all, and lives in `feed`.

mod batch;
mod batsim;
mod clock;
mod feed;
mod format;
mod ids;
mod jobs_csv;
mod lassen;
mod list;
mod openb;
mod pods;
mod swf;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use kwatt_model::{BadValue, Job, Time};

use crate::InputError;
use crate::table::{self, Column, Header, Precision, Table};
use crate::text::{Lines, Source, files_in, is_folder};
use batsim::Batsim;
pub use clock::Timestamps;
use feed::{AnyFeed, Feed};
pub use format::Format;
use jobs_csv::JobsCsv;
use lassen::Lassen;
pub use list::listed;
use openb::Openb;
use pods::Pods;
use swf::Swf;

/// What [`kwatt_model::Span::try_from_secs`] accepts.
pub(crate) const SECONDS: &str = "seconds, from 0 to a thousand years";

/// How to read a trace.
#[derive(Debug, Clone)]
pub struct TraceOptions {
    /// The units of a pod's work that one core or GPU does in a second at full speed.
    pub base_speed: f64,
    /// The operations of a Batsim profile that a node does in a second at full speed; above 0.
    pub flops: f64,
    /// The zone of calendar times that have no offset. Without one it is UTC, and for Lassen its
    /// own.
    pub timezone: Option<TimeZone>,
    /// Stop after so many jobs, in file order.
    pub max_jobs: Option<u64>,
    /// The format, if it is not to be found from the content.
    pub format: Option<Format>,
    /// The kind of times that a table of batch jobs must have.
    pub timestamps: Option<Timestamps>,
    /// Keep each job's recorded start and end, even past its limit, and skip the rows without.
    pub replay: bool,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self {
            base_speed: 1.0,
            flops: 1e9,
            timezone: None,
            max_jobs: None,
            format: None,
            timestamps: None,
            replay: false,
        }
    }
}

/// The time zone with this IANA name or fixed offset.
pub fn timezone(name: &str) -> Result<TimeZone, BadValue> {
    let name = name.trim();
    table::offset(name)
        .map(TimeZone::fixed)
        .or_else(|| TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()))
        .ok_or(BadValue { expected: "a time zone such as Europe/Berlin, UTC or -08:00" })
}

/// The machine that a trace was recorded on, as far as it says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MachineSize {
    /// Its nodes.
    pub nodes: Option<u32>,
    /// The processors of all nodes together.
    pub processors: Option<u32>,
}

/// How jobs get into the order of their submission. Both ways give the same jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Trust the input, and hold only the jobs of one instant. This may end in
    /// [`TraceError::OutOfOrder`].
    Streamed,
    /// Read everything first.
    Sorted,
}

/// Why [`Jobs`] stopped early.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    /// The trace is broken.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The trace cannot be streamed. Forget the jobs so far, and start again with
    /// [`Order::Sorted`].
    #[error("the trace is not in the order of submission")]
    OutOfOrder,
}

/// What became of the rows read. Each is a job or was skipped.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    /// Rows, not counting headers, comments and blank lines.
    pub rows: u64,
    /// Rows skipped, by reason.
    pub skipped: BTreeMap<&'static str, u64>,
}

/// One or more files of one format.
#[derive(Debug, Clone)]
pub struct Trace {
    name: String,
    sources: Vec<Source>,
    options: TraceOptions,
    format: Format,
    timezone: TimeZone,
    queue_column: Option<&'static str>,
    machine: MachineSize,
    origin: Option<Time>,
    is_calendar: bool,
    keeps_templates: bool,
}

impl Trace {
    /// Looks at the start of each file. A path is a file, a pipe, `-`, or a folder of `*.jsonl` and
    /// `*.jsonl.gz` files.
    pub fn open(paths: &[PathBuf], options: TraceOptions) -> Result<Self, InputError> {
        let name = Source::name_of_all(paths);
        if paths.is_empty() {
            return Err(InputError::new(name, "no file is given"));
        }
        if !(options.base_speed.is_finite() && options.base_speed > 0.0) {
            let found = options.base_speed.to_string();
            return Err(InputError::field(name, "the base speed", &found, "a number above 0"));
        }

        let (mut sources, mut shared_format) = (Vec::new(), None);
        for path in paths {
            for file in files_at(path)? {
                let source = Source::new(&file)?;
                let Some(format) = Format::of(&source, options.format)? else { continue };
                let expected = *shared_format.get_or_insert(format);
                if format != expected {
                    let (found, expected) = (format.name(), expected.name());
                    let problem =
                        format!("is {found}, expected {expected} like the files before it");
                    return Err(InputError::new(source, problem));
                }
                sources.push(source);
            }
        }
        let format =
            shared_format.ok_or_else(|| InputError::new(&name, "is empty, so it has no jobs"))?;

        let timezone = match (&options.timezone, format) {
            (Some(zone), _) => zone.clone(),
            (None, Format::Lassen) => {
                TimeZone::get(lassen::ZONE).map_err(|error| InputError::new(&name, error))?
            }
            (None, _) => TimeZone::UTC,
        };
        let mut trace = Self {
            name,
            sources,
            options,
            format,
            timezone,
            queue_column: None,
            machine: MachineSize::default(),
            origin: None,
            is_calendar: false,
            keeps_templates: false,
        };
        trace.read_heading()?;
        Ok(trace)
    }

    /// Notes what the header and the first row tell of the whole.
    fn read_heading(&mut self) -> Result<(), InputError> {
        match self.format {
            Format::Swf => (self.machine, self.origin) = swf::header(&self.sources[0])?,
            Format::JobsCsv => {
                self.queue_column = jobs_csv::queue_column(&self.sources[0])?;
                self.is_calendar = clock::is_calendar(self, jobs_csv::table)?;
            }
            Format::Lassen => {
                self.machine = lassen::MACHINE;
                self.queue_column = jobs_csv::queue_column(&self.sources[0])?;
                self.is_calendar = clock::is_calendar(self, lassen::table)?;
            }
            Format::Pods | Format::Batsim if self.options.replay => {
                return Err(InputError::new(&self.name, "records no start times to replay"));
            }
            Format::Batsim => self.machine = batsim::machine(&self.sources)?,
            Format::Pods | Format::Openb => {}
        }
        Ok(())
    }

    /// Makes each pod carry its [`PodTemplate`](kwatt_model::PodTemplate).
    #[must_use]
    pub fn keeping_templates(self) -> Self {
        Self { keeps_templates: true, ..self }
    }

    /// The format, as given or as found from the content.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The zone of its calendar times that have no offset.
    pub fn timezone(&self) -> &TimeZone {
        &self.timezone
    }

    /// The column that the partitions come from, `queue` or `q_id`, if the first file has one.
    pub fn queue_column(&self) -> Option<&'static str> {
        self.queue_column
    }

    /// The machine in the header of the first file, or the one that the format belongs to.
    pub fn machine(&self) -> MachineSize {
        self.machine
    }

    /// The date that its offsets count from, if its header says.
    pub fn origin(&self) -> Option<Time> {
        self.origin
    }

    /// Whether times are Unix time, and not offsets from the start of the trace.
    pub fn is_calendar(&self) -> bool {
        self.is_calendar
    }

    /// Reads the trace from its start. This can be done again, also for a pipe.
    pub fn jobs(&self, order: Order) -> Result<Jobs, InputError> {
        let TraceOptions { base_speed, flops, replay, .. } = self.options;
        Ok(Jobs(match self.format {
            Format::Swf => Box::new(Feed::new(self, Swf::new(replay), order)?),
            Format::JobsCsv => Box::new(Feed::new(self, JobsCsv::new(self), order)?),
            Format::Lassen => Box::new(Feed::new(self, Lassen::new(self), order)?),
            Format::Pods => {
                Box::new(Feed::new(self, Pods::new(base_speed, self.keeps_templates), order)?)
            }
            Format::Openb if self.keeps_templates => {
                let problem = "is an openb trace, whose shares of a GPU real pods cannot ask for";
                return Err(InputError::new(&self.name, problem));
            }
            Format::Openb => Box::new(Feed::new(self, Openb::default(), order)?),
            // It is in memory anyway, and often unsorted.
            Format::Batsim => Box::new(Feed::new(self, Batsim::new(flops), Order::Sorted)?),
        }))
    }
}

/// The table in `lines`, which must have a header with these `columns`.
fn table(lines: Lines, is_header: fn(&Header) -> bool, columns: &str) -> Result<Table, InputError> {
    let source = lines.source().clone();
    let problem = || format!("has no header with the columns {columns}");
    Table::find(lines, is_header)?.ok_or_else(|| InputError::new(source, problem()))
}

/// A cell of the present row as a count.
pub(crate) fn count(table: &Table, column: Column) -> Result<u32, InputError> {
    let count = table.number(column, Precision::Whole)?.and_then(whole);
    count.ok_or_else(|| table.bad_cell(column, "a whole number below 2^32"))
}

fn whole(number: f64) -> Option<u32> {
    Some(number as u32).filter(|&count| f64::from(count) == number)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !is_folder(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = files_in(path)?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".jsonl") || name.ends_with(".jsonl.gz")
    });
    if files.is_empty() {
        return Err(InputError::new(path.display(), "has no *.jsonl or *.jsonl.gz files"));
    }
    Ok(files)
}

/// The jobs of a trace by submit time. Ties are in file order, and for SWF by job number. Nothing
/// follows an error.
pub struct Jobs(Box<dyn AnyFeed>);

impl Jobs {
    /// The rows read so far, which is all of them once the jobs have run out.
    pub fn tally(&self) -> Tally {
        self.0.tally().clone()
    }

    /// How far through the trace this is, from 0 to 1. A streamed pipe stays at 0 until its end.
    pub fn fraction_read(&self) -> f64 {
        self.0.fraction_read()
    }
}

impl Iterator for Jobs {
    type Item = Result<Job, TraceError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_job()
    }
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jobs").field("tally", self.0.tally()).finish_non_exhaustive()
    }
}
