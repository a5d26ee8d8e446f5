//! The power that the model takes for constant: DRAM, and all that has no sensor of its own.

use kwatt_model::Watts;

use super::Outcome;
use super::errors::constant;
use super::readings::{Reading, Readings};
use crate::parameters::{Estimate, Unit};
use crate::statistics::mean;
use crate::{Base, Fit};

/// The share of the host's power by which its meter may read less than its parts.
const METER_TOLERANCE: f64 = 0.02;

pub(super) fn fit_memory(fit: &mut Fit, base: &Base, memory: &Readings) {
    let outcome = match constant(&memory.all) {
        // Real DRAM follows the load, and its mean is the best constant however much it does.
        Some((estimate, errors)) => {
            fit.notes.push(format!("dram-mean: {errors}"));
            Ok(estimate)
        }
        None => memory.lack("no reading"),
    };
    fit.add("dram.wattsPerSocket", Unit::Watts, base.devices.dram.0, "dram-mean", outcome);
}

/// The `parts` are the packages, their DRAM and the GPUs.
pub(super) fn fit_rest(fit: &mut Fit, base: &Base, host: &Readings, parts: [&Readings; 3]) {
    let outcome = rest(base, host, parts);
    fit.add("platform.otherW", Unit::Watts, base.devices.other.0, "platform-idle", outcome);
}

fn rest(base: &Base, host: &Readings, [packages, memory, gpus]: [&Readings; 3]) -> Outcome {
    let (sockets, gpu_count) = (base.hardware.cpu.sockets, base.hardware.gpu_count);
    let idle_total = |part: &Readings, count: u32, segment| {
        let readings = part.of_segment(segment);
        let is_whole = readings.len() >= part.components.max(count as usize);
        (is_whole && readings.iter().all(Reading::is_idle))
            .then(|| readings.iter().map(|reading| reading.power).sum::<Watts>())
    };
    let dram = mean(memory.all.iter().map(|it| it.power.0)).map_or(base.devices.dram, Watts);
    let of_parts = |segment| {
        let dram = idle_total(memory, sockets, segment).unwrap_or(dram * f64::from(sockets));
        Some(idle_total(packages, sockets, segment)? + idle_total(gpus, gpu_count, segment)? + dram)
    };
    let pairs: Vec<_> =
        host.all.iter().filter_map(|it| Some((it.power, of_parts(it.segment)?))).collect();
    let (whole, parts) = (mean(pairs.iter().map(|it| it.0.0)), mean(pairs.iter().map(|it| it.1.0)));
    let Some((whole, parts)) = whole.zip(parts) else {
        return host.lack("no segment in which every package and GPU is measured and idle");
    };
    if parts > whole * (1.0 + METER_TOLERANCE) {
        return Err(format!("the host draws {whole:.1} W, but its parts {parts:.1} W"));
    }
    Ok(Estimate { value: (whole - parts).max(0.0), samples: pairs.len() })
}
