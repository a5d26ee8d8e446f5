//! Shares out the power above the floors, by moving nodes between levels of caps.
//!
//! The highest nodes are lowered first and the lowest raised first, so all stay within one level of
//! each other. Only as many nodes change as it takes, which keeps an event cheap on a large site.

use std::collections::BTreeSet;

use kwatt_model::{JobKey, NodeId, Watts};
use kwatt_physics::Host;
use serde::{Deserialize, Serialize};

use super::seat::Seat;
use super::{Nanowatts, nanowatts};
use crate::{Cap, Caps};

/// Caps aim at this fraction of the budget below it, and stay as they are while within twice that.
/// Small jobs then come and go without a change on other nodes.
const SLACK: Nanowatts = 1_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Levels {
    nodes: Vec<Standing>,
    /// The nodes with jobs, by level. The first has the lowest caps, and the last none. A job
    /// goes at the speed of its slowest node, so its nodes stand together, and move together.
    by_level: Vec<BTreeSet<Member>>,
    /// What all nodes may draw above their floors.
    extra: Nanowatts,
    changed: Vec<NodeId>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Standing {
    /// Its level and its main job.
    place: Option<(usize, JobKey)>,
    terms: Terms,
    /// Those that it was last given.
    caps: [Option<Watts>; 2],
    is_changed: bool,
}

/// What a node may draw above its floor at a level, and the CPU and GPU caps that see to it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Terms {
    extra: Nanowatts,
    caps: [Option<Watts>; 2],
}

/// A job's key and then a node, as one number, which a search compares at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Member(u64);

impl Member {
    fn new(job: JobKey, node: NodeId) -> Self {
        Self(u64::from(job.0) << 32 | u64::from(node.0))
    }

    fn parts(self) -> (JobKey, NodeId) {
        (JobKey((self.0 >> 32) as u32), NodeId(self.0 as u32))
    }
}

impl Levels {
    /// A small cluster needs fine levels to use its budget. A large one fills it with the mix of
    /// two coarse levels, and fewer of its nodes change for each job.
    pub(super) fn new(nodes: usize) -> Self {
        let steps = (4_096 / nodes.max(1)).clamp(4, 256);
        let by_level = vec![BTreeSet::new(); steps + 1];
        Self { nodes: vec![Standing::default(); nodes], by_level, extra: 0, changed: Vec::new() }
    }

    #[inline]
    pub(super) fn note_change(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.nodes[node.index()].is_changed, true) {
            self.changed.push(node);
        }
    }

    pub(super) fn share_out<E>(
        &mut self,
        budget: Nanowatts,
        floors: Nanowatts,
        seats: &[Seat],
        hosts: &[Host],
        mut set: impl FnMut(NodeId, Caps) -> Result<(), E>,
    ) -> Result<(), E> {
        let top = self.by_level.len() - 1;
        let terms =
            |node: NodeId, level| terms(&seats[node.index()], &hosts[node.index()], level, top);
        let usual = self.highest().map_or(top, |(level, _)| level);
        for index in 0..self.changed.len() {
            let node = self.changed[index];
            let (level, former) = self.nodes[node.index()].place.unzip();
            let level = level.unwrap_or(usual);
            let place = seats[node.index()].main_job(former).map(|job| (level, job));
            self.put(node, place, place.map(|_| terms(node, level)).unwrap_or_default());
        }

        let (room, slack) = (budget - floors, budget / SLACK);
        let is_over = self.extra > room;
        let is_under = self.extra < room - 2 * slack;
        while is_over
            && self.extra > room - slack
            && let Some((level @ 1.., (job, node))) = self.highest()
        {
            self.put(node, Some((level - 1, job)), terms(node, level - 1));
        }
        while is_under
            && let Some((level, (job, node))) = self.lowest().filter(|(level, _)| *level < top)
            && let raised = terms(node, level + 1)
            && self.extra - self.nodes[node.index()].terms.extra + raised.extra <= room - slack
        {
            self.put(node, Some((level + 1, job)), raised);
        }

        for node in self.changed.drain(..) {
            let standing = &mut self.nodes[node.index()];
            standing.is_changed = false;
            // A node without jobs keeps its caps, which hold nothing back.
            let caps = standing.place.map_or(standing.caps, |_| standing.terms.caps);
            if std::mem::replace(&mut standing.caps, caps) != caps {
                let [cpu, gpu] = caps.map(|cap| cap.map(Cap::Power));
                set(node, Caps { cpu, gpu })?;
            }
        }
        Ok(())
    }

    fn highest(&self) -> Option<(usize, (JobKey, NodeId))> {
        self.by_level
            .iter()
            .enumerate()
            .rev()
            .find_map(|(level, it)| Some((level, it.last()?.parts())))
    }

    fn lowest(&self) -> Option<(usize, (JobKey, NodeId))> {
        self.by_level.iter().enumerate().find_map(|(level, it)| Some((level, it.first()?.parts())))
    }

    fn put(&mut self, node: NodeId, place: Option<(usize, JobKey)>, terms: Terms) {
        let standing = &mut self.nodes[node.index()];
        self.extra += terms.extra - std::mem::replace(&mut standing.terms, terms).extra;
        let old = std::mem::replace(&mut standing.place, place);
        if old != place {
            old.map(|(level, job)| self.by_level[level].remove(&Member::new(job, node)));
            place.map(|(level, job)| self.by_level[level].insert(Member::new(job, node)));
            self.note_change(node);
        }
    }
}

#[inline]
fn terms(seat: &Seat, host: &Host, level: usize, top: usize) -> Terms {
    let cap = |least: Watts, most: Watts| {
        (level < top && least < most).then(|| least + (most - least) * (level as f64 / top as f64))
    };
    let (least, most) = seat.cpu;
    let hungriest = if host.hardware.gpu_count > 0 { seat.hungriest_gpu() } else { Watts::ZERO };
    let (cpu, gpu) = (cap(least, most), cap(host.hardware.gpu.cap.min, hungriest));
    let ceiling = seat.ceiling(host, cpu.unwrap_or(most), gpu.unwrap_or(seat.limits.gpu_cap));
    Terms { extra: nanowatts(ceiling) - seat.floor(), caps: [cpu, gpu] }
}
