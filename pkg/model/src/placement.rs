//! Where a job runs.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Cores, NodeId};

/// The same share of each node in a run of neighbours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    /// The nodes' numbers.
    pub nodes: Range<u32>,
    /// Cores held on each.
    pub cores: Cores,
    /// GPU units held on each.
    pub gpus: u32,
}

/// Everything that a job holds. No node appears twice.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement(SmallVec<[Slice; 1]>);

/// Most placements are one slice, and a derived clone would go through an iterator for it.
impl Clone for Placement {
    #[inline]
    fn clone(&self) -> Self {
        Self(match self.slices() {
            [only] => SmallVec::from_buf([only.clone()]),
            several => SmallVec::from_vec(several.to_vec()),
        })
    }
}

impl Placement {
    /// A share of one node.
    #[inline]
    pub fn on(node: NodeId, cores: Cores, gpus: u32) -> Self {
        let mut placement = Self::default();
        placement.push(node, cores, gpus);
        placement
    }

    /// Adds a share of one more node.
    #[inline]
    pub fn push(&mut self, node: NodeId, cores: Cores, gpus: u32) {
        self.push_slice(Slice { nodes: node.0..node.0 + 1, cores, gpus });
    }

    /// Adds the same share of each node in a run.
    #[inline]
    pub fn push_slice(&mut self, slice: Slice) {
        let Slice { ref nodes, cores, gpus } = slice;
        match self.0.last_mut() {
            Some(last) if (last.nodes.end, last.cores, last.gpus) == (nodes.start, cores, gpus) => {
                last.nodes.end = nodes.end;
            }
            _ => self.0.push(slice),
        }
    }

    /// The runs of equal shares, in the order they were added.
    #[inline]
    pub fn slices(&self) -> &[Slice] {
        &self.0
    }

    /// Each node, with the slice that it belongs to.
    #[inline]
    pub fn shares(&self) -> impl Iterator<Item = (NodeId, &Slice)> {
        self.0.iter().flat_map(|slice| slice.nodes.clone().map(move |node| (NodeId(node), slice)))
    }

    /// Each node.
    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.shares().map(|(node, _)| node)
    }

    /// The cores held on all nodes together.
    #[inline]
    pub fn cores(&self) -> Cores {
        let millis =
            |slice: &Slice| slice.cores.as_millis().saturating_mul(slice.nodes.len() as u64);
        self.0.iter().map(|slice| Cores::from_millis(millis(slice))).sum()
    }

    /// The GPU units held on all nodes together.
    #[inline]
    pub fn gpus(&self) -> u64 {
        self.0.iter().map(|slice| u64::from(slice.gpus) * slice.nodes.len() as u64).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_with_equal_shares_merge() {
        let mut placement = Placement::default();
        for (node, cores) in [(3, 8), (4, 8), (5, 2), (7, 2)] {
            placement.push(NodeId(node), Cores::whole(cores), 1);
        }
        let runs: Vec<_> = placement.slices().iter().map(|slice| slice.nodes.clone()).collect();
        assert_eq!(runs, [3..5, 5..6, 7..8]);
        assert_eq!((placement.cores(), placement.gpus()), (Cores::whole(20), 4));
    }
}
