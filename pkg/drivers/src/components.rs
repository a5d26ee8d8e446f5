//! A node's devices as telemetry describes them.

use kwatt_hardware::devices::Domain;
use kwatt_model::{Celsius, Joules, Watts};
use kwatt_physics::Parts;

use crate::cpu::zone::dram_share;
use crate::totals::PLATFORM;
use crate::{Device, Drivers};

/// A package, a socket's memory or a GPU. Text that does not apply is empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Component {
    /// Its id, type and parent.
    pub device: Device,
    /// `package-<socket>`, `dram` or the product.
    pub name: String,
    /// Whether a collector on the node could measure it.
    pub is_measured: bool,
    /// What it draws.
    pub power: Watts,
    /// What it has truly used, over all restarts.
    pub energy: Joules,
    /// What a GPU's own counter shows.
    pub device_energy: Option<Joules>,
    /// Its busy share.
    pub utilization: f64,
    /// Memory has none.
    pub temperature: Option<Celsius>,
    /// Its maker.
    pub vendor: String,
    /// Its model.
    pub model: String,
    /// An NVIDIA GPU's UUID.
    pub uuid: String,
    /// A GPU's address, as its vendor's tools write it.
    pub pci_bus_id: String,
    /// Its folder, from the node's root.
    pub sysfs_path: String,
    /// The lowest power limit that is set, if it has any.
    pub requested_limit: Option<Watts>,
    /// The one in force, which lags behind.
    pub enforced_limit: Option<Watts>,
    /// A package's clock, if it has cpufreq.
    pub speed: Option<Speed>,
    /// A GPU's clocks.
    pub clocks: Vec<(ClockDomain, Speed)>,
    /// What chooses its clocks.
    pub governor: Option<Governing>,
    /// The bytes that a GPU has received from its peers.
    pub peer_received: u64,
    /// The bytes that it has sent to them.
    pub peer_sent: u64,
}

/// A clock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Speed {
    /// At present.
    pub mhz: f64,
    /// The highest that the settings allow.
    pub limit_mhz: f64,
    /// The highest that the hardware has.
    pub max_mhz: f64,
}

/// One of a GPU's clocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClockDomain {
    /// That of the compute units.
    Graphics,
    /// That of the memory.
    Memory,
    /// That of AMD's Infinity Fabric.
    Fabric,
    /// That of the rest of an AMD chip.
    Soc,
}

/// What chooses a device's clocks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Governing {
    /// In the driver's words. Empty if the CPUs of a package differ.
    pub native: String,
    /// In words that all vendors share. Empty if none fits.
    pub preset: &'static str,
}

/// A zone of `intel-rapl`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RaplZone<'a> {
    /// Such as `package-1`.
    pub name: &'a str,
    /// Its name in `class/powercap`, such as `intel-rapl:1:0`.
    pub folder: &'a str,
    /// What it belongs to.
    pub device: Device,
    /// What its counter has counted, without the seed and the wraps.
    pub energy: Joules,
}

impl Component {
    pub(crate) fn new(device: Device, name: String, power: Watts, energy: Joules) -> Self {
        Self {
            device,
            name,
            is_measured: false,
            power,
            energy,
            device_energy: None,
            utilization: 0.0,
            temperature: None,
            vendor: String::new(),
            model: String::new(),
            uuid: String::new(),
            pci_bus_id: String::new(),
            sysfs_path: String::new(),
            requested_limit: None,
            enforced_limit: None,
            speed: None,
            clocks: Vec::new(),
            governor: None,
            peer_received: 0,
            peer_sent: 0,
        }
    }
}

impl Drivers {
    /// Every package, then the memory of every socket, then every GPU, as last observed.
    pub fn components(&self) -> Vec<Component> {
        let sockets = 0..self.sensors.packages.len();
        let gpus = (0..self.sensors.gpus.len()).filter_map(|gpu| self.gpu(gpu).ok());
        let packages = sockets.clone().map(|socket| self.package(socket));
        let memories = sockets.map(|socket| self.memory(socket));
        packages.chain(memories).chain(gpus.map(|gpu| gpu.component())).collect()
    }

    /// The zones of the first control type, as a collector finds them.
    pub fn rapl_zones(&self) -> impl Iterator<Item = RaplZone<'_>> {
        let counted = &self.totals[self.blueprint.totals.zone_counters.clone()];
        let zones = self.blueprint.zones.iter().zip(counted);
        zones.filter(|(zone, _)| zone.control_type == 0).map(|(zone, joules)| RaplZone {
            name: &zone.name,
            folder: zone.folder(),
            device: zone.device,
            energy: Joules(*joules),
        })
    }

    /// What the whole node has truly used, over all restarts.
    pub fn host_energy(&self) -> Joules {
        self.energy().total()
    }

    /// The same, by part.
    pub fn energy(&self) -> Parts<Joules> {
        let plan = &self.blueprint.totals;
        let [cpu, gpu] = [&plan.packages, &plan.gpus]
            .map(|places| self.totals[places.clone()].iter().copied().map(Joules).sum());
        Parts { cpu, gpu, platform: Joules(self.totals[PLATFORM]) }
    }

    fn package(&self, socket: usize) -> Component {
        let (cpu, sensors) = (&self.blueprint.devices.cpu, &self.sensors.packages[socket]);
        let energy = Joules(self.totals[self.blueprint.totals.packages.start + socket]);
        let limits = self.package_limits(socket);
        let requested_limit = limits.sustained.into_iter().chain(limits.instant).reduce(Watts::min);
        let name = format!("package-{socket}");
        let package = Component {
            utilization: sensors.utilization,
            temperature: Some(sensors.reading.temperature),
            vendor: cpu.vendor().to_owned(),
            model: cpu.model_name.clone(),
            requested_limit,
            enforced_limit: requested_limit.map(|_| sensors.reading.cap),
            speed: self.package_speed(socket),
            governor: self.package_governor(socket),
            ..Component::new(Device::Cpu(socket), name, sensors.reading.power, energy)
        };
        self.metered(package, Domain::Package)
    }

    fn memory(&self, socket: usize) -> Component {
        let share = dram_share(&self.blueprint.devices);
        let (power, energy) =
            (self.sensors.platform * share, Joules(self.totals[PLATFORM] * share));
        let memory = Component::new(Device::Memory(socket), "dram".to_owned(), power, energy);
        self.metered(memory, Domain::Dram)
    }

    /// `component`, with the zone that counts its energy if there is one.
    fn metered(&self, component: Component, domain: Domain) -> Component {
        let socket = component.device.index();
        let mut zones = self.blueprint.zones.iter();
        match zones.find(|zone| zone.kind.domain == domain && zone.sockets.contains(&socket)) {
            Some(zone) => {
                Component { is_measured: true, sysfs_path: zone.path.clone(), ..component }
            }
            None => component,
        }
    }
}
