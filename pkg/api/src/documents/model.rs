//! A node's hardware, under the names that `/debug/nodes` gives its figures.

use kwatt_model::Span;
use kwatt_physics::{CurvePoint, Hardware, Thermal};
use schemars::JsonSchema;
use serde::Serialize;

/// A node's hardware.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Model<'a> {
    base_idle_w: f64,
    rapl_head_w: f64,
    default_cap_w: f64,
    p_max_w: f64,
    alpha_util: f64,
    beta_freq: f64,
    #[serde(rename = "FMinMHz")]
    f_min_mhz: f64,
    #[serde(rename = "FMaxMHz")]
    f_max_mhz: f64,
    rapl_cap_min_w: f64,
    rapl_cap_max_w: f64,
    #[serde(rename = "DvfsRampMS")]
    dvfs_ramp_ms: i64,
    #[serde(rename = "CPUCapApplyTauMS")]
    cpu_cap_apply_tau_ms: i64,
    #[serde(rename = "CPUTelemetryWindowMS")]
    cpu_telemetry_window_ms: i64,
    #[serde(rename = "CPUAmbientTempC")]
    cpu_ambient_temp_c: f64,
    #[serde(rename = "CPUThermalTauMS")]
    cpu_thermal_tau_ms: i64,
    #[serde(rename = "CPUWattsPerDeltaC")]
    cpu_watts_per_delta_c: f64,
    #[serde(rename = "CPUThermalThrottleStartC")]
    cpu_thermal_throttle_start_c: f64,
    #[serde(rename = "CPUThermalThrottleFullC")]
    cpu_thermal_throttle_full_c: f64,
    #[serde(rename = "CPUModel")]
    cpu_model: &'a str,
    #[serde(rename = "CPUProvenance")]
    cpu_provenance: &'a str,
    #[serde(rename = "CPUCurveSource")]
    cpu_curve_source: &'a str,
    #[serde(rename = "CPUProxyFrom")]
    cpu_proxy_from: &'a str,
    #[serde(rename = "CPUDriverFamily")]
    cpu_driver_family: &'a str,
    #[serde(rename = "CPULowestNonlinearFreqMHz")]
    cpu_lowest_nonlinear_freq_mhz: f64,
    #[serde(rename = "CPUSockets")]
    cpu_sockets: u32,
    #[serde(rename = "CPUSocketCapMaxW")]
    cpu_socket_cap_max_w: f64,
    #[serde(rename = "CPUPowerCurve")]
    cpu_power_curve: Option<Vec<Point>>,
    #[serde(rename = "GPU")]
    gpu: GpuModel<'a>,
    defaulted: Defaulted,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(rename = "CurvePoint")]
struct Point {
    load_pct: f64,
    power_w: f64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct GpuModel<'a> {
    vendor: &'a str,
    product: &'a str,
    count: u32,
    #[serde(rename = "IdleWattsPerGPU")]
    idle_watts_per_gpu: f64,
    #[serde(rename = "MaxWattsPerGPU")]
    max_watts_per_gpu: f64,
    #[serde(rename = "MinCapWattsPerGPU")]
    min_cap_watts_per_gpu: f64,
    #[serde(rename = "CapApplyTauMS")]
    cap_apply_tau_ms: i64,
    #[serde(rename = "TelemetryWindowMS")]
    telemetry_window_ms: i64,
    ambient_temp_c: f64,
    #[serde(rename = "ThermalTauMS")]
    thermal_tau_ms: i64,
    watts_per_delta_c: f64,
    thermal_throttle_start_c: f64,
    thermal_throttle_full_c: f64,
    provenance: &'a str,
    compute_gamma: f64,
    memory_epsilon: f64,
    memory_gamma: f64,
}

/// Which figures still have their built-in defaults.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Defaulted {
    p_max_w: bool,
    #[serde(rename = "CPUSocketCapMaxW")]
    cpu_socket_cap_max_w: bool,
    #[serde(rename = "GPUMaxWattsPerGPU")]
    gpu_max_watts_per_gpu: bool,
    #[serde(rename = "GPUMinCapWattsPerGPU")]
    gpu_min_cap_watts_per_gpu: bool,
    #[serde(rename = "GPUTelemetryWindowMS")]
    gpu_telemetry_window_ms: bool,
}

