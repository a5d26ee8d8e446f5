//! The reservations of blocked pods, node by node. A plan lasts for one sweep of the queue.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use kwatt_model::{NodeId, Resources, Time};
use smallvec::SmallVec;

use super::cluster::Cluster;
use super::filter::Filters;
use super::outlook::Outlook;
use super::queue::{Need, Pod, Shape};
use crate::Backfill;
use crate::readiness::Wakefulness;
use crate::rules::Ticket;
use crate::timeline::{Timeline, planned_end};

/// Loses every tie.
const NO_NODE: NodeId = NodeId(u32::MAX);

/// A node for each pod of an entry.
pub(super) type Seats = SmallVec<[NodeId; 4]>;

#[derive(Debug)]
pub(super) struct Plan {
    backfill: Backfill,
    now: Time,
    /// `None` while all nodes are on.
    wake: Option<Arc<Wakefulness>>,
    /// Whether it has refreshed the outlook, which most sweeps never need.
    looks_ahead: bool,
    /// Of the nodes on which it has held anything since then. The outlook speaks for the others.
    timelines: BTreeMap<NodeId, Timeline<Resources>>,
    /// The ends of what it has held. A gang might start at those, as at any planned end.
    openings: BTreeSet<Time>,
    /// The start of the first reservation.
    shadow: Option<Time>,
    /// The entries that an outside placer has refused, in the order of the queue.
    refused: Vec<Ticket>,
    /// The nodes on which the entry that is being tried would never have power.
    pub(super) shunned: BTreeSet<NodeId>,
}

impl Plan {
    pub(super) fn new(backfill: Backfill, now: Time) -> Self {
        let (timelines, openings, refused, shunned) = Default::default();
        let (wake, shadow, looks_ahead) = (None, None, false);
        Self { backfill, now, wake, looks_ahead, timelines, openings, shadow, refused, shunned }
    }

    /// Has it reckon with the time that nodes take to boot.
    pub(super) fn with(self, wake: &Arc<Wakefulness>) -> Self {
        Self { wake: (!wake.is_all_on()).then(|| wake.clone()), ..self }
    }

