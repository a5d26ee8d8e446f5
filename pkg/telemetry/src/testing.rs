//! Inputs for this crate's tests.

use kwatt_formats::Variables;
use kwatt_model::{Celsius, Joules, Span, Time, Watts};

use crate::otlp::Resource;
use crate::*;

pub(crate) const START: Time = Time::from_secs(1_800_000_000);

pub(crate) fn simulator() -> Resource {
    Resource::from_variables(&Variables::default())
}

/// One node with a package at 100 W, memory at 8 W and a GPU at 300 W, all half busy, and with
/// 20 W besides.
pub(crate) fn snapshot() -> Snapshot {
    let part = |kind: ComponentKind, name: &str, watts| Component {
        id: format!("{}0", kind.name()).into(),
        kind,
        name: name.into(),
        measured: true,
        power: Watts(watts),
        energy: Joules(1_000.0),
        utilization: 0.5,
        ..Component::default()
    };
    let cpu = Component {
        speed: Some(Hertz::from_mhz(2_400.0)),
        limit: Some(Watts(165.0)),
        requested_limit: Some(Watts(200.0)),
        governor: Some(Governor { native: "performance".into(), preset: "performance".into() }),
        ..part(ComponentKind::Cpu, "package-0", 100.0)
    };
    let memory = Component { parent: "cpu0".into(), ..part(ComponentKind::Memory, "dram", 8.0) };
    let gpu = Component {
        vendor: "NVIDIA".into(),
        uuid: "GPU-1".into(),
        pci_bus_id: "00000000:10:00.0".into(),
        clocks: Clocks { graphics: Some(Hertz::from_mhz(1_980.0)), ..Clocks::default() },
        peer: Some(PeerTraffic { received: 7, sent: 0 }),
        ..part(ComponentKind::Gpu, "H100", 300.0)
    };
    let zone = |part: &Component, folder: &str| RaplZone {
        name: part.name.clone(),
        owner: part.id.clone(),
        folder: folder.into(),
        energy: Joules(1_000.0),
    };
    let node = Node {
        name: "n".into(),
        start_time: START,
        driver_version: "590.48.01".into(),
        host: Host {
            measured: true,
            power: Watts(428.0),
            energy: Joules(5_000.5),
            other: Watts(20.0),
            inlet: Celsius(-3.0),
        },
        rapl_zones: vec![zone(&cpu, "intel-rapl:0"), zone(&memory, "intel-rapl:0:0")],
        components: vec![cpu, memory, gpu],
        ..Node::default()
    };
    let facility = Facility {
        start_time: START,
        pue: 1.1,
        zones: vec![CoolingZone { name: "hot".into(), ambient: Celsius(30.0) }],
        racks: vec![Rack { name: "r1".into(), power: node.host.power, energy: node.host.energy }],
        ..Facility::default()
    };
    let time = START + Span::from_secs(10);
    Snapshot { seq: 1, cluster: "lab".into(), time, nodes: vec![node], facility }
}

pub(crate) fn rejected_write(node: &str, content: &[u8]) -> Event {
    let write = Write {
        device: Some(Device { kind: ComponentKind::Gpu, index: 3 }),
        file: "state/nvml/gpu3/power_limit_mw".into(),
        outcome: "parse_error".into(),
        written: Excerpt::of(content),
        effective: Excerpt::of("400000\n"),
    };
    Event { time: START, node: node.into(), kind: EventKind::WriteRejected(write) }
}
