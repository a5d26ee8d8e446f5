//! Bounds on when nodes will have how much free, which rule out most nodes unseen.
//!
//! The nodes of one kind and tier are the leaves of a binary tree in a flat array. The bounds are
//! coarse, in eighths of a node and in whole seconds, so that a change moves few of them.

use kwatt_model::{NodeId, Resources, Tier, Time};
use serde::{Deserialize, Serialize};

use super::Step;

/// From none to eight eighths.
const LEVELS: usize = 9;

/// The nodes of one kind.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Index {
    /// In order.
    nodes: Vec<NodeId>,
    /// An eighth of the most that any of them has.
    eighth: [u64; 3],
    /// The root is at 1, and the children of `i` at `2i` and `2i + 1`. Empty until a tier is used.
    by_tier: [Vec<Soonest>; 3],
}

/// For cores, memory and GPUs, and for each level: the second in which a pod first ends and leaves
/// that much free on its node.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Soonest([[i32; LEVELS]; 3]);

const NEVER: i32 = i32::MAX;
const NO_END: Soonest = Soonest([[NEVER; LEVELS]; 3]);

/// What a search looks for.
pub(super) trait Quest {
    /// Whether nodes are worth a look that have room no sooner, and numbers no lower, than these.
    fn may_gain_from(&self, bound: (Time, NodeId)) -> bool;

    fn look_at(&mut self, node: NodeId);
}

fn amounts(resources: Resources) -> [u64; 3] {
    [resources.cores.as_millis(), resources.memory.get(), resources.gpus.into()]
}

impl Index {
    pub(super) fn new(nodes: Vec<NodeId>, largest: Resources) -> Self {
        let eighth = amounts(largest).map(|all| all.div_ceil(LEVELS as u64 - 1).max(1));
        Self { nodes, eighth, by_tier: Default::default() }
    }

    /// Replaces what a tier has of the node at `place` with the steps of its pods' `ends`.
    pub(super) fn set(&mut self, place: usize, tier: Tier, ends: &[Step]) {
        let (mut soonest, mut reached) = (NO_END, [0; 3]);
        for &Step { time, free } in ends {
            let second = time.offset().as_micros().div_euclid(1_000_000);
            let second = second.clamp(i32::MIN.into(), (NEVER - 1).into()) as i32;
            for (resource, level) in self.levels(free).into_iter().enumerate() {
                while reached[resource] <= level.min(LEVELS - 1) {
                    soonest.0[resource][reached[resource]] = second;
                    reached[resource] += 1;
                }
            }
        }

        let leaves = self.leaves();
        let tree = &mut self.by_tier[tier as usize];
        tree.resize(2 * leaves, NO_END);
        let mut at = leaves + place;
        while at > 0 && tree[at] != soonest {
            tree[at] = soonest;
            let both = soonest.0.as_flattened_mut().iter_mut().zip(tree[at ^ 1].0.as_flattened());
            both.for_each(|(own, sibling)| *own = (*own).min(*sibling));
            at /= 2;
        }
    }

    /// Shows `quest` the nodes on which an end may leave room for `request`, the most promising
    /// first. All that comes before `from` counts as coming then.
    pub(super) fn search(
        &self,
        tier: Tier,
        request: Resources,
        from: Time,
        quest: &mut impl Quest,
    ) {
        let (tree, levels) = (&self.by_tier[tier as usize], self.levels(request));
        let leaves = self.leaves();
        let bound = |at: usize| {
            let Soonest([cores, memory, gpus]) = tree.get(at)?;
            let second =
                cores.get(levels[0])?.max(memory.get(levels[1])?).max(gpus.get(levels[2])?);
            let first_leaf = at << (leaves.ilog2() - at.ilog2());
            let lowest = *self.nodes.get(first_leaf - leaves).filter(|_| *second != NEVER)?;
            Some(((Time::from_secs((*second).into()).max(from), lowest), at))
        };
        let mut branches = smallvec::SmallVec::<[_; 24]>::from_iter(bound(1));
        while let Some((best_case, at)) = branches.pop() {
            if !quest.may_gain_from(best_case) {
                continue;
            }
            if at >= leaves {
                quest.look_at(best_case.1);
            } else {
                let (left, right) = (bound(2 * at), bound(2 * at + 1));
                branches.extend(left.max(right).into_iter().chain(left.min(right)));
            }
        }
    }

    fn leaves(&self) -> usize {
        self.nodes.len().next_power_of_two()
    }

    fn levels(&self, resources: Resources) -> [usize; 3] {
        let amounts = amounts(resources);
        std::array::from_fn(|it| amounts[it].div_ceil(self.eighth[it]).min(LEVELS as u64) as usize)
    }
}
