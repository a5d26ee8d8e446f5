//! AMD's device-metrics-exporter, whose metrics are all gauges.

use sha2::{Digest, Sha256};

use super::page::{Kind, Labels, Page};
use super::{Exporter, answering_gpus};
use crate::{Component, Node, Snapshot};

type Field = (&'static str, &'static str, fn(&Component) -> Option<f64>);

#[rustfmt::skip]
const FIELDS: [Field; 4] = [
    ("gpu_package_power", "Power of the GPU's socket, in watts.",
        |gpu| unless_zero(gpu.power.0.round())),
    ("gpu_power_usage", "Power of the GPU, in watts.",
        |gpu| unless_zero(gpu.power.0.round())),
    ("gpu_energy_consumed", "Energy of the GPU, in microjoules.",
        |gpu| unless_zero((gpu.counter().0 * 1e6).floor())),
    ("gpu_gfx_activity", "Busy share of the graphics engine, in percent.",
        |gpu| Some((gpu.utilization * 100.0).round())),
];

#[derive(Debug)]
pub(super) struct DeviceMetrics;

impl Exporter for DeviceMetrics {
    fn write(&self, snapshot: &Snapshot, page: &mut Page) {
        let gpus = answering_gpus(snapshot, "amd");
        let gpus: Vec<_> = gpus.map(|(node, gpu)| (labels(node, gpu), gpu)).collect();
        for (name, help, read) in FIELDS {
            let samples = gpus.iter().filter_map(|(labels, gpu)| Some((labels, read(gpu)?)));
            page.family(name, Kind::Gauge, help, samples);
        }
    }
}

/// The exporter takes a zero for a missing sensor.
fn unless_zero(value: f64) -> Option<f64> {
    (value != 0.0).then_some(value)
}

fn labels(node: &Node, gpu: &Component) -> Labels {
    let digest = format!("{:X}", Sha256::digest(format!("{}/gpu{}", node.name, gpu.index)));
    Labels::new(&[
        ("card_model", &gpu.name),
        ("container", ""),
        ("deployment_mode", "baremetal"),
        ("gpu_compute_partition_type", "spx"),
        ("gpu_id", &gpu.index.to_string()),
        ("gpu_memory_partition_type", "nps1"),
        ("gpu_partition_id", "0"),
        ("hostname", &node.name),
        ("job_id", ""),
        ("job_partition", ""),
        ("job_user", ""),
        ("namespace", ""),
        ("pod", ""),
        ("serial_number", &digest[..16]),
    ])
}
