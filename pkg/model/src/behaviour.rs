//! How a job uses the hardware that it holds.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// What limits a job's CPU work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CpuClass {
    /// Arithmetic: it slows with the clock.
    ComputeBound,
    /// Memory traffic.
    MemoryBound,
    /// Storage or the network: the clock hardly matters.
    IoBound,
    /// Some of each.
    #[default]
    Mixed,
}

impl CpuClass {
    /// Every class.
    pub const ALL: [Self; 4] = [Self::ComputeBound, Self::MemoryBound, Self::IoBound, Self::Mixed];

    /// The spelling in traces and over HTTP.
    pub const fn name(self) -> &'static str {
        match self {
            Self::ComputeBound => "cpu.compute_bound",
            Self::MemoryBound => "cpu.memory_bound",
            Self::IoBound => "cpu.io_bound",
            Self::Mixed => "cpu.mixed",
        }
    }

    /// The class with this spelling.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|class| class.name() == name)
    }
}

/// What limits a job's GPU work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpuClass {
    /// Arithmetic: it slows with the cap.
    ComputeBound,
    /// Device memory.
    MemoryBound,
    /// Data transfer, which responds to a cap as device memory does.
    BandwidthBound,
    /// Some of each.
    #[default]
    Mixed,
}

impl GpuClass {
    /// Every class.
    pub const ALL: [Self; 4] =
        [Self::ComputeBound, Self::MemoryBound, Self::BandwidthBound, Self::Mixed];

    /// The spelling in traces and over HTTP.
    pub const fn name(self) -> &'static str {
        match self {
            Self::ComputeBound => "gpu.compute_bound",
            Self::MemoryBound => "gpu.memory_bound",
            Self::BandwidthBound => "gpu.bandwidth_bound",
            Self::Mixed => "gpu.mixed",
        }
    }

    /// The class with this spelling.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|class| class.name() == name)
    }

    /// Whether moving data, not arithmetic, is the limit.
    const fn is_data_bound(self) -> bool {
        matches!(self, Self::MemoryBound | Self::BandwidthBound)
    }
}

/// Stands for the name of a fitted response to GPU caps, in less room than the name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResponseId(NonZeroU32);

impl ResponseId {
    /// That of `name`: its FNV-1a hash.
    pub fn of(name: &str) -> Self {
        let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        Self(NonZeroU32::new(name.bytes().fold(0x811c_9dc5, step)).unwrap_or(NonZeroU32::MIN))
    }
}

/// How a job loads its hardware and suffers from a cap. Every number lies in [0, 1].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Behaviour {
    /// What limits the CPU work.
    pub cpu_class: CpuClass,
    /// What limits the GPU work.
    pub gpu_class: GpuClass,
    /// The busy share of the cores held.
    pub cpu_utilization: f64,
    /// The busy share of the GPUs held.
    pub gpu_utilization: f64,
    /// The share of time spent waiting for memory.
    pub memory_intensity: f64,
    /// The share of time spent waiting for storage or the network.
    pub io_intensity: f64,
    /// How much the GPU work depends on the CPU to feed it.
    pub cpu_feed: f64,
    /// How much of a CPU slowdown reaches the job.
    pub cpu_sensitivity: f64,
    /// How much of a GPU slowdown reaches the job, on hardware that models it.
    pub gpu_sensitivity: f64,
    /// The share of its GPU work that is transfers between its GPUs, on hardware that models them.
    #[serde(default)]
    pub peer_intensity: f64,
    /// What replaces its GPU class and utilisation, on whole GPUs that have a response of this name.
    #[serde(default)]
    pub gpu_response: Option<ResponseId>,
}

impl Behaviour {
    /// Keeps everything it holds busy with arithmetic. Batch traces say nothing about load, so
    /// their jobs behave like this.
    pub const FULL_LOAD: Self = Self {
        cpu_class: CpuClass::ComputeBound,
        gpu_class: GpuClass::ComputeBound,
        cpu_utilization: 1.0,
        gpu_utilization: 1.0,
        memory_intensity: 0.0,
        io_intensity: 0.0,
        cpu_feed: 0.0,
        cpu_sensitivity: 1.0,
        gpu_sensitivity: 1.0,
        peer_intensity: 0.0,
        gpu_response: None,
    };

    /// The figures of a job that names its classes and nothing more.
    pub fn typical(cpu_class: CpuClass, gpu_class: GpuClass, has_gpus: bool) -> Self {
        let io_bound = cpu_class == CpuClass::IoBound;
        let memory_bound = cpu_class == CpuClass::MemoryBound || gpu_class.is_data_bound();
        Self {
            cpu_class,
            gpu_class,
            cpu_utilization: match cpu_class {
                CpuClass::ComputeBound => 0.95,
                CpuClass::MemoryBound => 0.60,
                CpuClass::IoBound => 0.20,
                CpuClass::Mixed => 0.65,
            },
            gpu_utilization: match gpu_class {
                _ if !has_gpus => 0.0,
                GpuClass::ComputeBound => 0.95,
                GpuClass::MemoryBound | GpuClass::BandwidthBound => 0.70,
                GpuClass::Mixed => 0.80,
            },
            memory_intensity: match (memory_bound, io_bound) {
                (true, _) => 0.85,
                (false, true) => 0.20,
                (false, false) => 0.45,
            },
            io_intensity: if io_bound { 0.85 } else { 0.10 },
            cpu_feed: if has_gpus { 0.45 } else { 0.0 },
            cpu_sensitivity: 1.0,
            gpu_sensitivity: 1.0,
            peer_intensity: 0.0,
            gpu_response: None,
        }
    }
}
