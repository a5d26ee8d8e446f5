//! What a cluster file describes.

use std::iter::repeat_n;
use std::sync::Arc;

use kwatt_model::{Behaviour, Labels, Resources};
use kwatt_physics::{Facility, Host};

use crate::Devices;
use crate::annotations::PROFILE;
use crate::facts::HOSTNAME;

/// Nodes and the room that they stand in.
#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// A ClusterSpec's name. Other files have none.
    pub name: Option<String>,
    /// In the order of the file. There is at least one, and their names differ.
    pub members: Vec<Member>,
    /// Whether that order numbers the nodes. If not, that of their names does.
    pub keeps_order: bool,
    /// The file's figures over those of the environment.
    pub facility: Facility,
    /// In the order of the members.
    pub(crate) groups: Vec<Group>,
}

impl Cluster {
    /// The number of a ClusterSpec's pools, of an inventory's entries, or of the runs of equal
    /// nodes in a list.
    pub fn pools(&self) -> usize {
        self.groups.len()
    }

    /// Each member's host, with the rest of its Node object.
    pub fn registrations(&self) -> impl Iterator<Item = (&Host, &Registration)> {
        let each = self.groups.iter().flat_map(|group| repeat_n(&group.registration, group.size));
        self.members.iter().map(|member| &member.host).zip(each)
    }
}

/// The members of one pool, entry or run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Group {
    pub(crate) size: usize,
    pub(crate) registration: Registration,
}

/// What a Kubernetes Node object has beyond its [`Host`].
#[derive(Debug, Clone, PartialEq)]
pub struct Registration {
    /// The file's, and those that let [`Resolver::host`](crate::Resolver::host) find the same host.
    pub annotations: Labels,
    /// What the node has beyond what pods may request.
    pub reserved: Resources,
    /// Quantities of resources that play no part in the simulation.
    pub extended_resources: Labels,
    /// Whether the Node is marked and tainted as KWOK's.
    pub is_kwok: bool,
}

impl Registration {
    /// The name of the node's profile, if it has one.
    pub fn profile(&self) -> Option<&str> {
        self.annotations.get(PROFILE).map(String::as_str)
    }
}

/// One node of a cluster.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    /// The node and its hardware.
    pub host: Host,
    /// The load on all its CPUs and GPUs while no workload runs.
    pub base_load: Option<Behaviour>,
    /// What its files show, if it is a ClusterSpec's. The members of a pool share one.
    pub devices: Option<Arc<Devices>>,
}

impl From<Host> for Member {
    fn from(host: Host) -> Self {
        Self { host, base_load: None, devices: None }
    }
}

/// A host like `template`, with this name.
pub(crate) fn named(template: &Host, name: String) -> Host {
    let mut host = template.clone();
    host.node.labels.insert(HOSTNAME.to_owned(), name.clone());
    host.node.name = name;
    host
}
