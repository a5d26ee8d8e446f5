//! Deadlines, earliest first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use kwatt_model::Time;
use serde::{Deserialize, Serialize};

/// At most one deadline for each of a set of small numbers. Equal deadlines come in number order.
///
/// A deadline that is replaced stays in the heap and is skipped when it surfaces.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Agenda {
    heap: BinaryHeap<Due>,
    deadlines: Vec<Time>,
}

/// A deadline and its owner. The earliest is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Due(Time, u32);

impl Due {
    /// As one number they compare without a branch, which a heap would mispredict half the time.
    #[inline]
    fn rank(self) -> i128 {
        i128::from(self.0.offset().as_micros()) << 64 | i128::from(self.1)
    }
}

impl Ord for Due {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank().cmp(&self.rank())
    }
}

impl PartialOrd for Due {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Agenda {
    /// Replaces the deadline of `owner`. [`Time::NEVER`] is none.
    #[inline]
    pub(crate) fn set(&mut self, owner: u32, deadline: Time) {
        if deadline != Time::NEVER || !self.heap.is_empty() {
            self.replace(owner, deadline);
        }
    }

    fn replace(&mut self, owner: u32, deadline: Time) {
        let index = owner as usize;
        if index >= self.deadlines.len() {
            self.deadlines.resize(index + 1, Time::NEVER);
        }
        let old = std::mem::replace(&mut self.deadlines[index], deadline);
        if old == deadline {
            return;
        }
        if deadline != Time::NEVER {
            self.heap.push(Due(deadline, owner));
        }
        if old != Time::NEVER {
            self.drop_replaced();
        }
    }

    /// The earliest deadline, or [`Time::NEVER`].
    #[inline]
    pub(crate) fn next(&self) -> Time {
        self.heap.peek().map_or(Time::NEVER, |Due(deadline, _)| *deadline)
    }

    /// Removes the earliest deadline if it is due, and gives its owner.
    #[inline]
    pub(crate) fn pop_due(&mut self, now: Time) -> Option<u32> {
        let &Due(_, owner) = self.heap.peek().filter(|Due(deadline, _)| *deadline <= now)?;
        self.set(owner, Time::NEVER);
        Some(owner)
    }

    /// Everyone who has a deadline, in order.
    pub(crate) fn owners(&self) -> Vec<u32> {
        let current = self.heap.iter().filter(|entry| is_current(&self.deadlines, entry));
        let mut owners: Vec<u32> = current.map(|Due(_, owner)| *owner).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    fn drop_replaced(&mut self) {
        if self.heap.len() > 4 * self.deadlines.len() {
            let entry = |owner: u32| Due(self.deadlines[owner as usize], owner);
            self.heap = self.owners().into_iter().map(entry).collect();
        }
        while self.heap.peek().is_some_and(|entry| !is_current(&self.deadlines, entry)) {
            self.heap.pop();
        }
    }
}

#[inline]
fn is_current(deadlines: &[Time], Due(deadline, owner): &Due) -> bool {
    deadlines[*owner as usize] == *deadline
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaced_deadlines_neither_fire_nor_pile_up() {
        let mut agenda = Agenda::default();
        agenda.set(1, Time::from_secs(5));
        for seconds in (6..1_000).rev() {
            agenda.set(0, Time::from_secs(seconds));
        }
        assert!(agenda.heap.len() <= 9);
        assert_eq!(agenda.pop_due(Time::from_secs(4)), None);
        let due: Vec<_> = std::iter::from_fn(|| agenda.pop_due(Time::from_secs(2_000))).collect();
        assert_eq!((due, agenda.next()), (vec![1, 0], Time::NEVER));
    }
}
