//! CPU power and throughput.

use kwatt_model::{Behaviour, CpuClass, Watts};
use serde::{Deserialize, Serialize};

use crate::CpuModel;
use crate::package::Package;

/// What the jobs on a node ask of its CPUs. Every number lies in [0, 1].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuLoad {
    /// The busy share of all cores.
    pub utilization: f64,
    /// The share of time spent waiting for memory.
    pub memory_intensity: f64,
    /// The share of time spent waiting for storage or the network.
    pub io_intensity: f64,
}

/// How fast the CPUs run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CpuPace {
    /// The clock as a share of the highest.
    pub clock: f64,
    /// Thermal throttling, from 0 to 1.
    pub throttle: f64,
}

impl CpuPace {
    /// The highest clock, unthrottled.
    pub const FULL: Self = Self { clock: 1.0, throttle: 0.0 };
}

impl CpuModel {
    /// The lowest clock as a share of the highest.
    #[inline]
    pub fn lowest_clock(&self) -> f64 {
        self.min_mhz / self.max_mhz
    }

    /// The power at the lowest clock and this utilisation, which no cap can undercut.
    pub fn lowest_power(&self, utilization: f64) -> Watts {
        if let Some(pstates) = &self.pstates {
            return pstates.slowest().power(utilization);
        }
        let dynamic = self.dynamic(CpuLoad { utilization, ..CpuLoad::default() });
        (self.unloaded() + dynamic * self.lowest_clock().powf(self.beta)).max(self.floor)
    }

    /// The share of full-speed work that a job like this gets done at `pace`.
    #[inline]
    pub fn throughput(&self, pace: CpuPace, job: &Behaviour) -> f64 {
        if pace == CpuPace::FULL {
            return 1.0;
        }
        if self.pstates.is_some() {
            return pace.clock;
        }
        let (compute, memory, io) = match job.cpu_class {
            CpuClass::ComputeBound => (0.75, 0.20, 0.05),
            CpuClass::MemoryBound => (0.20, 0.75, 0.05),
            CpuClass::IoBound => (0.10, 0.10, 0.80),
            CpuClass::Mixed => (0.45, 0.35, 0.20),
        };
        let compute = 0.55 * compute + 0.45 * (1.0 - job.memory_intensity.max(job.io_intensity));
        let memory = 0.55 * memory + 0.45 * job.memory_intensity;
        let io = 0.55 * io + 0.45 * job.io_intensity;

        let knee = if self.knee_mhz > 0.0 { self.knee_mhz / self.max_mhz } else { 0.7 };
        let slowdown = 1.0 - pace.clock;
        let memory_loss = if pace.clock >= knee {
            0.12 * slowdown
        } else {
            0.12 * (1.0 - knee) + 0.45 * (knee - pace.clock) / knee.max(0.1)
        };
        let loss = (compute * slowdown + memory * memory_loss + io * 0.05 * slowdown)
            / (compute + memory + io);
        (1.0 - loss).clamp(0.0, 1.0) * (1.0 - pace.throttle)
    }

    /// The power and the clock at which `load` settles under each of these caps, if its clock may
    /// go up to `clock`, and no heat throttles it. A pstate that was set counts as such a clock.
    #[inline]
    pub fn steady<const N: usize>(
        &self,
        load: CpuLoad,
        clock: f64,
        caps: [Watts; N],
    ) -> [(Watts, f64); N] {
        let mut cpu = Package::ungoverned(self);
        cpu.rank = 0;
        cpu.set_load(self, load);
        let wanted = clock.max(self.lowest_clock());
        caps.map(|cap| cpu.solve(self, wanted, cap, 0.0)).map(|point| (point.power, point.pace))
    }

    /// What `load` draws at the highest clock.
    #[inline]
    pub(crate) fn natural(&self, load: CpuLoad) -> Watts {
        match &self.pstates {
            Some(pstates) => pstates.fastest().power(load.utilization),
            None => (self.unloaded() + self.dynamic(load)).max(self.floor),
        }
    }

    #[inline]
    pub(crate) fn unloaded(&self) -> Watts {
        self.curve.first().map_or(self.idle, |point| point.power)
    }

    /// What `load` adds to the unloaded power at the highest clock.
    #[inline]
    pub(crate) fn dynamic(&self, load: CpuLoad) -> Watts {
        if load.utilization <= 0.0 {
            return Watts::ZERO;
        }
        if self.curve.is_empty() {
            let active = 1.0 - 0.30 * load.memory_intensity - 0.45 * load.io_intensity;
            return (self.peak - self.idle)
                * pow(load.utilization * active.clamp(0.35, 1.0), self.alpha);
        }
        let next = self.curve.partition_point(|point| point.load < load.utilization);
        let power = match (next.checked_sub(1).map(|index| self.curve[index]), self.curve.get(next))
        {
            (Some(a), Some(b)) => {
                a.power + (b.power - a.power) * ((load.utilization - a.load) / (b.load - a.load))
            }
            (Some(last), None) => last.power,
            (None, _) => self.unloaded(),
        };
        power - self.unloaded()
    }
}

/// `base.powf(exponent)`, without the call at full load or full clock.
#[inline]
pub(crate) fn pow(base: f64, exponent: f64) -> f64 {
    if base == 1.0 { 1.0 } else { base.powf(exponent) }
}
