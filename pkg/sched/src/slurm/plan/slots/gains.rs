//! What each node has free as the jobs on it end.
//!
//! Most searches are over after a few releases, so the list is made only as far as it is read.

use kwatt_model::{Placement, Resources, Time};

use crate::slurm::need::Need;
use crate::slurm::plan::{Frame, Release};

/// One node's share of a job that ends.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gain {
    pub(super) time: Time,
    pub(super) node: usize,
    /// What the node has free before and after.
    pub(super) before: Resources,
    pub(super) after: Resources,
    /// Whether it is the last share of its job.
    pub(super) ends_job: bool,
}

pub(super) struct Gains<'a> {
    frame: &'a Frame<'a>,
    /// By node: what is free now.
    free: Vec<Resources>,
    /// By node: what is free after all that has been listed.
    free_after: Vec<Resources>,
    /// In the order in which jobs are released.
    listed: Vec<Gain>,
    /// The jobs that this pass has started, in the same order.
    started: Vec<(Time, Need, Placement)>,
    /// How many of the jobs that ran before, and how many of those started, have been listed.
    released: (usize, usize),
}

impl<'a> Gains<'a> {
    pub(super) fn new(frame: &'a Frame) -> Self {
        let (free, free_after) = (frame.state.free.clone(), frame.state.free.clone());
        Self { frame, free, free_after, listed: Vec::new(), started: Vec::new(), released: (0, 0) }
    }

    #[inline]
    pub(super) fn free_now(&self, node: usize) -> Resources {
        self.free[node]
    }

    /// The gain that has so many before it, unless that comes after `latest`.
    #[inline]
    pub(super) fn nth(&mut self, index: usize, latest: Time) -> Option<&Gain> {
        while index >= self.listed.len() {
            self.list_next_job(latest)?;
        }
        Some(&self.listed[index]).filter(|gain| gain.time <= latest)
    }

    fn list_next_job(&mut self, latest: Time) -> Option<()> {
        let (running, started) =
            (self.frame.release(self.released.0), self.started.get(self.released.1));
        let started = started
            .map(|&(time, need, ref placement)| Release { time, need, placement })
            .filter(|started| running.is_none_or(|running| started.time < running.time));
        let Release { time, need, placement } =
            started.or(running).filter(|it| it.time <= latest)?;
        *if started.is_some() { &mut self.released.1 } else { &mut self.released.0 } += 1;

        for (node, slice) in placement.shares().map(|(node, slice)| (node.index(), slice)) {
            if self.frame.nodes.contains(node) {
                let before = self.free_after[node];
                self.free_after[node] += need.held(slice, self.frame.layout.capacity[node]);
                let after = self.free_after[node];
                self.listed.push(Gain { time, node, before, after, ends_job: false });
            }
        }
        if let Some(last) = self.listed.last_mut() {
            last.ends_job = true;
        }
        Some(())
    }

    /// Adds a job that starts now. The list then begins anew.
    pub(super) fn start(&mut self, release: Time, need: Need, placement: &Placement) {
        for (node, slice) in placement.shares().map(|(node, slice)| (node.index(), slice)) {
            self.free[node] -= need.held(slice, self.frame.layout.capacity[node]);
            self.free_after[node] = self.free[node];
        }
        for Gain { node, .. } in self.listed.drain(..) {
            self.free_after[node] = self.free[node];
        }
        let place = self.started.partition_point(|(other, ..)| *other <= release);
        self.started.insert(place, (release, need, placement.clone()));
        self.released = (0, 0);
    }
}
