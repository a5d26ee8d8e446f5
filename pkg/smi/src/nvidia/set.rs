//! The calls of `nvidia-smi` that change something.

use std::ops::RangeInclusive;

use kwatt_gpufiles::nvidia::{Clock, Gpu, Slot};
use kwatt_gpufiles::{Error, Power, Result};

use super::words::{enabled, shown, watts};
use super::{Failure, Outcome, bus_id, exit, reach};
use crate::console::Console;

pub(super) enum Setting {
    PowerLimit(Power),
    Persistence(bool),
    /// Without a range, the clock is freed.
    Lock(Clock, Option<RangeInclusive<u32>>),
    /// Which the driver no longer has.
    ApplicationClocks,
}

pub(super) fn apply(
    setting: &Setting,
    slots: &[&Slot],
    is_warning_fatal: bool,
    console: &mut Console,
) -> Outcome {
    let gpus: Outcome<Vec<_>> = slots.iter().map(|slot| checked(setting, slot)).collect();
    let outcome = gpus.and_then(|gpus| {
        gpus.iter().try_for_each(|gpu| apply_to(gpu, setting, is_warning_fatal, console))
    });
    outcome.map_err(|Failure { message, exit }| {
        Failure::new(exit, format!("{message}\nTerminating early due to previous errors."))
    })?;
    console.say("All done.");
    Ok(())
}

/// What must hold for every GPU before any is changed.
fn checked<'a>(setting: &Setting, slot: &'a Slot) -> Outcome<Gpu<'a>> {
    let gpu = reach(slot)?;
    match (setting, gpu.limit_range()) {
        (Setting::PowerLimit(limit), Ok(range)) if !range.contains(limit) => {
            let [limit, min, max] = [*limit, *range.start(), *range.end()].map(watts);
            let message = format!(
                "Provided power limit {limit} W is not a valid power limit which should be between \
                 {min} W and {max} W for GPU {}",
                shown(bus_id(&gpu))
            );
            Err(Failure::new(exit::INVALID_ARGUMENT, message))
        }
        _ => Ok(gpu),
    }
}

fn apply_to(
    gpu: &Gpu,
    setting: &Setting,
    is_warning_fatal: bool,
    console: &mut Console,
) -> Outcome {
    let bus = shown(bus_id(gpu));
    let (outcome, subject) = match setting {
        Setting::PowerLimit(limit) => (set_limit(gpu, *limit, &bus), "power management limit"),
        Setting::Persistence(is_on) => {
            let done = format!("{} persistence mode for GPU {bus}.", enabled(*is_on));
            (gpu.set_persistent(*is_on).map(|()| done), "persistence mode")
        }
        Setting::Lock(clock, mhz) => {
            let subject =
                if *clock == Clock::Compute { "locked GPU clocks" } else { "locked Memory clocks" };
            (lock(gpu, *clock, mhz.clone(), &bus), subject)
        }
        Setting::ApplicationClocks => {
            let message = "The requested functionality has been deprecated.";
            return Err(Failure::new(exit::UNAVAILABLE, message));
        }
    };
    match outcome {
        Ok(done) => console.say(done),
        Err(Error::Unsupported) => {
            let warning = match setting {
                Setting::PowerLimit(_) => {
                    format!("Changing {subject} is not supported for GPU: {bus}.")
                }
                _ => format!("Setting {subject} is not supported for GPU {bus}."),
            };
            if is_warning_fatal {
                return Err(Failure::new(exit::UNAVAILABLE, warning));
            }
            console.say(format_args!("{warning}\nTreating as warning and moving on."));
        }
        Err(error) => {
            return Err(Failure::because(error, &format!("Failed to set {subject} for GPU {bus}")));
        }
    }
    Ok(())
}

fn set_limit(gpu: &Gpu, limit: Power, bus: &str) -> Result<String> {
    let old = watts(gpu.limit()?);
    gpu.set_limit(limit)?;
    Ok(format!("Power limit for GPU {bus} was set to {} W from {old} W.", watts(limit)))
}

fn lock(gpu: &Gpu, clock: Clock, mhz: Option<RangeInclusive<u32>>, bus: &str) -> Result<String> {
    gpu.lock_clock(clock, mhz.clone())?;
    let (clocks, key) = match clock {
        Clock::Compute => ("GPU clocks", "gpuClk"),
        Clock::Memory => ("Memory clocks", "memClk"),
    };
    Ok(match mhz.map(RangeInclusive::into_inner) {
        Some((min, max)) => {
            format!("{clocks} set to \"({key}Min {min}, {key}Max {max})\" for GPU {bus}")
        }
        None => format!("{clocks} reset to default for GPU {bus}"),
    })
}
