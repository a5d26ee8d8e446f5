//! All nodes in brief, and one in full.

use std::collections::BTreeMap;
use std::iter::once;

use kwatt_live::{NodeReport, Origin};
use kwatt_model::Watts;
use kwatt_physics::{CapRange, Hardware, Reading};
use schemars::JsonSchema;
use serde::Serialize;

/// What nodes have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Make<'a> {
    class: &'a str,
    gpus: u32,
    gpu_product: &'a str,
    /// At full load, without a cap.
    peak_watts: u32,
}

impl<'a> Make<'a> {
    fn of(hardware: &'a Hardware) -> Self {
        Self {
            class: &hardware.identity.class,
            gpus: hardware.gpu_count,
            gpu_product: &hardware.identity.gpu_product,
            peak_watts: whole(hardware.installed_power()),
        }
    }
}

/// The nodes of one make. Each list has one entry for each, which keeps the document small.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeGroup<'a> {
    hardware: Make<'a>,
    names: Vec<&'a str>,
    /// Instant power.
    watts: Vec<u32>,
    /// The temperature of the hottest device.
    celsius: Vec<i32>,
    /// The tightest cap, in percent of its device's full power; 100 without one.
    cap_pct: Vec<u32>,
}

impl<'a> NodeGroup<'a> {
    pub(super) fn all(nodes: &'a [NodeReport]) -> Vec<Self> {
        let mut by_make = BTreeMap::<_, Vec<_>>::new();
        for node in nodes {
            by_make.entry(Make::of(&node.snapshot.hardware)).or_default().push(node);
        }
        by_make.into_iter().map(|(make, nodes)| Self::of(make, &nodes)).collect()
    }

    fn of(hardware: Make<'a>, nodes: &[&'a NodeReport]) -> Self {
        let hottest = |node| devices(node).map(|it| it.celsius).max().unwrap_or_default();
        let tightest = |node| devices(node).map(|it| it.cap_pct).min().unwrap_or(100);
        Self {
            hardware,
            names: nodes.iter().map(|node| node.name.as_str()).collect(),
            watts: nodes.iter().map(|node| whole(node.snapshot.power.total())).collect(),
            celsius: nodes.iter().copied().map(hottest).collect(),
            cap_pct: nodes.iter().copied().map(tightest).collect(),
        }
    }
}

/// One node, with its devices.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeDetail<'a> {
    hardware: Make<'a>,
    cores: f64,
    /// If so, `/control` refuses it.
    is_emulated: bool,
    watts: u32,
    joules: f64,
    /// How many run on it.
    pods: usize,
    /// All sockets together, and then each GPU.
    devices: Vec<DeviceReading>,
    /// Whether even the lowest clock exceeds the CPU cap.
    is_cap_saturated: bool,
    cpu_cap: CapSetting,
    gpu_cap: Option<CapSetting>,
}

impl<'a> NodeDetail<'a> {
    pub(super) fn of(node: &'a NodeReport) -> Self {
        let snapshot = &node.snapshot;
        let hardware = &*snapshot.hardware;
        Self {
            hardware: Make::of(hardware),
            cores: node.cores.as_f64(),
            is_emulated: node.origin == Origin::Emulated,
            watts: whole(snapshot.power.total()),
            joules: snapshot.meter.energy.parts.total().0,
            pods: node.pods.running,
            devices: devices(node).collect(),
            is_cap_saturated: snapshot.cpu.saturated,
            cpu_cap: CapSetting::of_cpu(hardware, &snapshot.cpu.sensors),
            gpu_cap: snapshot.gpus.first().map(|gpu| CapSetting::of_gpu(hardware, &gpu.sensors)),
        }
    }
}

/// The cap that was last set, and the range of a control for it.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CapSetting {
    watts: f64,
    /// A lower cap is refused.
    min_watts: f64,
    /// From here up, a cap holds nothing back.
    full_watts: f64,
    /// The highest cap, which lifts it.
    max_watts: f64,
}

impl CapSetting {
    fn of_cpu(hardware: &Hardware, reading: &Reading) -> Self {
        Self::new(reading, hardware.cpu.cap, hardware.cpu.full_load())
    }

    fn of_gpu(hardware: &Hardware, reading: &Reading) -> Self {
        Self::new(reading, hardware.gpu.cap, hardware.gpu.peak)
    }

    fn new(reading: &Reading, range: CapRange, full_load: Watts) -> Self {
        Self {
            watts: reading.target_cap.0,
            min_watts: range.min.0,
            full_watts: full_load.min(range.max).0,
            max_watts: range.max.0,
        }
    }

    /// It is 100 only for a cap that holds nothing back, to the watt.
    fn percent(&self) -> u32 {
        if self.watts.round() >= self.full_watts.round() {
            return 100;
        }
        ((100.0 * self.watts / self.full_watts).round() as u32).min(99)
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DeviceReading {
    /// The busy share, from 0 to 1.
    busy: f64,
    watts: u32,
    /// The cap that was last set.
    cap_watts: u32,
    /// The same in percent of full power; 100 if it holds nothing back.
    cap_pct: u32,
    celsius: i32,
    /// Whether heat slows it.
    is_throttled: bool,
}

fn devices(node: &NodeReport) -> impl Iterator<Item = DeviceReading> {
    let (snapshot, hardware) = (&node.snapshot, &*node.snapshot.hardware);
    let device = |reading: &Reading, busy, cap: CapSetting| DeviceReading {
        busy,
        watts: whole(reading.power),
        cap_watts: whole(reading.target_cap),
        cap_pct: cap.percent(),
        celsius: reading.temperature.0.round() as i32,
        is_throttled: reading.throttle >= 0.005,
    };
    let cpu = &snapshot.cpu.sensors;
    let cpu = device(cpu, snapshot.load.cpu_utilization, CapSetting::of_cpu(hardware, cpu));
    once(cpu).chain(snapshot.gpus.iter().map(move |gpu| {
        device(&gpu.sensors, gpu.utilization, CapSetting::of_gpu(hardware, &gpu.sensors))
    }))
}

fn whole(power: Watts) -> u32 {
    power.0.round() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cap_that_holds_nothing_back_is_a_hundred_percent() {
        let percent = |watts, full_watts| {
            CapSetting { watts, min_watts: 0.0, full_watts, max_watts: 5_000.0 }.percent()
        };
        assert_eq!(
            [350.0, 699.0, 700.0, 5_000.0].map(|cap| percent(cap, 700.0)),
            [50, 99, 100, 100]
        );
        assert_eq!(percent(0.0, 0.0), 100);
    }
}
