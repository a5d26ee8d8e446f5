//! The metrics that are read from a report. A node that is not in the report has no series.

use std::fmt;

use kwatt_live::{JobCounters, NodeReport, PodEnergy, SiteReport};
use kwatt_model::Joules;
use kwatt_physics::{GpuReading, Parts};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType::{Counter, Gauge};

use super::series::Series;
use crate::documents::centiwatt_rounded;
use crate::documents::facility::Figure;
use crate::documents::state::throttle_pct;

/// A name, its help, and how to read its value.
type Gauges<T> = &'static [(&'static str, &'static str, fn(&T) -> f64)];

#[rustfmt::skip]
const NODE_GAUGES: Gauges<NodeReport> = &[
    ("node_cap_watts", "CPU power cap in force",
        |node| node.snapshot.cpu.sensors.cap.0),
    ("node_rapl_cap_watts", "CPU power cap in force",
        |node| node.snapshot.cpu.sensors.cap.0),
    ("node_throttle_pct", "How far the CPU clock is below the highest",
        |node| throttle_pct(node.snapshot.cpu.clock).into()),
    ("node_freq_scale", "CPU clock as a share of the highest",
        |node| node.snapshot.cpu.clock),
    ("node_cpu_util", "Busy share of the cores",
        |node| node.snapshot.load.cpu_utilization),
    ("node_power_watts", "Reported power of the node",
        |node| centiwatt_rounded(node.snapshot.average_power.total())),
    ("node_running_pods", "Running pods",
        |node| node.pods.running as f64),
    ("node_cpu_temperature_celsius", "CPU temperature",
        |node| node.snapshot.cpu.sensors.temperature.0),
    ("node_inlet_temperature_celsius", "Temperature of the air that enters the node",
        |node| node.snapshot.inlet.0),
];

const GPU_GAUGES: Gauges<GpuReading> = &[
    ("gpu_power_watts", "Reported power of the GPU", |gpu| gpu.sensors.average_power.0),
    ("gpu_cap_watts", "GPU power cap in force", |gpu| gpu.sensors.cap.0),
    ("gpu_util", "Busy share of the GPU", |gpu| gpu.utilization),
    ("gpu_temperature_celsius", "GPU temperature", |gpu| gpu.sensors.temperature.0),
];

const FACILITY_GAUGES: [(&str, &str, Figure); 4] = [
    ("facility_ambient_temp_celsius", "Temperature of the room", Figure::Ambient),
    ("facility_it_power_watts", "Reported power of all nodes", Figure::ItPower),
    ("facility_cooling_power_watts", "Power spent on cooling", Figure::CoolingPower),
    ("facility_pue", "Facility power over IT power", Figure::Pue),
];

#[derive(Debug)]
pub(super) struct SiteMetrics(pub(super) SiteReport, pub(super) Vec<PodEnergy>);

impl Collector for SiteMetrics {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        self.gauges(&mut out)?;
        self.classes(&mut out)?;
        self.energy(&mut out)?;
        self.controls(&mut out)?;
        self.jobs(&mut out)?;
        self.pods(&mut out)
    }
}

impl SiteMetrics {
    fn gauges(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        for (name, help, figure) in FACILITY_GAUGES {
            Series::new(out, name, help, Gauge)?.put(&[], figure.of(&self.0.cluster))?;
        }
        for (name, help, read) in NODE_GAUGES {
            let mut series = Series::new(out, name, help, Gauge)?;
            for node in &self.0.nodes {
                series.put(&[("node", &node.name)], read(node))?;
            }
        }
        for (name, help, read) in GPU_GAUGES {
            let mut series = Series::new(out, name, help, Gauge)?;
            for node in &self.0.nodes {
                for (index, gpu) in node.snapshot.gpus.iter().enumerate() {
                    series.put(&[("node", &node.name), ("gpu", &index.to_string())], read(gpu))?;
                }
            }
        }
        Ok(())
    }

    fn classes(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let help = "1 for the node's hardware class, 0 for its former ones";
        let mut series = Series::new(out, "node_class_info", help, Gauge)?;
        for node in &self.0.nodes {
            let former = node.former_classes.iter().map(|class| (class, 0.0));
            for (class, value) in former.chain([(&node.snapshot.hardware.identity.class, 1.0)]) {
                series.put(&[("node", &node.name), ("class", class)], value)?;
            }
        }
        Ok(())
    }

    fn energy(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let by_part = |Parts { cpu, gpu, platform }: Parts<Joules>| {
            [("cpu", cpu.0), ("gpu", gpu.0), ("platform", platform.0)]
        };
        let mut series = Series::new(out, "node_energy_joules", "Energy of the node", Counter)?;
        for node in &self.0.nodes {
            for (part, joules) in by_part(node.snapshot.meter.energy.parts) {
                series.put(&[("node", &node.name), ("part", part)], joules)?;
            }
        }
        let help = "Energy of all nodes, removed ones included";
        let mut series = Series::new(out, "cluster_energy_joules", help, Counter)?;
        for (part, joules) in by_part(self.0.cluster.energy.parts) {
            series.put(&[("part", part)], joules)?;
        }
        Series::new(out, "facility_energy_joules", "Energy of all nodes and of cooling", Counter)?
            .put(&[], self.0.cluster.facility_energy.0)
    }

    fn controls(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let mut series = Series::new(out, "controls", "Control calls", Counter)?;
        for node in &self.0.nodes {
            for (action, results) in &node.controls.counts {
                series.put(
                    &[("node", &node.name), ("action", action)],
                    results.values().sum::<u64>() as f64,
                )?;
            }
        }
        let mut series = Series::new(out, "control_actions", "Control calls by result", Counter)?;
        for node in &self.0.nodes {
            for (action, results) in &node.controls.counts {
                for (result, &count) in results {
                    series.put(
                        &[("node", &node.name), ("action", action), ("result", result)],
                        count as f64,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn jobs(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let JobCounters { submitted, completed, durations, total_duration, .. } = &self.0.jobs;
        let mut series = Series::new(out, "job_submitted", "Pods created for a trace", Counter)?;
        for (class, &count) in submitted {
            series.put(&[("class", class)], count as f64)?;
        }
        let mut series =
            Series::new(out, "job_completed", "Jobs of a trace that finished their work", Counter)?;
        for (node, classes) in completed {
            for (class, &count) in classes {
                series.put(&[("class", class), ("node", node)], count as f64)?;
            }
        }
        let help = "Simulated time from a pod's creation to the end of its job";
        let (bounds, sum) = (JobCounters::BOUNDS, total_duration.as_secs());
        Series::histogram(out, "job_completion_seconds", help, &bounds, durations, sum)?;
        let help = "Simulated time by which the control plane is behind in starting or ending pods";
        Series::new(out, "lag_seconds", help, Gauge)?.put(&[], self.0.lag.as_secs())
    }

    fn pods(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let mut series =
            Series::new(out, "pod_energy_joules", "Energy of a pod that has a duration", Counter)?;
        for PodEnergy { pod, node, energy, .. } in &self.1 {
            let (namespace, pod) = pod.split_once('/').unwrap_or(("", pod));
            series.put(&[("namespace", namespace), ("pod", pod), ("node", node)], energy.0)?;
        }
        Ok(())
    }
}
