//! The RAPL zones of a node: where each is, what it counts, and how its counter wraps.

use std::ops::Range;

use kwatt_hardware::Devices;
use kwatt_hardware::devices::{self, Domain, Repeat};
use sha2::{Digest, Sha256};

use crate::{Device, Refusal};

pub(super) const POWERCAP: &str = "sys/devices/virtual/powercap";

/// One occurrence of a profile's zone.
#[derive(Debug)]
pub(crate) struct Zone {
    pub(crate) kind: devices::Zone,
    pub(crate) control_type: usize,
    pub(crate) path: String,
    pub(crate) name: String,
    pub(crate) device: Device,
    /// The sockets that it covers.
    pub(crate) sockets: Range<usize>,
    /// How many zones share these evenly.
    pub(crate) siblings: u32,
}

/// The part of the node that a topmost zone and its children cover.
#[derive(Clone)]
struct Extent {
    sockets: Range<usize>,
    die: u32,
    dies: u32,
}

/// Every zone, each before its children.
pub(crate) fn list(devices: &Devices) -> Vec<Zone> {
    let mut zones = Vec::new();
    for (index, control_type) in devices.powercap.iter().enumerate() {
        let occurrences = control_type.zones.iter().flat_map(|kind| {
            extents(devices, kind.repeat)
                .into_iter()
                .enumerate()
                .map(move |(nth, extent)| (nth, kind, extent))
        });
        let mut occurrences: Vec<_> = occurrences.collect();
        // The kernel finds the platform's zone through the first package, and so lists it second.
        occurrences.sort_by_key(|(nth, ..)| *nth);
        let name = &control_type.name;
        for (number, (_, kind, extent)) in occurrences.iter().enumerate() {
            add(&mut zones, kind, index, format!("{POWERCAP}/{name}/{name}:{number:x}"), extent);
        }
    }
    zones
}

fn extents(devices: &Devices, repeat: Repeat) -> Vec<Extent> {
    let sockets = 0..devices.cpu.sockets as usize;
    let dies = match repeat {
        Repeat::Once => return vec![Extent { sockets, die: 0, dies: 1 }],
        Repeat::PerPackage => 1,
        Repeat::PerDie => devices.cpu.dies,
    };
    let of_socket =
        |socket| (0..dies).map(move |die| Extent { sockets: socket..socket + 1, die, dies });
    sockets.flat_map(of_socket).collect()
}

fn add(
    zones: &mut Vec<Zone>,
    kind: &devices::Zone,
    control_type: usize,
    path: String,
    extent: &Extent,
) {
    let socket = extent.sockets.start;
    let name = kind.name_format.replacen("%d", &socket.to_string(), 1);
    let zone = Zone {
        kind: kind.clone(),
        control_type,
        path,
        name: name.replacen("%d", &extent.die.to_string(), 1),
        device: match kind.domain {
            Domain::Platform => Device::Host,
            Domain::Dram => Device::Memory(socket),
            Domain::Package | Domain::Core | Domain::Other => Device::Cpu(socket),
        },
        sockets: extent.sockets.clone(),
        siblings: extent.dies,
    };
    let stem = format!("{}/{}", zone.path, zone.folder());
    zones.push(zone);
    for (number, child) in kind.children.iter().enumerate() {
        add(zones, child, control_type, format!("{stem}:{number:x}"), extent);
    }
}

/// The share of the platform's draw that is one socket's memory.
pub(crate) fn dram_share(devices: &Devices) -> f64 {
    let platform = devices.dram * f64::from(devices.cpu.sockets) + devices.other;
    if platform.0 > 0.0 { devices.dram / platform } else { 0.0 }
}

impl Zone {
    pub(crate) fn folder(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.kind.constraints.iter().any(|constraint| constraint.is_writable)
    }

    /// Its part of an amount, given that of each `package` and that of the `platform`.
    pub(crate) fn part_of(
        &self,
        devices: &Devices,
        package: impl Fn(usize) -> f64,
        platform: f64,
    ) -> f64 {
        let packages: f64 = self.sockets.clone().map(package).sum();
        let whole = match self.kind.domain {
            Domain::Package => packages,
            Domain::Core => packages * devices.core_fraction,
            Domain::Dram => platform * dram_share(devices) * self.sockets.len() as f64,
            Domain::Platform => packages + platform,
            Domain::Other => 0.0,
        };
        whole / f64::from(self.siblings)
    }

    /// Where its counter begins on this node, so that nodes and zones wrap at different times.
    pub(crate) fn seed(&self, node: &str) -> u64 {
        let hash = Sha256::digest(format!("{node}/{}", self.folder()));
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]).into()
    }

    /// The highest that `energy_uj` shows.
    pub(super) fn max_energy_uj(&self) -> u64 {
        self.kind.max_energy_uj.unwrap_or_else(|| self.microjoules(self.period() - 1))
    }

    /// What `energy_uj` shows once the counter has counted these `joules`.
    pub(super) fn energy_uj(&self, seed: u64, joules: f64) -> u64 {
        self.microjoules(self.raw(seed, joules)).min(self.max_energy_uj())
    }

    /// The least joules, from those `counted` up, with which the counter is not behind `shown_uj`.
    pub(super) fn caught_up(&self, seed: u64, counted: f64, shown_uj: u64) -> Result<f64, Refusal> {
        if shown_uj > self.max_energy_uj() {
            return Err(Refusal::OutOfRange);
        }
        let period = self.period();
        let lead = (self.steps_for(shown_uj) + period - self.raw(seed, counted)) % period;
        // A lead of most of a period is really a lag, unless nothing has been counted to go by.
        if lead == 0 || counted > 0.0 && lead > period / 2 {
            return Ok(counted);
        }
        // The middle of a step is safe from rounding.
        Ok(((self.steps(counted) + lead) as f64 + 0.5) * self.kind.energy_unit_nj as f64 / 1e9)
    }

    /// The steps after which the counter wraps.
    fn period(&self) -> u128 {
        self.kind.max_energy_uj.map_or(1 << 32, |max| self.steps_for(max) + 1)
    }

    fn raw(&self, seed: u64, joules: f64) -> u128 {
        (u128::from(seed) + self.steps(joules)) % self.period()
    }

    fn steps(&self, joules: f64) -> u128 {
        (joules * 1e9 / self.kind.energy_unit_nj as f64) as u128
    }

    fn steps_for(&self, microjoules: u64) -> u128 {
        (u128::from(microjoules) * 1_000).div_ceil(self.kind.energy_unit_nj.into())
    }

    fn microjoules(&self, steps: u128) -> u64 {
        (steps * u128::from(self.kind.energy_unit_nj) / 1_000).try_into().unwrap_or(u64::MAX)
    }
}
