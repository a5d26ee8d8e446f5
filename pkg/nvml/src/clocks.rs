//! Clocks, their locks, and what holds them down.

use kwatt_gpufiles::nvidia::{Clock, ClockEvent};

use crate::code::{Failure, Result};
use crate::pointers::Place;
use crate::session::Device;

/// Of `nvmlClockId_t`. The others, up to the last, are application and boost clocks.
const CURRENT: u32 = 0;
const LAST_CLOCK_ID: u32 = 3;

/// Of `nvmlClockLimitId_t`.
const LIMIT_TDP: u32 = 0xffff_ff01;
const LIMIT_UNLIMITED: u32 = 0xffff_ff02;

/// From `nvmlClockType_t`: graphics, SM, memory and video.
fn clock(kind: u32) -> Result<Clock> {
    match kind {
        0 | 1 => Ok(Clock::Compute),
        2 => Ok(Clock::Memory),
        3 => Err(Failure::NotSupported),
        _ => Err(Failure::InvalidArgument),
    }
}

export! {
    fn nvmlDeviceGetClockInfo(device: Device, kind: u32, mhz: Place<u32>) {
        mhz.set(device.gpu()?.clock_mhz(clock(kind)?)?)
    }

    fn nvmlDeviceGetClock(device: Device, kind: u32, id: u32, mhz: Place<u32>) {
        let (gpu, clock) = (device.gpu()?, clock(kind)?);
        match id {
            CURRENT => mhz.set(gpu.clock_mhz(clock)?),
            1..=LAST_CLOCK_ID => Err(Failure::NotSupported),
            _ => Err(Failure::InvalidArgument),
        }
    }

    fn nvmlDeviceGetMaxClockInfo(device: Device, kind: u32, mhz: Place<u32>) {
        mhz.set(device.gpu()?.max_clock_mhz(clock(kind)?)?)
    }

    fn nvmlDeviceGetSupportedMemoryClocks(device: Device, count: Place<u32>, mhz: Place<u32>) {
        let pairs = device.gpu()?.supported_clocks()?;
        mhz.set_list(&count, &pairs.iter().map(|pair| pair.memory_mhz).collect::<Vec<_>>())
    }

    fn nvmlDeviceGetSupportedGraphicsClocks(
        device: Device,
        memory_mhz: u32,
        count: Place<u32>,
        mhz: Place<u32>,
    ) {
        let pairs = device.gpu()?.supported_clocks()?;
        let pair = pairs.iter().find(|pair| pair.memory_mhz == memory_mhz);
        mhz.set_list(&count, &pair.ok_or(Failure::NotFound)?.compute_mhz)
    }

    fn nvmlDeviceSetGpuLockedClocks(device: Device, min_mhz: u32, max_mhz: u32) {
        let gpu = device.gpu()?;
        let range = match (min_mhz, max_mhz) {
            (LIMIT_UNLIMITED, LIMIT_UNLIMITED) => None,
            (LIMIT_TDP | LIMIT_UNLIMITED, LIMIT_TDP | LIMIT_UNLIMITED) => {
                return Err(Failure::NotSupported);
            }
            (LIMIT_TDP.., _) | (_, LIMIT_TDP..) => return Err(Failure::InvalidArgument),
            _ => Some(min_mhz..=max_mhz),
        };
        Ok(gpu.lock_clock(Clock::Compute, range)?)
    }

    fn nvmlDeviceResetGpuLockedClocks(device: Device) {
        Ok(device.gpu()?.lock_clock(Clock::Compute, None)?)
    }

    fn nvmlDeviceSetMemoryLockedClocks(device: Device, min_mhz: u32, max_mhz: u32) {
        Ok(device.gpu()?.lock_clock(Clock::Memory, Some(min_mhz..=max_mhz))?)
    }

    fn nvmlDeviceResetMemoryLockedClocks(device: Device) {
        Ok(device.gpu()?.lock_clock(Clock::Memory, None)?)
    }

    fn nvmlDeviceGetCurrentClocksEventReasons
        | nvmlDeviceGetCurrentClocksThrottleReasons(device: Device, bits: Place<u64>)
    {
        bits.set(device.gpu()?.clock_events()?)
    }

    fn nvmlDeviceGetSupportedClocksEventReasons
        | nvmlDeviceGetSupportedClocksThrottleReasons(device: Device, bits: Place<u64>)
    {
        device.gpu()?;
        bits.set(ClockEvent::ALL)
    }

    fn nvmlDeviceGetPerformanceState | nvmlDeviceGetPowerState(device: Device, state: Place<u32>) {
        state.set(device.gpu()?.performance_state()?)
    }
}
