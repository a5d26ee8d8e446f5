//! The telemetry format from before OTLP, for an emulated node.

use kwatt_model::Watts;
use kwatt_telemetry::calendar::Date;
use kwatt_telemetry::{Component, ComponentKind, Hertz, Node, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;

use super::{centiwatt_rounded, whole_seconds};

/// Powers are instant, and a device without a limit counts as 0.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EmulatedTelemetry<'a> {
    node: &'a str,
    emulated: bool,
    seq: u64,
    #[schemars(with = "Date")]
    ts: String,
    /// Of the CPUs and the GPUs.
    package_power_watts: f64,
    host_power_watts: f64,
    cpu: EmulatedCpus,
    gpu: EmulatedGpus,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EmulatedCpus {
    package_power_watts: f64,
    utilization: f64,
    freq_scale: f64,
    cap_watts: f64,
    target_cap_watts: f64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EmulatedGpus {
    present: bool,
    count: usize,
    power_watts_total: f64,
    utilization: f64,
    cap_watts_per_gpu_applied: f64,
    cap_watts_per_gpu_target: f64,
}

pub(crate) fn telemetry<'a>(snapshot: &Snapshot, node: &'a Node) -> EmulatedTelemetry<'a> {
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
    EmulatedTelemetry {
        node: &node.name,
        emulated: true,
        seq: snapshot.seq,
        ts: whole_seconds(snapshot.time),
        package_power_watts: centiwatt_rounded(Watts(cpus.sum(power) + gpus.sum(power))),
        host_power_watts: centiwatt_rounded(node.host.power),
        cpu: EmulatedCpus {
            package_power_watts: cpus.sum(power),
            utilization: cpus.mean(|it| it.utilization),
            freq_scale: cpus.mean(speed),
            cap_watts: cpus.sum(limit),
            target_cap_watts: cpus.sum(target),
        },
        gpu: EmulatedGpus {
            present: !gpus.0.is_empty(),
            count: gpus.0.len(),
            power_watts_total: gpus.sum(power),
            utilization: gpus.mean(|it| it.utilization),
            cap_watts_per_gpu_applied: gpus.mean(limit),
            cap_watts_per_gpu_target: gpus.mean(target),
        },
    }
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
