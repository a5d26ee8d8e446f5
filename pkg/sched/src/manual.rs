//! The scheduler that starts only what it is told to, and sees to it that this fits.

use std::collections::BTreeSet;

use kwatt_model::slurm::Withdrawal;
use kwatt_model::{
    ByJob, Demand, Job, JobKey, Node, NodeId, Placement, Resources, Text, Tier, Time, WaitReason,
};
use serde::{Deserialize, Serialize};

use crate::slurm::Need;
use crate::{Decision, Denial, Gate, PlacerFailed, Rejection, Scheduler, Start, Stop, Unfit};

/// Leaves the choice of jobs and of nodes to its driver.
///
/// It counts cores, memory and GPUs, and ignores tiers, labels, taints, gangs and a Slurm site.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ManualScheduler {
    capacity: Vec<Resources>,
    gpu_resources: Vec<Text>,
    free: Vec<Resources>,
    closed: BTreeSet<NodeId>,
    held: ByJob<Vec<(NodeId, Resources)>>,
    /// The starts that wait for a pass, or for power.
    ordered: Vec<Start>,
    withdrawals: ByJob<Withdrawal>,
    by_withdrawal: BTreeSet<(Time, JobKey)>,
}

/// Why a job cannot start on the nodes that were chosen for it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misplaced {
    /// It has been started before.
    #[error("it has nodes already")]
    Placed,
    /// A node is named twice.
    #[error("node {} is named twice", .0.0)]
    Twice(NodeId),
    /// A node takes no jobs.
    #[error("node {} is unavailable", .0.0)]
    Closed(NodeId),
    /// A node has no room for any of it.
    #[error("node {} has no room for it", .0.0)]
    Full(NodeId),
    /// It needs another number of nodes.
    #[error("it takes {takes} nodes, and {given} are given")]
    Count {
        /// How many it takes, or the most that it can use.
        takes: u32,
        /// How many were chosen.
        given: usize,
    },
    /// The nodes have too little room, all together.
    #[error("these nodes have too little room for it")]
    TooSmall,
    /// It could start nowhere.
    #[error(transparent)]
    Unfit(Unfit),
}

impl ManualScheduler {
    /// A scheduler for these nodes, which are numbered from 0 in this order.
    pub fn new<'a>(nodes: impl IntoIterator<Item = &'a Node>, for_pods: bool) -> Self {
        let offer = |node: &Node| {
            let cores = if for_pods { node.allocatable.cores } else { node.cores };
            (Resources { cores, ..node.allocatable }, node.gpu_offer.resource.clone())
        };
        let (capacity, gpu_resources): (Vec<_>, _) = nodes.into_iter().map(offer).unzip();
        Self {
            free: capacity.clone(),
            capacity,
            gpu_resources,
            closed: BTreeSet::new(),
            held: ByJob::new(),
            ordered: Vec::new(),
            withdrawals: ByJob::new(),
            by_withdrawal: BTreeSet::new(),
        }
    }

    /// Whether a job has been given nodes.
    pub fn has_placed(&self, key: JobKey) -> bool {
        self.held.get(key).is_some()
    }

    /// Gives a waiting job these nodes, which must exist. Its cores fill them in this order. It
    /// starts with the next pass that has power for it.
    pub fn order(&mut self, key: JobKey, job: &Job, nodes: &[NodeId]) -> Result<(), Misplaced> {
        if self.has_placed(key) {
            return Err(Misplaced::Placed);
        }
        let mut seen = BTreeSet::new();
        if let Some(node) = nodes.iter().find(|node| !seen.insert(**node)) {
            return Err(Misplaced::Twice(*node));
        } else if let Some(node) = seen.intersection(&self.closed).next() {
            return Err(Misplaced::Closed(*node));
        }
        let held = self.shares(&job.demand, nodes)?;
        let mut placement = Placement::default();
        for &(node, share) in &held {
            self.free[node.index()] -= share;
            placement.push(node, share.cores, share.gpus);
        }
        self.held.insert(key, held);
        self.ordered.push(Start::new(key, placement));
        Ok(())
    }

    fn shares(
        &self,
        demand: &Demand,
        nodes: &[NodeId],
    ) -> Result<Vec<(NodeId, Resources)>, Misplaced> {
        let given = nodes.len();
        if let Demand::Pod(pod) = demand {
            let &[node] = nodes else { return Err(Misplaced::Count { takes: 1, given }) };
            let has_gpus =
                pod.resources.gpus == 0 || pod.gpu_resource == self.gpu_resources[node.index()];
            let fits = has_gpus && pod.resources.fits_in(self.free[node.index()]);
            return if fits { Ok(vec![(node, pod.resources)]) } else { Err(Misplaced::Full(node)) };
        }
        let need = Need::of(demand, false).map_err(Misplaced::Unfit)?;
        let takes = need.fixed_nodes().unwrap_or(need.units());
        if given > takes as usize || need.fixed_nodes().is_some() && given < takes as usize {
            return Err(Misplaced::Count { takes, given });
        }
        let (mut shares, mut left) = (Vec::new(), need.units());
        for (&node, following) in nodes.iter().zip((0..given as u32).rev()) {
            let capacity = self.capacity[node.index()];
            let units = need.units_in(self.free[node.index()], capacity).min(left - following);
            if units == 0 {
                return Err(Misplaced::Full(node));
            }
            left -= units;
            let (cores, gpus) = need.share(units, capacity);
            shares.push((node, need.held(&Placement::on(node, cores, gpus).slices()[0], capacity)));
        }
        if left > 0 { Err(Misplaced::TooSmall) } else { Ok(shares) }
    }
}

impl Scheduler for ManualScheduler {
    fn submit(&mut self, _: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection> {
        if let Some(withdrawal) = job.submission.as_ref().and_then(|it| it.withdrawal) {
            self.withdrawals.insert(key, withdrawal);
            self.by_withdrawal.insert((withdrawal.time(), key));
        }
        Ok(WaitReason::Scheduler)
    }

    /// A job may be released while it waits, too.
    fn release(&mut self, _: Time, key: JobKey) {
        for (node, share) in self.held.remove(key).into_iter().flatten() {
            self.free[node.index()] += share;
        }
        if let Some(withdrawal) = self.withdrawals.remove(key) {
            self.by_withdrawal.remove(&(withdrawal.time(), key));
        }
        self.ordered.retain(|start| start.job != key);
    }

    fn set_tier(&mut self, _: NodeId, _: Tier) {}

    fn set_open(&mut self, node: NodeId, is_open: bool) {
        let _ = if is_open { self.closed.remove(&node) } else { self.closed.insert(node) };
    }

    fn pass_through(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed> {
        while let Some(&(_, key)) = self.by_withdrawal.first().filter(|(time, _)| *time <= now) {
            decisions.push(Decision::Stop(key, Stop::Withdrawn(self.withdrawals[key])));
            self.release(now, key);
        }
        gate.begin(false);
        for start in std::mem::take(&mut self.ordered) {
            match gate.screen(start.job).and_then(|()| gate.claim(std::slice::from_ref(&start))) {
                Ok(()) => decisions.push(Decision::Start(start)),
                Err(Denial::ForNow { .. }) => {
                    decisions.push(Decision::Wait(start.job, WaitReason::PowerBudget));
                    self.ordered.push(start);
                }
                Err(Denial::ForGood) => {
                    decisions.push(Decision::Stop(start.job, Stop::OverBudget));
                    self.release(now, start.job);
                }
            }
        }
        Ok(())
    }

    fn next_wakeup(&self) -> Option<Time> {
        self.by_withdrawal.first().map(|(time, _)| *time)
    }
}
