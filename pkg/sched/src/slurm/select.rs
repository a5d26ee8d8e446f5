//! Which of the free nodes a job gets.

use std::cmp::Reverse;

use kwatt_model::{NodeId, Placement, Slice};

use super::layout::Layout;
use super::need::Need;
use super::runs::{Run, best_fit, join, runs_of, size};
use crate::bits::Bits;

/// A node, and how many units of a job fit on it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Room {
    pub(super) node: u32,
    pub(super) units: u32,
}

impl Layout {
    /// Places a job in `rooms`, which are in the order of their nodes. With a `rack` size, whole
    /// nodes must all lie in one rack.
    pub(super) fn choose(
        &self,
        need: Need,
        rooms: &mut [Room],
        rack: Option<u32>,
    ) -> Option<Placement> {
        if let Need::Nodes(count) = need {
            let mut runs = runs_of(rooms.iter().map(|room| room.node));
            return self.choose_whole(&mut runs, count, rack).then(|| self.whole(&runs));
        }
        if !self.wake.is_all_on() {
            let is_on = |room: &Room| self.wake.on.contains(room.node as usize);
            let mut on: Vec<_> = rooms.iter().copied().filter(is_on).collect();
            if on.len() < rooms.len()
                && let Some(placement) = self.choose(need, &mut on, rack)
            {
                return Some(placement);
            }
        }
        if !self.weights.is_empty() {
            rooms.sort_by_key(|room| self.weight(room.node));
        }
        // Heavier nodes come into play only when the lighter ones will not do.
        let is_last_of_weight = |end: &usize| {
            let weight = |index: usize| rooms.get(index).map(|room| self.weight(room.node));
            weight(end - 1) != weight(*end)
        };
        let first_end = if self.weights.is_empty() { rooms.len().max(1) } else { 1 };
        let mut taken = (first_end..=rooms.len())
            .filter(is_last_of_weight)
            .find_map(|end| pack(need, &rooms[..end]))?;
        taken.sort_unstable_by_key(|room| room.node);
        let mut placement = Placement::default();
        for Room { node, units } in taken {
            let (cores, gpus) = need.share(units, self.capacity[node as usize]);
            placement.push(NodeId(node), cores, gpus);
        }
        Some(placement)
    }

    /// Cuts `runs` down to `count` nodes, in order, unless there are too few. Those that are on
    /// come first.
    pub(super) fn choose_whole(&self, runs: &mut Vec<Run>, count: u32, rack: Option<u32>) -> bool {
        if size(runs) < count {
            return false;
        }
        if let Some(rack) = rack {
            let mut nodes: Vec<u32> = runs.iter().cloned().flatten().collect();
            nodes.sort_unstable();
            let racks = nodes.chunk_by(|a, b| a / rack == b / rack);
            let large_enough = racks.filter(|free| free.len() >= count as usize);
            let Some(tightest) = large_enough.min_by_key(|free| free.len()) else { return false };
            *runs = runs_of(tightest.iter().copied());
        }
        if self.wake.is_all_on() {
            self.keep_best(runs, count);
            return true;
        }
        let mut nodes = Bits::with_capacity(self.len());
        runs.iter().for_each(|run| nodes.insert_range(run.start as usize..run.end as usize));
        *runs = nodes.runs_within(&self.wake.on);
        if let missing @ 1.. = count.saturating_sub(size(runs)) {
            nodes.difference_with(&self.wake.on);
            let mut asleep = nodes.runs_within(&nodes);
            self.keep_best(&mut asleep, missing);
            runs.append(&mut asleep);
        }
        self.keep_best(runs, count);
        true
    }

    fn keep_best(&self, runs: &mut Vec<Run>, count: u32) {
        if !self.weights.is_empty() {
            self.keep_lightest(runs, count);
        }
        join(runs, self.len());
        best_fit(runs, count);
    }

    /// Drops the weights that are not needed for `count` nodes.
    fn keep_lightest(&self, runs: &mut Vec<Run>, count: u32) {
        let weight = |run: &Run| self.weight(run.start);
        for index in 0..runs.len() {
            let Run { start, end } = runs[index];
            let class_end = self.class_ends[start as usize];
            if class_end < end {
                runs[index].end = class_end;
                runs.extend(self.by_class(class_end..end));
            }
        }
        let mut heaviest = None;
        while let Some(next) = runs.iter().map(weight).filter(|it| Some(*it) > heaviest).min() {
            heaviest = Some(next);
            let light = runs.iter().filter(|run| weight(run) <= next);
            if light.map(|run| run.end - run.start).sum::<u32>() >= count {
                return runs.retain(|run| weight(run) <= next);
            }
        }
    }

    /// All of each node of `runs`.
    pub(super) fn whole(&self, runs: &[Run]) -> Placement {
        let mut placement = Placement::default();
        for nodes in runs.iter().flat_map(|run| self.by_class(run.clone())) {
            let capacity = self.capacity[nodes.start as usize];
            placement.push_slice(Slice { nodes, cores: capacity.cores, gpus: capacity.gpus });
        }
        placement
    }

    /// `run`, cut where the class of its nodes changes.
    #[inline]
    pub(super) fn by_class(&self, mut run: Run) -> impl Iterator<Item = Run> {
        std::iter::from_fn(move || {
            let start = Some(run.start).filter(|start| *start < run.end)?;
            run.start = self.class_ends[start as usize].min(run.end);
            Some(start..run.start)
        })
    }
}

/// The fewest nodes that the job allows, and among those the tightest.
fn pack(need: Need, rooms: &[Room]) -> Option<Vec<Room>> {
    let mut wanted = need.units();
    let even = wanted.div_ceil(need.fixed_nodes().unwrap_or(1));
    let mut roomy: Vec<Room> = rooms.iter().copied().filter(|room| room.units >= even).collect();
    let nodes = need.fixed_nodes().unwrap_or(1);
    if roomy.len() >= nodes as usize {
        roomy.select_nth_unstable_by_key(nodes as usize - 1, |room| (room.units, room.node));
        roomy.truncate(nodes as usize);
        roomy.sort_unstable_by_key(|room| room.node);
        for (room, left) in roomy.iter_mut().zip((1..=nodes).rev()) {
            room.units = wanted.div_ceil(left);
            wanted -= room.units;
        }
        return Some(roomy);
    }

    let mut largest = rooms.to_vec();
    largest.sort_unstable_by_key(|room| (Reverse(room.units), room.node));
    let mut taken = Vec::new();
    for (index, room) in largest.iter().enumerate() {
        // Each of the nodes that must still follow gets a task at least.
        let others = need.fixed_nodes().map(|nodes| nodes - 1 - index as u32);
        if room.units >= wanted && others.is_none_or(|others| others == 0) {
            let fitting = largest[index..].iter().filter(|room| room.units >= wanted);
            taken.push(Room { units: wanted, ..*fitting.min_by_key(|room| room.units)? });
            return Some(taken);
        }
        if others == Some(0) {
            break;
        }
        let units = room.units.min(wanted - others.unwrap_or(0));
        taken.push(Room { units, ..*room });
        wanted -= units;
    }
    None
}
