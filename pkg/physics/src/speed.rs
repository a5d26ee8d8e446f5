//! How fast a job works on hardware that is running at a given pace.

use kwatt_model::Behaviour;
use serde::{Deserialize, Serialize};

use crate::{CpuPace, Hardware};

/// Work done per unit of time, where 1 is full speed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Speeds {
    /// Of the CPU work.
    pub cpu: f64,
    /// Of the GPU work.
    pub gpu: f64,
}

impl Speeds {
    /// The speed at which a trace's run times were taken.
    pub const FULL: Self = Self { cpu: 1.0, gpu: 1.0 };

    /// The speeds of `job` on CPUs at `cpu`, and on GPUs whose throughput is `gpu_throughput`.
    #[inline]
    pub fn of(job: &Behaviour, hardware: &Hardware, cpu: CpuPace, gpu_throughput: f64) -> Self {
        if hardware.cpu.pstates.is_some() {
            let felt = job.cpu_sensitivity;
            return Self { cpu: felt * hardware.cpu.speed * cpu.clock + (1.0 - felt), gpu: 1.0 };
        }
        let cpu_loss = job.cpu_sensitivity * (1.0 - hardware.cpu.throughput(cpu, job));
        let impact = 0.60 * job.cpu_utilization
            + 0.25 * (1.0 - job.memory_intensity)
            + 0.15 * (1.0 - job.io_intensity);
        let gpu_pace = gpu_pace(job, hardware, gpu_throughput);
        Self {
            cpu: hardware.cpu.speed * (1.0 - cpu_loss * impact.min(1.0)),
            gpu: hardware.gpu.speed * gpu_pace * (1.0 - cpu_loss * job.cpu_feed),
        }
    }

    /// These speeds of a job that also sends data between its GPUs, and is `granted` this share of
    /// the bandwidth that it asks for. No cap slows the time that it spends on that.
    #[must_use]
    pub fn with_transfers(
        self,
        job: &Behaviour,
        hardware: &Hardware,
        gpu_throughput: f64,
        granted: f64,
    ) -> Self {
        let (sending, pace) = (job.peer_intensity, gpu_pace(job, hardware, gpu_throughput));
        if pace <= 0.0 {
            return self;
        }
        Self { gpu: self.gpu / (1.0 - sending + sending * pace / granted), ..self }
    }

    /// The slower of the two, for each kind of work.
    #[inline]
    pub fn min(self, other: Self) -> Self {
        Self { cpu: self.cpu.min(other.cpu), gpu: self.gpu.min(other.gpu) }
    }
}

/// Work on a GPU that has stopped stops too, however little it minds a slow one.
#[inline]
fn gpu_pace(job: &Behaviour, hardware: &Hardware, throughput: f64) -> f64 {
    if hardware.gpu.heeds_sensitivity && throughput > 0.0 {
        1.0 - job.gpu_sensitivity * (1.0 - throughput)
    } else {
        throughput
    }
}
