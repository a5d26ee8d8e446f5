//! The power of a node that is not emulated, as an OTLP/JSON metrics export.

use jiff::Timestamp;
use kwatt_formats::epoch::time_of;
use kwatt_live::NodeReport;
use kwatt_model::Watts;
use kwatt_telemetry::hardware::instruments::{HOST_POWER, POWER};
use kwatt_telemetry::otlp::{Document, Metric, MetricsData, Period, Resource, Scope};

pub(crate) fn export(node: &NodeReport, simulator: &Resource, now: Timestamp) -> Document {
    let (power, gpus) = (node.snapshot.average_power, &node.snapshot.gpus);
    let product = node.snapshot.hardware.identity.gpu_product.as_str();
    let gpu_name = (!product.is_empty()).then_some(("hw.name", product));
    let gpu_ids: Vec<_> = (0..gpus.len()).map(|index| format!("gpu{index}")).collect();

    let [mut parts, mut host] = [&POWER, &HOST_POWER].map(Metric::new);
    parts.put([("hw.id", "cpu"), ("hw.type", "cpu")], power.cpu.0);
    for (id, gpu) in gpu_ids.iter().zip(gpus) {
        let attributes = [("hw.id", id.as_str()), ("hw.type", "gpu")].into_iter().chain(gpu_name);
        parts.put(attributes, gpu.sensors.average_power.0);
    }
    if power.platform > Watts::ZERO {
        parts.put([("hw.id", "memory"), ("hw.type", "memory")], power.platform.0);
    }
    host.put([("hw.id", "host")], power.total().0);

    let period = Period { start: time_of(now), end: time_of(now) };
    let mut data = MetricsData::default();
    data.add(&simulator.of_node(&node.name), Scope::HARDWARE, period, &[parts, host]);
    data.finish()
}
