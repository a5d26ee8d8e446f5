//! What each node will have free as its running pods end, indexed so that the first room for a
//! blocked pod is found without a look at every node.
//!
//! Changes are only noted. The index follows them when a reservation is about to be made.

mod index;

use std::collections::BinaryHeap;

use kwatt_model::{JobKey, NodeId, Resources, Tier, Time};
use serde::{Deserialize, Serialize};

use self::index::{Index, Quest};
use super::cluster::Cluster;
use super::filter::{Filter, TIERS};
use super::room::{copies, most_of_each};
use crate::timeline::{Timeline, replanned_end};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Outlook {
    /// When it was last refreshed.
    now: Time,
    /// By node. Empty under a rule that reserves nothing.
    prospects: Vec<Prospect>,
    /// By kind of node.
    indexes: Vec<Index>,
    stale: Vec<NodeId>,
    /// How many running pods are planned never to end.
    endless: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Prospect {
    /// By planned end.
    running: Vec<Running>,
    is_stale: bool,
    /// Its place among the nodes of its kind.
    place: usize,
    /// These three are as the last refresh found them.
    tier: Option<Tier>,
    unheld: Resources,
    ends: Vec<Step>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Running {
    key: JobKey,
    request: Resources,
    end: Time,
}

/// From `time` on, a node has at least this much free.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Step {
    time: Time,
    free: Resources,
}

impl Outlook {
    /// That of an idle cluster.
    pub(super) fn of(cluster: &Cluster) -> Self {
        let mut kinds = vec![(Vec::new(), Resources::default()); cluster.kinds()];
        let idle = |node| {
            let ((nodes, largest), unheld) = (&mut kinds[cluster.kind(node)], cluster.unheld(node));
            nodes.push(node);
            *largest = most_of_each(*largest, unheld);
            Prospect { place: nodes.len() - 1, unheld, ..Prospect::default() }
        };
        let prospects = cluster.nodes().map(idle).collect();
        let indexes = kinds.into_iter().map(|(nodes, largest)| Index::new(nodes, largest));
        Self { prospects, indexes: indexes.collect(), ..Self::default() }
    }

    pub(super) fn note_start(&mut self, node: NodeId, key: JobKey, request: Resources, end: Time) {
        if let Some(Prospect { running, .. }) = self.note_change(node) {
            let place = running.partition_point(|other| other.end <= end);
            running.insert(place, Running { key, request, end });
            self.endless += usize::from(end == Time::NEVER);
        }
    }

    pub(super) fn note_end(&mut self, node: NodeId, key: JobKey) {
        if let Some(Prospect { running, .. }) = self.note_change(node) {
            let ended = running.extract_if(.., |pod| pod.key == key).next();
            self.endless -= usize::from(ended.is_some_and(|pod| pod.end == Time::NEVER));
        }
    }

    pub(super) fn note_tier(&mut self, node: NodeId) {
        self.note_change(node);
    }

    fn note_change(&mut self, node: NodeId) -> Option<&mut Prospect> {
        let prospect = self.prospects.get_mut(node.index())?;
        if !std::mem::replace(&mut prospect.is_stale, true) {
            self.stale.push(node);
        }
        Some(prospect)
    }

    /// Takes in the changes. All that follows sees the nodes as they are then.
    pub(super) fn refresh(&mut self, now: Time, cluster: &Cluster) {
        self.now = now;
        for node in self.stale.drain(..) {
            let prospect = &mut self.prospects[node.index()];
            let (index, tier) = (&mut self.indexes[cluster.kind(node)], cluster.tier(node));
            let mut free = cluster.unheld(node);
            (prospect.unheld, prospect.is_stale) = (free, false);
            prospect.ends.clear();
            prospect.ends.extend(prospect.running.iter().map(|pod| {
                free += pod.request;
                Step { time: pod.end, free }
            }));
            if let Some(former) = prospect.tier.replace(tier).filter(|former| *former != tier) {
                index.set(prospect.place, former, &[]);
            }
            index.set(prospect.place, tier, &prospect.ends);
        }
    }

    /// What a node has free now, and after each end.
    fn steps(&self, node: NodeId) -> impl Iterator<Item = Step> {
        let Prospect { unheld, ends, .. } = &self.prospects[node.index()];
        let replanned = |step: &Step| Step { time: replanned_end(step.time, self.now), ..*step };
        std::iter::once(Step { time: self.now, free: *unheld }).chain(ends.iter().map(replanned))
    }

    pub(super) fn timeline(&self, node: NodeId) -> Timeline<Resources> {
        let Prospect { unheld, ends, .. } = &self.prospects[node.index()];
        let (mut timeline, mut earlier) = (Timeline::new(self.now, *unheld), *unheld);
        for step in ends {
            let mut freed = step.free;
            freed -= std::mem::replace(&mut earlier, step.free);
            timeline.expect(step.time, freed);
        }
        timeline
    }

    pub(super) fn has_endless_pods(&self) -> bool {
        self.endless > 0
    }

    /// The first planned end after `time`, of the pods that have one.
    pub(super) fn end_after(&self, time: Time) -> Option<Time> {
        let next = |node| self.steps(node).map(|step| step.time).find(|end| *end > time);
        let mut first = First { best: (Time::NEVER, NodeId(0)), time_on: next };
        self.search(&TIERS, Resources::default(), time, &mut first);
        Some(first.best.0).filter(|end| *end != Time::NEVER)
    }

    /// The first room, no sooner than `from`, on a node that is `allowed` and has not changed since
    /// the refresh; or the `rival` if that comes first. Ties go to the lowest number.
    pub(super) fn earliest(
        &self,
        (cluster, filter): (&Cluster, &Filter),
        (request, from): (Resources, Time),
        rival: (Time, NodeId),
        allowed: impl Fn(NodeId) -> bool,
    ) -> (Time, NodeId) {
        let free_now = cluster.lowest_unheld(filter, request, &allowed);
        let best = free_now.map_or(rival, |node| rival.min((from, node)));
        let room = |node| {
            let step = self.steps(node).find(|step| request.fits_in(step.free))?;
            allowed(node).then_some(step.time.max(from))
        };
        let mut first = First { best, time_on: room };
        self.search(filter.tiers(), request, from, &mut first);
        first.best
    }

    /// When so many pods would first fit at once if nothing were reserved. The `changed` nodes
    /// count as the refresh found them.
    pub(super) fn earliest_for_all(
        &self,
        (cluster, filter): (&Cluster, &Filter),
        (request, pods): (Resources, u64),
        changed: impl Iterator<Item = NodeId>,
        is_changed: impl Fn(NodeId) -> bool,
    ) -> Option<Time> {
        let is_seen =
            |node: NodeId| is_changed(node) || request.fits_in(self.prospects[node.index()].unheld);
        let is_new = |node| cluster.admits(node, filter) && !is_seen(node);
        let mut seats =
            Seats { outlook: self, request, pods, gains: BinaryHeap::new(), found: 0, is_new };
        changed.filter(|node| cluster.admits(*node, filter)).for_each(|node| seats.add(node));
        cluster.any_unheld(filter, request, |node| {
            if !is_changed(node) {
                seats.add(node);
            }
            seats.enough_at() == Some(self.now)
        });
        self.search(filter.tiers(), request, self.now, &mut seats);
        seats.enough_at()
    }

    fn search(&self, tiers: &[Tier], request: Resources, from: Time, quest: &mut impl Quest) {
        let from = replanned_end(from, self.now);
        for &tier in tiers {
            self.indexes.iter().for_each(|index| index.search(tier, request, from, quest));
        }
    }
}

/// Looks for the node with the least time.
struct First<F> {
    best: (Time, NodeId),
    time_on: F,
}

impl<F: Fn(NodeId) -> Option<Time>> Quest for First<F> {
    fn may_gain_from(&self, bound: (Time, NodeId)) -> bool {
        bound < self.best
    }

    fn look_at(&mut self, node: NodeId) {
        self.best = (self.time_on)(node).map_or(self.best, |time| self.best.min((time, node)));
    }
}

/// Looks for the soonest seats for so many equal pods.
struct Seats<'a, F> {
    outlook: &'a Outlook,
    request: Resources,
    pods: u64,
    /// When seats become free, and how many. Those that come too late to be needed are dropped.
    gains: BinaryHeap<(Time, u64)>,
    /// Their sum.
    found: u64,
    is_new: F,
}

impl<F> Seats<'_, F> {
    fn enough_at(&self) -> Option<Time> {
        self.gains.peek().filter(|_| self.found >= self.pods).map(|(time, _)| *time)
    }

    fn add(&mut self, node: NodeId) {
        let mut before = 0;
        for Step { time, free } in self.outlook.steps(node) {
            if self.enough_at().is_some_and(|enough| enough <= time) {
                break;
            }
            let seats = copies(self.request, free).min(self.pods);
            if let gain @ 1.. = seats - std::mem::replace(&mut before, seats) {
                self.gains.push((time, gain));
                self.found += gain;
            }
            while let Some(&(_, last)) = self.gains.peek()
                && self.found - last >= self.pods
            {
                self.found -= last;
                self.gains.pop();
            }
        }
    }
}

impl<F: Fn(NodeId) -> bool> Quest for Seats<'_, F> {
    fn may_gain_from(&self, (time, _): (Time, NodeId)) -> bool {
        self.enough_at().is_none_or(|enough| time < enough)
    }

    fn look_at(&mut self, node: NodeId) {
        if (self.is_new)(node) {
            self.add(node);
        }
    }
}
