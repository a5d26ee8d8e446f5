//! The holes of a plan, by the time from which they are free.
//!
//! Most passes look only a little way ahead. So the list is sorted only as far as it has been read,
//! and a running job has no holes until then.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Index, IndexMut, Range};
use std::slice::SliceIndex;

use kwatt_model::{Placement, Time};
use smallvec::SmallVec;

use crate::bits::Bits;
use crate::slurm::job::Request;
use crate::slurm::plan::Frame;
use crate::slurm::reservations::Window;
use crate::slurm::runs::{Run, runs_of, size};

/// When a running job ends, and its number. Nodes are released in this order.
pub(super) type Holder = (Time, u32);
const IDLE: u32 = 0;

/// Nodes of one class that the plan leaves free for the same time, and that one job or none holds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hole {
    /// When the slot before it ends, or now.
    pub(super) opens: Time,
    /// When its nodes are really free: the later of `opens` and their release.
    pub(super) from: Time,
    /// When the slot after it begins.
    pub(super) until: Time,
    pub(super) holder: Holder,
    pub(super) class: u32,
    /// 0 once all its nodes have been taken.
    pub(super) count: u32,
    /// Where its nodes are in the list's runs.
    pub(super) runs: (u32, u32),
}

pub(super) struct HoleList<'a> {
    frame: &'a Frame<'a>,
    /// All holes up to `read_until`.
    sorted: Vec<Hole>,
    read_until: Time,
    later: Vec<Hole>,
    /// The parts of `later` that are not yet sorted in. The holes of each are free from one time.
    later_by_time: BinaryHeap<Reverse<(Time, u32, u32)>>,
    /// How many running jobs have their holes, and when the next ends.
    released: usize,
    next_release: Time,
    /// The nodes of all holes. It only grows, so holes can share parts of it.
    runs: Vec<Run>,
    /// Where [`split`](Self::split) gathers what a hole keeps.
    left: Vec<Run>,
}

impl<'a> HoleList<'a> {
    pub(super) fn new(frame: &'a Frame) -> Self {
        let mut list = Self {
            frame,
            sorted: Vec::with_capacity(256),
            read_until: frame.now,
            later: Vec::with_capacity(256),
            later_by_time: BinaryHeap::with_capacity(32),
            released: 0,
            next_release: frame.release_time(0),
            runs: Vec::with_capacity(1_024),
            left: Vec::with_capacity(64),
        };
        for run in &frame.idle {
            list.runs.extend(frame.layout.by_class(run.clone()));
        }
        list.add_held((frame.now, IDLE), 0);
        list
    }

    /// The holes from `index` on that are sorted, after reading on as far as `latest` to find one.
    #[inline]
    pub(super) fn read_from(&mut self, index: usize, latest: Time) -> Option<Range<usize>> {
        while index >= self.sorted.len() {
            self.read_on(latest)?;
        }
        Some(index..self.sorted.len())
    }

    #[inline]
    pub(super) fn sorted(&self) -> impl Iterator<Item = &Hole> {
        self.sorted.iter()
    }

    /// Sorts in the holes of the next time at which there may be any, unless that is after `latest`.
    fn read_on(&mut self, latest: Time) -> Option<()> {
        let later = self.later_by_time.peek().map_or(Time::NEVER, |Reverse((time, ..))| *time);
        let time = self.next_release.min(later);
        if time > latest || time == Time::NEVER {
            return None;
        }
        self.read_until = time;
        while let Some(&Reverse((from, first, end))) = self.later_by_time.peek()
            && from == time
        {
            self.later_by_time.pop();
            let holes = &mut self.later[first as usize..end as usize];
            self.sorted.extend_from_slice(holes);
            holes.iter_mut().for_each(|moved| moved.count = 0);
        }
        while self.next_release == time
            && let Some((_, job)) = self.frame.running.nth(self.released)
        {
            self.released += 1;
            self.next_release = self.frame.release_time(self.released);
            self.add_release((time, self.released as u32), &job.placement);
        }
        Some(())
    }

