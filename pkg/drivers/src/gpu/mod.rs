//! The GPU drivers, and what the three vendors have in common.

mod amd;
pub(crate) mod dpm;
pub(crate) mod history;
mod intel;
mod levels;
mod locks;
pub(crate) mod nvidia;
mod pci;
mod persistence;
mod view;

use kwatt_hardware::Devices;
use kwatt_hardware::devices::Board;
use kwatt_model::{Time, Watts};
use kwatt_tree::Errno;

use crate::builder::Builder;
use crate::cpu::hwmon;
use crate::{Device, Drivers, Fault, Outcome, Refusal};
use dpm::DpmFile;
use nvidia::NvidiaFile;
use pci::Card;
use view::Gpu;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GpuFile {
    /// `ok`, `lost` or `locked`, for the tools.
    Status,
    Uuid,
    Serial,
    /// The power limit, by the vendor's rules.
    Limit,
    /// AMD's second limit.
    FastLimit,
    Power(Unit),
    /// As a first-order lag, in microwatts.
    LaggedPower,
    Energy(Unit),
    Temperature(Unit),
    Busy,
    MemoryBusy,
    /// In units of this many bytes.
    MemoryUsed(u64),
    Nvidia(NvidiaFile),
    Dpm(DpmFile),
}

/// The part of a watt, a joule or a degree that a file counts in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Whole,
    Milli,
    Micro,
}

impl GpuFile {
    pub(crate) fn is_power_limit(self) -> bool {
        matches!(self, Self::Limit | Self::FastLimit)
    }
}

impl Unit {
    pub(crate) fn per_whole(self) -> f64 {
        match self {
            Self::Whole => 1.0,
            Self::Milli => 1e3,
            Self::Micro => 1e6,
        }
    }
}

pub(crate) fn microwatts(power: Watts) -> u64 {
    (power.0 * 1e6).round() as u64
}

/// Adds the PCI devices, and the files of each GPU's driver.
pub(crate) fn lay_out(tree: &mut Builder, devices: &Devices) {
    let other_cards = pci::lay_out_others(tree, &devices.pci);
    let Some(gpus) = &devices.gpus else { return };
    if let Board::Nvidia(nvidia) = &gpus.board {
        nvidia::lay_out_driver(tree, nvidia);
    }
    for index in 0..gpus.count as usize {
        let hwmon = hwmon::first_for_gpus(devices) + index;
        let card = Card { index, number: other_cards + index, hwmon };
        card.lay_out(tree, gpus);
        tree.group(|tree| match &gpus.board {
            Board::Nvidia(nvidia) => nvidia::lay_out(tree, gpus, nvidia, index),
            Board::Amd(amd) => amd::lay_out(tree, gpus, amd, card),
            Board::Intel(intel) => intel::lay_out(tree, gpus, *intel, card),
        });
    }
}

impl Drivers {
    pub(crate) fn gpu(&self, index: usize) -> Result<Gpu<'_>, Errno> {
        let gpus = self.blueprint.devices.gpus.as_ref().ok_or(Errno::NoDevice)?;
        Ok(Gpu { drivers: self, gpus, index, sensors: &self.sensors.gpus[index] })
    }

    pub(crate) fn observe_gpus(&mut self, now: Time) {
        let Some(gpus) = &self.blueprint.devices.gpus else { return };
        for (history, sensors) in self.histories.iter_mut().zip(&self.sensors.gpus) {
            history.add(now, sensors, gpus.window);
        }
        (0..self.settings.nvidia.len()).for_each(|gpu| self.unload_if_unused(gpu));
    }

    pub(crate) fn store_gpu(
        &mut self,
        index: usize,
        file: GpuFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        let gpus = self.blueprint.devices.gpus.as_ref().ok_or(Errno::NoDevice)?;
        if self.has(Fault::GpuLost, Device::Gpu(index)) {
            return Err(Errno::NoDevice.into());
        }
        if file.is_power_limit() && self.has(Fault::LimitLocked, Device::Gpu(index)) {
            return Err(Refusal::UNSUPPORTED);
        }
        let settings = &mut self.settings;
        let limit_uw = match (file, &gpus.board) {
            (GpuFile::Nvidia(file), _) => return settings.nvidia[index].store(file, text),
            (GpuFile::Dpm(file), Board::Amd(amd)) => {
                let dpm = amd.dpm.as_ref().ok_or(Refusal::UNSUPPORTED)?;
                return settings.dpm[index].store(dpm, file, text);
            }
            (GpuFile::Limit, _) => &mut settings.gpu_limits_uw[index],
            (GpuFile::FastLimit, _) => &mut settings.fast_limits_uw[index],
            _ => return Err(Refusal::ReadOnly),
        };
        let (kept_uw, outcome) = match &gpus.board {
            Board::Nvidia(_) => nvidia::limit(gpus, text)?,
            Board::Amd(_) => amd::limit(gpus, *limit_uw, text)?,
            Board::Intel(intel) => intel::limit(gpus, *intel, text)?,
        };
        *limit_uw = kept_uw;
        Ok(outcome)
    }
}
