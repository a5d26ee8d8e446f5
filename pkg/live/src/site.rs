//! A world whose nodes and pods have names, and come and go in any order.

mod counters;
mod emulated;
mod jobs;
mod load;
mod node;
mod orders;
mod pods;
mod report;
mod run;
mod saving;
mod target;
#[cfg(test)]
mod tests;
mod tiers;
mod work;

use std::collections::{BTreeMap, VecDeque};

use kwatt_engine::{Caps, ClusterSnapshot, Meter, World};
use kwatt_model::names::is_dns_subdomain;
use kwatt_model::{Span, Text, Tier, Time};
use kwatt_physics::{Facility, Host};

use crate::Saved;
pub use counters::JobCounters;
pub use jobs::{JobReport, JobState};
use node::Node;
pub(crate) use node::SavedNode;
pub use node::{ControlLog, Listing, NodeMut, Origin};
pub use orders::Order;
use orders::Orders;
use pods::Pods;
pub(crate) use pods::Task;
pub use pods::{Pod, PodCounts, PodLoad};
pub use report::{NodeReport, Occupancy, PodEnergy, SiteReport};
use run::ActiveRun;
pub(crate) use run::RunRecord;
pub use run::RunReport;
use tiers::Tiers;

/// Why a name gives no node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Absent {
    /// No node has it, and none can be made for it.
    #[error("unknown node")]
    Unknown,
    /// A node would be made for it, but there are too many.
    #[error("unknown node, and no more than {} are made on demand", Site::MOST_ON_DEMAND)]
    LimitReached,
}

/// The simulated machine room. Like the world inside it, it has no I/O and no clock.
#[derive(Debug)]
pub struct Site {
    world: World,
    nodes: BTreeMap<Text, Node>,
    pods: Pods,
    /// The UIDs of the pods that were last bound or deleted, newest first.
    settled: VecDeque<Text>,
    /// What a node is made of when a request names one that does not exist.
    on_demand: Option<Host>,
    is_ready: bool,
    run: Option<ActiveRun>,
    tiers: Option<Tiers>,
    caps: Caps,
    orders: Orders,
    counters: JobCounters,
    /// The totals of the site before a restart, and its nodes and pods that are not back yet.
    restored: Saved,
}

impl Site {
    /// Any request can make a node, so there has to be a limit.
    pub const MOST_ON_DEMAND: usize = 1_000;

    /// An empty room, whose meters begin at `start`.
    pub fn new(start: Time, facility: Facility) -> Self {
        Self {
            world: World::new(start, facility),
            nodes: BTreeMap::new(),
            pods: Pods::default(),
            settled: VecDeque::new(),
            on_demand: None,
            is_ready: false,
            run: None,
            tiers: None,
            caps: Caps::default(),
            orders: Orders::default(),
            counters: JobCounters::default(),
            restored: Saved::default(),
        }
    }

    /// From now on, [`Site::node`] makes a node like `host` for a valid name that has none.
    pub fn make_nodes_on_demand(&mut self, host: Host) {
        self.on_demand = Some(host);
    }

    /// Adds a node, which takes on any pods that were waiting for it. If the name is in use, that
    /// node changes its hardware and keeps its energy, its pods and the limits that still apply.
    pub fn set_node(&mut self, host: Host, origin: Origin) {
        self.put_node(host, origin, |_| {});
    }

    /// Likewise, for a Node of the API server. An emulated node keeps its own hardware.
    pub fn set_listed_node(&mut self, listing: Listing) {
        let (host, describe) = listing.split();
        let emulated = self.nodes.get(host.node.name.as_str()).filter(|node| node.is_emulated());
        let host = emulated.map_or(host, |node| node.host.clone());
        self.put_node(host, Origin::ApiServer, describe);
    }

