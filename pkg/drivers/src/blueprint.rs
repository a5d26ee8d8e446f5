//! All that the nodes of a pool have in common.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use kwatt_hardware::Devices;
use kwatt_hardware::devices::{Place, Tool};
use kwatt_tree::{Class, FileId, Layout};
use serde_json::json;

use crate::builder::Builder;
use crate::cpu::cpufreq::{self, DriverFile};
use crate::cpu::hwmon::{self, SocketFile};
use crate::cpu::policy::PolicyFile;
use crate::cpu::powercap::{self, ZoneFile};
use crate::cpu::uncore::{self, UncoreFile};
use crate::cpu::zone::Zone;
use crate::cpu::{topology, zone};
use crate::gpu::{self, GpuFile};
use crate::settings::Settings;
use crate::{Device, totals};

/// The version of `state/tools.json` and `state/hwemu.json`.
const SCHEMA_VERSION: u32 = 1;

/// The files of a kind of node, and what stands behind each.
#[derive(Debug)]
pub struct Blueprint {
    pub(crate) devices: Arc<Devices>,
    pub(crate) layout: Arc<Layout>,
    /// One for each entry of the layout.
    pub(crate) slots: Vec<Slot>,
    /// The files that an observation may change.
    pub(crate) sensors: Vec<FileId>,
    /// By CPU.
    pub(crate) places: Vec<Place>,
    pub(crate) zones: Vec<Zone>,
    /// The CPUs of each cpufreq policy.
    pub(crate) policies: Vec<Vec<usize>>,
    pub(crate) power_on: Settings,
    pub(crate) totals: totals::Plan,
}

/// What stands behind an entry.
#[derive(Debug)]
pub(crate) enum Slot {
    NoFile,
    Text {
        device: Device,
        text: Box<str>,
    },
    /// A write to it may change the entries of its `group`.
    Live {
        device: Device,
        register: Register,
        group: Range<usize>,
    },
}

/// What a file shows that differs between nodes or over time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Register {
    /// `state/hwemu.json`.
    Marker,
    /// `proc/stat`.
    Stat,
    /// A powercap control type's `enabled`.
    ControlType(usize),
    Zone(usize, ZoneFile),
    Cpufreq(DriverFile),
    Policy(usize, PolicyFile),
    Uncore(uncore::Domains, UncoreFile),
    Socket(usize, SocketFile),
    Gpu(usize, GpuFile),
}

impl Blueprint {
    /// Lays out the tree of a node with these `devices`.
    pub fn new(devices: &Arc<Devices>) -> Arc<Self> {
        let places: Vec<_> = (0..devices.cpu.count()).map(|cpu| devices.cpu.place(cpu)).collect();
        let zones = zone::list(devices);
        let policies = cpufreq::policies(devices, &places);

        let mut tree = Builder::default();
        for class in ["sys/class/powercap", "sys/class/hwmon", "sys/class/drm"] {
            tree.folder(class, Device::Host);
        }
        topology::lay_out(&mut tree, &devices.cpu, &places);
        powercap::lay_out(&mut tree, devices, &zones);
        cpufreq::lay_out(&mut tree, devices, &policies, &places);
        uncore::lay_out(&mut tree, devices);
        hwmon::lay_out(&mut tree, devices);
        gpu::lay_out(&mut tree, devices);
        lay_out_state(&mut tree, devices.gpus.as_ref().map_or(&[], |gpus| &gpus.tools));

        let layout = Layout { entries: tree.entries };
        let ids = (0..).map(FileId).take(layout.entries.len());
        Arc::new(Self {
            devices: Arc::clone(devices),
            sensors: ids.filter(|&id| layout.class(id).is_some_and(Class::moves)).collect(),
            layout: Arc::new(layout),
            slots: tree.slots,
            power_on: Settings::at_power_on(devices, &zones, policies.len()),
            totals: totals::Plan::new(devices, zones.len()),
            places,
            zones,
            policies,
        })
    }

    /// What it was made from.
    pub fn devices(&self) -> &Arc<Devices> {
        &self.devices
    }

    /// Which files there are.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// The file at this path from the node's root, which may not pass through a link.
    pub fn find(&self, path: &str) -> Option<FileId> {
        (0..)
            .zip(&self.layout.entries)
            .find(|(_, entry)| entry.path == path)
            .map(|(id, _)| FileId(id))
    }

    /// What a file belongs to. Folders and links are the host's.
    pub fn device_of(&self, file: FileId) -> Device {
        match self.slot(file) {
            Slot::NoFile => Device::Host,
            Slot::Text { device, .. } | Slot::Live { device, .. } => *device,
        }
    }

    /// The text of `state/hwemu.json`, by which a restart recognises the tree of `node`.
    pub(crate) fn marker(&self, node: &str) -> String {
        let Devices { profile, digest, .. } = &*self.devices;
        let marker = json!({
            "schemaVersion": SCHEMA_VERSION, "profile": profile, "node": node, "profileDigest": digest,
        });
        format!("{marker:#}")
    }

    pub(crate) fn slot(&self, file: FileId) -> &Slot {
        self.slots.get(file.0 as usize).unwrap_or(&Slot::NoFile)
    }
}

/// Adds what is not the kernel's: the marker, the tools and their library.
fn lay_out_state(tree: &mut Builder, tools: &[Tool]) {
    let describe = |tool: &Tool| json!({"variant": tool.variant, "requires": tool.requires});
    let described: BTreeMap<_, _> = tools.iter().map(|tool| (&tool.name, describe(tool))).collect();
    let listing = json!({"schemaVersion": SCHEMA_VERSION, "tools": described});
    tree.folder("state", Device::Host)
        .derived("hwemu.json", Register::Marker)
        .fixed("tools.json", format_args!("{listing:#}"));
    tree.link_as("lib", "../lib");
    tree.folder("bin", Device::Host);
    for tool in tools {
        tree.link(&format!("bin/{}", tool.name), "lib/fakesmi");
    }
}
