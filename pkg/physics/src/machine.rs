//! One node's hardware in motion.

mod emulated;

use std::iter::once;
use std::sync::Arc;

use kwatt_model::{Celsius, Span, Watts};
use serde::{Deserialize, Serialize};

use crate::device::{Device, shorter};
use crate::gpu::Gpu;
use crate::package::Package;
use crate::{Band, CapRange, CpuLoad, CpuModel, CpuPace, GpuLoad, Hardware, Inlet, Onset, Parts};

/// A setting that holds a node back.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    /// The power of all CPU sockets together. More than the highest cap means the highest cap.
    CpuCap(Watts),
    /// The CPU clock, as a share of the highest.
    CpuClock(f64),
    /// The power of each GPU. More than the highest cap means the highest cap.
    GpuCap(Watts),
    /// The pstate with this number. A cap or a lower clock may call for a slower one.
    Pstate(u32),
}

/// Why a [`Limit`] was not set. The old one stays.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// The hardware cannot go that low.
    #[error("a cap of {asked} is below the minimum of {minimum}")]
    BelowMinimum {
        /// The cap that was asked for.
        asked: Watts,
        /// The lowest that would be accepted.
        minimum: Watts,
    },
    /// A GPU cap on a node without GPUs.
    #[error("the node has no GPU")]
    NoGpu,
    /// The node lacks the pstate, or jobs cannot run in it.
    #[error("the node has no computing pstate {0}")]
    NoPstate(u32),
}

/// What the sensors of a device show at one instant.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reading {
    /// The power at this instant.
    pub power: Watts,
    /// The power averaged over the telemetry window.
    pub average_power: Watts,
    /// The cap in force, which lags behind its target.
    pub cap: Watts,
    /// The cap that was last set.
    pub target_cap: Watts,
    /// The temperature.
    pub temperature: Celsius,
    /// Thermal throttling, from 0 to 1.
    pub throttle: f64,
}

/// The state of a node's CPUs at one instant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CpuReading {
    /// Power, cap and heat, for all sockets together.
    pub sensors: Reading,
    /// The clock that its limits leave, as a share of the highest. A governor may choose less.
    pub clock: f64,
    /// The clock that was last set.
    pub target_clock: f64,
    /// Whether even the lowest clock draws more than the cap.
    pub saturated: bool,
}

/// The state of one GPU at one instant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GpuReading {
    /// Power, cap and heat.
    pub sensors: Reading,
    /// The busy share of the board.
    pub utilization: f64,
    /// The share of its uncapped work that it gets done.
    pub throughput: f64,
}

/// A node's CPUs and GPUs, with their loads, limits, lags and heat.
///
/// After a change of load or limits, call [`Machine::begin_step`]. Power and pace then stay
/// constant until the step ends or the next change, and [`Machine::advance`] moves through that
/// time.
///
/// It is serialized without its hardware, which many nodes share: [`Machine::refit`] gives that
/// back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Machine {
    #[serde(skip)]
    hardware: Arc<Hardware>,
    /// Its own hardware, for as long as its cooling has failed.
    #[serde(skip)]
    cooled: Option<Arc<Hardware>>,
    /// The first package, which stands for all until a driver sets them one by one.
    cpu: Device<Package>,
    #[serde(default)]
    other_packages: Vec<Device<Package>>,
    gpus: Box<[Device<Gpu>]>,
}

impl Machine {
    /// Hardware that has been idle for ever.
    pub fn new(hardware: Arc<Hardware>, inlet: Inlet) -> Self {
        let cpu = Device::settled(Package::idle(&hardware.cpu), &hardware.cpu, inlet);
        let gpu = Device::settled(Gpu::idle(&hardware.gpu), &hardware.gpu, inlet);
        let gpus = vec![gpu; hardware.gpu_count as usize].into();
        Self { hardware, cooled: None, cpu, other_packages: Vec::new(), gpus }
    }

    /// What it is made of.
    #[inline]
    pub fn hardware(&self) -> &Arc<Hardware> {
        &self.hardware
    }

