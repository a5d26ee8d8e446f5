//! A GPU's clocks, their locks, and what holds them down.

use std::ops::RangeInclusive;

use super::{Gpu, hexadecimal};
use crate::{Error, Result};

/// One of a GPU's clocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// That of the multiprocessors, which is also the graphics clock.
    Compute,
    /// That of the memory.
    Memory,
}

impl Clock {
    fn pick<'a>(self, compute: &'a str, memory: &'a str) -> &'a str {
        if self == Self::Compute { compute } else { memory }
    }
}

/// A memory clock, and the compute clocks that go with it.
#[derive(Debug, Clone)]
pub struct ClockPair {
    /// The memory clock.
    pub memory_mhz: u32,
    /// Descending.
    pub compute_mhz: Vec<u32>,
}

/// A reason for a clock below its maximum. The value is its bit in [`Gpu::clock_events`].
#[derive(Debug, Clone, Copy)]
#[repr(u64)]
pub enum ClockEvent {
    /// There is no work.
    Idle = 0x1,
    /// The clock is locked.
    Locked = 0x2,
    /// The power limit binds.
    PowerCap = 0x4,
    /// The hardware has slowed itself, for heat or for the power brake.
    HardwareSlowdown = 0x8,
    /// It keeps pace with other GPUs.
    SyncBoost = 0x10,
    /// The driver has slowed it for heat.
    Thermal = 0x20,
    /// The hardware has slowed itself for heat.
    HardwareThermal = 0x40,
    /// The power supply has asked for less.
    PowerBrake = 0x80,
}

impl ClockEvent {
    /// The bits of all of them.
    pub const ALL: u64 = 0xff;
}

impl Gpu<'_> {
    /// The present rate.
    pub fn clock_mhz(&self, clock: Clock) -> Result<u32> {
        self.read(clock.pick("clocks_sm_mhz", "clocks_mem_mhz"))
    }

    /// The highest rate.
    pub fn max_clock_mhz(&self, clock: Clock) -> Result<u32> {
        self.read(clock.pick("clocks_max_sm_mhz", "clocks_max_mem_mhz"))
    }

    /// By descending memory clock.
    pub fn supported_clocks(&self) -> Result<Vec<ClockPair>> {
        let parse = |line: &str| {
            let (memory, compute) = line.split_once(':')?;
            let compute = compute.split_whitespace().map(|mhz| mhz.parse().ok());
            Some(ClockPair {
                memory_mhz: memory.parse().ok()?,
                compute_mhz: compute.collect::<Option<_>>()?,
            })
        };
        self.read_with("supported_clocks", |text| text.lines().map(parse).collect())
    }

    /// Keeps a clock within a range, or with `None` frees it.
    pub fn lock_clock(&self, clock: Clock, mhz: Option<RangeInclusive<u32>>) -> Result<()> {
        let text = match mhz {
            Some(range) if range.is_empty() => return Err(Error::Invalid),
            Some(range) => format!("{},{}", range.start(), range.end()),
            None => "none".into(),
        };
        self.write(clock.pick("locked_gpu_clocks", "locked_mem_clocks"), &text)
    }

    /// From 0, the fastest, to 15.
    pub fn performance_state(&self) -> Result<u32> {
        self.read_with("pstate", |text| text.trim_start_matches('P').parse().ok())
    }

    /// The bits of each [`ClockEvent`] that applies.
    pub fn clock_events(&self) -> Result<u64> {
        self.read_with("clocks_event_reasons", hexadecimal)
    }

    /// Whether this event applies.
    pub fn has_clock_event(&self, event: ClockEvent) -> Result<bool> {
        Ok(self.clock_events()? & event as u64 != 0)
    }
}