    #[inline]
    pub(super) fn insert(&mut self, hole: Hole) {
        if hole.from == self.read_until {
            self.sorted.push(hole);
        } else {
            self.insert_all(hole.from, &[hole]);
        }
    }

    /// Adds holes that are all free `from` one time.
    pub(super) fn insert_all(&mut self, from: Time, holes: &[Hole]) {
        if from > self.read_until {
            let first = self.later.len() as u32;
            self.later.extend_from_slice(holes);
            self.later_by_time.push(Reverse((from, first, self.later.len() as u32)));
        } else {
            let place = self.sorted.partition_point(|other| other.from <= from);
            let moved = place..self.sorted.len();
            self.sorted.extend_from_slice(holes);
            self.sorted.copy_within(moved, place + holes.len());
            self.sorted[place..][..holes.len()].copy_from_slice(holes);
        }
    }

    #[inline]
    fn add_release(&mut self, holder: Holder, placement: &Placement) {
        let Frame { layout, nodes, has_every_node, .. } = self.frame;
        let first = self.runs.len();
        for run in placement.slices().iter().map(|slice| slice.nodes.clone()) {
            let range = run.start as usize..run.end as usize;
            if *has_every_node || nodes.contains_all_in_range(range.clone()) {
                layout.by_class(run).for_each(|run| self.runs.push(run));
            } else if nodes.contains_any_in_range(range) {
                let working = filtered(&[run], nodes, true);
                self.runs.extend(working.into_iter().flat_map(|run| layout.by_class(run)));
            }
        }
        self.add_held(holder, first);
    }

    /// Adds the holes of the nodes that one job holds, which are the runs from `first` on. No run
    /// has two classes.
    #[inline]
    fn add_held(&mut self, holder: Holder, mut first: usize) {
        let Frame { layout, now, windows, .. } = self.frame;
        let (class_of, end) = (|run: &Run| layout.class[run.start as usize], self.runs.len());
        while let Some(class) = self.runs[first..end].first().map(class_of) {
            let (mut count, mut others) = (0, first);
            for index in first..end {
                let run = &self.runs[index];
                if class_of(run) == class {
                    count += run.end - run.start;
                    self.runs.swap(index, others);
                    others += 1;
                }
            }
            let (runs, from, until) = ((first as u32, others as u32), holder.0, Time::NEVER);
            let hole = Hole { opens: *now, from, until, holder, class, count, runs };
            if windows.is_empty() {
                self.insert(hole);
            } else {
                self.add_between(windows, hole);
            }
            first = others;
        }
    }

    /// Adds what `windows` leave of an endless hole.
    fn add_between(&mut self, mut windows: &[Window], mut hole: Hole) {
        while let [window, later @ ..] = windows {
            match count_in(self.nodes_of(&hole), window.nodes) {
                0 => {}
                all if all == hole.count => {
                    if hole.opens < window.from {
                        self.insert(Hole { until: window.from, ..hole });
                    }
                    hole.opens = hole.opens.max(window.until);
                    hole.from = hole.from.max(window.until);
                }
                _ => {
                    for (is_within, windows) in [(true, windows), (false, later)] {
                        let part = filtered(self.nodes_of(&hole), window.nodes, is_within);
                        let first = self.runs.len() as u32;
                        self.runs.extend_from_slice(&part);
                        let runs = (first, self.runs.len() as u32);
                        self.add_between(windows, Hole { count: size(&part), runs, ..hole });
                    }
                    return;
                }
            }
            windows = later;
        }
        if hole.opens < hole.until {
            self.insert(hole);
        }
    }

    #[inline]
    pub(super) fn nodes_of(&self, hole: &Hole) -> &[Run] {
        &self.runs[hole.runs.0 as usize..hole.runs.1 as usize]
    }

