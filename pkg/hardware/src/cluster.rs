//! What a cluster file describes.

use kwatt_model::Behaviour;
use kwatt_physics::{Facility, Host};

use crate::facts::HOSTNAME;

/// Nodes and the room that they stand in.
#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// In the order of the file. There is at least one, and their names differ.
    pub members: Vec<Member>,
    /// The file's figures over those of the environment.
    pub facility: Facility,
}

/// One node of a cluster.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    /// The node and its hardware.
    pub host: Host,
    /// The load on all its CPUs and GPUs while no workload runs.
    pub base_load: Option<Behaviour>,
}

/// A host like `template`, with this name.
pub(crate) fn named(template: &Host, name: String) -> Host {
    let mut host = template.clone();
    host.node.labels.insert(HOSTNAME.to_owned(), name.clone());
    host.node.name = name;
    host
}
