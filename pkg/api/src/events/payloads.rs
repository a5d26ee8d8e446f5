//! What an event remembers of its node.

use kwatt_live::NodeReport;
use schemars::JsonSchema;
use serde::Serialize;

use crate::documents::legacy::package_power;
use crate::documents::state::NodeState;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(
    tag = "kind",
    content = "payload",
    rename_all = "lowercase",
    rename_all_fields = "camelCase"
)]
pub(crate) enum Payload {
    /// A control call.
    Control {
        action: String,
        cap_watts: f64,
        target_cap_watts: f64,
        throttle_pct: u8,
        power_watts: f64,
        pods_running: usize,
        gpu_cap_watts_per_gpu: f64,
    },
    /// A telemetry read, in either format.
    Telemetry {
        package_power_watts: f64,
        instant_package_power_watts: f64,
        cap_watts: f64,
        throttle_pct: u8,
        freq_scale: f64,
        cpu_util: f64,
        cpu_work_class: &'static str,
        cap_saturated: bool,
        pods_running: usize,
        gpu_power_watts: f64,
        gpu_cap_watts_per_gpu: f64,
        gpu_util: f64,
        gpu_work_class: &'static str,
        gpu_perf_multiplier: f64,
        memory_intensity: f64,
        io_intensity: f64,
        cpu_feed_intensity: f64,
    },
}

impl Payload {
    pub(crate) fn control(node: &NodeReport, state: &NodeState<'_>) -> Self {
        Self::Control {
            action: state.last_action.to_owned(),
            cap_watts: state.cap_watts,
            target_cap_watts: state.target_cap_watts,
            throttle_pct: state.throttle_pct,
            power_watts: package_power(node.snapshot.average_power),
            pods_running: state.pods_running,
            gpu_cap_watts_per_gpu: state.gpu_cap_watts_per_gpu,
        }
    }

    pub(crate) fn telemetry(node: &NodeReport) -> Self {
        let state = NodeState::of(node);
        Self::Telemetry {
            package_power_watts: package_power(node.snapshot.average_power),
            instant_package_power_watts: package_power(node.snapshot.power),
            cap_watts: state.cap_watts,
            throttle_pct: state.throttle_pct,
            freq_scale: state.freq_scale,
            cpu_util: state.cpu_util,
            cpu_work_class: state.cpu_work_class,
            cap_saturated: state.cap_saturated,
            pods_running: state.pods_running,
            gpu_power_watts: state.gpu_power_watts,
            gpu_cap_watts_per_gpu: state.gpu_cap_watts_per_gpu,
            gpu_util: state.gpu_util,
            gpu_work_class: state.gpu_work_class,
            gpu_perf_multiplier: state.gpu_perf_multiplier,
            memory_intensity: state.memory_intensity,
            io_intensity: state.io_intensity,
            cpu_feed_intensity: state.cpu_feed_intensity,
        }
    }
}