    /// Gives a deserialized machine its hardware, and tells whether that can be its own.
    #[must_use]
    pub fn refit(&mut self, hardware: Arc<Hardware>) -> bool {
        self.hardware = hardware;
        self.gpus.len() == self.hardware.gpu_count as usize
    }

    /// Whether it matters which of its CPUs are busy.
    #[inline]
    pub fn has_governors(&self) -> bool {
        self.cpu.silicon.has_governors()
    }

    /// Replaces the load on the CPUs with one that is the same on all.
    #[inline]
    pub fn set_cpu_load(&mut self, load: CpuLoad) {
        self.spread_cpu_load(load, once(Band { from: 0.0, to: 1.0, demand: load.utilization }));
    }

    /// Likewise, with the load on `bands` that follow one another from 0 on.
    #[inline]
    pub fn spread_cpu_load(&mut self, load: CpuLoad, bands: impl Iterator<Item = Band> + Clone) {
        self.each_package(|it, model| it.silicon.set_bands(model, load, bands.clone()));
    }

    /// Replaces the loads on the GPUs, from the first on.
    #[inline]
    pub fn set_gpu_loads(&mut self, loads: impl IntoIterator<Item = GpuLoad>) {
        for (gpu, load) in self.gpus.iter_mut().zip(loads) {
            gpu.silicon.set_load(&self.hardware.gpu, load);
        }
    }

    /// Sets a limit, or says why the hardware does not take it.
    pub fn set_limit(&mut self, limit: Limit, onset: Onset) -> Result<(), Refused> {
        match limit {
            Limit::CpuCap(cap) => {
                let cap = accept(cap, self.hardware.cpu.cap)?;
                self.each_package(|it, _| it.silicon.cap.aim(cap, onset));
            }
            Limit::CpuClock(clock) => {
                self.each_package(|it, model| {
                    it.silicon.set_ceiling(model, clock.clamp(0.0, 1.0), onset)
                });
            }
            Limit::Pstate(number) => {
                let rank = self.hardware.cpu.pstates.as_ref().and_then(|all| all.rank(number));
                let rank = rank.ok_or(Refused::NoPstate(number))?;
                self.each_package(|it, _| it.silicon.rank = rank);
            }
            Limit::GpuCap(_) if self.gpus.is_empty() => return Err(Refused::NoGpu),
            Limit::GpuCap(cap) => {
                let cap = accept(cap, self.hardware.gpu.cap)?;
                self.gpus.iter_mut().for_each(|gpu| gpu.silicon.aim_cap(cap, onset));
            }
        }
        Ok(())
    }

    /// Works out power and pace from here on. Gives the length of the step if they will change by
    /// themselves, and `None` if they hold until the next change.
    #[inline]
    pub fn begin_step(&mut self, inlet: Inlet) -> Option<Span> {
        let Hardware { cpu, gpu, .. } = &*self.hardware;
        let mut step = self.cpu.longest_step(cpu, inlet);
        for package in &self.other_packages {
            step = shorter(step, package.longest_step(cpu, inlet));
        }
        for device in self.gpus.iter().filter(|it| !it.silicon.is_at_rest()) {
            step = shorter(step, device.longest_step(gpu, inlet));
        }
        for device in self.gpus.iter_mut().filter(|it| !it.silicon.is_at_rest()) {
            device.begin_step(gpu, step, inlet);
            device.silicon.rest_if_steady(gpu);
        }
        self.each_package(|it, model| it.begin_step(model, step, inlet));
        step
    }

    /// Takes the load of `other` and the step that it has just begun, where that is sure to be the
    /// one that it would work out itself. Tells whether it did.
    #[inline]
    pub fn follow(&mut self, other: &Self) -> bool {
        let is_simple = |it: &Self| it.other_packages.is_empty() && it.cpu.throttle == 0.0;
        let is_alike = Arc::ptr_eq(&self.hardware, &other.hardware)
            && self.gpus.is_empty()
            && self.hardware.cpu.thermal.throttle.is_none()
            && is_simple(self)
            && is_simple(other)
            && self.cpu.silicon.follow(&other.cpu.silicon);
        if is_alike {
            self.cpu.point = other.cpu.point;
        }
        is_alike
    }

