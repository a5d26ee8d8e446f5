//! What a site tells about itself. A report is a copy, to be used outside the site's task.

use std::collections::BTreeSet;

use kwatt_engine::{ClusterSnapshot, NodeSnapshot};
use kwatt_model::{Cores, Joules, Span, Text, Tier, Time};

use super::{ControlLog, JobCounters, Origin, PodCounts};

/// The cluster and its nodes at one instant.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SiteReport {
    /// The totals.
    pub cluster: ClusterSnapshot,
    /// Each node, in the order of their names.
    pub nodes: Vec<NodeReport>,
    /// How much simulated time the control plane is behind.
    pub lag: Span,
    /// The pods of all runs so far.
    pub jobs: JobCounters,
}

/// One node at one instant.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NodeReport {
    /// Its name.
    pub name: Text,
    /// The instant.
    pub time: Time,
    /// How it came to be.
    pub origin: Origin,
    /// Whether the API server lists it.
    pub is_listed: bool,
    /// All its cores.
    pub cores: Cores,
    /// Its hardware, load and readings. The energy includes that of hardware it had before.
    pub snapshot: NodeSnapshot,
    /// The pods that are bound to it.
    pub pods: PodCounts,
    /// What controllers have asked of it.
    pub controls: ControlLog,
    /// The hardware classes that it has had and no longer has.
    pub former_classes: BTreeSet<String>,
}

/// What a scheduler needs to know of a node.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Its name.
    pub name: Text,
    /// The cores that pods may request in total.
    pub allocatable: Cores,
    /// The cores that the pods bound to it request.
    pub requested: Cores,
    /// What the power policy has made of it, or else what its label says.
    pub tier: Tier,
}

/// The energy of one pod.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PodEnergy {
    /// The pod, as `namespace/name`.
    pub pod: Text,
    /// Its node.
    pub node: Text,
    /// What it has used.
    pub energy: Joules,
}
