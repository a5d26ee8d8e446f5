//! A package's power: P = idle + (max − idle) · load^α · clock^β.

use std::ops::Range;

use kwatt_model::Watts;
use kwatt_physics::{CpuLoad, CpuModel};
use serde_json::json;

use super::errors::{Errors, idle_power};
use super::readings::{Reading, Readings};
use super::{Evidence, Outcome};
use crate::Fit;
use crate::names::Knob;
use crate::parameters::{Estimate, Unit};
use crate::recording::Quantity;
use crate::statistics::{covariance, mean, slope, variance};

const METHOD: &str = "cpu-ols";
const FEWEST_READINGS: usize = 3;
const EXPONENTS: Range<f64> = 0.3..3.0;
/// A logarithm with less variance than this has only one value.
const LEAST_VARIANCE: f64 = 1e-4;
/// Above this, the effects of load and clock cannot be told apart.
const HIGHEST_CORRELATION: f64 = 0.95;

pub(super) fn fit(fit: &mut Fit, evidence: &Evidence<'_>, packages: &Readings) {
    let base = &evidence.base.hardware.cpu;
    let [base_idle, base_max] = [base.idle, base.peak].map(|it| it.0 / f64::from(base.sockets));
    let mut idle = idle_power(fit, "cpu-idle", packages);
    let regression =
        Regression { evidence, idle: Watts(idle.as_ref().map_or(base_idle, |idle| idle.value)) };
    let [max, alpha, beta] = match regression.run(fit, packages) {
        Ok(outcomes) => outcomes,
        Err(reason) => [(); 3].map(|()| Err(reason.clone())),
    };

    if max.is_ok() {
        let lacks = |quantity| evidence.recording.all(quantity).next().is_none();
        let stand_ins = [
            (idle.is_err(), "the base profile's idle power"),
            (lacks(Quantity::IdleShare), "the setpoint as the load: no idle share is recorded"),
            (lacks(Quantity::Clock), "the highest clock: no hw.cpu.speed is recorded"),
        ];
        let used = stand_ins.into_iter().filter(|(is_used, _)| *is_used);
        fit.notes.extend(used.map(|(_, stand_in)| format!("{METHOD} takes {stand_in}.")));
    }
    match (base.curve.is_empty(), &idle, &max) {
        (true, ..) | (false, Err(_), Err(_)) => {}
        (false, Ok(Estimate { value, .. }), Err(_)) => {
            idle = Err(format!("it is {value:.2} W, but alone it cannot replace the load curve"));
        }
        (false, _, Ok(_)) => {
            fit.notes.push("The analytic model replaces the base profile's load curve.".into());
            let assumed = json!({"v": base_idle, "src": "assumed:as on the base profile's curve"});
            fit.extras.extend(idle.is_err().then(|| ("cpu.idlePkgW".into(), assumed)));
        }
    }
    if max.is_ok() || idle.is_ok() {
        fit.extras.push(("cpu.model".into(), json!("analytic")));
    }
    fit.add("cpu.idlePkgW", Unit::Watts, base_idle, "cpu-idle", idle);
    fit.add("cpu.maxPkgW", Unit::Watts, base_max, METHOD, max);
    fit.add("cpu.alphaUtil", Unit::Factor, base.alpha, METHOD, alpha);
    fit.add("cpu.betaFreq", Unit::Factor, base.beta, METHOD, beta);
    fit.notes.extend(mismatches(evidence, packages));
}

/// Signs that the base profile is that of another machine.
fn mismatches(evidence: &Evidence<'_>, packages: &Readings) -> impl Iterator<Item = String> {
    let (CpuModel { sockets, max_mhz, .. }, found) =
        (&evidence.base.hardware.cpu, packages.components);
    let other_count = (found > 0 && found != *sockets as usize)
        .then(|| format!("The profile has {sockets} packages, but the file has {found}."));
    let first = evidence.segments[0].whole();
    let highest =
        evidence.recording.all(Quantity::HighestClock).find_map(|(_, it)| it.mean(&first));
    let other_clock = (highest.map(|hertz| hertz / 1e6))
        .filter(|mhz| (mhz / max_mhz - 1.0).abs() > 0.01)
        .map(|mhz| {
            format!("The profile's highest clock is {max_mhz} MHz, but the file's is {mhz} MHz.")
        });
    other_count.into_iter().chain(other_clock)
}

struct Regression<'a> {
    evidence: &'a Evidence<'a>,
    idle: Watts,
}

/// The logarithms of some readings, between which the model is linear.
struct Logarithms {
    load: Vec<f64>,
    clock: Vec<f64>,
    /// Of the power above idle.
    power: Vec<f64>,
}

