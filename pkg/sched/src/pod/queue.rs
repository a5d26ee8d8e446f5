//! The waiting pods, indexed so that a pass tries only those that may fit.
//!
//! Entries of about the same shape wait in one line. A line in which nothing fits falls asleep,
//! and is passed over until an arrival, a freed node or a change of tier could help it.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use kwatt_model::{JobKey, Resources, Span};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::filter::FilterId;
use crate::rules::Ticket;
use crate::tree::{BestCase, Tree};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Pod {
    pub(super) key: JobKey,
    pub(super) filter: FilterId,
    pub(super) need: Need,
}

/// A lone pod, or the members of a gang in order of arrival.
pub(super) type Entry = SmallVec<[Pod; 1]>;

/// What a pod holds, and for how long.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Need {
    pub(super) request: Resources,
    pub(super) estimate: Span,
}

impl BestCase for Need {
    fn best_case(self, other: Self) -> Self {
        let request = Resources {
            cores: self.request.cores.min(other.request.cores),
            memory: self.request.memory.min(other.request.memory),
            gpus: self.request.gpus.min(other.request.gpus),
        };
        Self { request, estimate: self.estimate.min(other.estimate) }
    }
}

/// What the entries of a line have in common. A gang is filed under its most demanding members:
/// unless those fit, it need not be tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Shape {
    gpus: u32,
    /// The logarithm of the cores. Without it a pod with few cores and another with little memory
    /// would make a best case that fits everywhere, and prunes nothing.
    magnitude: Option<u32>,
    pub(super) filter: FilterId,
    /// How many such pods must start together.
    pub(super) pods: u64,
}

impl Shape {
    /// The shape of an entry, and the least that each of those pods needs.
    pub(super) fn of(entry: &[Pod]) -> Option<(Self, Need)> {
        let alone = |pod: &Pod| Self {
            gpus: pod.need.request.gpus,
            magnitude: pod.need.request.cores.as_millis().checked_ilog2(),
            filter: pod.filter,
            pods: 1,
        };
        if let [pod] = entry {
            return Some((alone(pod), pod.need));
        }
        let shape = entry.iter().map(alone).max()?;
        let needs = entry.iter().filter(|pod| alone(pod) == shape).map(|pod| pod.need);
        Some((Self { pods: needs.clone().count() as u64, ..shape }, needs.reduce(Need::best_case)?))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Line {
    shape: Shape,
    needs: Tree<Ticket, Need>,
    /// The first of them and their best case, kept at hand because every pass asks.
    first: (Ticket, Need),
    least: Need,
    awake: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    entries: BTreeMap<Ticket, Entry>,
    /// Sorted by shape. None is empty.
    lines: Vec<Line>,
}

impl Queue {
    /// An entry that `may_fit` wakes its line.
    pub(super) fn insert(&mut self, ticket: Ticket, entry: Entry, may_fit: bool) {
        let Some((shape, need)) = Shape::of(&entry) else { return };
        let index = self.line_of(shape).unwrap_or_else(|index| {
            self.lines.insert(
                index,
                Line {
                    shape,
                    needs: Tree::new(),
                    first: (ticket, need),
                    least: need,
                    awake: false,
                },
            );
            index
        });
        let line = &mut self.lines[index];
        line.needs.insert(ticket, need);
        (line.least, line.awake) = (line.least.best_case(need), line.awake || may_fit);
        if ticket < line.first.0 {
            line.first = (ticket, need);
        }
        self.entries.insert(ticket, entry);
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Entry> {
        let entry = self.entries.remove(&ticket)?;
        let index = self.line_of(Shape::of(&entry)?.0).ok()?;
        let line = &mut self.lines[index];
        line.needs.remove(ticket);
        match line.needs.first().zip(line.needs.best_case()) {
            Some(left) => (line.first, line.least) = left,
            None => drop(self.lines.remove(index)),
        }
        Some(entry)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.lines.iter().all(|line| !line.awake)
    }

    pub(super) fn get(&self, ticket: Ticket) -> Option<&Entry> {
        self.entries.get(&ticket)
    }

    pub(super) fn head(&self) -> Option<Ticket> {
        self.entries.keys().next().copied()
    }

    /// The first entry beyond `after`.
    pub(super) fn next(&self, after: Option<Ticket>) -> Option<(Ticket, &Entry)> {
        let mut beyond = self.entries.range((after.map_or(Unbounded, Excluded), Unbounded));
        beyond.next().map(|(&ticket, entry)| (ticket, entry))
    }

    /// The first entry of a line, beyond `after`, whose need is `suitable`. A need that is suitable
    /// must stay so when it shrinks.
    pub(super) fn find(
        &self,
        shape: Shape,
        after: Option<Ticket>,
        suitable: impl Fn(&Need) -> bool,
    ) -> Option<(Ticket, Need)> {
        let line = &self.lines[self.line_of(shape).ok()?];
        if after < Some(line.first.0) && suitable(&line.first.1) {
            return Some(line.first);
        }
        line.needs.find(after, suitable, |_| true)
    }

    /// Wakes each line whose shape and least need are `helped`.
    pub(super) fn wake(&mut self, helped: impl Fn(Shape, Need) -> bool) {
        for line in self.lines.iter_mut().filter(|line| !line.awake) {
            line.awake = helped(line.shape, line.least);
        }
    }

    pub(super) fn wake_line(&mut self, shape: Shape) {
        if let Ok(index) = self.line_of(shape) {
            self.lines[index].awake = true;
        }
    }

    /// The lines that are awake, which hereby fall asleep, each with its first ticket and its least
    /// need.
    pub(super) fn take_awake(&mut self) -> impl Iterator<Item = (Shape, Ticket, Need)> {
        let awake = |line: &mut Line| {
            std::mem::take(&mut line.awake).then_some((line.shape, line.first.0, line.least))
        };
        self.lines.iter_mut().filter_map(awake)
    }

    fn line_of(&self, shape: Shape) -> Result<usize, usize> {
        self.lines.binary_search_by_key(&shape, |line| line.shape)
    }
}
