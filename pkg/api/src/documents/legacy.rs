//! The telemetry format from before OTLP.

use std::collections::BTreeMap;

use kwatt_live::NodeReport;
use kwatt_model::Watts;
use kwatt_physics::Parts;
use kwatt_telemetry::calendar::Date;
use schemars::JsonSchema;
use serde::Serialize;

use super::state::NodeState;
use super::{centiwatt_rounded, whole_seconds};

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LegacyTelemetry<'a> {
    node: &'a str,
    #[schemars(with = "Date")]
    ts: String,
    /// Reported power of the CPUs and the GPUs.
    package_power_watts: f64,
    /// The same at this instant.
    instant_package_power_watts: f64,
    cpu: LegacyCpu,
    gpu: LegacyGpu<'a>,
    hardware_model: LegacyModel<'a>,
    pods: LegacyPods<'a>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LegacyCpu {
    package_power_watts: f64,
    instant_power_watts: f64,
    utilization: f64,
    memory_intensity: f64,
    io_intensity: f64,
    work_class: &'static str,
    freq_scale: f64,
    throttle_pct: u8,
    thermal_throttle_pct: f64,
    temperature_c: f64,
    cap_watts: f64,
    rapl_cap_watts: f64,
    target_cap_watts: f64,
    cap_saturated: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LegacyGpu<'a> {
    present: bool,
    vendor: &'a str,
    product: &'a str,
    count: usize,
    power_watts_total: f64,
    avg_power_watts_total: f64,
    cap_watts_per_gpu_applied: f64,
    cap_watts_per_gpu_target: f64,
    utilization: f64,
    memory_intensity: f64,
    cpu_feed_intensity: f64,
    work_class: &'static str,
    perf_multiplier: f64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LegacyModel<'a> {
    cpu_model: &'a str,
    cpu_provenance: &'a str,
    cpu_curve_source: &'a str,
    cpu_proxy_from: &'a str,
    gpu_provenance: &'a str,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LegacyPods<'a> {
    running: usize,
    by_intent_class: BTreeMap<&'a str, usize>,
}

/// What this format calls package power: CPUs and GPUs, and nothing else.
pub(crate) fn package_power(power: Parts<Watts>) -> f64 {
    centiwatt_rounded(power.cpu + power.gpu)
}

pub(crate) fn telemetry(node: &NodeReport) -> LegacyTelemetry<'_> {
    let (state, snapshot) = (NodeState::of(node), &node.snapshot);
    let identity = &snapshot.hardware.identity;
    LegacyTelemetry {
        node: &node.name,
        ts: whole_seconds(node.time),
        package_power_watts: package_power(snapshot.average_power),
        instant_package_power_watts: package_power(snapshot.power),
        cpu: LegacyCpu {
            package_power_watts: state.cpu_avg_power_watts,
            instant_power_watts: state.cpu_instant_power_watts,
            utilization: state.cpu_util,
            memory_intensity: state.memory_intensity,
            io_intensity: state.io_intensity,
            work_class: state.cpu_work_class,
            freq_scale: state.freq_scale,
            throttle_pct: state.throttle_pct,
            thermal_throttle_pct: 100.0 * state.cpu_thermal_throttle,
            temperature_c: state.cpu_temperature_c,
            cap_watts: state.cap_watts,
            rapl_cap_watts: state.cap_watts,
            target_cap_watts: state.target_cap_watts,
            cap_saturated: state.cap_saturated,
        },
        gpu: LegacyGpu {
            present: !snapshot.gpus.is_empty(),
            vendor: &identity.gpu_vendor,
            product: &identity.gpu_product,
            count: snapshot.gpus.len(),
            power_watts_total: state.gpu_power_watts,
            avg_power_watts_total: snapshot.average_power.gpu.0,
            cap_watts_per_gpu_applied: state.gpu_cap_watts_per_gpu,
            cap_watts_per_gpu_target: state.gpu_target_cap_watts_per_gpu,
            utilization: state.gpu_util,
            memory_intensity: state.memory_intensity,
            cpu_feed_intensity: state.cpu_feed_intensity,
            work_class: state.gpu_work_class,
            perf_multiplier: state.gpu_perf_multiplier,
        },
        hardware_model: LegacyModel {
            cpu_model: &identity.cpu_model,
            cpu_provenance: &identity.cpu_provenance,
            cpu_curve_source: &identity.cpu_curve_source,
            cpu_proxy_from: &identity.cpu_proxy_from,
            gpu_provenance: &identity.gpu_provenance,
        },
        pods: LegacyPods { running: state.pods_running, by_intent_class: state.by_intent_class },
    }
}
