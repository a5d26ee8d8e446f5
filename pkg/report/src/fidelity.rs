//! How close a replay comes to what really happened.

mod histogram;

use std::collections::BTreeMap;

use foldhash::HashMap;
use kwatt_model::{Job, Span, Text, Time};
use serde::{Deserialize, Serialize};

use crate::ran::{Ran, Timing};
use histogram::Histogram;

const HOUR: Span = Span::from_secs(3_600);
/// While the queue fills and drains, a replay differs for want of the jobs outside its window.
const TRIMMED_HOURS: i64 = 48;

/// Simulated against recorded, over the jobs that started in both.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fidelity {
    /// All of them.
    #[serde(flatten)]
    pub all: Agreement,
    /// The jobs that have a recorded start and no simulated one.
    pub not_started: u64,
    /// Shorter jobs count as this long in these bounded slowdowns.
    pub slowdown_bound_s: f64,
    /// Those of each partition.
    pub partitions: BTreeMap<String, Agreement>,
    /// Those submitted in the middle of the run, if it is long enough to have one.
    pub trimmed: Option<Trimmed>,
}

/// Simulated against recorded, for some jobs. Medians are right to 0.2 %.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agreement {
    /// How many there are.
    pub jobs: u64,
    /// In the replay.
    pub simulated: Waiting,
    /// In the trace.
    pub recorded: Waiting,
    /// The mean distance between a job's two starts.
    pub mean_start_error_s: f64,
    /// The median one.
    pub median_start_error_s: f64,
}

/// One side of an [`Agreement`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waiting {
    /// From submission to start.
    pub mean_wait_s: f64,
    /// The median of the same.
    pub median_wait_s: f64,
    /// Turnaround over run time, with the bound of the comparison.
    pub mean_bounded_slowdown: f64,
}

/// FastSim's comparison, without two days at each end. Its edges are whole hours.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trimmed {
    /// It covers the jobs submitted from this time on.
    pub from_s: f64,
    /// And before this one.
    pub until_s: f64,
    /// How many those are.
    pub jobs: u64,
    /// Their wait in the replay.
    pub simulated_mean_wait_s: f64,
    /// And in the trace.
    pub recorded_mean_wait_s: f64,
    /// Their bounded slowdown in the replay.
    pub simulated_mean_bounded_slowdown: f64,
    /// And in the trace.
    pub recorded_mean_bounded_slowdown: f64,
    /// The mean distance between a job's two starts.
    pub mean_start_error_s: f64,
}

/// Gathers a [`Fidelity`]. It grows with the partitions and the hours, not with the jobs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Comparer {
    pub(crate) slowdown_bound: Span,
    not_started: u64,
    partitions: HashMap<Text, Group>,
    by_hour_of_submission: HashMap<i64, Sums>,
}

impl Default for Comparer {
    fn default() -> Self {
        Self {
            slowdown_bound: HOUR,
            not_started: 0,
            partitions: HashMap::default(),
            by_hour_of_submission: HashMap::default(),
        }
    }
}

impl Comparer {
    #[inline]
    pub(crate) fn add_unstarted(&mut self, job: &Job) {
        self.not_started += u64::from(job.recorded_start.is_some());
    }

    #[inline]
    pub(crate) fn add(&mut self, ran: Ran) {
        let job = ran.job;
        let Some(recorded_start) = job.recorded_start else { return };
        let recorded = Timing { wait: recorded_start - job.submit, run: job.work.run_time() };
        let sides = [ran.timing(), recorded];
        let error = ran.run.started.max(recorded_start) - ran.run.started.min(recorded_start);
        let sums = Sums {
            jobs: 1,
            wait_s: sides.map(|side| side.wait.as_secs()),
            slowdown: sides.map(|side| side.slowdown_bounded_by(self.slowdown_bound)),
            error_s: error.as_secs(),
        };
        self.by_hour_of_submission.entry(hour_of(job.submit)).or_default().add(&sums);

        let group = match self.partitions.get_mut(&job.owner.partition) {
            Some(known) => known,
            None => self.partitions.entry(job.owner.partition.clone()).or_default(),
        };
        group.sums.add(&sums);
        group.waits.iter_mut().zip(sides).for_each(|(waits, side)| waits.add(side.wait));
        group.errors.add(error);
    }

