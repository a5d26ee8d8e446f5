//! What is free on each node, indexed so that the best node for a pod is found without a scan.
//!
//! Among nodes of one size and tier the score falls as cores are used. Each such group is kept in
//! order of use, so only the first node with room in each group has to be scored.

use std::collections::BTreeMap;

use kwatt_model::{Cores, JobKey, Node, NodeId, Resources, Tier};
use serde::{Deserialize, Serialize};

use super::devices::Devices;
use super::filter::{Filter, TIERS};
use super::room::{copies, most_of_each};
use super::score::{Claim, FastNodes, Pressure, Usage};
use crate::Readiness;
use crate::tree::{BestCase, Tree};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Cluster {
    hosts: Vec<Host>,
    kinds: Vec<Kind>,
    /// Of the nodes whose GPUs are fractional.
    devices: Vec<Option<Devices>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Host {
    kind: usize,
    tier: Tier,
    /// The most that one pod could take.
    free: Resources,
    depth: Depth,
    is_open: bool,
}

/// How far a node is from running a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Depth {
    On,
    Booting,
    Asleep,
}

/// The nodes with the same allocatable cores and kind of GPU.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Kind {
    cores: Cores,
    by_tier: [Group; 3],
    fast: FastNodes,
}

/// Nodes by cores used, then by number.
type Group = Tree<(Cores, NodeId), Vacancy>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Vacancy {
    node: NodeId,
    free: Resources,
    /// More than is free for one pod where GPUs are fractional.
    unheld_gpus: u32,
    depth: Depth,
}

impl Vacancy {
    fn unheld(&self) -> Resources {
        Resources { gpus: self.unheld_gpus, ..self.free }
    }
}

impl BestCase for Vacancy {
    fn best_case(self, other: Self) -> Self {
        Self {
            node: self.node.min(other.node),
            free: most_of_each(self.free, other.free),
            unheld_gpus: self.unheld_gpus.max(other.unheld_gpus),
            depth: self.depth.min(other.depth),
        }
    }
}

