//! The telemetry format from before OTLP, and the event that any telemetry read leaves.

use kwatt_live::NodeReport;
use kwatt_model::Watts;
use kwatt_physics::Parts;
use serde_json::{Value, json};

use super::state::NodeState;
use super::{centiwatt_rounded, whole_seconds};

/// What this format calls package power: CPUs and GPUs, and nothing else.
pub(crate) fn package_power(power: Parts<Watts>) -> f64 {
    centiwatt_rounded(power.cpu + power.gpu)
}

pub(crate) fn telemetry(node: &NodeReport) -> Value {
    let (state, snapshot) = (NodeState::of(node), &node.snapshot);
    let identity = &snapshot.hardware.identity;
    json!({
        "node": node.name.as_str(),
        "ts": whole_seconds(node.time),
        "packagePowerWatts": package_power(snapshot.average_power),
        "instantPackagePowerWatts": package_power(snapshot.power),
        "cpu": {
            "packagePowerWatts": state.cpu_avg_power_watts,
            "instantPowerWatts": state.cpu_instant_power_watts,
            "utilization": state.cpu_util,
            "memoryIntensity": state.memory_intensity,
            "ioIntensity": state.io_intensity,
            "workClass": state.cpu_work_class,
            "freqScale": state.freq_scale,
            "throttlePct": state.throttle_pct,
            "thermalThrottlePct": 100.0 * state.cpu_thermal_throttle,
            "temperatureC": state.cpu_temperature_c,
            "capWatts": state.cap_watts,
            "raplCapWatts": state.cap_watts,
            "targetCapWatts": state.target_cap_watts,
            "capSaturated": state.cap_saturated,
        },
        "gpu": {
            "present": !snapshot.gpus.is_empty(),
            "vendor": identity.gpu_vendor,
            "product": identity.gpu_product,
            "count": snapshot.gpus.len(),
            "powerWattsTotal": state.gpu_power_watts,
            "avgPowerWattsTotal": snapshot.average_power.gpu.0,
            "capWattsPerGpuApplied": state.gpu_cap_watts_per_gpu,
            "capWattsPerGpuTarget": state.gpu_target_cap_watts_per_gpu,
            "utilization": state.gpu_util,
            "memoryIntensity": state.memory_intensity,
            "cpuFeedIntensity": state.cpu_feed_intensity,
            "workClass": state.gpu_work_class,
            "perfMultiplier": state.gpu_perf_multiplier,
        },
        "hardwareModel": {
            "cpuModel": identity.cpu_model,
            "cpuProvenance": identity.cpu_provenance,
            "cpuCurveSource": identity.cpu_curve_source,
            "cpuProxyFrom": identity.cpu_proxy_from,
            "gpuProvenance": identity.gpu_provenance,
        },
        "pods": {"running": state.pods_running, "byIntentClass": state.by_intent_class},
    })
}

pub(crate) fn telemetry_event(node: &NodeReport) -> Value {
    let state = NodeState::of(node);
    json!({
        "packagePowerWatts": package_power(node.snapshot.average_power),
        "instantPackagePowerWatts": package_power(node.snapshot.power),
        "capWatts": state.cap_watts,
        "throttlePct": state.throttle_pct,
        "freqScale": state.freq_scale,
        "cpuUtil": state.cpu_util,
        "cpuWorkClass": state.cpu_work_class,
        "capSaturated": state.cap_saturated,
        "podsRunning": state.pods_running,
        "gpuPowerWatts": state.gpu_power_watts,
        "gpuCapWattsPerGpu": state.gpu_cap_watts_per_gpu,
        "gpuUtil": state.gpu_util,
        "gpuWorkClass": state.gpu_work_class,
        "gpuPerfMultiplier": state.gpu_perf_multiplier,
        "memoryIntensity": state.memory_intensity,
        "ioIntensity": state.io_intensity,
        "cpuFeedIntensity": state.cpu_feed_intensity,
    })
}
