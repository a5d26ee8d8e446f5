//! Why a job waits, and for how long.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Span, Time};

/// What a scheduler last found in a job's way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WaitReason {
    /// The scheduler has not looked at it yet.
    Scheduler,
    /// Jobs ahead of it are waiting.
    Priority,
    /// It is next, and what it needs is in use.
    Resources,
    /// A job that it depends on has not got far enough.
    Dependency,
    /// It may not begin yet: its user said so, or it was requeued.
    BeginTime,
    /// As many tasks of its array run as its user allows.
    ArrayLimit,
    /// It would exceed a limit of its QOS.
    QosLimit,
    /// It would exceed a limit of its user or account.
    AssociationLimit,
    /// Its reservation has not begun, or another's is in its way.
    Reservation,
    /// Too many of the nodes that it could use are down or drained.
    NodesDown,
    /// It holds out for nodes in one rack.
    Switches,
    /// The power budget has no room for it.
    PowerBudget,
    /// It has its nodes, and one of them is not yet on.
    Boot,
    /// It is put off to cleaner or cheaper hours.
    Shifted,
}

impl WaitReason {
    /// Every reason.
    pub const ALL: [Self; 14] = [
        Self::Scheduler,
        Self::Priority,
        Self::Resources,
        Self::Dependency,
        Self::BeginTime,
        Self::ArrayLimit,
        Self::QosLimit,
        Self::AssociationLimit,
        Self::Reservation,
        Self::NodesDown,
        Self::Switches,
        Self::PowerBudget,
        Self::Boot,
        Self::Shifted,
    ];

    /// The spelling in results.
    #[inline]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::Priority => "priority",
            Self::Resources => "resources",
            Self::Dependency => "dependency",
            Self::BeginTime => "begin_time",
            Self::ArrayLimit => "array_limit",
            Self::QosLimit => "qos_limit",
            Self::AssociationLimit => "association_limit",
            Self::Reservation => "reservation",
            Self::NodesDown => "nodes_down",
            Self::Switches => "switches",
            Self::PowerBudget => "power_budget",
            Self::Boot => "boot",
            Self::Shifted => "shifted",
        }
    }
}

/// The story of a job's waiting.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waits {
    /// When each reason took over, or with `None` when the waiting stopped. Times rise.
    changes: SmallVec<[(Time, Option<WaitReason>); 3]>,
}

impl Waits {
    /// From `now` on the job waits for `reason`, or with `None` not at all.
    #[inline]
    pub fn set(&mut self, now: Time, reason: Option<WaitReason>) {
        if self.changes.last().is_some_and(|(since, _)| *since >= now) {
            self.changes.pop();
        }
        if self.current() != reason {
            self.changes.push((now, reason));
        }
    }

    /// Why the job waits now.
    #[inline]
    pub fn current(&self) -> Option<WaitReason> {
        self.changes.last().and_then(|(_, reason)| *reason)
    }

    /// Each spell of waiting in order: its start, length and reason. An open one ends at `now`.
    #[inline]
    pub fn spells(&self, now: Time) -> impl Iterator<Item = (Time, Span, WaitReason)> {
        let changes = self.changes.as_slice();
        changes.iter().enumerate().filter_map(move |(index, &(since, reason))| {
            let end = changes.get(index + 1).map_or(now, |(next, _)| *next).max(since);
            reason.map(|reason| (since, end - since, reason))
        })
    }

    /// The time waited for each of [`WaitReason::ALL`].
    #[inline]
    pub fn totals(&self, now: Time) -> [Span; WaitReason::ALL.len()] {
        let mut totals = [Span::ZERO; WaitReason::ALL.len()];
        self.spells(now).for_each(|(_, length, reason)| totals[reason as usize] += length);
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::WaitReason::{Priority, Resources, Scheduler};
    use super::*;

    #[test]
    fn a_reason_that_lasts_no_time_leaves_no_trace() {
        let mut waits = Waits::default();
        let changes = [
            (0, Some(Scheduler)),
            (0, Some(Priority)),
            (5, Some(Resources)),
            (5, Some(Priority)),
            (8, None),
            (20, Some(Resources)),
        ];
        for (time, reason) in changes {
            waits.set(Time::from_secs(time), reason);
        }
        let spell = |from, length, why| (Time::from_secs(from), Span::from_secs(length), why);
        let spells: Vec<_> = waits.spells(Time::from_secs(21)).collect();
        assert_eq!(spells, [spell(0, 8, Priority), spell(20, 1, Resources)]);
        assert_eq!(waits.totals(Time::from_secs(21))[..3], [0, 8, 1].map(Span::from_secs));
    }
}
