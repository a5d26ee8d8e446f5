//! The order of the queue, and when a job may overtake.

use kwatt_model::{JobKey, Span};

/// When a job may start ahead of one that is blocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backfill {
    /// Never.
    None,
    /// Whenever it fits. Nothing is reserved.
    FirstFit,
    /// If it does not delay the first blocked job.
    Easy,
    /// If it ends strictly before the first blocked job is due to start.
    Barrier,
    /// If it delays no job ahead of it.
    Conservative,
}

impl Backfill {
    /// Every rule.
    pub const ALL: [Self; 5] =
        [Self::None, Self::FirstFit, Self::Easy, Self::Barrier, Self::Conservative];

    /// The spelling on the command line and in results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::FirstFit => "first-fit",
            Self::Easy => "easy",
            Self::Barrier => "barrier",
            Self::Conservative => "conservative",
        }
    }

    /// Whether the rule looks ahead to the ends of running jobs.
    pub(crate) const fn reserves(self) -> bool {
        matches!(self, Self::Easy | Self::Barrier | Self::Conservative)
    }
}

/// The order of the whole queue. Ties go by arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// First come, first served.
    Fcfs,
    /// The shortest estimate first.
    Sjf,
    /// The longest estimate first.
    Ljf,
}

impl Priority {
    /// Every order.
    pub const ALL: [Self; 3] = [Self::Fcfs, Self::Sjf, Self::Ljf];

    /// The spelling on the command line and in results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fcfs => "fcfs",
            Self::Sjf => "sjf",
            Self::Ljf => "ljf",
        }
    }

    /// The place in the queue of the job that is number `arrival` to join it.
    pub(crate) fn ticket(self, job: JobKey, estimate: Span, arrival: u64) -> Ticket {
        let rank = match self {
            Self::Fcfs => Span::ZERO,
            Self::Sjf => estimate,
            Self::Ljf => Span::ZERO - estimate,
        };
        Ticket { rank, arrival, job }
    }
}

/// How a scheduler chooses among waiting jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rules {
    /// When a job may overtake.
    pub backfill: Backfill,
    /// The order of the queue.
    pub priority: Priority,
}

/// A place in the queue. The least ticket is served first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    rank: Span,
    arrival: u64,
    pub(crate) job: JobKey,
}