    /// How many of a hole's nodes a job may use.
    #[inline]
    pub(super) fn count_for(&self, hole: &Hole, job: &Request) -> u32 {
        match &job.scope.classes {
            Some(classes) => hole.count * u32::from(classes.contains(hole.class as usize)),
            None => count_in(self.nodes_of(hole), &job.scope.nodes),
        }
    }

    /// Adds those nodes to `runs`. There must be some.
    #[inline]
    pub(super) fn add_nodes_for(&self, hole: &Hole, job: &Request, runs: &mut Vec<Run>) {
        match job.scope.classes {
            Some(_) => runs.extend_from_slice(self.nodes_of(hole)),
            None => runs.extend(filtered(self.nodes_of(hole), &job.scope.nodes, true)),
        }
    }

    /// A hole without the `chosen` nodes, and with only those. `None` if it has none of them.
    #[inline]
    pub(super) fn split(&mut self, hole: &Hole, chosen: &[Run]) -> Option<(Hole, Hole)> {
        let (first, mut count) = (self.runs.len(), 0);
        self.left.clear();
        for index in hole.runs.0..hole.runs.1 {
            let Run { mut start, end } = self.runs[index as usize];
            let ahead = &chosen[chosen.partition_point(|chosen| chosen.end <= start)..];
            for chosen in ahead.iter().take_while(|chosen| chosen.start < end) {
                if start < chosen.start {
                    self.left.push(start..chosen.start);
                }
                let taken = start.max(chosen.start)..end.min(chosen.end);
                (start, count) = (chosen.end, count + taken.end - taken.start);
                self.runs.push(taken);
            }
            if start < end {
                self.left.push(start..end);
            }
        }
        if count == hole.count || count == 0 {
            self.runs.truncate(first);
            return (count > 0).then(|| (hole.emptied(), *hole));
        }
        let middle = self.runs.len() as u32;
        self.runs.extend_from_slice(&self.left);
        let left =
            Hole { count: hole.count - count, runs: (middle, self.runs.len() as u32), ..*hole };
        Some((left, Hole { count, runs: (first as u32, middle), ..*hole }))
    }

    /// Gives idle nodes to a job that starts now, in their later holes too.
    pub(super) fn occupy(&mut self, nodes: &[Run], holder: Holder) {
        let (mut sorted, mut later) =
            (std::mem::take(&mut self.sorted), std::mem::take(&mut self.later));
        let mut occupied = SmallVec::<[Hole; 8]>::new();
        let is_idle = |hole: &&mut Hole| hole.holder.1 == IDLE && hole.count > 0;
        for hole in sorted.iter_mut().chain(&mut later).filter(is_idle) {
            if let Some((left, taken)) = self.split(hole, nodes) {
                *hole = left;
                occupied.push(Hole { holder, from: taken.opens.max(holder.0), ..taken });
            }
        }
        (self.sorted, self.later) = (sorted, later);
        occupied.into_iter().for_each(|hole| self.insert(hole));
    }
}

impl Hole {
    /// What is left in its place when all its nodes are taken.
    #[inline]
    pub(super) fn emptied(&self) -> Self {
        Self { count: 0, runs: (0, 0), until: self.opens, ..*self }
    }
}

impl<I: SliceIndex<[Hole]>> Index<I> for HoleList<'_> {
    type Output = I::Output;

    #[inline]
    fn index(&self, index: I) -> &I::Output {
        &self.sorted[index]
    }
}

impl IndexMut<usize> for HoleList<'_> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Hole {
        &mut self.sorted[index]
    }
}

#[inline]
fn count_in(runs: &[Run], nodes: &Bits) -> u32 {
    runs.iter().map(|run| nodes.count_ones(run.start as usize..run.end as usize) as u32).sum()
}

/// Those nodes of `runs` that are in `nodes`, or else those that are not.
fn filtered(runs: &[Run], nodes: &Bits, wanted: bool) -> Vec<Run> {
    runs_of(runs.iter().cloned().flatten().filter(|node| nodes.contains(*node as usize) == wanted))
}