    /// Lets time pass, at most to the end of the step.
    #[inline]
    pub fn advance(&mut self, elapsed: Span) {
        self.each_package(|it, model| it.advance(model, elapsed));
        self.gpus.iter_mut().for_each(|gpu| gpu.advance(&self.hardware.gpu, elapsed));
    }

    /// Ends every lag, as if loads and limits had always been what they are.
    pub fn settle(&mut self, inlet: Inlet) {
        self.each_package(|it, model| it.settle(model, inlet));
        self.gpus.iter_mut().for_each(|gpu| gpu.settle(&self.hardware.gpu, inlet));
    }

    /// A copy in a step in which its limits have taken hold, and no heat throttles it.
    pub fn steady(&self) -> Self {
        self.clone().steadied()
    }

    /// Like [`Machine::steady`], with the limits of a node that nobody manages.
    pub fn unlimited(&self) -> Self {
        let mut copy = self.clone();
        copy.each_package(|it, model| {
            it.silicon.cap.aim(model.cap.initial.0, Onset::Immediate);
            it.silicon.set_ceiling(model, 1.0, Onset::Immediate);
            it.silicon.rank = 0;
        });
        let gpu = &self.hardware.gpu;
        copy.gpus.iter_mut().for_each(|it| it.silicon.aim_cap(gpu.cap.max.0, Onset::Immediate));
        copy.steadied()
    }

    fn steadied(mut self) -> Self {
        self.each_package(Device::steady);
        self.gpus.iter_mut().for_each(|gpu| gpu.steady(&self.hardware.gpu));
        self
    }

    /// The mean power over the step.
    #[inline]
    pub fn power(&self) -> Parts<Watts> {
        let gpu = self.gpus.iter().map(|gpu| gpu.point.power).sum();
        Parts {
            cpu: Watts(self.mean(|it| it.point.power.0)),
            gpu,
            platform: self.hardware.platform,
        }
    }

    /// The power at this very instant.
    pub fn power_now(&self) -> Parts<Watts> {
        let Hardware { cpu, gpu, platform, .. } = &*self.hardware;
        let gpu = self.gpus.iter().map(|device| device.point_now(gpu).power).sum();
        Parts { cpu: Watts(self.mean(|it| it.point_now(cpu).power.0)), gpu, platform: *platform }
    }

    /// The power that telemetry reports.
    pub fn average_power(&self) -> Parts<Watts> {
        let Hardware { cpu, gpu, platform, .. } = &*self.hardware;
        let gpu = self.gpus.iter().map(|device| device.average(gpu)).sum();
        Parts { cpu: Watts(self.mean(|it| it.average(cpu).0)), gpu, platform: *platform }
    }

    /// The part of the CPUs' power that they would draw without any load.
    #[inline]
    pub fn cpu_idle_power(&self) -> Watts {
        Watts(self.mean(|it| it.silicon.unloaded(&self.hardware.cpu).min(it.point.power).0))
    }

    /// The CPUs' mean pace over the step.
    #[inline]
    pub fn cpu_pace(&self) -> CpuPace {
        CpuPace { clock: self.mean(|it| it.point.pace), throttle: self.mean(|it| it.throttle) }
    }

    /// Likewise, of the CPUs in `band`.
    pub fn pace_in(&self, band: Band) -> CpuPace {
        let clock = self.mean(|it| it.silicon.clock_of(&self.hardware.cpu, band, it.point.pace));
        CpuPace { clock, ..self.cpu_pace() }
    }

    /// The number of the pstate that its limits put it in: 0 if it has no pstates.
    pub fn pstate(&self) -> u32 {
        self.cpu.silicon.pstate(&self.hardware.cpu).map_or(0, |state| state.number)
    }