impl Cluster {
    /// An idle cluster with every node in [`Tier::Performance`].
    pub(super) fn new(nodes: &[Node]) -> Self {
        let devices = nodes.iter().map(Devices::of).collect();
        let mut cluster = Self { hosts: Vec::new(), kinds: Vec::new(), devices };
        let mut kinds = BTreeMap::new();
        for (number, node) in (0..).zip(nodes) {
            let cores = node.allocatable.cores;
            let kind = *kinds.entry((cores, &node.gpu_offer.resource)).or_insert_with(|| {
                let by_tier = TIERS.map(|_| Tree::new());
                cluster.kinds.push(Kind { cores, by_tier, fast: FastNodes::default() });
                cluster.kinds.len() - 1
            });
            cluster.hosts.push(Host {
                kind,
                tier: Tier::Performance,
                free: node.allocatable,
                depth: Depth::On,
                is_open: true,
            });
            cluster.list(NodeId(number));
        }
        cluster
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.hosts.len() as u32).map(NodeId)
    }

    /// How many kinds of node there are.
    pub(super) fn kinds(&self) -> usize {
        self.kinds.len()
    }

    pub(super) fn kind(&self, node: NodeId) -> usize {
        self.hosts[node.index()].kind
    }

    pub(super) fn tier(&self, node: NodeId) -> Tier {
        self.hosts[node.index()].tier
    }

    pub(super) fn free(&self, node: NodeId) -> Resources {
        self.hosts[node.index()].free
    }

    /// All that no pod holds, however it is spread over the node's GPUs.
    pub(super) fn unheld(&self, node: NodeId) -> Resources {
        let (free, devices) = (self.free(node), self.devices[node.index()].as_ref());
        Resources { gpus: devices.map_or(free.gpus, Devices::unheld), ..free }
    }

    pub(super) fn usage(&self, node: NodeId) -> Usage {
        let Host { kind, tier, free, .. } = self.hosts[node.index()];
        let allocatable = self.kinds[kind].cores;
        Usage { allocatable, requested: allocatable - free.cores, tier }
    }

    pub(super) fn pressure(&self) -> Pressure {
        Pressure::of_groups(self.kinds.iter().map(|kind| (kind.cores, kind.fast)))
    }

    /// Whether the node is open, and passes the filter in its present tier.
    pub(super) fn admits(&self, node: NodeId, filter: &Filter) -> bool {
        self.hosts[node.index()].is_open && filter.admits(node, self.tier(node))
    }

    pub(super) fn set_tier(&mut self, node: NodeId, tier: Tier) {
        self.change(node, |host| host.tier = tier);
    }

    pub(super) fn set_open(&mut self, node: NodeId, is_open: bool) {
        self.change(node, |host| host.is_open = is_open);
    }

    pub(super) fn set_readiness(&mut self, node: NodeId, readiness: Readiness) {
        let depth = match readiness {
            Readiness::On => Depth::On,
            Readiness::Due(_) => Depth::Booting,
            Readiness::Asleep { .. } => Depth::Asleep,
        };
        self.change(node, |host| host.depth = depth);
    }

    pub(super) fn take(&mut self, node: NodeId, pod: JobKey, request: Resources) {
        let gpus = self.devices[node.index()].as_mut().map(|all| all.take(pod, request.gpus));
        self.change(node, |host| {
            host.free -= request;
            host.free.gpus = gpus.unwrap_or(host.free.gpus);
        });
    }

    pub(super) fn give_back(&mut self, node: NodeId, pod: JobKey, request: Resources) {
        let gpus = self.devices[node.index()].as_mut().map(|all| all.give_back(pod));
        self.change(node, |host| {
            host.free += request;
            host.free.gpus = gpus.unwrap_or(host.free.gpus);
        });
    }

    /// Whether so many pods with this request fit at once on nodes that are `allowed`.
    pub(super) fn has_room(
        &self,
        filter: &Filter,
        request: Resources,
        pods: u64,
        allowed: impl Fn(NodeId) -> bool,
    ) -> bool {
        let mut missing = pods;
        self.any_group(filter, request, |_, tier, group| {
            let completes = |vacancy: &Vacancy| {
                if filter.admits(vacancy.node, tier) && allowed(vacancy.node) {
                    let copies = if missing == 1 { 1 } else { copies(request, vacancy.unheld()) };
                    missing = missing.saturating_sub(copies);
                }
                missing == 0
            };
            group.find(None, |vacancy| request.fits_in(vacancy.free), completes).is_some()
        })
    }

    /// Shows `is_enough` each node on which `request` is [unheld](Self::unheld), until it says so.
    pub(super) fn any_unheld(
        &self,
        filter: &Filter,
        request: Resources,
        mut is_enough: impl FnMut(NodeId) -> bool,
    ) -> bool {
        self.any_group(filter, request, |_, tier, group| {
            let accept = |it: &Vacancy| filter.admits(it.node, tier) && is_enough(it.node);
            group.find(None, |it| request.fits_in(it.unheld()), accept).is_some()
        })
    }

    /// The lowest-numbered of those that is `allowed`.
    pub(super) fn lowest_unheld(
        &self,
        filter: &Filter,
        request: Resources,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        self.lowest(filter, request, |it| request.fits_in(it.unheld()), allowed)
    }

    fn lowest(
        &self,
        filter: &Filter,
        request: Resources,
        has_room: impl Fn(&Vacancy) -> bool,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let mut lowest = None;
        self.any_group(filter, request, |_, tier, group| {
            // The group is in another order, so this bisects for the number. Its lowest goes first.
            let mut least = group.best_case().map_or(0, |it| it.node.0);
            let mut below = least + 1;
            while lowest.is_none_or(|NodeId(lowest)| least < lowest) {
                let suitable = |it: &Vacancy| it.node.0 < below && has_room(it);
                let accept = |it: &Vacancy| filter.admits(it.node, tier) && allowed(it.node);
                match group.find(None, suitable, accept) {
                    Some((_, it)) => lowest = Some(it.node),
                    None if below == u32::MAX => break,
                    None => least = below,
                }
                below = lowest.map_or(u32::MAX, |NodeId(it)| it - it.saturating_sub(least) / 2);
            }
            false
        });
        lowest
    }

    /// The `allowed` node with room, no deeper than `depth`, that scores highest. Ties go to the
    /// lowest number.
    pub(super) fn best(
        &self,
        filter: &Filter,
        request: Resources,
        depth: Depth,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let has_room = |it: &Vacancy| it.depth <= depth && request.fits_in(it.free);
        let claim = Claim { cores: request.cores, performance: filter.performance };
        let (mut pressure, mut leader) = (None, None);
        self.any_group(filter, request, |allocatable, tier, group| {
            let accept = |it: &Vacancy| filter.admits(it.node, tier) && allowed(it.node);
            if let Some(((requested, node), _)) = group.find(None, has_room, accept) {
                let pressure = *pressure.get_or_insert_with(|| self.pressure());
                let score = claim.score(Usage { allocatable, requested, tier }, pressure);
                if leader.is_none_or(|(top, best)| score > top || (score == top && node < best)) {
                    leader = Some((score, node));
                }
            }
            false
        });
        let (top, best) = leader?;
        // At 0, the clamp has made every node with room tie.
        if top > 0.0 { Some(best) } else { self.lowest(filter, request, has_room, allowed) }
    }

    /// Shows `is_enough` each group that may hold a node for such a pod, with its nodes' cores and
    /// tier, until it says so.
    #[inline]
    fn any_group(
        &self,
        filter: &Filter,
        request: Resources,
        mut is_enough: impl FnMut(Cores, Tier, &Group) -> bool,
    ) -> bool {
        filter.tiers().iter().any(|&tier| {
            self.kinds.iter().any(|kind| {
                let group = &kind.by_tier[tier as usize];
                group.best_case().is_some_and(|most| request.fits_in(most.unheld()))
                    && is_enough(kind.cores, tier, group)
            })
        })
    }

    fn change(&mut self, node: NodeId, change: impl FnOnce(&mut Host)) {
        self.unlist(node);
        change(&mut self.hosts[node.index()]);
        self.list(node);
    }

    fn list(&mut self, node: NodeId) {
        let unheld_gpus = self.unheld(node).gpus;
        let Host { kind, tier, free, depth, is_open } = self.hosts[node.index()];
        let kind = &mut self.kinds[kind];
        let used = kind.cores - free.cores;
        // A node that has been given a pod is about to be woken.
        let depth = if used > Cores::ZERO { depth.min(Depth::Booting) } else { depth };
        if is_open {
            kind.by_tier[tier as usize]
                .insert((used, node), Vacancy { node, free, unheld_gpus, depth });
        }
        if tier != Tier::Eco {
            kind.fast.count += 1;
            kind.fast.requested += u128::from(used.as_millis());
        }
    }

    fn unlist(&mut self, node: NodeId) {
        let Host { kind, tier, free, is_open, .. } = self.hosts[node.index()];
        let kind = &mut self.kinds[kind];
        let used = kind.cores - free.cores;
        if is_open {
            kind.by_tier[tier as usize].remove((used, node));
        }
        if tier != Tier::Eco {
            kind.fast.count -= 1;
            kind.fast.requested -= u128::from(used.as_millis());
        }
    }
}
