//! Turns a count of nodes or cores into numbered nodes.

use std::collections::BTreeSet;

use kwatt_model::{Cores, Node, NodeId, Placement};
use serde::{Deserialize, Serialize};

use crate::bits::Bits;

/// What a run counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Unit {
    Node,
    Core,
}

impl Unit {
    pub(super) const fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Core => "core",
        }
    }

    /// What a job that counts in this unit asks for.
    pub(super) const fn demand(self) -> &'static str {
        match self {
            Self::Node => "whole nodes",
            Self::Core => "cores on any nodes",
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Host {
    cores: Cores,
    gpus: u32,
    /// How many units it has: 1 where whole nodes are counted.
    units: u32,
    free: u32,
    is_on: bool,
}

/// The free units of a cluster.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Pool {
    unit: Unit,
    hosts: Vec<Host>,
    /// Of the nodes that are not on, and of those that are.
    vacancies: [Vacancies; 2],
    capacity: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Vacancies {
    /// The nodes that are wholly free.
    idle: Bits,
    /// The nodes that are partly free, by their free units.
    partial: BTreeSet<(u32, NodeId)>,
    free: u64,
}

impl Vacancies {
    /// Notes that a node of so many units has gone from `old` to `new` free ones.
    #[inline(always)]
    fn update(&mut self, node: NodeId, units: u32, old: u32, new: u32) {
        let partly = |free| Some(free).filter(|free| (1..units).contains(free));
        if partly(old).or(partly(new)).is_some() {
            self.move_partial(node, partly(old), partly(new));
        }
        self.idle.set(node.index(), new == units && units > 0);
        self.free = self.free - u64::from(old) + u64::from(new);
    }

    /// Kept apart, so that the loops over the whole nodes of a wide job stay tight.
    #[inline(never)]
    fn move_partial(&mut self, node: NodeId, old: Option<u32>, new: Option<u32>) {
        if let Some(old) = old {
            self.partial.remove(&(old, node));
        }
        self.partial.extend(new.map(|new| (new, node)));
    }
}

impl Pool {
    /// An idle cluster, counted in nodes.
    pub(super) fn new<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let host = |node: &Node| Host {
            cores: node.cores,
            gpus: node.allocatable.gpus,
            units: 0,
            free: 0,
            is_on: true,
        };
        Self::idle(nodes.into_iter().map(host).collect(), Unit::Node)
    }

    /// The same cluster, idle and counted in `unit`.
    pub(super) fn counted_in(&self, unit: Unit) -> Self {
        Self::idle(self.hosts.clone(), unit)
    }

    fn idle(mut hosts: Vec<Host>, unit: Unit) -> Self {
        let none =
            Vacancies { idle: Bits::with_capacity(hosts.len()), partial: BTreeSet::new(), free: 0 };
        let mut vacancies = [none.clone(), none];
        for (node, host) in (0..).map(NodeId).zip(&mut hosts) {
            host.units = match unit {
                Unit::Node => 1,
                Unit::Core => host.cores.floor(),
            };
            host.free = host.units;
            vacancies[usize::from(host.is_on)].update(node, host.units, 0, host.units);
        }
        let capacity = hosts.iter().map(|host| u64::from(host.units)).sum();
        Self { unit, hosts, vacancies, capacity }
    }

    pub(super) fn nodes(&self) -> usize {
        self.hosts.len()
    }

    pub(super) fn unit(&self) -> Unit {
        self.unit
    }

    pub(super) fn capacity(&self) -> u64 {
        self.capacity
    }

    #[inline]
    pub(super) fn free(&self) -> u64 {
        self.vacancies[0].free + self.free_and_on()
    }

    #[inline]
    pub(super) fn free_and_on(&self) -> u64 {
        self.vacancies[1].free
    }

    pub(super) fn set_on(&mut self, node: NodeId, is_on: bool) {
        let host = &mut self.hosts[node.index()];
        if std::mem::replace(&mut host.is_on, is_on) != is_on {
            self.vacancies[usize::from(!is_on)].update(node, host.units, host.free, 0);
            self.vacancies[usize::from(is_on)].update(node, host.units, 0, host.free);
        }
    }

    /// Takes `size` units, which must be free, from few nodes, and first from those that are on.
    pub(super) fn take(&mut self, size: u64) -> Placement {
        let mut placement = Placement::default();
        let on = size.min(self.free_and_on());
        self.take_from(1, on, &mut placement);
        if on < size {
            self.take_from(0, size - on, &mut placement);
        }
        placement
    }

    #[inline]
    fn take_from(&mut self, side: usize, size: u64, placement: &mut Placement) {
        let mut wanted = u32::try_from(size).unwrap_or(u32::MAX);
        let mut lowest_idle = self.vacancies[side].idle.minimum();
        while wanted > 0
            && let Some(node) = self.choose(&self.vacancies[side], wanted, lowest_idle)
        {
            let host = self.hosts[node.index()];
            let units = wanted.min(host.free);
            self.set_free(node, host.free - units);
            wanted -= units;
            let (cores, gpus) = self.share(host, units);
            placement.push(node, cores, gpus);
            if wanted > 0 && lowest_idle == Some(node.index()) {
                let (idle, next) = (&self.vacancies[side].idle, node.index() + 1);
                lowest_idle = idle.contains(next).then_some(next).or_else(|| idle.minimum());
            }
        }
    }

    pub(super) fn give_back(&mut self, placement: &Placement) {
        for slice in placement.slices() {
            let units = match self.unit {
                Unit::Node => 1,
                Unit::Core => slice.cores.floor(),
            };
            for node in slice.nodes.clone().map(NodeId) {
                self.set_free(node, self.hosts[node.index()].free + units);
            }
        }
    }

    /// The next node for a job that still wants so many units.
    #[inline]
    fn choose(&self, among: &Vacancies, wanted: u32, lowest_idle: Option<usize>) -> Option<NodeId> {
        let idle = lowest_idle.map(|index| NodeId(index as u32));
        let filled_whole = idle.filter(|node| self.hosts[node.index()].units <= wanted);
        let tightest =
            |units| among.partial.range((units, NodeId(0))..).next().map(|&(_, node)| node);
        let roomiest = || tightest(among.partial.last()?.0);
        filled_whole.or_else(|| tightest(wanted)).or(idle).or_else(roomiest)
    }

    /// The cores and GPUs that come with so many units of a node.
    #[inline]
    fn share(&self, host: Host, units: u32) -> (Cores, u32) {
        match self.unit {
            Unit::Node => (host.cores, host.gpus),
            Unit::Core if host.gpus == 0 => (Cores::whole(units), 0),
            Unit::Core => {
                let gpus = u64::from(units) * u64::from(host.gpus) / u64::from(host.units);
                (Cores::whole(units), gpus as u32)
            }
        }
    }

    #[inline(always)]
    fn set_free(&mut self, node: NodeId, free: u32) {
        let host = &mut self.hosts[node.index()];
        let old = std::mem::replace(&mut host.free, free);
        self.vacancies[usize::from(host.is_on)].update(node, host.units, old, free);
    }
}