    /// Its speed in that pstate, relative to the trace's hardware, if it has pstates.
    pub fn pstate_speed(&self) -> Option<f64> {
        let cpu = &self.hardware.cpu;
        Some(cpu.speed * cpu.pstates.as_ref()?.clock(self.cpu.silicon.pstate(cpu)?))
    }

    /// One GPU's mean power over the step.
    #[inline]
    pub fn gpu_power(&self, index: usize) -> Watts {
        self.gpus[index].point.power
    }

    /// One GPU's mean throughput over the step.
    #[inline]
    pub fn gpu_throughput(&self, index: usize) -> f64 {
        self.gpus[index].point.pace
    }

    /// The share of the link from one GPU to another that the receiver keeps open.
    pub fn open_link_share(&self, pair @ [_, receiver]: [usize; 2]) -> f64 {
        let receiver = &self.gpus[receiver].silicon;
        let link = self.hardware.gpu.peer_link;
        link.map_or(1.0, |link| link.open_share(pair, receiver.data_path(), receiver.load))
    }

    /// Reads the CPUs, as the mean of the packages.
    pub fn read_cpu(&self, inlet: Inlet) -> CpuReading {
        let model = &self.hardware.cpu;
        let each: Vec<_> = self.packages().map(|it| it.read(model, inlet)).collect();
        let mean = |of: fn(&Reading) -> f64| each.iter().map(of).sum::<f64>() / each.len() as f64;
        let is_saturated = |it: &Device<Package>| {
            it.point_now(model).power > it.silicon.enforced_cap(model, Span::ZERO)
        };
        CpuReading {
            sensors: Reading {
                power: Watts(mean(|it| it.power.0)),
                average_power: Watts(mean(|it| it.average_power.0)),
                cap: Watts(mean(|it| it.cap.0)),
                target_cap: Watts(mean(|it| it.target_cap.0)),
                temperature: Celsius(mean(|it| it.temperature.0)),
                throttle: mean(|it| it.throttle),
            },
            clock: self.mean(|it| it.silicon.highest_clock(model, it.point_now(model).pace)),
            target_clock: self.cpu.silicon.ceiling(),
            saturated: self.packages().any(is_saturated),
        }
    }

    /// Reads each GPU.
    pub fn read_gpus(&self, inlet: Inlet) -> Vec<GpuReading> {
        let model = &self.hardware.gpu;
        let read = |device: &Device<Gpu>| GpuReading {
            sensors: device.read(model, inlet),
            utilization: device.silicon.load.utilization,
            throughput: device.point_now(model).pace,
        };
        self.gpus.iter().map(read).collect()
    }

    #[inline]
    fn packages(&self) -> impl Iterator<Item = &Device<Package>> + Clone {
        once(&self.cpu).chain(&self.other_packages)
    }

    #[inline]
    fn each_package(&mut self, mut change: impl FnMut(&mut Device<Package>, &CpuModel)) {
        let (mut package, mut others) = (&mut self.cpu, self.other_packages.iter_mut());
        loop {
            change(package, &self.hardware.cpu);
            let Some(next) = others.next() else { break };
            package = next;
        }
    }

    #[inline]
    fn mean(&self, of: impl Fn(&Device<Package>) -> f64) -> f64 {
        if self.other_packages.is_empty() { of(&self.cpu) } else { self.mean_of_several(&of) }
    }

    /// Only a driver sets packages apart.
    #[cold]
    fn mean_of_several(&self, of: &dyn Fn(&Device<Package>) -> f64) -> f64 {
        self.packages().map(of).sum::<f64>() / (self.other_packages.len() + 1) as f64
    }
}

fn accept(asked: Watts, range: CapRange) -> Result<f64, Refused> {
    if asked >= range.min {
        Ok(asked.min(range.max).0)
    } else {
        Err(Refused::BelowMinimum { asked, minimum: range.min })
    }
}

#[cfg(test)]
mod tests;
