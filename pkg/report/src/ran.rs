//! What follows from the record of a job that ran.

use kwatt_engine::{JobRecord, JobSnapshot, SetbackKind, Story};
use kwatt_model::{Job, Joules, Span, Time};

/// Shorter jobs count as this long in the bounded slowdown, so that they do not swamp its mean.
const SLOWDOWN_BOUND: Span = Span::from_secs(10);

/// A job that got nodes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ran<'a> {
    pub(crate) job: &'a Job,
    pub(crate) run: &'a JobSnapshot,
    pub(crate) story: &'a Story,
}

impl<'a> Ran<'a> {
    #[inline]
    pub(crate) fn of(JobRecord { job, run, story, .. }: JobRecord<'a>) -> Option<Self> {
        Some(Self { job, run: run?, story })
    }

    /// When the time limit of its last attempt began to count.
    pub(crate) fn limit_counts_from(self) -> Time {
        let is_first = self.earlier_attempts().next().is_none();
        self.job.underway_since().filter(|_| is_first).unwrap_or(self.run.started)
    }

    #[inline]
    pub(crate) fn timing(self) -> Timing {
        Timing::of(self.job, self.run)
    }

    /// How long it held nodes, over all attempts.
    #[inline]
    pub(crate) fn time_on_nodes(self) -> Span {
        self.earlier_attempts().fold(self.timing().run, |sum, (length, _)| sum + length)
    }

    /// The length and energy of each attempt before the last.
    #[inline]
    fn earlier_attempts(self) -> impl Iterator<Item = (Span, Joules)> {
        self.story.setbacks.iter().filter_map(move |setback| match setback.kind {
            SetbackKind::Preempted { started, lost, .. } if started < self.run.started => {
                Some((setback.time - started, lost))
            }
            _ => None,
        })
    }

    pub(crate) fn energy_of_last_attempt(self) -> Joules {
        self.run.energy.total() - self.earlier_attempts().map(|(_, lost)| lost).sum()
    }
}

/// How often a job was preempted, and the energy that this wasted.
pub(crate) fn preemptions(story: &Story) -> (u64, Joules) {
    story.setbacks.iter().fold((0, Joules::ZERO), |(count, sum), setback| match setback.kind {
        SetbackKind::Preempted { lost, .. } => (count + 1, sum + lost),
        _ => (count, sum),
    })
}

/// How long a job has waited and run.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// From its submission to the start of its last attempt.
    pub wait: Span,
    pub(crate) run: Span,
}

impl Timing {
    /// Of a job whose last attempt was `run`.
    #[inline]
    pub fn of(job: &Job, run: &JobSnapshot) -> Self {
        Self { wait: run.started - job.submit, run: run.time - run.started }
    }

    /// Turnaround over run time, with a short run counted as 10 s.
    #[inline]
    pub fn bounded_slowdown(self) -> f64 {
        self.slowdown_bounded_by(SLOWDOWN_BOUND)
    }

    #[inline]
    pub(crate) fn turnaround(self) -> Span {
        self.wait + self.run
    }

    #[inline]
    pub(crate) fn slowdown(self) -> f64 {
        self.slowdown_bounded_by(Span::MICROSECOND)
    }

    #[inline]
    pub(crate) fn slowdown_bounded_by(self, bound: Span) -> f64 {
        (self.turnaround().as_micros() as f64 / self.run.max(bound).as_micros() as f64).max(1.0)
    }
}
