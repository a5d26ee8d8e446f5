//! Turns a count of nodes or cores into numbered nodes.

use kwatt_model::{Cores, Node, NodeId, Placement, Slice};
use serde::{Deserialize, Serialize};

use crate::number_set::NumberSet;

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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Vacancies {
    /// The nodes that are wholly free.
    idle: NumberSet,
    /// The nodes that are partly free, by their free units, and which of these sets have any.
    partial: Vec<NumberSet>,
    gaps: NumberSet,
    free: u64,
}

impl Vacancies {
    #[inline(always)]
    fn list(&mut self, node: usize, Host { units, free, .. }: Host) {
        self.free += u64::from(free);
        match free as usize {
            0 => {}
            _ if free == units => self.idle.insert(node),
            gap => {
                if gap >= self.partial.len() {
                    self.partial.resize_with(gap + 1, NumberSet::default);
                }
                self.partial[gap].insert(node);
                self.gaps.insert(gap);
            }
        }
    }

    #[inline(always)]
    fn unlist(&mut self, node: usize, Host { units, free, .. }: Host) {
        self.free -= u64::from(free);
        match free as usize {
            0 => {}
            _ if free == units => _ = self.idle.remove(node),
            gap if self.partial[gap].remove(node) => _ = self.gaps.remove(gap),
            _ => {}
        }
    }

    /// The lowest of the partly free nodes that have the least room for so many units.
    #[inline]
    fn tightest(&self, units: u32) -> Option<usize> {
        self.partial[self.gaps.first_from(units as usize)?].first_from(0)
    }

    #[inline]
    fn roomiest(&self) -> Option<usize> {
        self.partial[self.gaps.last()?].first_from(0)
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
        let mut vacancies = <[Vacancies; 2]>::default();
        for (node, host) in hosts.iter_mut().enumerate() {
            host.units = match unit {
                Unit::Node => 1,
                Unit::Core => host.cores.floor(),
            };
            host.free = host.units;
            vacancies[usize::from(host.is_on)].list(node, *host);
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
            self.vacancies[usize::from(!is_on)].unlist(node.index(), *host);
            self.vacancies[usize::from(is_on)].list(node.index(), *host);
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
        let mut lowest_idle = self.vacancies[side].idle.first_from(0);
        while wanted > 0
            && let Some(node) = self.choose(&self.vacancies[side], wanted, lowest_idle)
        {
            let host = self.hosts[node];
            let units = wanted.min(host.free);
            self.set_free(node, host.free - units);
            wanted -= units;
            let (cores, gpus) = self.share(host, units);
            placement.push(NodeId(node as u32), cores, gpus);
            if wanted > 0 && lowest_idle == Some(node) {
                lowest_idle = self.vacancies[side].idle.first_from(node);
            }
        }
    }

    pub(super) fn give_back(&mut self, placement: &Placement) {
        for Slice { nodes, cores, .. } in placement.slices() {
            let units = match self.unit {
                Unit::Node => 1,
                Unit::Core => cores.floor(),
            };
            for node in nodes.start as usize..nodes.end as usize {
                self.set_free(node, self.hosts[node].free + units);
            }
        }
    }

    /// The next node for a job that still wants so many units.
    #[inline]
    fn choose(&self, among: &Vacancies, wanted: u32, lowest_idle: Option<usize>) -> Option<usize> {
        let filled_whole = lowest_idle.filter(|node| self.hosts[*node].units <= wanted);
        filled_whole.or_else(|| among.tightest(wanted)).or(lowest_idle).or_else(|| among.roomiest())
    }

    /// The cores and GPUs that come with so many units of a node.
    #[inline]
    fn share(&self, host: Host, units: u32) -> (Cores, u32) {
        match self.unit {
            Unit::Node => (host.cores, host.gpus),
            Unit::Core => {
                let gpus = u64::from(units) * u64::from(host.gpus) / u64::from(host.units);
                (Cores::whole(units), gpus as u32)
            }
        }
    }

    #[inline(always)]
    fn set_free(&mut self, node: usize, free: u32) {
        let host = &mut self.hosts[node];
        let vacancies = &mut self.vacancies[usize::from(host.is_on)];
        vacancies.unlist(node, *host);
        host.free = free;
        vacancies.list(node, *host);
    }
}
