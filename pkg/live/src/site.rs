//! A world whose nodes and pods have names, and come and go in any order.

mod node;
mod pods;
mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use kwatt_engine::{ClusterSnapshot, World};
use kwatt_model::{Behaviour, Span, Text, Time};
use kwatt_physics::{Facility, Host};

use node::Node;
pub use node::{ControlLog, NodeMut, Origin};
use pods::Pods;
pub use pods::{Pod, PodCounts, PodLoad};
pub use report::{NodeReport, Occupancy, SiteReport};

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
    start: Time,
    nodes: BTreeMap<Text, Node>,
    pods: Pods,
    /// What a node is made of when a request names one that does not exist.
    on_demand: Option<Host>,
    is_ready: bool,
}

impl Site {
    /// Any request can make a node, so there has to be a limit.
    pub const MOST_ON_DEMAND: usize = 1_000;

    /// An empty room, whose meters begin at `start`.
    pub fn new(start: Time, facility: Facility) -> Self {
        Self {
            world: World::new(start, facility),
            start,
            nodes: BTreeMap::new(),
            pods: Pods::default(),
            on_demand: None,
            is_ready: false,
        }
    }

    /// From now on, [`Site::node`] makes a node like `host` for a valid name that has none.
    pub fn make_nodes_on_demand(&mut self, host: Host) {
        self.on_demand = Some(host);
    }

    /// Adds a node, which takes on any pods that were waiting for it. If the name is in use, that
    /// node changes its hardware and keeps its energy, its pods and the limits that still apply.
    pub fn set_node(&mut self, mut host: Host, origin: Origin) {
        // Only schedulers read these, and they change often.
        (host.node.labels, host.node.taints) = Default::default();
        let name = Text::from(&host.node.name);
        match self.nodes.get_mut(&name) {
            Some(node) if node.host == host => {}
            Some(node) => {
                self.pods.stop_on(&name, &mut self.world);
                node.refit(host, &mut self.world);
                self.pods.start_on(&name, node.id, &mut self.world);
                node.settle(&mut self.world);
            }
            None => {
                let node = Node::new(host, origin, &mut self.world);
                self.pods.start_on(&name, node.id, &mut self.world);
                self.nodes.insert(name, node);
            }
        }
    }

    /// Adds a node that is wholly held, for good, by work that is no pod.
    pub fn set_loaded_node(&mut self, host: Host, origin: Origin, behaviour: Behaviour) {
        let name = Text::from(&host.node.name);
        let gpus =
            host.hardware.gpu_count.saturating_mul(host.node.gpu_offer.sharing.units_per_device());
        let load = PodLoad { cores: host.node.cores, gpus, behaviour };
        self.set_node(host, origin);
        self.pods.set_base_load(&name, self.nodes[&name].id, load, &mut self.world);
    }

    /// Removes a node. Its energy stays in the cluster's total, and its pods wait for its return.
    pub fn remove_node(&mut self, name: &str) {
        if let Some(node) = self.nodes.remove(name) {
            self.pods.stop_on(name, &mut self.world);
            node.remove(&mut self.world);
        }
    }

    /// Makes these the only nodes. Those that are as they were notice nothing.
    pub fn replace_nodes(&mut self, hosts: BTreeMap<Text, Host>, origin: Origin) {
        let is_gone = |name: &&Text| !hosts.contains_key(*name);
        for name in self.nodes.keys().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.remove_node(&name);
        }
        hosts.into_values().for_each(|host| self.set_node(host, origin));
    }

    /// Adds a pod, or changes the one with this name. Its node may come later.
    pub fn set_pod(&mut self, name: Text, pod: Pod) {
        let node = self.nodes.get(&pod.node).map(|node| node.id);
        self.pods.set(name, pod, node, &mut self.world);
    }

    /// Removes a pod, if there is one with this name.
    pub fn remove_pod(&mut self, name: &str) {
        self.pods.remove(name, &mut self.world);
    }

    /// Makes these the only pods. Those that are as they were notice nothing.
    pub fn replace_pods(&mut self, pods: BTreeMap<Text, Pod>) {
        let is_gone = |name: &&Text| !pods.contains_key(*name);
        for name in self.pods.names().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.remove_pod(&name);
        }
        pods.into_iter().for_each(|(name, pod)| self.set_pod(name, pod));
    }

    /// Says that all that existed before the start is now here. That load is taken as steady.
    pub fn mark_ready(&mut self) {
        self.nodes.values().for_each(|node| node.settle(&mut self.world));
        self.is_ready = true;
    }

    /// Whether [`Site::mark_ready`] has been called.
    pub fn is_ready(&self) -> bool {
        self.is_ready
    }

    /// The node with this name, to read or to control. This is what makes nodes on demand.
    pub fn node<'a>(&'a mut self, name: &str) -> Result<NodeMut<'a>, Absent> {
        if !self.nodes.contains_key(name) {
            let host = self.on_demand.as_ref().filter(|_| is_node_name(name));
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
        cluster.running_jobs -= self.pods.base_loads();
        cluster
    }

    /// The cluster and each of its nodes now.
    pub fn report(&mut self) -> SiteReport {
        let cluster = self.cluster();
        let nodes = self.nodes.values().map(|node| node.report(&self.pods, &self.world));
        SiteReport { cluster, nodes: nodes.collect() }
    }

    /// How full each node is, in the order of their names.
    pub fn occupancy(&self) -> Vec<Occupancy> {
        let of = |(name, node): (&Text, &Node)| Occupancy {
            name: name.clone(),
            allocatable: node.host.node.allocatable.cores,
            requested: self.pods.cores_on(name),
            tier: kwatt_model::Tier::Performance,
        };
        self.nodes.iter().map(of).collect()
    }

    /// Replaces the room.
    pub fn set_facility(&mut self, facility: Facility) {
        self.world.set_facility(facility);
    }

    /// How long the site has existed.
    pub fn age(&self) -> Span {
        self.world.now() - self.start
    }

    pub(crate) fn next_deadline(&mut self) -> Option<Time> {
        self.world.next_deadline()
    }

    pub(crate) fn advance_to(&mut self, time: Time) {
        // All work here is endless, so no job finishes by itself.
        self.world.advance_to(time, &mut Vec::new());
    }
}

/// Whether Kubernetes would accept the name for a Node: a DNS subdomain by RFC 1123.
fn is_node_name(name: &str) -> bool {
    let is_label = |label: &str| {
        label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && !(label.is_empty() || label.starts_with('-') || label.ends_with('-'))
    };
    name.len() <= 253 && name.split('.').all(is_label)
}
