//! A node as a snapshot shows it.

use std::path::Path;

use kwatt_drivers::{self as drivers, ClockDomain, Device, Fault, Speed};
use kwatt_engine::NodeSnapshot;
use kwatt_hardware::devices::Board;
use kwatt_model::{Text, Watts};
use kwatt_telemetry::{
    self as telemetry, Clocks, Component, ComponentKind, Governor, Hertz, Host, PeerTraffic,
    RaplZone,
};

use super::Node;
use super::events::device;

/// Each is a series of its own, and clock locks allow for any number.
const MOST_GOVERNORS: usize = 16;

impl Node {
    /// `views` is the folder in which programs find the nodes.
    pub(crate) fn describe(&mut self, views: &Path, is_first_tick: bool) -> telemetry::Node {
        let components = self.note_governors();
        let memories = components.iter().filter(|it| it.kind == ComponentKind::Memory);
        let other = self.platform - memories.map(|memory| memory.power).sum();
        let devices = self.drivers.blueprint().devices();
        let previous = self.governors.iter().filter(|(_, all)| all.len() > 1);
        let zone = |zone: drivers::RaplZone<'_>| RaplZone {
            name: zone.name.into(),
            owner: zone.device.to_string().into(),
            folder: zone.folder.into(),
            energy: zone.energy,
        };
        telemetry::Node {
            name: self.name.clone(),
            pool: self.place.pool.clone(),
            profile: self.profile(),
            rack: self.place.rack.clone(),
            cooling_zone: self.place.zone.clone(),
            root: views.join(&*self.name).to_string_lossy().as_ref().into(),
            start_time: self.start_time,
            started: is_first_tick,
            fresh: self.resumed.is_none(),
            added: self.resumed.unwrap_or(0),
            driver_version: match devices.gpus.as_ref().map(|gpus| &gpus.board) {
                Some(Board::Nvidia(nvidia)) => nvidia.driver_version.as_str().into(),
                _ => Text::default(),
            },
            events: self.last_events.clone(),
            error: self.last_failure.clone(),
            previous_governors: previous
                .map(|(id, all)| (id.clone(), all[..all.len() - 1].into()))
                .collect(),
            host: Host {
                measured: !devices.cpu.is_virtual,
                power: self.power,
                energy: self.drivers.host_energy(),
                other: other.max(Watts::ZERO),
                inlet: self.inlet,
            },
            components,
            rapl_zones: self.drivers.rapl_zones().map(zone).collect(),
        }
    }

    /// Puts the drivers' figures in place of the site's, which knows the demand on the CPUs and
    /// the highest clock that they may have.
    pub(crate) fn amend(&self, snapshot: &mut NodeSnapshot) {
        let mut packages = self.drivers.components();
        packages.retain(|it| matches!(it.device, Device::Cpu(_)));
        let mean = |figure: fn(&drivers::Component) -> f64| {
            packages.iter().map(figure).sum::<f64>() / packages.len() as f64
        };
        snapshot.meter.energy.parts = self.drivers.energy();
        snapshot.load.cpu_utilization = mean(|it| it.utilization);
        snapshot.cpu.clock = mean(|it| it.speed.map_or(1.0, |speed| speed.mhz / speed.max_mhz));
    }

    /// Remembers the present governors, and gives the components that have them.
    pub(super) fn note_governors(&mut self) -> Vec<Component> {
        let is_lost = |device| self.drivers.faults().any(|it| it == (Fault::GpuLost, device));
        let described = self.drivers.components().into_iter();
        let components: Vec<_> = described.map(|it| component(is_lost(it.device), it)).collect();
        for (id, now) in components.iter().filter_map(|it| Some((&it.id, it.governor.as_ref()?))) {
            let all = self.governors.entry(id.clone()).or_default();
            all.retain(|earlier| earlier != now);
            all.drain(..all.len().saturating_sub(MOST_GOVERNORS - 1));
            all.push(now.clone());
        }
        components
    }
}

fn component(lost: bool, part: drivers::Component) -> Component {
    let speed = |figure: fn(Speed) -> f64| part.speed.map(figure).map(Hertz::from_mhz);
    let clocks = |figure: fn(Speed) -> f64| {
        let of = |domain| {
            let (_, speed) = part.clocks.iter().find(|(found, _)| *found == domain)?;
            Some(Hertz::from_mhz(figure(*speed)))
        };
        Clocks {
            graphics: of(ClockDomain::Graphics),
            memory: of(ClockDomain::Memory),
            fabric: of(ClockDomain::Fabric),
            soc: of(ClockDomain::Soc),
        }
    };
    let traffic = PeerTraffic { received: part.peer_received, sent: part.peer_sent };
    Component {
        id: part.device.to_string().into(),
        kind: device(part.device).map(|it| it.kind).unwrap_or_default(),
        index: part.device.index() as u32,
        parent: part.device.parent().map(|it| it.to_string().into()).unwrap_or_default(),
        measured: part.is_measured,
        power: part.power,
        energy: part.energy,
        device_energy: part.device_energy,
        utilization: part.utilization,
        temperature: part.temperature,
        limit: part.enforced_limit,
        requested_limit: part.requested_limit,
        speed: speed(|it| it.mhz),
        speed_max: speed(|it| it.max_mhz),
        speed_limit: speed(|it| it.limit_mhz),
        clocks: clocks(|it| it.mhz),
        clocks_max: clocks(|it| it.max_mhz),
        clocks_limit: clocks(|it| it.limit_mhz),
        peer: matches!(part.device, Device::Gpu(_)).then_some(traffic),
        lost,
        name: part.name.into(),
        vendor: part.vendor.into(),
        model: part.model.into(),
        uuid: part.uuid.into(),
        pci_bus_id: part.pci_bus_id.into(),
        sysfs_path: part.sysfs_path.into(),
        governor: part
            .governor
            .map(|it| Governor { native: it.native.into(), preset: it.preset.into() }),
    }
}
