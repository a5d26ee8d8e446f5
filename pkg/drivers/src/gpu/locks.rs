//! The clocks of an NVIDIA GPU under its locks.

use std::fmt;

use kwatt_hardware::devices::{Board, Clocks};
use kwatt_physics::{DataPath, GpuControls};
use serde::{Deserialize, Serialize};

use super::nvidia::NvidiaSettings;
use super::view::Gpu;
use crate::text::{self, step_above, step_below};
use crate::{ClockDomain, Governing, Refusal, Speed};

/// The bits of NVML's clock event reasons.
const IDLE: u64 = 0x1;
const CLOCKS_SETTING: u64 = 0x2;
const POWER_CAP: u64 = 0x4;
const THERMAL_SLOWDOWN: u64 = 0x20;

/// A range of clocks as it was asked for. The GPU takes the supported ones within it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Lock {
    min_mhz: u32,
    max_mhz: u32,
}

/// An NVIDIA GPU whose clocks are known.
#[derive(Clone, Copy)]
pub(super) struct Locked<'a> {
    gpu: Gpu<'a>,
    clocks: &'a Clocks,
    settings: &'a NvidiaSettings,
}

impl Lock {
    /// Reads `none` or `<min>,<max>`.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, Refusal> {
        if text == "none" {
            return Ok(None);
        }
        let (min, max) = text.split_once(',').ok_or(Refusal::Malformed)?;
        let min_mhz = text::decimal(min.trim())?;
        Ok(Some(Self { min_mhz, max_mhz: text::within(max.trim(), min_mhz..=u32::MAX)? }))
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.min_mhz, self.max_mhz)
    }
}

/// The lowest and the highest step of a `table` that a `lock` leaves.
fn allowed(table: &[u32], lock: Option<Lock>) -> [u32; 2] {
    let Lock { min_mhz, max_mhz } = lock.unwrap_or(Lock { min_mhz: 0, max_mhz: u32::MAX });
    let ceiling = step_below(table, max_mhz);
    [step_above(table, min_mhz).min(ceiling), ceiling]
}

/// The highest graphics clock that goes with this memory clock.
pub(super) fn sm_ceiling(clocks: &Clocks, mem_mhz: u32) -> u32 {
    step_below(&clocks.sm_mhz, clocks.sm_max_by_mem.get(&mem_mhz).copied().unwrap_or(u32::MAX))
}

impl<'a> Gpu<'a> {
    pub(super) fn locked(self) -> Option<Locked<'a>> {
        let Board::Nvidia(nvidia) = &self.gpus.board else { return None };
        let settings = self.drivers.settings.nvidia.get(self.index)?;
        Some(Locked { gpu: self, clocks: nvidia.clocks.as_ref()?, settings })
    }
}

impl<'a> Locked<'a> {
    pub(super) fn sm_mhz(self) -> u32 {
        let [floor, ceiling] = self.sm_range();
        match self.gpu.is_busy() {
            true => self.under_cap().min(ceiling),
            false if self.clocks.lock_floor_at_idle => {
                self.clocks.sm_idle_mhz.clamp(floor, ceiling)
            }
            false => self.clocks.sm_idle_mhz.min(ceiling),
        }
    }

    pub(super) fn mem_mhz(self) -> u32 {
        let [floor, ceiling] = self.mem_range();
        if self.gpu.is_busy() { ceiling } else { self.clocks.mem_idle_mhz.clamp(floor, ceiling) }
    }

    pub(super) fn pstate(self) -> &'a str {
        let rests = !self.gpu.is_busy() && self.mem_mhz() <= self.clocks.mem_idle_mhz;
        if rests { &self.clocks.idle_pstate } else { "P0" }
    }

    pub(super) fn event_reasons(self) -> u64 {
        let (is_busy, sensors) = (self.gpu.is_busy(), self.gpu.sensors);
        let is_capped = sensors.clock_under_cap < self.controls().clock;
        let reasons = [
            (IDLE, !is_busy),
            (CLOCKS_SETTING, self.settings.gpu_lock.or(self.settings.mem_lock).is_some()),
            (POWER_CAP, is_busy && is_capped),
            (THERMAL_SLOWDOWN, sensors.reading.throttle > 0.0),
        ];
        reasons.into_iter().filter(|(_, holds)| *holds).map(|(bit, _)| bit).sum()
    }

    pub(super) fn controls(self) -> GpuControls {
        let [lowest, highest] = allowed(&self.clocks.mem_mhz, None);
        let data_path = match self.mem_range() {
            _ if self.settings.mem_lock.is_none() => DataPath::Auto,
            [floor, _] if floor == highest => DataPath::High,
            [_, ceiling] if ceiling == highest => DataPath::Auto,
            [_, ceiling] if ceiling == lowest => DataPath::Low,
            _ => DataPath::Middle,
        };
        let clock = f64::from(self.sm_range()[1]) / f64::from(self.clocks.sm_sustained_mhz);
        GpuControls { clock, data_path, ..GpuControls::default() }
    }

    pub(super) fn speeds(self) -> Vec<(ClockDomain, Speed)> {
        let speed = |mhz: u32, [_, limit]: [u32; 2], table| Speed {
            mhz: mhz.into(),
            limit_mhz: limit.into(),
            max_mhz: allowed(table, None)[1].into(),
        };
        vec![
            (ClockDomain::Graphics, speed(self.sm_mhz(), self.sm_range(), &self.clocks.sm_mhz)),
            (ClockDomain::Memory, speed(self.mem_mhz(), self.mem_range(), &self.clocks.mem_mhz)),
        ]
    }

    pub(super) fn governing(self) -> Governing {
        let locks = [("lgc", self.settings.gpu_lock), ("lmc", self.settings.mem_lock)];
        let set = locks.into_iter().filter_map(|(flag, lock)| Some(format!("{flag}={}", lock?)));
        let native = set.collect::<Vec<_>>().join(" ");
        if native.is_empty() {
            return Governing { native: "unlocked".to_owned(), preset: "auto" };
        }
        let [floor, ceiling] = allowed(&self.clocks.sm_mhz, self.settings.gpu_lock);
        let [lowest, highest] = allowed(&self.clocks.sm_mhz, None);
        let preset = match self.controls().data_path {
            _ if ceiling == lowest => "low",
            _ if ceiling < highest => "efficient",
            DataPath::Auto | DataPath::High if floor == highest => "peak",
            DataPath::High => "sustained",
            _ => "",
        };
        Governing { native, preset }
    }

    fn mem_range(self) -> [u32; 2] {
        allowed(&self.clocks.mem_mhz, self.settings.mem_lock)
    }

    fn sm_range(self) -> [u32; 2] {
        let highest =
            sm_ceiling(self.clocks, self.mem_range()[1]).min(self.clocks.sm_sustained_mhz);
        allowed(&self.clocks.sm_mhz, self.settings.gpu_lock).map(|mhz| mhz.min(highest))
    }

    /// The graphics clock that the power limit leaves.
    fn under_cap(self) -> u32 {
        let sustained = self.clocks.sm_sustained_mhz;
        match (f64::from(sustained) * self.gpu.sensors.clock_under_cap).round() as u32 {
            mhz if mhz < sustained => step_below(&self.clocks.sm_mhz, mhz),
            _ => sustained,
        }
    }
}
