//! A GPU's power without load, and what the heaviest load would draw.

use kwatt_model::{GpuClass, Watts};
use kwatt_physics::{GpuLoad, GpuModel};

use super::errors::{Errors, idle_power};
use super::readings::{Reading, Readings};
use super::{Evidence, Outcome};
use crate::Fit;
use crate::names::Knob;
use crate::parameters::{Estimate, Unit};

const METHOD: &str = "gpu-inversion";

pub(super) fn fit(fit: &mut Fit, evidence: &Evidence<'_>, gpus: &Readings) {
    let base = &evidence.base.hardware.gpu;
    let idle = idle_power(fit, "gpu-idle", gpus);
    let max = invert(fit, evidence, gpus, idle.as_ref().map_or(base.idle, |it| Watts(it.value)));
    if max.is_ok() && idle.is_err() {
        fit.notes.push(format!("{METHOD} takes the base profile's idle power."));
    }
    fit.add("gpu.idleW", Unit::Watts, base.idle.0, "gpu-idle", idle);
    fit.add("gpu.naturalMaxW", Unit::Watts, base.peak.0, METHOD, max);
}

/// No load uses a board's whole range, so the range is scaled up from the share that each uses.
fn invert(fit: &mut Fit, evidence: &Evidence<'_>, gpus: &Readings, idle: Watts) -> Outcome {
    let load_meter = GpuModel { idle: Watts::ZERO, peak: Watts(1.0), ..GpuModel::default() };
    let share = |reading: &Reading| load_meter.natural(load(evidence, reading)).0;
    let range_of = |readings: &[Reading]| {
        let squares: f64 = readings.iter().map(|it| share(it).powi(2)).sum();
        let products: Watts = readings.iter().map(|it| (it.power - idle) * share(it)).sum();
        (squares > 0.0).then(|| products * squares.recip())
    };
    let loaded: Vec<_> = gpus.uncapped().filter(|reading| !reading.is_idle()).collect();
    let Some(range) = range_of(&loaded).filter(|range| *range > Watts::ZERO) else {
        return gpus.lack("no loaded reading above idle power");
    };
    Errors::of(&loaded, range_of, |range, it| idle + *range * share(it)).judge(fit, METHOD)?;
    Ok(Estimate { value: (idle + range).0, samples: loaded.len() })
}

fn load(evidence: &Evidence<'_>, reading: &Reading) -> GpuLoad {
    let setpoint = evidence.segments[reading.segment].setpoints.get(&Knob::GpuLoad);
    GpuLoad {
        utilization: reading.utilization,
        class: setpoint.and_then(|it| GpuClass::named(&it.class)).unwrap_or_default(),
        memory_intensity: setpoint.map_or(0.0, |it| it.memory_intensity),
        ..GpuLoad::default()
    }
}
