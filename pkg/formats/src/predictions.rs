//! What each job is expected to draw, and for how long: a number for each job id.
//!
//! A file is a table, Parquet or a pickled mapping, and is told by its content.

mod columns;
mod csv;
mod parquet;
mod pickle;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use kwatt_model::slurm::{JobNumber, Prediction};
use kwatt_model::{Job, Span, Text, Watts};

use crate::limits::MOST_PREDICTIONS;
use crate::text::{Source, read_bytes};
use crate::{InputError, excerpt};

const LONGEST_ID: usize = 100;
const MOST_NODE_POWER: Watts = Watts(1e6);

/// The predictions for a run, and a count of the jobs that had none. Clones share the tables.
#[derive(Debug, Clone, Default)]
pub struct Predictions {
    power: Option<Arc<ById>>,
    run_time: Option<Arc<ById>>,
    missing: Missing,
}

/// How many jobs a file had no prediction for. Without the file, none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Missing {
    /// These have no power term in their priority.
    pub power: u64,
    /// These are expected to run to their limit.
    pub run_time: u64,
}

impl Predictions {
    /// Reads watts per node from one file, and seconds from the other. They may be the same.
    pub fn read(power: Option<&Path>, run_time: Option<&Path>) -> Result<Self, InputError> {
        let read = |path: Option<&Path>, quantity| {
            path.map(|path| ById::read(path, quantity).map(Arc::new)).transpose()
        };
        Ok(Self {
            power: read(power, Quantity::Power)?,
            run_time: read(run_time, Quantity::RunTime)?,
            missing: Missing::default(),
        })
    }

    /// Gives `job` its predictions. A task without its own takes those of its array.
    #[inline]
    pub fn apply(&mut self, job: &mut Job) {
        let find = |table: &Option<Arc<ById>>, missing: &mut u64| {
            let found = table.as_ref()?.find(job);
            *missing += u64::from(found.is_none());
            found
        };
        let prediction = Prediction {
            power: find(&self.power, &mut self.missing.power).map(Watts),
            run_time: find(&self.run_time, &mut self.missing.run_time)
                .and_then(Span::try_from_secs),
        };
        if prediction != Prediction::default() {
            job.submission.get_or_insert_default().prediction = Some(prediction);
        }
    }

    /// Among the jobs so far.
    pub fn missing(&self) -> Missing {
        self.missing
    }
}

/// What a file predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Quantity {
    Power,
    RunTime,
}

impl Quantity {
    fn accepts(self, number: f64) -> bool {
        match self {
            Self::Power => (0.0..=MOST_NODE_POWER.0).contains(&number),
            Self::RunTime => Span::try_from_secs(number).is_some(),
        }
    }

    const fn expected(self) -> &'static str {
        match self {
            Self::Power => "watts per node, from 0 to a million",
            Self::RunTime => crate::trace::SECONDS,
        }
    }
}

/// A key or a value, in any of the formats.
#[derive(Debug, Clone, PartialEq)]
enum Cell {
    Empty,
    Integer(i64),
    Real(f64),
    Text(Text),
}

impl Cell {
    /// Text that is too long for an id is cut, so that it stays small however often it is repeated.
    fn text(bytes: &[u8]) -> Self {
        Self::Text(Text::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_ID + 1)]))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Integer(number) => number.fmt(f),
            Self::Real(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// The numbers of one file.
#[derive(Debug)]
struct ById {
    quantity: Quantity,
    numbers: HashMap<Text, f64>,
    rows: u64,
}

impl ById {
    fn read(path: &Path, quantity: Quantity) -> Result<Self, InputError> {
        let source = Source::new(path)?;
        let mut table = Self { quantity, numbers: HashMap::default(), rows: 0 };
        let in_file = |problem: String| InputError::new(&source, problem);
        match &source.unpacked()?.0[..] {
            parquet::MAGIC => parquet::read(read_bytes(&source)?, &mut table).map_err(in_file)?,
            start if pickle::starts(start) => {
                pickle::read(&read_bytes(&source)?, &mut table)
                    .map_err(|flaw| in_file(flaw.explain(path)))?;
            }
            _ => csv::read(&source, &mut table)?,
        }
        if table.numbers.is_empty() {
            return Err(InputError::new(&source, "has no predictions"));
        }
        Ok(table)
    }

    /// Takes one row. An empty value predicts nothing.
    fn insert(&mut self, id: &Cell, value: &Cell) -> Result<(), String> {
        self.rows += 1;
        allow(self.rows)?;
        // Ids become fractions in a table that once had a gap.
        let spelled = id.to_string();
        let id = spelled.trim();
        let id = id.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok()).unwrap_or(id);
        if !(1..=LONGEST_ID).contains(&id.len()) || id == "NaN" {
            return Err(format!("a job id is {}, expected 1 to {LONGEST_ID} bytes", excerpt(id)));
        }
        let number = match *value {
            Cell::Empty => return Ok(()),
            Cell::Integer(number) => Some(number as f64),
            Cell::Real(number) => Some(number),
            Cell::Text(_) => None,
        };
        let Some(number) = number.filter(|&number| self.quantity.accepts(number)) else {
            let (id, found) = (excerpt(id), excerpt(&value.to_string()));
            return Err(format!("job {id} has {found}, expected {}", self.quantity.expected()));
        };
        match self.numbers.entry(id.into()) {
            Entry::Occupied(first) if *first.get() != number => {
                Err(format!("job {} has both {} and {number}", excerpt(id), first.get()))
            }
            entry => Ok(_ = entry.or_insert(number)),
        }
    }

    fn find(&self, job: &Job) -> Option<f64> {
        let get = |id: &str| self.numbers.get(id).copied();
        get(&job.id).or_else(|| {
            let JobNumber { job, task } = job.submission.as_ref()?.number;
            task.and_then(|task| get(&format!("{job}_{task}"))).or_else(|| get(&job.to_string()))
        })
    }
}

fn allow(rows: u64) -> Result<(), String> {
    match rows <= MOST_PREDICTIONS {
        true => Ok(()),
        false => Err(format!("has more than {MOST_PREDICTIONS} rows")),
    }
}
