//! What is free right now.

use kwatt_model::{Cores, NodeId, Placement, Resources};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::need::Need;
use super::select::Room;
use crate::bits::Bits;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Nodes {
    pub(super) free: Vec<Resources>,
    /// Those with no job.
    pub(super) idle: Bits,
    /// Those with no job, or a core to spare.
    pub(super) open: Bits,
    /// Those with a job that did not ask for the whole node.
    pub(super) shared: Bits,
}

impl Nodes {
    pub(super) fn idle(layout: &Layout) -> Self {
        let all: Bits = (0..layout.len()).collect();
        let shared = Bits::with_capacity(layout.len());
        Self { free: layout.capacity.clone(), idle: all.clone(), open: all, shared }
    }

    pub(super) fn take(&mut self, layout: &Layout, need: Need, placement: &Placement) {
        if need.is_whole() {
            return self.set_whole(layout, placement, false);
        }
        for (node, slice) in placement.shares() {
            self.free[node.index()] -= need.held(slice, layout.capacity[node.index()]);
            self.classify(layout, node);
        }
    }

    pub(super) fn give_back(&mut self, layout: &Layout, need: Need, placement: &Placement) {
        if need.is_whole() {
            return self.set_whole(layout, placement, true);
        }
        for (node, slice) in placement.shares() {
            self.free[node.index()] += need.held(slice, layout.capacity[node.index()]);
            self.classify(layout, node);
        }
    }

    fn set_whole(&mut self, layout: &Layout, placement: &Placement, is_idle: bool) {
        for slice in placement.slices() {
            let nodes = slice.nodes.start as usize..slice.nodes.end as usize;
            self.idle.set_range(nodes.clone(), is_idle);
            self.open.set_range(nodes.clone(), is_idle);
            match is_idle {
                true => self.free[nodes.clone()].copy_from_slice(&layout.capacity[nodes]),
                false => self.free[nodes].fill(Resources::default()),
            }
        }
    }

    /// Sorts a node that a job has shared, or now shares.
    #[inline]
    fn classify(&mut self, layout: &Layout, node: NodeId) {
        let (node, free) = (node.index(), self.free[node.index()]);
        let is_idle = free == layout.capacity[node];
        self.idle.set(node, is_idle);
        self.open.set(node, is_idle || free.cores >= Cores::whole(1));
        self.shared.set(node, !is_idle);
    }

    /// The nodes of `among` on which some of a job fits.
    pub(super) fn rooms<'a>(
        &'a self,
        layout: &'a Layout,
        need: Need,
        among: &Bits,
    ) -> impl Iterator<Item = Room> + use<'a> {
        let mut nodes = if need.is_whole() { &self.idle } else { &self.open }.clone();
        nodes.intersect_with(among);
        let room = move |node: usize| Room {
            node: node as u32,
            units: need.units_in(self.free[node], layout.capacity[node]),
        };
        nodes.0.into_ones().map(room).filter(|room| room.units > 0)
    }

    /// Where among these nodes a job would start now.
    pub(super) fn place(
        &self,
        layout: &Layout,
        need: Need,
        among: &Bits,
        rack: Option<u32>,
    ) -> Option<Placement> {
        if let Need::Nodes(count) = need {
            let mut runs = self.idle.runs_within(among);
            return layout.choose_whole(&mut runs, count, rack).then(|| layout.whole(&runs));
        }
        layout.choose(need, &mut self.rooms(layout, need, among).collect::<Vec<_>>(), rack)
    }
}

impl Layout {
    /// Whether a job would fit on these nodes if they were idle.
    pub(super) fn could_hold(&self, need: Need, among: &Bits) -> bool {
        if need.is_whole() {
            return among.has_at_least(need.units());
        }
        let nodes = need.fixed_nodes().map(|nodes| nodes as usize);
        let mut units = (among.ones())
            .map(|node| u64::from(need.units_in(self.capacity[node], self.capacity[node])))
            .filter(|units| *units > 0);
        let wanted = u64::from(need.units());
        let Some(nodes) = nodes else {
            return units
                .scan(0, |sum, units| Some(std::mem::replace(sum, *sum + units) + units))
                .any(|sum| sum >= wanted);
        };
        // The first nodes nearly always settle it, and spare a look at the rest.
        let mut best: Vec<u64> = units.by_ref().take(nodes).collect();
        if best.iter().sum::<u64>() < wanted {
            best.extend(units);
            best.sort_unstable_by(|a, b| b.cmp(a));
            best.truncate(nodes);
        }
        best.len() == nodes && best.iter().sum::<u64>() >= wanted
    }
}
