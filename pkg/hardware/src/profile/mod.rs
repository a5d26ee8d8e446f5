//! Profiles: whole servers described as data, each figure with its source.

mod clocks;
mod gpus;
mod library;
mod measured;
mod power;
mod schema;
mod shape;

use std::sync::Arc;

use kwatt_formats::{InputError, quantity};
use kwatt_model::{Bytes, Celsius, Cores, Labels, Node, Resources, Taint};
use kwatt_physics::{Hardware, Host};

use crate::Devices;
use crate::annotations::{GPUS, PROFILE};
use crate::catalog::Catalog;
use crate::cluster::Registration;
use crate::facts::{Facts, pci_label};
use crate::range::Range;
use crate::settings::Settings;
use crate::spec::{self, Flaw, GpuOverrides, Nfd};
use crate::vendor::Vendor;
use crate::yaml::Field;
use gpus::Gpus;
pub(crate) use gpus::NVIDIA_DRIVER;
pub(crate) use library::Library;

/// What the keys of Node Feature Discovery's labels have in common.
const NFD_DOMAIN: &str = "feature.node.kubernetes.io/";
/// The PCI classes that it announces: displays, co-processors and accelerators.
const NFD_CLASSES: [&str; 3] = ["03", "0b40", "12"];

/// A profile with all that it extends.
#[derive(Debug)]
pub(crate) struct Profile {
    hardware: Arc<Hardware>,
    devices: Arc<Devices>,
    cpu_model: String,
    logical_cpus: u32,
    /// Cores and memory.
    allocatable: Resources,
    reserved: Resources,
    extended_resources: Labels,
    labels: Labels,
    pub(crate) nfd: Nfd,
    pub(crate) taints: Vec<Taint>,
    gpus: Option<Gpus>,
}

impl Profile {
    /// Reads a merged document that fits the schema.
    fn read(root: &Field<'_>, catalog: &Catalog, settings: &Settings) -> Result<Self, InputError> {
        let (cpu, node) = (root.get("cpu"), root.get("node"));
        let sockets = cpu.get("sockets").required_number(Range::SOCKETS)?;
        let cores = cpu.get("coresPerSocket").required_number(Range::WHOLE_CORES)?;
        let logical_cpus = sockets * cores * cpu.get("threadsPerCore").figure()?.unwrap_or(1.0);
        if !Range::WHOLE_CORES.contains(logical_cpus) {
            let expected = Range::WHOLE_CORES;
            return Err(cpu.error(format_args!("has {logical_cpus} CPUs, expected {expected}")));
        }
        let cpu_model = cpu.get("modelName").text()?;
        let gpus = Gpus::read(&root.get("gpus"))?;
        let facts = facts(cpu_model, sockets as u32, logical_cpus as u32, gpus.as_ref());
        let taints = node.get("taints").typed::<Vec<spec::Taint>>()?;
        let capacity = capacity(&node, facts.cores())?;
        let allocatable = allocatable(&node, capacity)?;
        let mut reserved = capacity;
        reserved -= allocatable;
        let hardware = power::hardware(root, facts, catalog, settings)?;
        Ok(Self {
            devices: Arc::new(Devices::read(root, &hardware)?),
            hardware: Arc::new(hardware),
            cpu_model: cpu_model.to_owned(),
            logical_cpus: logical_cpus as u32,
            allocatable,
            reserved,
            extended_resources: node.get("extendedResources").labels()?,
            labels: labels(root)?,
            nfd: node.get("nfd").typed::<Option<Nfd>>()?.unwrap_or(Nfd::Present),
            taints: taints.iter().map(Taint::from).collect(),
            gpus,
        })
    }

    /// A virtual machine has none.
    pub(crate) fn has_package_power(&self) -> bool {
        self.hardware.cpu.full_load().0 > 0.0
    }

    /// What the files of a node show whose GPUs have these `overrides`.
    pub(crate) fn devices(&self, overrides: Option<&GpuOverrides>) -> Arc<Devices> {
        match overrides.and_then(|overrides| overrides.persistence_mode) {
            Some(mode) => Arc::new(self.devices.with_persistence(mode)),
            None => Arc::clone(&self.devices),
        }
    }