impl Regression<'_> {
    /// The maximum, alpha and beta.
    fn run(&self, fit: &mut Fit, packages: &Readings) -> Outcome<[Outcome; 3]> {
        let loaded: Vec<_> =
            packages.uncapped().filter(|it| !it.is_idle() && it.power > self.idle).collect();
        let samples = loaded.len();
        if samples < FEWEST_READINGS {
            return packages.lack(&format!(
                "needs {FEWEST_READINGS} loaded readings above idle power, and has {samples}"
            ));
        }
        let logarithms = self.logarithms(&loaded);
        let beta = logarithms.beta();
        let base_beta = self.evidence.base.hardware.cpu.beta;
        let model_of = |readings: &[Reading]| {
            let logarithms = self.logarithms(readings);
            let beta = if beta.is_ok() { logarithms.beta().ok() } else { None };
            logarithms.model(self.idle, beta.unwrap_or(base_beta))
        };
        let Some(model) = model_of(&loaded) else {
            return packages.lack("all loaded readings have the same utilisation");
        };
        check_exponent("alpha", model.alpha)?;
        let predict = |model: &CpuModel, it: &Reading| self.power(model, it, it.clock);
        Errors::of(&loaded, model_of, predict).judge(fit, METHOD)?;
        let estimate = |value| Estimate { value, samples };
        Ok([Ok(estimate(model.peak.0)), Ok(estimate(model.alpha)), beta.map(estimate)])
    }

    /// What `model` draws under the load of `reading`, by the equation that runs use.
    fn power(&self, model: &CpuModel, reading: &Reading, clock: f64) -> Watts {
        let setpoint = self.evidence.segments[reading.segment].setpoints.get(&Knob::CpuLoad);
        let memory_intensity = setpoint.map_or(0.0, |setpoint| setpoint.memory_intensity);
        let load =
            CpuLoad { utilization: reading.utilization, memory_intensity, io_intensity: 0.0 };
        let [(power, _)] = model.steady(load, clock, [Watts(f64::MAX)]);
        power
    }

    fn logarithms(&self, readings: &[Reading]) -> Logarithms {
        let of =
            |value: &dyn Fn(&Reading) -> f64| readings.iter().map(|it| value(it).ln()).collect();
        // It draws as many watts as the load is, after memory intensity has had its effect.
        let load_meter = package(Watts::ZERO, Watts(1.0), 1.0, 1.0);
        Logarithms {
            load: of(&|reading| self.power(&load_meter, reading, 1.0).0),
            clock: of(&|reading| reading.clock),
            power: of(&|reading| (reading.power - self.idle).0),
        }
    }
}

impl Logarithms {
    fn beta(&self) -> Outcome<f64> {
        let Self { load, clock, power } = self;
        let [of_load, of_clock, shared] =
            [variance(load), variance(clock), covariance(load, clock)];
        if of_clock < LEAST_VARIANCE {
            return Err("the clock did not vary: sweep with --freq-max-mhz".into());
        }
        if shared.abs() > HIGHEST_CORRELATION * (of_load * of_clock).sqrt() {
            return Err("the clock followed the load: sweep with --freq-max-mhz".into());
        }
        let beta = (of_load * covariance(clock, power) - shared * covariance(load, power))
            / (of_load * of_clock - shared * shared);
        check_exponent("beta", beta).map(|()| beta)
    }

    /// The best one with this `beta`, unless there is only one load.
    fn model(&self, idle: Watts, beta: f64) -> Option<CpuModel> {
        if variance(&self.load) < LEAST_VARIANCE {
            return None;
        }
        let at_full_clock: Vec<_> =
            self.power.iter().zip(&self.clock).map(|(power, clock)| power - beta * clock).collect();
        let alpha = slope(&self.load, &at_full_clock);
        let range = mean(at_full_clock.iter().zip(&self.load).map(|(y, x)| y - alpha * x))?.exp();
        Some(package(idle, idle + Watts(range), alpha, beta))
    }
}

/// One socket, with no floor under its power or its clock.
fn package(idle: Watts, peak: Watts, alpha: f64, beta: f64) -> CpuModel {
    let (floor, min_mhz) = (Watts::ZERO, f64::MIN_POSITIVE);
    CpuModel { sockets: 1, idle, peak, alpha, beta, floor, min_mhz, ..CpuModel::default() }
}

fn check_exponent(name: &str, value: f64) -> Outcome<()> {
    let Range { start, end } = EXPONENTS;
    match EXPONENTS.contains(&value) {
        true => Ok(()),
        false => Err(format!("{name} would be {value:.2}, outside {start} to {end}")),
    }
}
