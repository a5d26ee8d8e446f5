//! Time constants, from how a clock or a limit follows a change of its setpoint.

use kwatt_model::{Span, Time};

use super::{Evidence, Outcome};
use crate::Fit;
use crate::names::Knob;
use crate::parameters::{Estimate, Unit};
use crate::recording::{Kind, Quantity};
use crate::statistics::{median, slope};

/// A step must change the value by this share.
const SMALLEST_STEP: f64 = 0.01;
/// Within this share of the step, a value has arrived.
const SETTLED: f64 = 0.001;

pub(super) fn fit(fit: &mut Fit, evidence: &Evidence<'_>, substep: Span) {
    let (hardware, devices) = (&evidence.base.hardware, &evidence.base.devices);
    let of = |knob, quantity| median_over_steps(evidence, &knob, quantity, substep);
    let mut add = |key, base: Span, method, outcome| {
        fit.add(key, Unit::Milliseconds, base.as_secs() * 1e3, method, outcome);
    };
    let ramp = of(Knob::ClockCeiling, Quantity::Clock);
    add("cpu.freqRampMS", hardware.cpu.ramp, "cpu-frequency-step", ramp);
    if hardware.gpu_count > 0 {
        let settling = of(Knob::GpuLimit, Quantity::EnforcedLimit(Kind::Gpu));
        add("gpu.capSettleTauMS", hardware.gpu.cap.settling, "gpu-limit-step", settling);
    }
    let settling = of(Knob::CpuLimit, Quantity::EnforcedLimit(Kind::Package));
    if devices.hsmp.is_some() {
        add("hsmp.settleTauMS", hardware.cpu.cap.settling, "cpu-limit-step", settling);
    } else if let Ok(Estimate { value, .. }) = settling {
        fit.notes.push(format!(
            "RAPL's limit settles with a time constant of {value:.0} ms. That is not written: \
             physics.rapl.settleTau follows the time window unless you set it."
        ));
    }
}

/// In milliseconds.
fn median_over_steps(evidence: &Evidence<'_>, knob: &Knob, of: Quantity, substep: Span) -> Outcome {
    let mut outcomes = Vec::new();
    for [before, after] in evidence.segments.array_windows() {
        let changes = |knob| before.value(knob) != after.value(knob);
        if !changes(knob) {
            continue;
        }
        if *knob == Knob::ClockCeiling && changes(&Knob::CpuLimit) {
            outcomes.push(Err("the power limit changes with it"));
            continue;
        }
        let first = outcomes.len();
        outcomes.extend(evidence.recording.all(of).filter_map(|(_, series)| {
            let (_, initial) = series.values(&before.whole()).last()?;
            Some(time_constant(initial, &series.values(&after.whole()).collect::<Vec<_>>()))
        }));
        outcomes.extend((outcomes.len() == first).then_some(Err("its effect is not recorded")));
    }
    let seconds: Vec<_> = outcomes.iter().flatten().map(|it| continuous(*it, substep)).collect();
    let (samples, knob) = (seconds.len(), knob.name());
    let mut flaws: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.err()).collect();
    flaws.sort_unstable();
    flaws.dedup();
    match median(seconds) {
        Some(seconds) => Ok(Estimate { value: seconds * 1e3, samples }),
        None if flaws.is_empty() => Err(format!("the sweep never changes {knob}")),
        None => Err(format!("no usable step of {knob} ({})", flaws.join(", "))),
    }
}

/// In seconds, of a value that was `initial` before these samples.
fn time_constant(initial: f64, samples: &[(Time, f64)]) -> Result<f64, &'static str> {
    let [(start, _), _, .., (_, last)] = *samples else { return Err("fewer than 3 samples") };
    let step = (last - initial).abs();
    if step <= SMALLEST_STEP * initial {
        return Err("it moves less than 1 %");
    }
    let is_at = |level: f64, value: f64| (value - level).abs() <= SETTLED * step;
    let tail = &samples[samples.len() - (samples.len() / 4).max(2)..];
    if !tail.iter().all(|(_, value)| is_at(last, *value)) {
        return Err("it does not settle");
    }
    // A write may take a while to have any effect, which is no part of the decay.
    let (times, distances): (Vec<_>, Vec<_>) = (samples.iter())
        .skip_while(|(_, value)| is_at(initial, *value))
        .take_while(|(_, value)| !is_at(last, *value))
        .map(|(time, value)| ((*time - start).as_secs(), (value - last).abs().ln()))
        .unzip();
    if times.len() < 2 {
        return Err("it settles faster than it is sampled");
    }
    Some(-slope(&times, &distances).recip()).filter(|tau| *tau > 0.0).ok_or("it does not decay")
}

/// The time constant that a simulator was given, whose Euler steps of `substep` show `seconds`.
fn continuous(seconds: f64, substep: Span) -> f64 {
    let step = substep.as_secs();
    if step > 0.0 { step / -(-step / seconds).exp_m1() } else { seconds }
}
