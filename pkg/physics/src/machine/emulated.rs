//! Setting and reading a machine's devices one by one, as their drivers do.

use std::sync::Arc;

use kwatt_model::{Joules, Watts};

use super::Machine;
use crate::device::Device;
use crate::gpu::Gpu;
use crate::package::Package;
use crate::{Controls, GpuSensors, Inlet, Onset, PackageSensors, Reading, Sensors};

impl Machine {
    /// Replaces every setting. The loads must be set again before the next step.
    pub fn set_controls(&mut self, controls: &Controls, onset: Onset) {
        self.set_cooling(controls.cooling_has_failed);
        let (cpu, gpu) = (&self.hardware.cpu, &self.hardware.gpu);
        self.other_packages.resize(cpu.sockets as usize - 1, self.cpu.clone());
        let packages = std::iter::once(&mut self.cpu).chain(&mut self.other_packages);
        for (index, package) in packages.enumerate() {
            let policies = controls.policies.get(index).map_or(&[][..], Vec::as_slice);
            package.silicon.set_policies(cpu, policies, onset);
            package.silicon.set_limits(cpu, controls.packages.get(index), onset);
            package.throttle *= f64::from(cpu.thermal.throttle.is_some());
        }
        for (index, board) in self.gpus.iter_mut().enumerate() {
            board.silicon.set_controls(gpu, controls.gpus.get(index), onset);
            board.throttle *= f64::from(gpu.thermal.throttle.is_some());
        }
    }

    fn set_cooling(&mut self, has_failed: bool) {
        if !has_failed && let Some(cooled) = self.cooled.take() {
            self.hardware = cooled;
        } else if has_failed && self.cooled.is_none() {
            let uncooled = Arc::new(self.hardware.without_cooling());
            self.cooled = Some(std::mem::replace(&mut self.hardware, uncooled));
        }
    }

    /// Reads every device. What only the machine's owner knows is left at 0.
    pub fn sensors(&self, inlet: Inlet) -> Sensors {
        let (cpu, gpu) = (&self.hardware.cpu, &self.hardware.gpu);
        let share = 1.0 / f64::from(cpu.sockets);
        let package = |device: &Device<Package>| {
            let (all, clock) = (device.read(cpu, inlet), device.point_now(cpu).pace);
            let part = |power: Watts| power * share;
            PackageSensors {
                reading: Reading {
                    power: part(all.power),
                    average_power: part(all.average_power),
                    cap: part(all.cap),
                    target_cap: part(all.target_cap),
                    ..all
                },
                energy: device.energy * share,
                utilization: device.silicon.load.utilization,
                mhz: clock * cpu.max_mhz,
                cpus: device.silicon.runs(cpu, clock),
            }
        };
        let board = |device: &Device<Gpu>| GpuSensors {
            reading: device.read(gpu, inlet),
            energy: device.energy,
            load: device.silicon.load,
            clock_under_cap: device.silicon.clock_under_cap(gpu),
            ..GpuSensors::default()
        };
        Sensors {
            packages: self.packages().cycle().take(cpu.sockets as usize).map(package).collect(),
            gpus: self.gpus.iter().map(board).collect(),
            platform: self.hardware.platform,
            platform_energy: Joules::ZERO,
            inlet: inlet.now(),
        }
    }
}