    /// The figures of a run that began at `start`, if any job could be compared.
    pub(crate) fn result(&self, start: Time) -> Option<Fidelity> {
        let partitions: BTreeMap<_, _> = self.partitions.iter().collect();
        let mut all = Group::default();
        partitions.values().for_each(|group| all.merge(group));
        let named = partitions.iter().filter(|(name, _)| !name.is_empty());
        (all.sums.jobs > 0).then(|| Fidelity {
            all: all.agreement(),
            not_started: self.not_started,
            slowdown_bound_s: self.slowdown_bound.as_secs(),
            partitions: named.map(|(name, group)| (name.to_string(), group.agreement())).collect(),
            trimmed: self.trimmed(start),
        })
    }

    fn trimmed(&self, start: Time) -> Option<Trimmed> {
        let from = hour_of(start + (HOUR - Span::MICROSECOND)) + TRIMMED_HOURS;
        let until = self.by_hour_of_submission.keys().max()? - TRIMMED_HOURS;
        let mut sums = Sums::default();
        let in_order: BTreeMap<_, _> = self.by_hour_of_submission.iter().collect();
        let middle = in_order.into_iter().filter(|(hour, _)| (from..until).contains(*hour));
        middle.for_each(|(_, hour)| sums.add(hour));
        (sums.jobs > 0).then(|| Trimmed {
            from_s: from as f64 * HOUR.as_secs(),
            until_s: until as f64 * HOUR.as_secs(),
            jobs: sums.jobs,
            simulated_mean_wait_s: sums.mean(sums.wait_s[SIMULATED]),
            recorded_mean_wait_s: sums.mean(sums.wait_s[RECORDED]),
            simulated_mean_bounded_slowdown: sums.mean(sums.slowdown[SIMULATED]),
            recorded_mean_bounded_slowdown: sums.mean(sums.slowdown[RECORDED]),
            mean_start_error_s: sums.mean(sums.error_s),
        })
    }
}

#[inline]
fn hour_of(time: Time) -> i64 {
    time.offset().as_micros().div_euclid(HOUR.as_micros())
}

const SIMULATED: usize = 0;
const RECORDED: usize = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Sums {
    jobs: u64,
    wait_s: [f64; 2],
    slowdown: [f64; 2],
    error_s: f64,
}

impl Sums {
    #[inline]
    fn add(&mut self, other: &Self) {
        self.jobs += other.jobs;
        self.error_s += other.error_s;
        for side in [SIMULATED, RECORDED] {
            self.wait_s[side] += other.wait_s[side];
            self.slowdown[side] += other.slowdown[side];
        }
    }

    fn mean(&self, sum: f64) -> f64 {
        sum / self.jobs as f64
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Group {
    sums: Sums,
    waits: [Histogram; 2],
    errors: Histogram,
}

impl Group {
    fn merge(&mut self, other: &Self) {
        self.sums.add(&other.sums);
        self.waits.iter_mut().zip(&other.waits).for_each(|(waits, more)| waits.merge(more));
        self.errors.merge(&other.errors);
    }

    fn agreement(&self) -> Agreement {
        let Self { sums, waits, errors } = self;
        let waiting = |side: usize| Waiting {
            mean_wait_s: sums.mean(sums.wait_s[side]),
            median_wait_s: waits[side].median_s(),
            mean_bounded_slowdown: sums.mean(sums.slowdown[side]),
        };
        Agreement {
            jobs: sums.jobs,
            simulated: waiting(SIMULATED),
            recorded: waiting(RECORDED),
            mean_start_error_s: sums.mean(sums.error_s),
            median_start_error_s: errors.median_s(),
        }
    }
}
