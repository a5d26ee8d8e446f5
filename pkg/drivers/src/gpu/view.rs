//! One GPU, as its files, the model and telemetry see it.

use kwatt_hardware::devices::{Board, Gpus};
use kwatt_model::{Joules, Watts};
use kwatt_physics::{GpuControls, GpuSensors};
use kwatt_tree::Errno;
use sha2::{Digest, Sha256};

use super::history::{History, memory_busy};
use super::levels::Leveled;
use super::locks::Locked;
use super::pci::Address;
use super::{GpuFile, Unit, amd};
use crate::text::Value;
use crate::{Component, Device, Drivers, Fault};

/// The share of its memory that work takes up which hardly uses it.
const LEAST_MEMORY_USED: f64 = 0.05;

#[derive(Clone, Copy)]
pub(crate) struct Gpu<'a> {
    pub(super) drivers: &'a Drivers,
    pub(super) gpus: &'a Gpus,
    pub(super) index: usize,
    pub(super) sensors: &'a GpuSensors,
}

impl<'a> Gpu<'a> {
    pub(crate) fn show(self, file: GpuFile) -> Result<Value, Errno> {
        let Self { drivers, gpus, index, sensors } = self;
        Ok(match file {
            GpuFile::Status if self.has(Fault::GpuLost) => "lost".into(),
            GpuFile::Status if self.has(Fault::LimitLocked) => "locked".into(),
            GpuFile::Status => "ok".into(),
            GpuFile::Uuid => self.uuid().into(),
            GpuFile::Serial => self.serial().into(),
            _ if self.has(Fault::GpuLost) => return Err(Errno::NoDevice),
            GpuFile::Limit if matches!(gpus.board, Board::Nvidia(_)) => {
                (self.limit_uw() / 1_000).into()
            }
            GpuFile::Limit => self.limit_uw().into(),
            GpuFile::FastLimit => drivers.settings.fast_limits_uw[index].into(),
            GpuFile::Power(unit) => in_milliwatt_steps(sensors.reading.power, unit),
            GpuFile::LaggedPower => in_milliwatt_steps(sensors.reading.average_power, Unit::Micro),
            GpuFile::Energy(unit) => ((self.counted().0 * unit.per_whole()) as u64).into(),
            GpuFile::Temperature(unit) => {
                Value::rounded(sensors.reading.temperature.0.round() * unit.per_whole())
            }
            GpuFile::Busy => Value::rounded(sensors.load.utilization * 100.0),
            GpuFile::MemoryBusy => Value::rounded(memory_busy(sensors) * 100.0),
            GpuFile::MemoryUsed(unit) => ((self.memory_used_mib() << 20) / unit).into(),
            GpuFile::Nvidia(file) => self.show_nvidia(file)?,
            GpuFile::Dpm(file) => self.leveled().ok_or(Errno::Unsupported)?.show(file),
        })
    }

    pub(crate) fn controls(self) -> GpuControls {
        let clocks =
            self.locked().map(Locked::controls).or_else(|| self.leveled().map(Leveled::controls));
        GpuControls {
            cap: self.cap(),
            is_lost: self.has(Fault::GpuLost),
            ..clocks.unwrap_or_default()
        }
    }

    pub(crate) fn component(self) -> Component {
        let Self { drivers, gpus, index, sensors } = self;
        let plan = &drivers.blueprint.totals;
        let total = |range: &std::ops::Range<usize>| drivers.totals[range.start + index];
        let (address, energy) = (Address::of_gpu(index), Joules(total(&plan.gpus)));
        let mut component = Component {
            is_measured: true,
            device_energy: Some(self.counted()),
            utilization: sensors.load.utilization,
            temperature: Some(sensors.reading.temperature),
            vendor: gpus.vendor().to_owned(),
            model: gpus.product.clone(),
            pci_bus_id: address.name(),
            sysfs_path: address.path(),
            requested_limit: self.cap(),
            enforced_limit: self.cap().map(|_| sensors.reading.cap),
            peer_received: total(&plan.received) as u64,
            peer_sent: total(&plan.sent) as u64,
            ..Component::new(
                Device::Gpu(index),
                gpus.product.clone(),
                sensors.reading.power,
                energy,
            )
        };
        match &gpus.board {
            Board::Nvidia(_) => {
                (component.uuid, component.pci_bus_id) = (self.uuid(), address.nvml_name())
            }
            Board::Amd(board) => component.is_measured = amd::is_primary(board, index),
            Board::Intel(_) => {}
        }
        if let Some(locked) = self.locked() {
            (component.clocks, component.governor) = (locked.speeds(), Some(locked.governing()));
        } else if let Some(leveled) = self.leveled() {
            (component.clocks, component.governor) = (leveled.speeds(), Some(leveled.governing()));
        }
        component
    }

    pub(super) fn history(self) -> &'a History {
        &self.drivers.histories[self.index]
    }

    pub(super) fn is_busy(self) -> bool {
        self.sensors.load.utilization > 0.0
    }

    pub(super) fn limit_uw(self) -> u64 {
        self.drivers.settings.gpu_limits_uw[self.index]
    }

    fn has(self, fault: Fault) -> bool {
        self.drivers.has(fault, Device::Gpu(self.index))
    }

    fn cap(self) -> Option<Watts> {
        match (self.limit_uw(), &self.gpus.board) {
            (0, Board::Intel(_)) => None,
            (limit_uw, _) => Some(Watts(limit_uw as f64 / 1e6)),
        }
    }

    fn counted(self) -> Joules {
        Joules(self.drivers.totals[self.drivers.blueprint.totals.gpu_counters.start + self.index])
    }

    /// The model has no memory sizes, so this follows how much the work depends on memory.
    fn memory_used_mib(self) -> u64 {
        let held = if self.sensors.held == 0.0 && self.is_busy() { 1.0 } else { self.sensors.held };
        let share = held * self.sensors.load.memory_intensity.max(LEAST_MEMORY_USED);
        (self.gpus.memory_mib as f64 * share.min(1.0)) as u64
    }

    fn uuid(self) -> String {
        let hash = format!("{:x}", Sha256::digest(format!("{}/{}", self.drivers.node, self.index)));
        ["GPU", &hash[..8], &hash[8..12], &hash[12..16], &hash[16..20], &hash[20..32]].join("-")
    }

    fn serial(self) -> String {
        format!("{:.16x}", Sha256::digest(format!("{}/gpu{}", self.drivers.node, self.index)))
    }
}

/// No sensor is finer, and a settled power then leaves its file alone.
pub(super) fn in_milliwatt_steps(power: Watts, unit: Unit) -> Value {
    Value::rounded((power.0 * 1e3).round() * (unit.per_whole() / 1e3))
}