    fn put_node(&mut self, mut host: Host, origin: Origin, describe: impl FnOnce(&mut Node)) {
        // Only schedulers read these, and they change often.
        (host.node.labels, host.node.taints) = Default::default();
        let name = Text::from(&host.node.name);
        let known = self.nodes.get(&name).map(|node| (node.host == host, node.is_fake));
        let mut node = match known {
            Some((true, _)) => self.nodes.remove(&name),
            _ => self.unplug(&name).map(|(mut node, meter)| {
                node.refit(host.clone(), meter, &mut self.world);
                node
            }),
        }
        .unwrap_or_else(|| {
            Node::new(host, origin, self.restored.nodes.remove(&name), &mut self.world)
        });
        describe(&mut node);
        if node.missing_label().is_some() {
            self.orders.label.insert(name.clone());
        }
        let is_as_before = known == Some((true, node.is_fake));
        self.nodes.insert(name.clone(), node);
        if !is_as_before {
            self.cap_newcomer(&name);
            self.rehouse_pods_of(&name);
        }
        if let Some((false, _)) = known {
            self.apply_load(&name);
            self.nodes[&name].settle(&mut self.world);
        }
    }

    /// Removes a node. Its energy stays in the cluster's total, and its pods wait for its return.
    /// An emulated node stays, and is only no longer listed.
    pub fn remove_node(&mut self, name: &str) {
        let name = Text::from(name);
        if let Some(node) = self.nodes.get_mut(&name).filter(|node| node.is_emulated()) {
            node.unlist();
            self.rehouse_pods_of(&name);
        } else if let Some((_, meter)) = self.unplug(&name) {
            self.note_departure(&name, meter);
            self.rehouse_pods_of(&name);
        }
    }