impl<'a> Model<'a> {
    pub(super) fn of(hardware @ Hardware { cpu, identity, .. }: &'a Hardware) -> Self {
        // Rounded, so that a load of 0.07 does not come back as 7.000000000000001.
        let percent = |load: f64| (load * 1e11).round() / 1e9;
        let point = |at: &CurvePoint| Point { load_pct: percent(at.load), power_w: at.power.0 };
        let curve: Vec<_> = cpu.curve.iter().map(point).collect();
        let (throttle_start, throttle_full) = throttle_band(cpu.thermal);
        Self {
            base_idle_w: cpu.idle.0,
            rapl_head_w: identity.cpu_cap_headroom.0,
            default_cap_w: cpu.cap.initial.0,
            p_max_w: cpu.peak.0,
            alpha_util: cpu.alpha,
            beta_freq: cpu.beta,
            f_min_mhz: cpu.min_mhz,
            f_max_mhz: cpu.max_mhz,
            rapl_cap_min_w: cpu.cap.min.0,
            rapl_cap_max_w: cpu.cap.max.0,
            dvfs_ramp_ms: millis(cpu.ramp),
            cpu_cap_apply_tau_ms: millis(cpu.cap.settling),
            cpu_telemetry_window_ms: millis(cpu.window),
            cpu_ambient_temp_c: cpu.thermal.ambient.0,
            cpu_thermal_tau_ms: millis(cpu.thermal.lag),
            cpu_watts_per_delta_c: cpu.thermal.watts_per_degree,
            cpu_thermal_throttle_start_c: throttle_start,
            cpu_thermal_throttle_full_c: throttle_full,
            cpu_model: &identity.cpu_model,
            cpu_provenance: &identity.cpu_provenance,
            cpu_curve_source: &identity.cpu_curve_source,
            cpu_proxy_from: &identity.cpu_proxy_from,
            cpu_driver_family: &identity.cpu_driver,
            cpu_lowest_nonlinear_freq_mhz: cpu.knee_mhz,
            cpu_sockets: cpu.sockets,
            cpu_socket_cap_max_w: identity.cpu_socket_cap.0,
            cpu_power_curve: (!curve.is_empty()).then_some(curve),
            gpu: GpuModel::of(hardware),
            defaulted: Defaulted::of(hardware),
        }
    }
}

impl<'a> GpuModel<'a> {
    fn of(Hardware { gpu, gpu_count, identity, .. }: &'a Hardware) -> Self {
        let (throttle_start, throttle_full) = throttle_band(gpu.thermal);
        Self {
            vendor: &identity.gpu_vendor,
            product: &identity.gpu_product,
            count: *gpu_count,
            idle_watts_per_gpu: gpu.idle.0,
            max_watts_per_gpu: gpu.cap.max.0,
            min_cap_watts_per_gpu: gpu.cap.min.0,
            cap_apply_tau_ms: millis(gpu.cap.settling),
            telemetry_window_ms: millis(gpu.window),
            ambient_temp_c: gpu.thermal.ambient.0,
            thermal_tau_ms: millis(gpu.thermal.lag),
            watts_per_delta_c: gpu.thermal.watts_per_degree,
            thermal_throttle_start_c: throttle_start,
            thermal_throttle_full_c: throttle_full,
            provenance: &identity.gpu_provenance,
            compute_gamma: gpu.compute_gamma,
            memory_epsilon: gpu.memory_epsilon,
            memory_gamma: gpu.memory_gamma,
        }
    }
}

impl Defaulted {
    fn of(hardware: &Hardware) -> Self {
        let defaulted = hardware.identity.defaulted;
        Self {
            p_max_w: defaulted.cpu_peak,
            cpu_socket_cap_max_w: defaulted.cpu_socket_cap,
            gpu_max_watts_per_gpu: defaulted.gpu_peak,
            gpu_min_cap_watts_per_gpu: defaulted.gpu_min_cap,
            gpu_telemetry_window_ms: defaulted.gpu_window,
        }
    }
}

/// Zeros mean that it never throttles.
fn throttle_band(thermal: Thermal) -> (f64, f64) {
    thermal.throttle.map_or((0.0, 0.0), |band| (band.start.0, band.full.0))
}

/// Whole, because clients may read these into integers.
fn millis(span: Span) -> i64 {
    (span.as_secs() * 1e3).round() as i64
}
