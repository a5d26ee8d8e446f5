//! The inventory: a list of nodes, each described by the facts that labels would state.

use std::collections::hash_map::Entry as Slot;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kwatt_formats::limits::{LONGEST_NODE_NAME, MOST_NODES};
use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Labels, Resources};
use kwatt_physics::{CpuModel, Hardware, Host};

use crate::Resolver;
use crate::catalog::Catalog;
use crate::cluster::{Cluster, Group, Member, Registration};
use crate::extras::{self, Extras};
use crate::facts::{Facts, with_own_labels};
use crate::range::Range;
use crate::size::Size;
use crate::vendor::Vendor;
use crate::yaml::Field;

const FACT_KEYS: [&str; 5] = ["cpu", "cpu_sockets", "cpu_cores", "product", "gpu_count"];
const OWN_KEYS: [&str; 4] = ["node_name", "node_name_prefix", "replicas", "profile"];

/// The cluster of the nodes that the list `nodes` describes and the selector keeps.
pub(crate) fn read(resolver: &Resolver, nodes: &Field<'_>) -> Result<Cluster, InputError> {
    let entries = nodes.items()?.into_iter().map(Entry::read).collect::<Result<Vec<_>, _>>()?;
    let total: u64 = entries.iter().map(|entry| u64::from(entry.replicas)).sum();
    if !(1..=MOST_NODES.into()).contains(&total) {
        return Err(nodes.error(format_args!("makes {total} nodes, expected 1 to {MOST_NODES}")));
    }
    warn_of_unknown_keys(&entries)?;
    let mut builder =
        Builder { resolver, hosts: Vec::new(), size: Size::default(), hardware: HashMap::new() };
    let (mut groups, mut taken) = (Vec::new(), HashSet::new());
    for entry in &entries {
        let names = entry.names()?;
        if let Some(name) = names.iter().find(|&name| !taken.insert(name.clone())) {
            return Err(entry.field.error(format_args!("repeats the node name {}", excerpt(name))));
        }
        let first = builder.hosts.len();
        let registration = match entry.field.get("profile").text()? {
            "" => builder.add_label_nodes(&entry.field, names)?,
            profile => builder.add_profile_nodes(&entry.field, profile, names)?,
        };
        let size = builder.hosts.len() - first;
        groups.extend(registration.map(|registration| Group { size, registration }));
    }
    if builder.hosts.is_empty() {
        return Err(nodes.error("has no node that SIM_NODE_SELECTOR selects"));
    }
    let members = builder.hosts.into_iter().map(Member::from).collect();
    Ok(Cluster { name: None, members, keeps_order: false, facility: resolver.facility(), groups })
}

/// Other tools keep their own keys in an inventory, but `replica: 4` should not pass in silence.
fn warn_of_unknown_keys(entries: &[Entry<'_>]) -> Result<(), InputError> {
    const MOST_TOLD: usize = 10;
    let known = || OWN_KEYS.iter().chain(&FACT_KEYS).chain(&extras::INVENTORY_KEYS);
    let mut told = HashSet::new();
    for entry in entries {
        for (key, field) in entry.field.entries()? {
            let is_known = known().any(|known| known.eq_ignore_ascii_case(key));
            if !is_known && told.len() < MOST_TOLD && told.insert(key) {
                tracing::warn!("{}", field.error("is an unknown key, so it is ignored"));
            }
        }
    }
    Ok(())
}

struct Entry<'a> {
    field: Field<'a>,
    replicas: u32,
}

impl<'a> Entry<'a> {
    fn read(field: Field<'a>) -> Result<Self, InputError> {
        let field = field.required("a mapping")?.mapping()?;
        Ok(Self { replicas: field.get("replicas").count(Range::NODES)?.unwrap_or(1), field })
    }

    fn names(&self) -> Result<Vec<String>, InputError> {
        let name = |key| {
            let field = self.field.get(key);
            let name = field.text()?;
            if name.len() > LONGEST_NODE_NAME || name.contains(char::is_control) {
                return Err(
                    field.refuse(format_args!("one line of up to {LONGEST_NODE_NAME} bytes"))
                );
            }
            Ok(Some(name).filter(|name| !name.is_empty()))
        };
        let (exact, prefix) = (name("node_name")?, name("node_name_prefix")?);
        if let (Some(exact), 1) = (exact, self.replicas) {
            return Ok(vec![exact.to_owned()]);
        }
        let prefix = prefix.or(exact).unwrap_or("kwok-node");
        let numbered = |index: u32| format!("{prefix}-{index}");
        if numbered(self.replicas - 1).len() > LONGEST_NODE_NAME {
            let problem = format_args!("makes node names of over {LONGEST_NODE_NAME} bytes");
            return Err(self.field.error(problem));
        }
        Ok((0..self.replicas).map(numbered).collect())
    }
}