    /// Makes these the only nodes. Those that are as they were notice nothing.
    pub fn replace_nodes(&mut self, listings: BTreeMap<Text, Listing>) {
        let is_gone = |name: &&Text| !listings.contains_key(*name);
        for name in self.nodes.keys().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.remove_node(&name);
        }
        listings.into_values().for_each(|listing| self.set_listed_node(listing));
    }

    /// Takes a node out of the world, and gives it with its last meter reading.
    fn unplug(&mut self, name: &Text) -> Option<(Node, Meter)> {
        let node = self.nodes.remove(name)?;
        for pod in self.pods.names_on(name).cloned().collect::<Vec<_>>() {
            self.pods.assign(&pod, None, &mut self.world);
        }
        self.pods.set_background(node.id, None, &mut self.world);
        let meter = node.meter(&self.world);
        node.remove(&mut self.world);
        Some((node, meter))
    }

    fn note_departure(&mut self, name: &Text, meter: Meter) {
        self.run.iter_mut().for_each(|active| active.note_departure(name, meter));
        self.counters.completed.remove(name);
        self.orders.label.remove(name);
    }

    /// Follows up on a node that has come, gone or changed.
    fn rehouse_pods_of(&mut self, node: &str) {
        for pod in self.pods.names_on(node).cloned().collect::<Vec<_>>() {
            self.put_to_work(&pod);
        }
        self.reconsider_tiers();
    }

    /// Says that all that existed before the start is now here. That load is taken as steady.
    pub fn mark_ready(&mut self) {
        let asked_for = self.restored.nodes.iter().filter(|(_, node)| node.is_on_demand);
        for name in asked_for.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            // If this site makes no nodes on demand, it has gone like any other.
            let _ = self.node(&name);
        }
        self.is_ready = true;
        self.restored.tasks.clear();
        for (name, node) in std::mem::take(&mut self.restored.nodes) {
            self.note_departure(&name, node.meter);
        }
        self.miss_unlisted_pods();
        self.reconsider_tiers();
        self.decide_tiers();
        self.nodes.values().for_each(|node| node.settle(&mut self.world));
    }

    /// Whether [`Site::mark_ready`] has been called.
    pub fn is_ready(&self) -> bool {
        self.is_ready
    }

    /// The node with this name, to read or to control. This is what makes nodes on demand.
    pub fn node<'a>(&'a mut self, name: &str) -> Result<NodeMut<'a>, Absent> {
        if !self.nodes.contains_key(name) {
            let host = self.on_demand.as_ref().filter(|_| is_dns_subdomain(name));
            let mut host = host.ok_or(Absent::Unknown)?.clone();
            if self.nodes.len() >= Self::MOST_ON_DEMAND {
                return Err(Absent::LimitReached);
            }
            host.node.name = name.to_owned();
            self.set_node(host, Origin::Request);
        }
        let node = self.nodes.get_mut(name).ok_or(Absent::Unknown)?;
        Ok(NodeMut { node, pods: &self.pods, world: &mut self.world })
    }

    /// The cluster now. Its running jobs are the pods that load a node.
    pub fn cluster(&mut self) -> ClusterSnapshot {
        self.world.commit();
        let mut cluster = self.world.cluster();
        cluster.running_jobs -= self.pods.background_jobs();
        cluster.energy += self.restored.energy;
        cluster.facility_energy += self.restored.facility_energy;
        cluster
    }

    /// The cluster and each of its nodes now.
    pub fn report(&mut self) -> SiteReport {
        let cluster = self.cluster();
        let nodes = self.nodes.values().map(|node| node.report(&self.pods, &self.world));
        SiteReport { cluster, nodes: nodes.collect(), lag: self.lag(), jobs: self.counters.clone() }
    }

    /// How full each node is, in the order of their names.
    pub fn occupancy(&self) -> Vec<Occupancy> {
        let of = |(name, node): (&Text, &Node)| Occupancy {
            name: name.clone(),
            allocatable: node.host.node.allocatable.cores,
            requested: self.pods.on(name).map(|pod| pod.load.cores).sum(),
            tier: node.tier.unwrap_or(match node.tier_label.as_deref() {
                Some("eco") => Tier::Eco,
                Some("draining") => Tier::Draining,
                _ => Tier::Performance,
            }),
        };
        self.nodes.iter().map(of).collect()
    }

    /// What the pods with a duration of their own have used, for the first `most` by name.
    pub fn pod_energies(&self, most: usize) -> Vec<PodEnergy> {
        let mut timed: Vec<_> = self
            .pods
            .iter()
            .filter(|(_, it)| it.pod.duration.is_some() && !it.pod.node.is_empty())
            .collect();
        timed.sort_unstable_by_key(|(name, _)| *name);
        let energies = timed.into_iter().take(most).filter_map(|(name, resident)| {
            let energy = resident.usage(&self.world)?.energy.total();
            Some(PodEnergy { pod: name.clone(), node: resident.pod.node.clone(), energy })
        });
        energies.collect()
    }

    /// Replaces the room.
    pub fn set_facility(&mut self, facility: Facility) {
        self.world.set_facility(facility);
    }

    /// How many Nodes are listed, and how many of them are fake.
    pub(crate) fn count_nodes(&self) -> (usize, usize) {
        let listed = self.nodes.values().filter(|node| node.listed_profile.is_some());
        (listed.clone().count(), listed.filter(|node| node.is_fake).count())
    }

    /// How long the site has existed.
    pub fn age(&self) -> Span {
        self.world.now() - self.world.start()
    }

    /// Whether time should stand still, because the pods of before a restart are not back yet.
    pub(crate) fn is_resuming(&self) -> bool {
        !self.is_ready && self.restored.time != Time::ZERO
    }

    /// When anything next happens by itself.
    pub(crate) fn next_deadline(&mut self) -> Option<Time> {
        let stall_check = self.run.as_ref().and_then(ActiveRun::next_stall_check);
        [self.world.next_deadline(), self.next_run_event(), stall_check].into_iter().flatten().min()
    }

    /// When there will next be an order to give, if nothing changes.
    pub(crate) fn next_order(&self) -> Option<Time> {
        let release = self.run.as_ref().and_then(ActiveRun::next_release);
        [self.world.next_work_end(), release, self.next_decision()].into_iter().flatten().min()
    }

    pub(crate) fn advance_to(&mut self, time: Time) {
        let mut finished = Vec::new();
        loop {
            let event = self.next_run_event().filter(|event| *event <= time);
            self.world.advance_to(event.unwrap_or(time), &mut finished);
            finished.drain(..).for_each(|job| self.work_ran_out(&job));
            if event.is_none() {
                break;
            }
            self.sample_run();
        }
        // These two look at every pod. Doing them once, however often they have fallen due, keeps a
        // fast clock from running away.
        if self.next_decision().is_some_and(|due| due <= time) {
            self.decide_tiers();
        }
        if self.run.as_ref().and_then(ActiveRun::next_stall_check).is_some_and(|due| due <= time) {
            self.check_stalls();
        }
    }

    fn next_run_event(&self) -> Option<Time> {
        self.run
            .iter()
            .flat_map(|active| [active.next_release(), active.next_sample()])
            .flatten()
            .min()
    }

    fn next_decision(&self) -> Option<Time> {
        self.tiers.as_ref()?.next_decision
    }
}
