//! What a job must hold, and what that takes of one node.

use kwatt_model::slurm::Tres;
use kwatt_model::{Bytes, Cores, Demand, Memory, Placement, Resources, Slice, Tasks};
use serde::{Deserialize, Serialize};

use crate::Unfit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Need {
    /// Whole nodes.
    Nodes(u32),
    /// Cores anywhere, each with its share of its node's GPUs.
    Cores(u32),
    Tasks(Tasks),
}

impl Need {
    pub(crate) fn of(demand: &Demand, nodes_have_one_core: bool) -> Result<Self, Unfit> {
        match *demand {
            Demand::Nodes(0) => Err(Unfit::Empty { unit: "node" }),
            Demand::Cores(0) => Err(Unfit::Empty { unit: "core" }),
            Demand::Nodes(nodes) => Ok(Self::Nodes(nodes)),
            Demand::Cores(cores) if nodes_have_one_core => Ok(Self::Nodes(cores)),
            Demand::Cores(cores) => Ok(Self::Cores(cores)),
            Demand::Tasks(ref tasks) if tasks.count == 0 || tasks.cores == 0 => {
                Err(Unfit::Empty { unit: "core" })
            }
            Demand::Tasks(ref tasks) => {
                let nodes = tasks.nodes.map(|nodes| nodes.clamp(1, tasks.count));
                Ok(Self::Tasks(Tasks { nodes, ..**tasks }))
            }
            Demand::Pod(_) => Err(Unfit::WrongKind { asked: "a pod", scheduled: "batch jobs" }),
        }
    }

    #[inline]
    pub(super) fn is_whole(self) -> bool {
        matches!(self, Self::Nodes(_))
    }

    /// How many pieces the job is made of: nodes, cores or tasks.
    #[inline]
    pub(crate) fn units(self) -> u32 {
        match self {
            Self::Nodes(count) | Self::Cores(count) | Self::Tasks(Tasks { count, .. }) => count,
        }
    }

    /// The number of nodes, if the job leaves no choice.
    #[inline]
    pub(crate) fn fixed_nodes(self) -> Option<u32> {
        match self {
            Self::Nodes(nodes) => Some(nodes),
            Self::Cores(_) => None,
            Self::Tasks(tasks) => tasks.nodes,
        }
    }

    /// How many units fit on a node that has so much `free` of its `capacity`.
    #[inline]
    pub(crate) fn units_in(self, free: Resources, capacity: Resources) -> u32 {
        match self {
            Self::Nodes(_) => u32::from(free == capacity),
            Self::Cores(_) => free.cores.floor(),
            Self::Tasks(tasks) if tasks.gpus_per_node > free.gpus => 0,
            Self::Tasks(tasks) => {
                let cores = match tasks.memory {
                    Memory::PerNode(memory) if memory > free.memory => 0,
                    Memory::PerNode(_) => u64::MAX,
                    Memory::PerCore(each) => {
                        free.memory.get().checked_div(each.get()).unwrap_or(u64::MAX)
                    }
                };
                let cores = cores.min(free.cores.floor().into()) as u32;
                (cores / tasks.cores).min(tasks.most_per_node.unwrap_or(u32::MAX))
            }
        }
    }

    /// What a node must have free for [`units_in`](Self::units_in) to reach so many `units`, unless
    /// the job takes whole nodes. `None` if no node will do.
    pub(super) fn least_for(self, units: u32) -> Option<Resources> {
        let Self::Tasks(tasks) = self else {
            return Some(Resources { cores: Cores::whole(units), ..Resources::default() });
        };
        let cores = units.checked_mul(tasks.cores)?;
        let memory = match tasks.memory {
            Memory::PerNode(memory) => memory,
            Memory::PerCore(each) => Bytes::new(each.get().checked_mul(cores.into())?),
        };
        let least = Resources { cores: Cores::whole(cores), memory, gpus: tasks.gpus_per_node };
        tasks.most_per_node.is_none_or(|most| units <= most).then_some(least)
    }

    /// The cores and GPUs that so many units take of a node.
    #[inline]
    pub(crate) fn share(self, units: u32, capacity: Resources) -> (Cores, u32) {
        match self {
            Self::Nodes(_) => (capacity.cores, capacity.gpus),
            Self::Cores(_) => {
                let all = u64::from(capacity.cores.floor().max(1));
                (Cores::whole(units), (u64::from(units) * u64::from(capacity.gpus) / all) as u32)
            }
            Self::Tasks(tasks) => (Cores::whole(units * tasks.cores), tasks.gpus_per_node),
        }
    }

    /// What the job holds of each node of `slice`.
    #[inline]
    pub(crate) fn held(self, slice: &Slice, capacity: Resources) -> Resources {
        let memory = match self {
            Self::Nodes(_) => return capacity,
            Self::Cores(_) => Bytes::ZERO,
            Self::Tasks(Tasks { memory: Memory::PerNode(memory), .. }) => memory,
            Self::Tasks(Tasks { memory: Memory::PerCore(each), .. }) => {
                Bytes::new(each.get().saturating_mul(slice.cores.floor().into()))
            }
        };
        Resources { cores: slice.cores, memory, gpus: slice.gpus }
    }

    /// What the job needs to have on one node what it has on each of `slice`.
    pub(super) fn part(self, slice: &Slice) -> Self {
        let (cores, each, memory) = match self {
            Self::Nodes(_) => return Self::Nodes(1),
            Self::Cores(_) => (slice.cores.floor(), 1, Memory::PerNode(Bytes::ZERO)),
            Self::Tasks(tasks) => (slice.cores.floor(), tasks.cores, tasks.memory),
        };
        Self::Tasks(Tasks {
            count: cores / each,
            cores: each,
            nodes: Some(1),
            most_per_node: None,
            memory,
            gpus_per_node: slice.gpus,
        })
    }

    /// What limits count for the job before it has nodes, if these are like `node`.
    pub(super) fn asks(self, node: Resources) -> Tres {
        let least_nodes = || self.units().div_ceil(self.units_in(node, node).max(1));
        let nodes = u64::from(self.fixed_nodes().unwrap_or_else(least_nodes));
        match self {
            Self::Nodes(_) => counted(node, nodes),
            Self::Cores(cores) => Tres { nodes, cores: cores.into(), ..Tres::default() },
            Self::Tasks(tasks) => {
                let cores = u64::from(tasks.count) * u64::from(tasks.cores);
                let memory = match tasks.memory {
                    Memory::PerNode(each) => each.get().saturating_mul(nodes),
                    Memory::PerCore(each) => each.get().saturating_mul(cores),
                };
                Tres { nodes, cores, memory, gpus: nodes * u64::from(tasks.gpus_per_node) }
            }
        }
    }

    /// What limits and billing count for the job once it runs.
    pub(super) fn holds(self, placement: &Placement, capacity: &[Resources]) -> Tres {
        let on_slice = |slice: &Slice| {
            let each = self.held(slice, capacity[slice.nodes.start as usize]);
            counted(each, slice.nodes.len() as u64)
        };
        placement
            .slices()
            .iter()
            .map(on_slice)
            .fold(Tres::default(), |sum, part| sum.zip(part, u64::saturating_add))
    }
}

/// So many times `each`. The memory of a node that states none does not count.
pub(super) fn counted(each: Resources, nodes: u64) -> Tres {
    let memory = if each.memory == Bytes::UNLIMITED { 0 } else { each.memory.get() };
    Tres {
        nodes,
        cores: u64::from(each.cores.floor()) * nodes,
        memory: memory.saturating_mul(nodes),
        gpus: u64::from(each.gpus) * nodes,
    }
}