struct Builder<'a> {
    resolver: &'a Resolver,
    hosts: Vec<Host>,
    size: Size,
    hardware: HashMap<Likeness, Vec<Arc<Hardware>>>,
}

/// What an entry can say of its hardware: the models of CPU and GPU, their numbers, and the bits of
/// the GPUs' cap range. Little differs among hardware that agrees in these, so each list is short.
type Likeness = ([String; 2], [u32; 2], [u64; 2]);

impl Builder<'_> {
    /// Gives the nodes' registration, unless the selector keeps none of them.
    fn add_label_nodes(
        &mut self,
        entry: &Field<'_>,
        names: Vec<String>,
    ) -> Result<Option<Registration>, InputError> {
        let extras = Extras::of_entry(entry)?;
        let facts = read_facts(entry, extras.vendor)?;
        let Catalog { cpus, gpus } = self.resolver.catalog();
        for (key, name, is_known) in [
            ("cpu", facts.cpu_model, cpus.find(facts.cpu_model).is_some()),
            ("product", facts.gpu_model, gpus.find(facts.gpu_model).is_some()),
        ] {
            if !name.is_empty() && !is_known {
                let problem =
                    format_args!("{} is not in the catalog, so it is generic", excerpt(name));
                tracing::warn!("{}", entry.get(key).error(problem));
            }
        }
        let vendor = Some(self.resolver.model(None, facts).vendor());
        let shared = Facts { vendor, ..facts }.labels();
        // A class may match a node's name, so the replicas need not be alike.
        let mut by_class = HashMap::new();
        for name in names {
            let labels = with_own_labels(shared.clone(), &name);
            if !self.resolver.selects(&labels) {
                continue;
            }
            let template = match by_class.entry(self.resolver.class_of(&labels)) {
                Slot::Occupied(slot) => slot.into_mut(),
                Slot::Vacant(slot) => {
                    let model = self.resolver.model(*slot.key(), facts);
                    slot.insert(model.host(self.share(extras.hardware(&model)?), extras.memory()))
                }
            };
            let mut host = template.clone();
            (host.node.name, host.node.labels) = (name, labels);
            self.add(entry, host)?;
        }
        Ok((!by_class.is_empty()).then(|| Registration {
            annotations: extras.annotations(),
            reserved: Resources::default(),
            extended_resources: Labels::new(),
            is_kwok: true,
        }))
    }

    fn add_profile_nodes(
        &mut self,
        entry: &Field<'_>,
        profile_name: &str,
        names: Vec<String>,
    ) -> Result<Option<Registration>, InputError> {
        let mut fields = FACT_KEYS.iter().chain(&extras::INVENTORY_KEYS).map(|key| entry.get(key));
        if let Some(extra) = fields.find(Field::is_present) {
            return Err(extra.error("cannot be combined with profile"));
        }
        let profile =
            self.resolver.profile(profile_name, |known| entry.get("profile").refuse(known))?;
        let mut template = profile.host();
        let mut shared = std::mem::take(&mut template.node.labels);
        shared.extend(profile.facts().labels());
        for name in names {
            let mut host = template.clone();
            host.node.labels = with_own_labels(shared.clone(), &name);
            host.node.name = name;
            self.add(entry, host)?;
        }
        Ok(Some(profile.registration(profile_name)))
    }

    fn add(&mut self, entry: &Field<'_>, host: Host) -> Result<(), InputError> {
        self.size.add(&host, 1).map_err(|excess| entry.error(excess))?;
        self.hosts.push(host);
        Ok(())
    }

    /// The one copy of this hardware.
    fn share(&mut self, hardware: Hardware) -> Arc<Hardware> {
        let Hardware { cpu, gpu, gpu_count, identity, .. } = &hardware;
        let models = [identity.cpu_model.clone(), identity.gpu_product.clone()];
        let caps = [gpu.cap.min, gpu.cap.max].map(|cap| cap.0.to_bits());
        let alike = self.hardware.entry((models, [cpu.sockets, *gpu_count], caps)).or_default();
        let index = alike.iter().position(|known| **known == hardware).unwrap_or_else(|| {
            alike.push(Arc::new(hardware));
            alike.len() - 1
        });
        Arc::clone(&alike[index])
    }
}

fn read_facts<'a>(entry: &Field<'a>, vendor: Option<Vendor>) -> Result<Facts<'a>, InputError> {
    let sockets = entry.get("cpu_sockets").count(Range::SOCKETS)?;
    Ok(Facts {
        cpu_model: entry.get("cpu").text()?,
        sockets: sockets.or(Some(CpuModel::default().sockets)),
        cores: entry.get("cpu_cores").number(Range::WHOLE_CORES)?,
        gpu_model: entry.get("product").text()?,
        gpu_count: entry.get("gpu_count").count(Range::GPUS.or_zero())?.filter(|count| *count > 0),
        vendor,
    })
}
