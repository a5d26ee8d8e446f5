//! NVIDIA's dcgm-exporter.

use kwatt_formats::{InputError, Variables};

use super::page::Kind::{self, Counter, Gauge};
use super::page::{Labels, Page};
use super::{Exporter, NVIDIA, answering_gpus};
use crate::{Component, Node, Snapshot};

type Field = (&'static str, Kind, &'static str, fn(&Component) -> f64);

#[rustfmt::skip]
const FIELDS: [Field; 3] = [
    ("DCGM_FI_DEV_POWER_USAGE", Gauge, "Power of the GPU, in watts.",
        |gpu| (gpu.power.0 * 1e3).round() / 1e3),
    ("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", Counter, "Energy of the GPU, in millijoules.",
        |gpu| (gpu.counter().0 * 1e3).floor()),
    ("DCGM_FI_DEV_GPU_UTIL", Gauge, "Busy share of the GPU, in percent.",
        |gpu| (gpu.utilization * 100.0).round()),
];

#[derive(Debug)]
pub(super) struct Dcgm {
    host_label: &'static str,
}

impl Dcgm {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let label = variables.parse("SIM_DCGM_HOSTNAME_LABEL", "hostname or Hostname", |text| {
            ["hostname", "Hostname"].into_iter().find(|label| *label == text)
        })?;
        Ok(Self { host_label: label.unwrap_or("hostname") })
    }

    fn labels(&self, node: &Node, gpu: &Component) -> Labels {
        Labels::new(&[
            ("gpu", &gpu.index.to_string()),
            ("UUID", &gpu.uuid),
            ("pci_bus_id", &gpu.pci_bus_id),
            ("device", &format!("nvidia{}", gpu.index)),
            ("modelName", &gpu.name),
            (self.host_label, &node.name),
            ("DCGM_FI_DRIVER_VERSION", &node.driver_version),
        ])
    }
}

impl Exporter for Dcgm {
    fn write(&self, snapshot: &Snapshot, page: &mut Page) {
        let gpus = answering_gpus(snapshot, NVIDIA);
        let gpus: Vec<_> = gpus.map(|(node, gpu)| (self.labels(node, gpu), gpu)).collect();
        for (name, kind, help, read) in FIELDS {
            page.family(name, kind, help, gpus.iter().map(|(labels, gpu)| (labels, read(gpu))));
        }
    }
}