    pub(crate) fn facts(&self) -> Facts<'_> {
        facts(&self.cpu_model, self.hardware.cpu.sockets, self.logical_cpus, self.gpus.as_ref())
    }

    /// A host as the profile has it, without a name or taints.
    pub(crate) fn host(&self) -> Host {
        self.host_with(self.nfd, self.gpus.as_ref())
    }

    /// A host whose GPUs are shared as its `labels` show.
    pub(crate) fn as_labelled(&self, source: &str, labels: &Labels) -> Result<Host, InputError> {
        let gpus = self.gpus.as_ref().map(|gpus| gpus.as_labelled(source, labels)).transpose()?;
        Ok(self.host_with(self.nfd, gpus.as_ref()))
    }

    /// A host whose GPUs are shared as the JSON in this `annotation` says.
    pub(crate) fn as_annotated(&self, annotation: &Field<'_>) -> Result<Host, InputError> {
        let overrides = serde_json::from_str(annotation.text()?)
            .map_err(|_| annotation.refuse("a pool's overrides.gpus as JSON"))?;
        self.overridden(self.nfd, GPUS, Some(&overrides))
            .map_err(|Flaw { path, predicate }| annotation.report(format!("{path} {predicate}")))
    }

    /// The rest of the Node object of a node of this profile, which is called `name`.
    pub(crate) fn registration(&self, name: &str) -> Registration {
        Registration {
            annotations: Labels::from([(PROFILE.to_owned(), name.to_owned())]),
            reserved: self.reserved,
            extended_resources: self.extended_resources.clone(),
            is_kwok: true,
        }
    }

    /// A host whose GPUs are shared as `overrides` say. A flaw's path begins with `field`.
    pub(crate) fn overridden(
        &self,
        nfd: Nfd,
        field: &str,
        overrides: Option<&GpuOverrides>,
    ) -> Result<Host, Flaw> {
        let gpus = match (&self.gpus, overrides) {
            (Some(gpus), Some(overrides)) => {
                Some(gpus.with(overrides).map_err(|flaw| flaw.within(field))?)
            }
            (None, Some(_)) => return Err(Flaw::new(field, "needs a profile with GPUs")),
            (_, None) => None,
        };
        Ok(self.host_with(nfd, gpus.as_ref().or(self.gpus.as_ref())))
    }

    /// A host that is labelled and offers its GPUs in another way than the profile's.
    fn host_with(&self, nfd: Nfd, gpus: Option<&Gpus>) -> Host {
        let mut node = Node {
            cores: Cores::whole(self.logical_cpus),
            allocatable: self.allocatable,
            labels: self.labels.clone(),
            ..Node::default()
        };
        if nfd == Nfd::Absent {
            node.labels.retain(|key, _| !key.contains(NFD_DOMAIN));
        }
        if let Some(gpus) = gpus {
            (node.gpu_offer, node.allocatable.gpus) = gpus.offer();
            node.labels.extend(gpus.discovery_labels());
        }
        Host { node, hardware: Arc::clone(&self.hardware), inlet_offset: Celsius::ZERO }
    }
}

fn facts<'a>(cpu_model: &'a str, sockets: u32, cpus: u32, gpus: Option<&'a Gpus>) -> Facts<'a> {
    Facts {
        cpu_model,
        sockets: Some(sockets),
        cores: Some(cpus.into()),
        gpu_model: gpus.map_or("", |gpus| &gpus.product),
        gpu_count: Some(gpus.map_or(0, |gpus| gpus.count)),
        vendor: gpus.map(|gpus| gpus.vendor),
    }
}

fn capacity(node: &Field<'_>, all_cores: Cores) -> Result<Resources, InputError> {
    let cores = node.get("capacity.cpu").count(Range::WHOLE_CORES)?.map_or(all_cores, Cores::whole);
    if cores > all_cores {
        let cpus = all_cores.floor();
        return Err(node.get("capacity.cpu").refuse(format_args!("at most the {cpus} CPUs")));
    }
    let memory = node.get("capacity.memoryKi").figure()?;
    let memory = memory.map_or(Bytes::UNLIMITED, |kib| Bytes::new(kib as u64 * 1_024));
    Ok(Resources { cores, memory, gpus: 0 })
}

/// The capacity less what is reserved.
fn allocatable(node: &Field<'_>, capacity: Resources) -> Result<Resources, InputError> {
    let (reserved_cores, reserved_memory) = (node.get("reserved.cpu"), node.get("reserved.memory"));
    let cores = capacity.cores - reserved_cores.parse(quantity::cores)?.unwrap_or_default();
    let held_back = reserved_memory.parse(quantity::bytes)?.unwrap_or_default();
    let memory = match capacity.memory {
        Bytes::UNLIMITED => Bytes::UNLIMITED,
        memory => memory - held_back,
    };
    match (cores, memory) {
        (Cores::ZERO, _) => Err(reserved_cores.refuse("less than the capacity")),
        (_, Bytes::ZERO) => Err(reserved_memory.refuse("less than the capacity")),
        _ => Ok(Resources { cores, memory, gpus: 0 }),
    }
}

/// The label groups, and the labels of the PCI devices.
fn labels(root: &Field<'_>) -> Result<Labels, InputError> {
    let mut labels = Labels::new();
    for (_, group) in root.get("node.labels").entries()? {
        labels.extend(group.get("values").labels()?);
    }
    let gpu_vendor = root.get("gpus.vendor").parse(Vendor::parse)?.map_or("", Vendor::pci_id);
    let devices = root.get("pci").items()?.into_iter().map(|device| (device, ""));
    for (device, implied_vendor) in devices.chain([(root.get("gpus.pci"), gpu_vendor)]) {
        let class = device.get("class").parse(shape::pci_code)?.unwrap_or_default();
        let vendor = device.get("vendor").parse(shape::pci_code)?;
        let vendor = vendor.as_deref().unwrap_or(implied_vendor);
        if NFD_CLASSES.iter().any(|known| class.starts_with(known)) && !vendor.is_empty() {
            labels.insert(pci_label(&format!("{class}_{vendor}")), "true".to_owned());
        }
    }
    Ok(labels)
}
