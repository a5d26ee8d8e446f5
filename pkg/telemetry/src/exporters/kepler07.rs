//! Kepler 0.7, which splits each energy counter into an idle and a dynamic part.

use std::collections::BTreeMap;

use kwatt_model::{Joules, Span, Text, Watts};

use super::page::{Kind, Labels, Page};
use super::{Exporter, NVIDIA, gpus_by, mean_cpu_utilization, nodes_with_rapl};
use crate::{ComponentKind, Node, Snapshot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Package,
    Core,
    Uncore,
    Dram,
    Gpu,
    Platform,
    /// The platform without all of the above.
    Other,
}

impl Family {
    const ALL: [(Self, &str); 7] = [
        (Self::Package, "package"),
        (Self::Core, "core"),
        (Self::Uncore, "uncore"),
        (Self::Dram, "dram"),
        (Self::Gpu, "gpu"),
        (Self::Platform, "platform"),
        (Self::Other, "other"),
    ];

    fn labels(self, node: &str, index: u32, mode: &str) -> Labels {
        let (device, source) = match self {
            Self::Gpu => ("", "NVML"),
            Self::Platform => ("estimator", "rapl-sysfs"),
            Self::Other => ("socket", "rapl-sysfs"),
            _ => ("", "rapl-sysfs"),
        };
        let package = format!("{device}{index}");
        Labels::new(&[
            ("instance", node),
            ("mode", mode),
            ("package", &package),
            ("source", source),
        ])
    }
}

/// Energy by mode. There is no idle part until something has been counted.
#[derive(Debug, Clone, Copy, Default)]
struct Split {
    dynamic: Joules,
    idle: Option<Joules>,
}

impl Split {
    fn add(&mut self, more: Self) {
        self.dynamic += more.dynamic;
        if let Some(idle) = more.idle {
            *self.idle.get_or_insert_default() += idle;
        }
    }

    /// What is left of each mode, if anything.
    fn without(self, part: Self) -> Self {
        let rest = |whole: Joules, part| (whole - part).max(Joules::ZERO);
        let idle = self.idle.map(|idle| rest(idle, part.idle.unwrap_or_default()));
        Self { dynamic: rest(self.dynamic, part.dynamic), idle }
    }
}

/// One counter of a node, as Kepler reads it.
struct Reading {
    key: (Family, u32),
    energy: Joules,
    load: f64,
    is_lost: bool,
}

#[derive(Debug, Default)]
struct Series {
    last: Option<Joules>,
    /// The lightest load so far, and the power that goes for idle since.
    baseline: Option<(f64, Watts)>,
    total: Split,
    /// By how much the two modes exceed the truth. They do when a cap is below the baseline.
    excess: Joules,
    is_lost: bool,
}

impl Series {
    /// Gives what it has added.
    fn book(&mut self, reading: &Reading, interval: Option<Span>) -> Split {
        self.is_lost = reading.is_lost;
        let used = self.last.replace(reading.energy).map(|last| reading.energy - last);
        let used = used.filter(|used| *used > Joules::ZERO && !self.is_lost);
        let Some((used, interval)) = used.zip(interval) else { return Split::default() };

        let now = (reading.load, Watts(used.0 / interval.as_secs()));
        let baseline = self.baseline.filter(|(load, power)| now.0 > *load || now.1 > *power);
        let idle = self.baseline.insert(baseline.unwrap_or(now)).1 * interval;
        let added = Split { dynamic: (used - idle).max(Joules::ZERO), idle: Some(idle) };
        self.total.add(added);
        self.excess += (idle - used).max(Joules::ZERO);
        added
    }
}

#[derive(Debug, Default)]
pub(super) struct Kepler {
    nodes: BTreeMap<Text, BTreeMap<(Family, u32), Series>>,
}

impl Kepler {
    /// With each its node and its index.
    fn series_of(&self, family: Family) -> impl Iterator<Item = (&str, u32, &Series)> {
        self.nodes.iter().flat_map(move |(node, all)| {
            let of_family = all.range((family, 0)..=(family, u32::MAX));
            of_family.map(|((_, index), series)| (node.as_str(), *index, series))
        })
    }
}

impl Exporter for Kepler {
    fn observe(&mut self, snapshot: &Snapshot, interval: Option<Span>) {
        for node in nodes_with_rapl(snapshot) {
            let all = self.nodes.entry(node.name.clone()).or_default();
            let (mut platform, mut parts) = (Split::default(), Split::default());
            for reading in readings(node) {
                let added = all.entry(reading.key).or_default().book(&reading, interval);
                let sum =
                    if reading.key.0 == Family::Platform { &mut platform } else { &mut parts };
                sum.add(added);
            }
            all.entry((Family::Other, 0)).or_default().total.add(platform.without(parts));
        }
    }

    fn write(&self, _: &Snapshot, page: &mut Page) {
        let mut excess = BTreeMap::<_, Joules>::new();
        for (family, name) in Family::ALL {
            let mut samples = Vec::new();
            for (node, index, series) in self.series_of(family) {
                if series.baseline.is_some() {
                    *excess.entry((node, name)).or_default() += series.excess;
                }
                let Split { dynamic, idle } = series.total;
                for (mode, energy) in [("dynamic", Some(dynamic)), ("idle", idle)] {
                    let shown = energy.filter(|_| !series.is_lost);
                    samples.extend(shown.map(|it| (family.labels(node, index, mode), it.0)));
                }
            }
            let help = format!("Energy of the node's {name}, in joules.");
            page.family(&format!("kepler_node_{name}_joules_total"), Kind::Counter, &help, samples);
        }
        page.family(
            "joulie_sim_kepler07_idle_excess_joules_total",
            Kind::Counter,
            "By how much Kepler's idle and dynamic energy exceed the true energy.",
            excess.into_iter().map(|((node, family), energy)| {
                (Labels::new(&[("instance", node), ("family", family)]), energy.0)
            }),
        );
    }
}

fn readings(node: &Node) -> Vec<Reading> {
    let load = mean_cpu_utilization(node);
    let of_cpu =
        |family, index, energy| Reading { key: (family, index), energy, load, is_lost: false };
    let mut readings = vec![of_cpu(Family::Platform, 0, node.host.energy)];
    for part in node.components.iter().filter(|part| part.measured) {
        // A package may have a zone for each die, and others that count only a part of it.
        let zones = node.rapl_zones.iter().filter(|zone| zone.owner == part.id);
        let whole = zones.filter(|zone| zone.name.starts_with("package") || zone.name == "dram");
        let counted = whole.map(|zone| zone.energy).sum();
        match part.kind {
            ComponentKind::Cpu => readings.extend([
                of_cpu(Family::Package, part.index, counted),
                of_cpu(Family::Core, part.index, Joules::ZERO),
                of_cpu(Family::Uncore, part.index, Joules::ZERO),
            ]),
            ComponentKind::Memory => readings.push(of_cpu(Family::Dram, part.index, counted)),
            ComponentKind::Gpu => {}
        }
    }
    // Kepler adds up a GPU's power, so a stuck counter does not touch it. The ledger is that sum.
    readings.extend(gpus_by(node, NVIDIA).map(|gpu| Reading {
        key: (Family::Gpu, gpu.index),
        energy: gpu.energy,
        load: gpu.utilization,
        is_lost: gpu.lost,
    }));
    readings
}
