//! Kepler 0.12, which shows each meter in total, and split into active and idle.

use std::collections::BTreeMap;

use kwatt_formats::{InputError, Variables};
use kwatt_model::{Joules, Span, Text, Watts};

use super::page::{Kind, Labels, Page};
use super::{Exporter, NVIDIA, gpus_by, mean_cpu_utilization, nodes_with_rapl};
use crate::{Component, Node, RaplZone, Snapshot};

#[derive(Debug, Clone, Copy, Default)]
struct Figures {
    energy: Joules,
    power: Watts,
}

#[derive(Debug)]
struct Meter {
    labels: Labels,
    /// Its energy is the hardware's counter. That of the two parts counts from the first reading.
    total: Figures,
    active: Figures,
    idle: Figures,
}

impl Meter {
    fn new(labels: Labels, energy: Joules) -> Self {
        let nothing = Figures::default();
        Self { labels, total: Figures { energy, ..nothing }, active: nothing, idle: nothing }
    }

    fn used_until(&self, energy: Joules) -> Joules {
        (energy - self.total.energy).max(Joules::ZERO)
    }

    fn book(&mut self, total: Figures, active_share: f64) {
        let used = self.used_until(total.energy);
        for (part, share) in
            [(&mut self.active, active_share), (&mut self.idle, 1.0 - active_share)]
        {
            *part = Figures { energy: part.energy + used * share, power: total.power * share };
        }
        self.total = total;
    }
}

#[derive(Debug)]
struct Gpu {
    meter: Meter,
    /// The lowest power that it has had without any work.
    idle: Option<Watts>,
    is_lost: bool,
}

impl Gpu {
    fn new(node: &Node, gpu: &Component) -> Self {
        let labels = Labels::new(&[
            ("gpu", &gpu.index.to_string()),
            ("gpu_name", &gpu.name),
            ("gpu_uuid", &gpu.uuid),
            ("node_name", &node.name),
            ("vendor", NVIDIA),
        ]);
        Self { meter: Meter::new(labels, gpu.counter()), idle: None, is_lost: false }
    }

    fn book(&mut self, gpu: &Component) {
        self.is_lost = gpu.lost;
        if gpu.utilization == 0.0 {
            self.idle = Some(self.idle.map_or(gpu.power, |idle| idle.min(gpu.power)));
        }
        let idle = self.idle.unwrap_or_default();
        let active_share = if gpu.power > idle { 1.0 - idle / gpu.power } else { 0.0 };
        self.meter.book(Figures { energy: gpu.counter(), power: gpu.power }, active_share);
    }
}

#[derive(Debug, Default)]
pub(super) struct Kepler {
    shows_gpus: bool,
    /// By node and kind of zone.
    zones: BTreeMap<(Text, Text), Meter>,
    /// By node and index.
    gpus: BTreeMap<(Text, u32), Gpu>,
}

impl Kepler {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let shows_gpus = variables.switch("SIM_KEPLER012_GPU")? == Some(true);
        Ok(Self { shows_gpus, ..Self::default() })
    }

    fn book_zones(&mut self, node: &Node, interval: Option<Span>) {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for zone in &node.rapl_zones {
            let kind = zone.name.split_once('-').map_or(zone.name.as_str(), |(kind, _)| kind);
            by_kind.entry(kind).or_default().push(zone);
        }
        for (kind, zones) in by_kind {
            let energy = zones.iter().map(|zone| zone.energy).sum();
            let meter = (self.zones.entry((node.name.clone(), kind.into())))
                .or_insert_with(|| Meter::new(zone_labels(node, kind, &zones), energy));
            let power = interval.map_or(0.0, |span| meter.used_until(energy).0 / span.as_secs());
            meter.book(Figures { energy, power: Watts(power) }, mean_cpu_utilization(node));
        }
    }
}

impl Exporter for Kepler {
    fn observe(&mut self, snapshot: &Snapshot, interval: Option<Span>) {
        for node in nodes_with_rapl(snapshot) {
            self.book_zones(node, interval);
            for gpu in gpus_by(node, NVIDIA).filter(|_| self.shows_gpus) {
                let entry = self.gpus.entry((node.name.clone(), gpu.index));
                entry.or_insert_with(|| Gpu::new(node, gpu)).book(gpu);
            }
        }
    }

    fn write(&self, _: &Snapshot, page: &mut Page) {
        write_meters(page, "cpu", self.zones.values());
        let answering = self.gpus.values().filter(|gpu| !gpu.is_lost);
        write_meters(page, "gpu", answering.map(|gpu| &gpu.meter));
    }
}

fn zone_labels(node: &Node, kind: &str, zones: &[&RaplZone]) -> Labels {
    let path = match zones {
        [only] => format!("/host/sys/class/powercap/{}", only.folder),
        _ => format!("aggregated-{kind}"),
    };
    Labels::new(&[("node_name", &node.name), ("path", &path), ("zone", kind)])
}

fn write_meters<'a>(
    page: &mut Page,
    device: &str,
    meters: impl Iterator<Item = &'a Meter> + Clone,
) {
    type Part = (&'static str, &'static str, fn(&Meter) -> Figures);
    let parts: [Part; 3] = [
        ("", "All", |meter| meter.total),
        ("active_", "Active", |meter| meter.active),
        ("idle_", "Idle", |meter| meter.idle),
    ];
    for (infix, which, read) in parts {
        page.family(
            &format!("kepler_node_{device}_{infix}joules_total"),
            Kind::Counter,
            &format!("{which} {device} energy of the node, in joules."),
            meters.clone().map(|meter| (&meter.labels, read(meter).energy.0)),
        );
        page.family(
            &format!("kepler_node_{device}_{infix}watts"),
            Kind::Gauge,
            &format!("{which} {device} power of the node, in watts."),
            meters.clone().map(|meter| (&meter.labels, read(meter).power.0)),
        );
    }
}