    pub(super) fn is_all_on(&self) -> bool {
        self.wake.is_none()
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    /// Whether the next blocked entry is due a reservation.
    pub(super) fn is_open(&self) -> bool {
        match self.backfill {
            Backfill::None | Backfill::FirstFit => false,
            Backfill::Easy | Backfill::Barrier => self.shadow.is_none(),
            Backfill::Conservative | Backfill::Slurm => true,
        }
    }

    /// Notes that an entry has room and may not use it. To reserve that room would only waste it.
    pub(super) fn refuse(&mut self, ticket: Ticket) {
        self.refused.push(ticket);
    }

    pub(super) fn is_refused(&self, ticket: Ticket) -> bool {
        self.refused.binary_search(&ticket).is_ok()
    }

    /// Whether a pod is too long to start now on any node.
    pub(super) fn bars(&self, need: Need) -> bool {
        self.backfill == Backfill::Barrier
            && self.shadow.is_some_and(|shadow| planned_end(self.now, need.estimate) >= shadow)
    }

    /// Whether a pod that fits on `node` may start there now.
    pub(super) fn allows(&self, node: NodeId, need: Need) -> bool {
        if self.shunned.contains(&node) {
            return false;
        }
        let Some(shadow) = self.shadow else { return true };
        let boot = self.wake.as_ref().map(|wake| wake.delay(self.now, node));
        let length = need.estimate + boot.unwrap_or_default();
        match self.backfill {
            Backfill::Barrier => planned_end(self.now, length) < shadow,
            _ => self
                .timelines
                .get(&node)
                .is_none_or(|it| it.has_room(self.now, length, need.request)),
        }
    }

    /// Gives each pod in turn the node that `choose` picks, and holds it from `start`. If one finds
    /// no node, nothing is held, and the error has the nodes of those before it.
    pub(super) fn seat(
        &mut self,
        entry: &[Pod],
        start: Time,
        outlook: &Outlook,
        mut choose: impl FnMut(&Self, &Pod) -> Option<NodeId>,
    ) -> Result<Seats, Seats> {
        // With no further reservation to come, a start matters only next to the earlier ones.
        let is_planning = self.looks_ahead && self.is_open();
        let mut seats = Seats::new();
        for pod in entry {
            let Some(node) = choose(self, pod) else {
                self.unseat(entry, start, &seats);
                return Err(seats);
            };
            if is_planning {
                self.timelines.entry(node).or_insert_with(|| outlook.timeline(node));
            }
            if let Some(timeline) = self.timelines.get_mut(&node) {
                timeline.hold(start, pod.need.estimate, pod.need.request);
            }
            seats.push(node);
        }
        if is_planning {
            self.openings.extend(entry.iter().map(|pod| planned_end(start, pod.need.estimate)));
        }
        Ok(seats)
    }

    /// Undoes [`seat`](Self::seat) for the pods that have these seats.
    pub(super) fn unseat(&mut self, entry: &[Pod], start: Time, seats: &Seats) {
        for (Pod { need, .. }, node) in entry.iter().zip(seats) {
            if let Some(timeline) = self.timelines.get_mut(node) {
                timeline.unhold(start, need.estimate, need.request);
            }
        }
    }

    /// Reserves the earliest placement of a blocked entry, if it has any under the present tiers.
    pub(super) fn reserve(
        &mut self,
        entry: &[Pod],
        cluster: &Cluster,
        filters: &Filters,
        outlook: &mut Outlook,
    ) {
        if !std::mem::replace(&mut self.looks_ahead, true) {
            outlook.refresh(self.now, cluster);
        }
        let site = Site { cluster, filters, outlook };
        let start = if let [pod] = entry {
            self.earliest(pod, site).and_then(|(start, node)| {
                self.seat(entry, start, site.outlook, |_, _| Some(node)).is_ok().then_some(start)
            })
        } else {
            self.reserve_gang(entry, site)
        };
        self.shadow = self.shadow.or(start);
    }

    /// A pod's first slot. Ties go to the lowest number.
    fn earliest(&self, pod: &Pod, site: Site) -> Option<(Time, NodeId)> {
        let Need { request, estimate } = pod.need;
        let planned = self.timelines.iter().filter(|(node, _)| site.admits(**node, pod));
        let rival = planned.fold((Time::NEVER, NO_NODE), |best, (&node, timeline)| {
            timeline
                .earliest(estimate, request, best.0)
                .map_or(best, |start| best.min((start, node)))
        });
        self.first_elsewhere(pod, self.now, rival, site)
    }

    /// The lowest-numbered node on which a pod has room from `start`.
    fn lowest(&self, pod: &Pod, start: Time, site: Site) -> Option<NodeId> {
        let Need { request, estimate } = pod.need;
        let rival = self.timelines.iter().find_map(|(&node, timeline)| {
            (site.admits(node, pod) && timeline.has_room(start, estimate, request)).then_some(node)
        });
        let (_, node) =
            self.first_elsewhere(pod, start, (start, rival.unwrap_or(NO_NODE)), site)?;
        Some(node)
    }

    /// The first room on a node without a timeline, or the `rival` if that comes first.
    fn first_elsewhere(
        &self,
        pod: &Pod,
        from: Time,
        rival: (Time, NodeId),
        site: Site,
    ) -> Option<(Time, NodeId)> {
        let allowed = |node| site.admits(node, pod) && !self.timelines.contains_key(&node);
        let nodes = (site.cluster, &site.filters[pod.filter]);
        let first = site.outlook.earliest(nodes, (pod.need.request, from), rival, allowed);
        Some(first).filter(|(_, node)| *node != NO_NODE)
    }

    /// Holds the first opening at which each member in turn finds room on the lowest-numbered node.
    fn reserve_gang(&mut self, gang: &[Pod], site: Site) -> Option<Time> {
        let (shape, least) = Shape::of(gang)?;
        let is_endless = site.outlook.has_endless_pods() || self.openings.contains(&Time::NEVER);
        let last_opening = is_endless.then_some(Time::NEVER);
        let soonest = site.outlook.earliest_for_all(
            (site.cluster, &site.filters[shape.filter]),
            (least.request, shape.pods),
            self.timelines.keys().copied(),
            |node| self.timelines.contains_key(&node),
        );
        let mut start = soonest.or(last_opening)?;
        let mut is_bounded = false;
        while self.seat(gang, start, site.outlook, |it, pod| it.lowest(pod, start, site)).is_err() {
            let held = self.openings.range((Excluded(start), Unbounded)).next().copied();
            let later =
                [held, site.outlook.end_after(start), last_opening.filter(|it| *it > start)];
            start = later.into_iter().flatten().min()?;
            // Other members, or the reservations ahead, may rule out many more openings.
            if !std::mem::replace(&mut is_bounded, true) {
                for pod in gang {
                    start = start.max(self.earliest(pod, site)?.0);
                }
            }
        }
        Some(start)
    }
}

/// What a reservation is made against.
#[derive(Clone, Copy)]
struct Site<'a> {
    cluster: &'a Cluster,
    filters: &'a Filters,
    outlook: &'a Outlook,
}

impl Site<'_> {
    fn admits(self, node: NodeId, pod: &Pod) -> bool {
        self.cluster.admits(node, &self.filters[pod.filter])
    }
}
