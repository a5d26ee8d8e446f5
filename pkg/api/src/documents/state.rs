//! A node's state. The other documents take their figures from here, so that all agree.

use std::collections::BTreeMap;

use kwatt_engine::NodeSnapshot;
use kwatt_formats::epoch::timestamp;
use kwatt_live::NodeReport;
use kwatt_model::Behaviour;
use kwatt_physics::CpuPace;
use kwatt_telemetry::calendar::Date;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeState<'a> {
    pub(crate) cap_watts: f64,
    pub(crate) target_cap_watts: f64,
    pub(crate) throttle_pct: u8,
    pub(crate) target_throttle_pct: u8,
    pub(crate) freq_scale: f64,
    pub(crate) cap_saturated: bool,
    pub(crate) gpu_cap_watts_per_gpu: f64,
    pub(crate) gpu_target_cap_watts_per_gpu: f64,
    pub(crate) last_action: &'a str,
    pub(crate) last_result: &'a str,
    #[schemars(with = "Date")]
    last_update: String,
    pub(crate) cpu_util: f64,
    pub(crate) gpu_util: f64,
    pub(crate) cpu_work_class: &'static str,
    pub(crate) gpu_work_class: &'static str,
    pub(crate) memory_intensity: f64,
    pub(crate) io_intensity: f64,
    pub(crate) cpu_feed_intensity: f64,
    pub(crate) pods_running: usize,
    other_pods: usize,
    has_jobs: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) by_intent_class: BTreeMap<&'a str, usize>,
    cpu_capacity_cores: f64,
    gpu_capacity_devices: u32,
    pub(crate) cpu_instant_power_watts: f64,
    pub(crate) cpu_avg_power_watts: f64,
    pub(crate) gpu_power_watts: f64,
    total_avg_power_watts: f64,
    pub(crate) cpu_temperature_c: f64,
    pub(crate) cpu_thermal_throttle: f64,
    pub(crate) gpu_perf_multiplier: f64,
    #[schemars(with = "Date")]
    sim_time: String,
    cpu_sockets: Vec<Socket>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gpu_devices: Vec<Device>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "CpuSocket")]
struct Socket {
    index: u32,
    cap_watts: f64,
    utilization: f64,
    perf_multiplier: f64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GpuDevice")]
struct Device {
    index: usize,
    cap_watts: f64,
    target_cap_watts: f64,
    power_watts: f64,
    avg_power_watts: f64,
    perf_multiplier: f64,
    temperature_c: f64,
    thermal_throttle: f64,
    #[schemars(with = "Date")]
    settled_at: String,
}

impl<'a> NodeState<'a> {
    pub(crate) fn of(node: &'a NodeReport) -> Self {
        let NodeSnapshot { hardware, load, cpu, gpus, power, average_power, .. } = &node.snapshot;
        let now = timestamp(node.time).to_string();
        let last =
            node.controls.last.as_ref().map(|(action, result)| (action.as_str(), result.as_str()));
        let (last_action, last_result) = last.unwrap_or(("none", "none"));
        // All of a node's GPUs have the same cap.
        let board = gpus.first().map(|gpu| gpu.sensors);
        let throughput: f64 = gpus.iter().map(|gpu| gpu.throughput).sum();
        let by_intent = node.pods.by_intent.iter();
        Self {
            cap_watts: cpu.sensors.cap.0,
            target_cap_watts: cpu.sensors.target_cap.0,
            throttle_pct: throttle_pct(cpu.clock),
            target_throttle_pct: throttle_pct(cpu.target_clock),
            freq_scale: cpu.clock,
            cap_saturated: cpu.saturated,
            gpu_cap_watts_per_gpu: board.map_or(hardware.gpu.cap.max, |it| it.cap).0,
            gpu_target_cap_watts_per_gpu: board.map_or(hardware.gpu.cap.max, |it| it.target_cap).0,
            last_action,
            last_result,
            last_update: timestamp(node.controls.updated).to_string(),
            cpu_util: load.cpu_utilization,
            gpu_util: load.gpu_utilization,
            cpu_work_class: load.cpu_class.name(),
            gpu_work_class: load.gpu_class.name(),
            memory_intensity: load.memory_intensity,
            io_intensity: load.io_intensity,
            cpu_feed_intensity: load.cpu_feed,
            pods_running: node.pods.running,
            other_pods: node.pods.running - node.pods.of_runs,
            has_jobs: node.pods.of_runs > 0,
            by_intent_class: by_intent.map(|(class, count)| (class.0.as_str(), *count)).collect(),
            cpu_capacity_cores: node.cores.as_f64(),
            gpu_capacity_devices: hardware.gpu_count,
            cpu_instant_power_watts: power.cpu.0,
            cpu_avg_power_watts: average_power.cpu.0,
            gpu_power_watts: power.gpu.0,
            total_avg_power_watts: average_power.total().0,
            cpu_temperature_c: cpu.sensors.temperature.0,
            cpu_thermal_throttle: cpu.sensors.throttle,
            gpu_perf_multiplier: if gpus.is_empty() { 1.0 } else { throughput / gpus.len() as f64 },
            cpu_sockets: sockets(&node.snapshot),
            gpu_devices: devices(&node.snapshot, &now),
            sim_time: now,
        }
    }
}

/// How far a clock is below the highest, in whole percent.
pub(crate) fn throttle_pct(clock: f64) -> u8 {
    (100.0 * (1.0 - clock)).round() as u8
}

/// The sockets are modelled as one, so each shows an equal share.
fn sockets(NodeSnapshot { hardware, load, cpu, .. }: &NodeSnapshot) -> Vec<Socket> {
    let mean_job = Behaviour {
        cpu_class: load.cpu_class,
        memory_intensity: load.memory_intensity,
        io_intensity: load.io_intensity,
        ..Behaviour::FULL_LOAD
    };
    let pace = CpuPace { clock: cpu.clock, throttle: cpu.sensors.throttle };
    let share = cpu.sensors.cap.0 / f64::from(hardware.cpu.sockets);
    let highest = Some(hardware.identity.cpu_socket_cap.0).filter(|highest| *highest > 0.0);
    let socket = |index| Socket {
        index,
        cap_watts: highest.map_or(share, |highest| share.min(highest)),
        utilization: load.cpu_utilization,
        perf_multiplier: hardware.cpu.throughput(pace, &mean_job),
    };
    (0..hardware.cpu.sockets).map(socket).collect()
}

fn devices(node: &NodeSnapshot, now: &str) -> Vec<Device> {
    let devices = node.gpus.iter().enumerate().map(|(index, gpu)| Device {
        index,
        cap_watts: gpu.sensors.cap.0,
        target_cap_watts: gpu.sensors.target_cap.0,
        power_watts: gpu.sensors.power.0,
        avg_power_watts: gpu.sensors.average_power.0,
        perf_multiplier: gpu.throughput,
        temperature_c: gpu.sensors.temperature.0,
        thermal_throttle: gpu.sensors.throttle,
        settled_at: now.to_owned(),
    });
    devices.collect()
}
