//! A node's hardware, under the names that `/debug/nodes` gives its figures.

use kwatt_model::Span;
use kwatt_physics::{CurvePoint, Hardware, Thermal};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// Becomes JSON only while it is written, so that a large cluster is never held as a tree.
#[derive(Debug)]
pub(super) struct Model<'a>(pub(super) &'a Hardware);

impl Serialize for Model<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut model = cpu(self.0);
        (model["GPU"], model["Defaulted"]) = (gpu(self.0), defaulted(self.0));
        model.serialize(serializer)
    }
}

fn cpu(Hardware { cpu, identity, .. }: &Hardware) -> Value {
    // Rounded, so that a load of 0.07 does not come back as 7.000000000000001.
    let percent = |load: f64| (load * 1e11).round() / 1e9;
    let point = |at: &CurvePoint| json!({"LoadPct": percent(at.load), "PowerW": at.power.0});
    let curve: Vec<_> = cpu.curve.iter().map(point).collect();
    let (throttle_start, throttle_full) = throttle_band(cpu.thermal);
    json!({
        "BaseIdleW": cpu.idle.0,
        "RaplHeadW": identity.cpu_cap_headroom.0,
        "DefaultCapW": cpu.cap.initial.0,
        "PMaxW": cpu.peak.0,
        "AlphaUtil": cpu.alpha,
        "BetaFreq": cpu.beta,
        "FMinMHz": cpu.min_mhz,
        "FMaxMHz": cpu.max_mhz,
        "RaplCapMinW": cpu.cap.min.0,
        "RaplCapMaxW": cpu.cap.max.0,
        "DvfsRampMS": millis(cpu.ramp),
        "CPUCapApplyTauMS": millis(cpu.cap.settling),
        "CPUTelemetryWindowMS": millis(cpu.window),
        "CPUAmbientTempC": cpu.thermal.ambient.0,
        "CPUThermalTauMS": millis(cpu.thermal.lag),
        "CPUWattsPerDeltaC": cpu.thermal.watts_per_degree,
        "CPUThermalThrottleStartC": throttle_start,
        "CPUThermalThrottleFullC": throttle_full,
        "CPUModel": identity.cpu_model,
        "CPUProvenance": identity.cpu_provenance,
        "CPUCurveSource": identity.cpu_curve_source,
        "CPUProxyFrom": identity.cpu_proxy_from,
        "CPUDriverFamily": identity.cpu_driver,
        "CPULowestNonlinearFreqMHz": cpu.knee_mhz,
        "CPUSockets": cpu.sockets,
        "CPUSocketCapMaxW": identity.cpu_socket_cap.0,
        "CPUPowerCurve": (!curve.is_empty()).then_some(curve),
    })
}

fn gpu(Hardware { gpu, gpu_count, identity, .. }: &Hardware) -> Value {
    let (throttle_start, throttle_full) = throttle_band(gpu.thermal);
    json!({
        "Vendor": identity.gpu_vendor,
        "Product": identity.gpu_product,
        "Count": gpu_count,
        "IdleWattsPerGPU": gpu.idle.0,
        "MaxWattsPerGPU": gpu.cap.max.0,
        "MinCapWattsPerGPU": gpu.cap.min.0,
        "CapApplyTauMS": millis(gpu.cap.settling),
        "TelemetryWindowMS": millis(gpu.window),
        "AmbientTempC": gpu.thermal.ambient.0,
        "ThermalTauMS": millis(gpu.thermal.lag),
        "WattsPerDeltaC": gpu.thermal.watts_per_degree,
        "ThermalThrottleStartC": throttle_start,
        "ThermalThrottleFullC": throttle_full,
        "Provenance": identity.gpu_provenance,
        "ComputeGamma": gpu.compute_gamma,
        "MemoryEpsilon": gpu.memory_epsilon,
        "MemoryGamma": gpu.memory_gamma,
    })
}

fn defaulted(hardware: &Hardware) -> Value {
    let defaulted = hardware.identity.defaulted;
    json!({
        "PMaxW": defaulted.cpu_peak,
        "CPUSocketCapMaxW": defaulted.cpu_socket_cap,
        "GPUMaxWattsPerGPU": defaulted.gpu_peak,
        "GPUMinCapWattsPerGPU": defaulted.gpu_min_cap,
        "GPUTelemetryWindowMS": defaulted.gpu_window,
    })
}

/// Zeros mean that it never throttles.
fn throttle_band(thermal: Thermal) -> (f64, f64) {
    thermal.throttle.map_or((0.0, 0.0), |band| (band.start.0, band.full.0))
}

/// Whole, because clients may read these into integers.
fn millis(span: Span) -> i64 {
    (span.as_secs() * 1e3).round() as i64
}
