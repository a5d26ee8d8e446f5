//! Nodes of which only the size is known, as a scheduler's own files list them.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use kwatt_formats::limits::LONGEST_NODE_NAME;
use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Bytes, Cores, Resources, Text};
use kwatt_physics::{Hardware, Host};

use crate::Resolver;
use crate::facts::{Facts, with_own_labels};
use crate::profile::Profile;
use crate::range::Range;
use crate::size::Size;

/// What a node offers, with nothing about its power.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NodeShape {
    /// Unique in its cluster.
    pub name: String,
    /// What jobs may hold.
    pub cores: Cores,
    /// The same; [`Bytes::UNLIMITED`] if it is not counted.
    pub memory: Bytes,
    /// Whole devices.
    pub gpus: u32,
    /// Their model, which is looked up in the catalog. Empty if it is unknown.
    pub gpu_type: Text,
}

impl From<&kwatt_slurm::Host> for NodeShape {
    fn from(host: &kwatt_slurm::Host) -> Self {
        let Resources { cores, memory, gpus } = host.resources;
        Self { name: host.name.clone(), cores, memory, gpus, gpu_type: host.gpu_type.clone() }
    }
}

impl NodeShape {
    fn facts(&self) -> Facts<'_> {
        Facts {
            cores: Some(self.cores.as_f64()),
            gpu_model: if self.gpus > 0 { &self.gpu_type } else { "" },
            gpu_count: Some(self.gpus).filter(|&count| count > 0),
            ..Facts::default()
        }
    }

    fn check(&self, source: &str) -> Result<(), InputError> {
        let Self { name, cores, gpus, .. } = self;
        if name.is_empty() || name.len() > LONGEST_NODE_NAME || name.contains(char::is_control) {
            let expected = format!("one line of 1 to {LONGEST_NODE_NAME} bytes");
            return Err(InputError::field(source, "a node's name", name, &expected));
        }
        for (what, count, range) in [
            ("cores", cores.as_f64(), Range::CORES),
            ("GPUs", (*gpus).into(), Range::GPUS.or_zero()),
        ] {
            if !range.contains(count) {
                let problem =
                    format!("node {} has {count} {what}, expected {range}", excerpt(name));
                return Err(InputError::new(source, problem));
            }
        }
        Ok(())
    }
}

pub(crate) fn hosts(
    resolver: &Resolver,
    source: &str,
    nodes: Vec<NodeShape>,
    profile: Option<&Profile>,
) -> Result<Vec<Host>, InputError> {
    check(source, &nodes)?;
    let profiled = profile.map(Profile::host);
    let states_gpus = nodes.iter().any(|node| node.gpus > 0);
    if profiled.as_ref().is_none_or(|host| host.hardware.gpu_count == 0) {
        warn_of_unknown_gpus(resolver, source, &nodes);
    }

    let (mut templates, mut size) = (HashMap::new(), Size::default());
    let host = |node: &NodeShape| {
        let facts = node.facts();
        let vendor = Some(resolver.model(None, facts).vendor());
        let labels = with_own_labels(Facts { vendor, ..facts }.labels(), &node.name);
        let class = resolver.class_of(&labels).filter(|_| profiled.is_none());
        let template = match templates.entry((class, node.gpus, Text::from(facts.gpu_model))) {
            Entry::Occupied(slot) => slot.into_mut(),
            Entry::Vacant(slot) => {
                let model = resolver.model(class, facts);
                let stated = model.host(Arc::new(model.hardware()), node.memory);
                slot.insert(match &profiled {
                    Some(profiled) if states_gpus => with_gpus_of(stated, profiled),
                    Some(profiled) => profiled.clone(),
                    None => stated,
                })
            }
        };
        let mut host = template.clone();
        let (cores, memory) = (node.cores, node.memory);
        host.node.name.clone_from(&node.name);
        host.node.labels.extend(labels);
        host.node.cores = cores;
        host.node.allocatable = Resources { cores, memory, ..host.node.allocatable };
        size.add(&host, 1).map_err(|excess| {
            InputError::new(source, format_args!("node {} {excess}", excerpt(&node.name)))
        })?;
        Ok(host)
    };
    nodes.iter().map(host).collect()
}

fn check(source: &str, nodes: &[NodeShape]) -> Result<(), InputError> {
    if !Range::NODES.contains(nodes.len() as f64) {
        let problem = format!("has {} nodes, expected {}", nodes.len(), Range::NODES);
        return Err(InputError::new(source, problem));
    }
    let mut names = HashSet::new();
    for node in nodes {
        node.check(source)?;
        if !names.insert(&node.name) {
            let problem = format!("repeats the node name {}", excerpt(&node.name));
            return Err(InputError::new(source, problem));
        }
    }
    Ok(())
}

fn warn_of_unknown_gpus(resolver: &Resolver, source: &str, nodes: &[NodeShape]) {
    let types: BTreeSet<_> = nodes.iter().map(|node| node.facts().gpu_model).collect();
    for name in types {
        if !name.is_empty() && resolver.catalog().gpus.find(name).is_none() {
            let name = excerpt(name);
            tracing::warn!("{source}: the GPU {name} is not in the catalog, so it is generic");
        }
    }
}

/// The hardware of `profiled` with as many GPUs as `stated` has. They are the profile's own, if it
/// has any.
fn with_gpus_of(mut stated: Host, profiled: &Host) -> Host {
    let Hardware { gpu, gpu_count, identity, .. } = &*stated.hardware;
    let mut hardware = Hardware { gpu_count: *gpu_count, ..(*profiled.hardware).clone() };
    if profiled.hardware.gpu_count == 0 && *gpu_count > 0 {
        hardware.gpu = gpu.clone();
        hardware.identity.family.clone_from(&identity.family);
        hardware.identity.gpu_vendor.clone_from(&identity.gpu_vendor);
        hardware.identity.gpu_product.clone_from(&identity.gpu_product);
        hardware.identity.gpu_provenance.clone_from(&identity.gpu_provenance);
    }
    stated.hardware = Arc::new(hardware);
    stated
}
