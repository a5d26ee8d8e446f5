//! Cluster files that list each node with its size: a SimGrid platform, `slurm.conf`, and the openb
//! node list.

use kwatt_formats::InputError;
use kwatt_formats::openb::{self, GPU_MODEL};
use kwatt_formats::text::Source;
use kwatt_model::{Bytes, GpuOffer, Labels, Resources};
use kwatt_physics::Host;
use kwatt_slurm::SlurmConf;

use crate::annotations::MEMORY;
use crate::cluster::{Cluster, Group, Member, Registration};
use crate::{NodeShape, Resolver, platform};

/// The cluster in `text`, if that is one of these files.
pub(crate) fn read(
    resolver: &Resolver,
    source: &str,
    text: &str,
) -> Result<Option<Cluster>, InputError> {
    let hosts = if platform::is(text) {
        platform::hosts(resolver, source, text)?
    } else if SlurmConf::is(text) {
        let conf = SlurmConf::parse(source, text)?;
        resolver.hosts(source, conf.hosts().iter().map(NodeShape::from), None)?
    } else if let Some(nodes) = openb::nodes(&Source::from_text(source, text))? {
        openb_hosts(resolver, source, &nodes)?
    } else {
        return Ok(None);
    };
    let runs = hosts.chunk_by(|one, other| one.node.allocatable == other.node.allocatable);
    let group = |run: &[Host]| Group { size: run.len(), registration: registration(&run[0]) };
    let groups = runs.map(group).collect();
    let members = hosts.into_iter().map(Member::from).collect();
    let facility = resolver.facility();
    Ok(Some(Cluster { name: None, members, keeps_order: true, facility, groups }))
}

fn openb_hosts(
    resolver: &Resolver,
    source: &str,
    nodes: &[openb::Node],
) -> Result<Vec<Host>, InputError> {
    let shapes = nodes.iter().map(|node| {
        let Resources { cores, memory, gpus } = node.resources;
        NodeShape { name: node.name.clone(), cores, memory, gpus, gpu_type: node.model.clone() }
    });
    let mut hosts = resolver.hosts(source, shapes, None)?;
    for (host, node) in hosts.iter_mut().zip(nodes).filter(|(_, node)| !node.model.is_empty()) {
        host.node.labels.insert(GPU_MODEL.into(), node.model.to_string());
    }
    Ok(hosts)
}

fn registration(host: &Host) -> Registration {
    let memory = Some(host.node.allocatable.memory).filter(|&memory| memory != Bytes::UNLIMITED);
    let gibibytes = memory.map(|memory| memory.get() as f64 / f64::from(1 << 30));
    Registration {
        annotations: gibibytes.map(|gib| (MEMORY.into(), gib.to_string())).into_iter().collect(),
        reserved: Resources::default(),
        extended_resources: Labels::new(),
        is_kwok: true,
    }
}

/// Makes `hosts` offer their GPUs in the thousandths that the pods of an openb trace request.
pub fn share_gpus(hosts: &mut [Host]) {
    for Host { node, hardware, .. } in hosts.iter_mut().filter(|host| host.hardware.gpu_count > 0) {
        node.gpu_offer = GpuOffer::FRACTIONAL;
        node.allocatable.gpus = hardware.gpu_count * node.gpu_offer.sharing.units_per_device();
    }
}
