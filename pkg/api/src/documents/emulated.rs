//! The telemetry format from before OTLP, for an emulated node.

use kwatt_model::Watts;
use kwatt_telemetry::{Component, ComponentKind, Hertz, Node, Snapshot};
use serde_json::{Value, json};

use super::{centiwatt_rounded, whole_seconds};

pub(crate) fn telemetry(snapshot: &Snapshot, node: &Node) -> Value {
    let [cpus, gpus] = [ComponentKind::Cpu, ComponentKind::Gpu]
        .map(|kind| Devices(node.components.iter().filter(|it| it.kind == kind).collect()));
    let (power, limit, target) = (
        |it: &Component| it.power.0,
        |it: &Component| it.limit.unwrap_or_default().0,
        |it: &Component| it.requested_limit.unwrap_or_default().0,
    );
    let speed = |it: &Component| match it.speed.zip(it.speed_max) {
        Some((Hertz(speed), Hertz(max @ 1..))) => speed as f64 / max as f64,
        _ => 1.0,
    };
    json!({
        "node": node.name.as_str(),
        "emulated": true,
        "seq": snapshot.seq,
        "ts": whole_seconds(snapshot.time),
        "packagePowerWatts": centiwatt_rounded(Watts(cpus.sum(power) + gpus.sum(power))),
        "hostPowerWatts": centiwatt_rounded(node.host.power),
        "cpu": {
            "packagePowerWatts": cpus.sum(power),
            "utilization": cpus.mean(|it| it.utilization),
            "freqScale": cpus.mean(speed),
            "capWatts": cpus.sum(limit),
            "targetCapWatts": cpus.sum(target),
        },
        "gpu": {
            "present": !gpus.0.is_empty(),
            "count": gpus.0.len(),
            "powerWattsTotal": gpus.sum(power),
            "utilization": gpus.mean(|it| it.utilization),
            "capWattsPerGpuApplied": gpus.mean(limit),
            "capWattsPerGpuTarget": gpus.mean(target),
        },
    })
}

/// A node's components of one kind.
struct Devices<'a>(Vec<&'a Component>);

impl Devices<'_> {
    fn sum(&self, figure: impl Fn(&Component) -> f64) -> f64 {
        self.0.iter().fold(0.0, |sum, device| sum + figure(device))
    }

    fn mean(&self, figure: impl Fn(&Component) -> f64) -> f64 {
        self.sum(figure) / self.0.len().max(1) as f64
    }
}
