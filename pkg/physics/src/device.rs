//! What CPUs and GPUs have in common: transients, heat and averaged power.
//!
//! A device's lags are exact exponentials, but its power and pace are nonlinear in them. So while
//! a lag matters, time is cut into steps, each at its mean power and pace. Steps are counted from
//! the last change and never from a reading, and a device at rest takes none.

use kwatt_model::{Celsius, Joules, Span, Watts};
use serde::{Deserialize, Serialize};

use crate::lag::relax;
use crate::{Inlet, Reading, Thermal, ThrottleBand};

/// The share of its power that a fully throttled device sheds.
const THROTTLE_POWER_LOSS: f64 = 0.35;
/// The first step of a full-size transient, in time constants. Inside a step, energy is then off by
/// at most an eighth of its square, 0.13 %, of what the device uses in one time constant.
const FIRST_STEP: f64 = 0.1;
/// The longest step over which three samples give a good mean, in time constants.
const LONGEST_STEP: f64 = 4.0;
/// Power and pace this close to their final values count as settled.
const SETTLED: f64 = 1e-6;
/// A temperature this close to its final value, as a share of the throttle band, counts as settled.
const THERMALLY_SETTLED: f64 = 1e-3;
/// Three-point Gauss-Legendre quadrature on [0, 1]: places and weights.
const QUADRATURE: [(f64, f64); 3] = [
    (0.112_701_665_379_258_3, 5.0 / 18.0),
    (0.5, 8.0 / 18.0),
    (0.887_298_334_620_741_7, 5.0 / 18.0),
];

/// What a device draws, and how fast it goes: a share of its top clock or throughput.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub(crate) power: Watts,
    pub(crate) pace: f64,
}

/// The equations and settings of one kind of device.
pub(crate) trait Silicon {
    type Model;

    fn thermal(model: &Self::Model) -> &Thermal;
    fn window(model: &Self::Model) -> Span;
    /// The cap in force, and the one that it is on its way to.
    fn caps(&self, model: &Self::Model) -> [Watts; 2];
    /// The operating point `ahead` from now, at this level of thermal throttling.
    fn point(&self, model: &Self::Model, ahead: Span, throttle: f64) -> Point;
    /// The shortest time constant among the lags that are changing the operating point.
    fn lag_in_flight(&self, model: &Self::Model, throttle: f64) -> Option<Span>;
    /// Moves its lags on, within a step whose mean is `step`.
    fn advance(&mut self, model: &Self::Model, elapsed: Span, step: Point, throttle: f64);
}

/// The share of its power that a device keeps at this level of thermal throttling.
#[inline]
pub(crate) fn derating(throttle: f64) -> f64 {
    1.0 - THROTTLE_POWER_LOSS * throttle
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Device<S> {
    pub(crate) silicon: S,
    /// The mean over the present step.
    pub(crate) point: Point,
    /// Thermal throttling over the present step, from 0 to 1.
    pub(crate) throttle: f64,
    /// Degrees above the surrounding air.
    rise: f64,
    average: Watts,
    /// What it has used since power-on.
    #[serde(default)]
    pub(crate) energy: Joules,
}

impl<S: Silicon> Device<S> {
    /// A device that has been in this state for ever.
    pub(crate) fn settled(silicon: S, model: &S::Model, inlet: Inlet) -> Self {
        let point = Point { power: Watts::ZERO, pace: 1.0 };
        let mut device = Self {
            silicon,
            point,
            throttle: 0.0,
            rise: 0.0,
            average: Watts::ZERO,
            energy: Joules::ZERO,
        };
        device.settle(model, inlet);
        device
    }

    pub(crate) fn settle(&mut self, model: &S::Model, inlet: Inlet) {
        self.begin_step(model, None, inlet);
        self.relax(model, Span::FOREVER);
    }

    /// Goes to the operating point that the settings lead to, whatever the heat.
    #[inline]
    pub(crate) fn steady(&mut self, model: &S::Model) {
        (self.throttle, self.point) = (0.0, self.silicon.point(model, Span::FOREVER, 0.0));
    }

    /// How long a step may be, or `None` if nothing will change.
    #[inline]
    pub(crate) fn longest_step(&self, model: &S::Model, inlet: Inlet) -> Option<Span> {
        let for_lags = self.silicon.lag_in_flight(model, self.throttle).and_then(|tau| {
            let now = self.point_now(model);
            let end = self.silicon.point(model, Span::FOREVER, self.throttle);
            let power_gap = (now.power - end.power).0.abs() / now.power.max(end.power).0.max(1.0);
            let gap = power_gap.max((now.pace - end.pace).abs());
            (gap > SETTLED).then(|| step_for(gap, tau))
        });
        let for_heat =
            S::thermal(model).throttle.and_then(|band| self.thermal_step(model, band, inlet));
        shorter(for_lags, for_heat)
    }

    /// Fixes power, pace and throttling for the next `step`, or for good.
    #[inline]
    pub(crate) fn begin_step(&mut self, model: &S::Model, step: Option<Span>, inlet: Inlet) {
        if let Some(band) = S::thermal(model).throttle {
            self.throttle = self.throttle_after(model, band, step.unwrap_or(Span::FOREVER), inlet);
        }
        self.point = match step {
            Some(step) if self.silicon.lag_in_flight(model, self.throttle).is_some() => {
                self.mean_over(model, step)
            }
            _ => self.silicon.point(model, Span::FOREVER, self.throttle),
        };
    }

    #[inline]
    pub(crate) fn advance(&mut self, model: &S::Model, elapsed: Span) {
        self.energy += self.point.power * elapsed;
        self.relax(model, elapsed);
    }

    #[inline]
    fn relax(&mut self, model: &S::Model, elapsed: Span) {
        self.rise = self.rise_after(model, self.point.power, elapsed);
        self.average = Watts(relax(self.average.0, self.point.power.0, elapsed, S::window(model)));
        self.silicon.advance(model, elapsed, self.point, self.throttle);
    }

    /// The operating point at this very instant, rather than over the step.
    pub(crate) fn point_now(&self, model: &S::Model) -> Point {
        self.silicon.point(model, Span::ZERO, self.throttle)
    }

    /// The power that telemetry reports.
    pub(crate) fn average(&self, model: &S::Model) -> Watts {
        if S::window(model) == Span::ZERO { self.point_now(model).power } else { self.average }
    }

    pub(crate) fn read(&self, model: &S::Model, inlet: Inlet) -> Reading {
        let [cap, target_cap] = self.silicon.caps(model);
        let power = self.point_now(model).power;
        let rise = Celsius(self.rise_after(model, power, Span::ZERO));
        Reading {
            power,
            average_power: self.average(model),
            cap,
            target_cap,
            temperature: S::thermal(model).air(inlet.now()) + rise,
            throttle: self.throttle,
        }
    }

    fn mean_over(&self, model: &S::Model, step: Span) -> Point {
        // Summing differences keeps a constant exactly constant.
        let middle = self.silicon.point(model, step.scaled(0.5), self.throttle);
        QUADRATURE.iter().fold(middle, |mean, &(place, weight)| {
            let point = self.silicon.point(model, step.scaled(place), self.throttle);
            Point {
                power: mean.power + (point.power - middle.power) * weight,
                pace: mean.pace + (point.pace - middle.pace) * weight,
            }
        })
    }

    #[inline]
    fn rise_after(&self, model: &S::Model, power: Watts, elapsed: Span) -> f64 {
        let thermal = S::thermal(model);
        relax(self.rise, power.0 / thermal.watts_per_degree, elapsed, thermal.lag)
    }

    fn thermal_step(&self, model: &S::Model, band: ThrottleBand, inlet: Inlet) -> Option<Span> {
        let thermal = S::thermal(model);
        let final_rise = |ahead, throttle| {
            self.rise_after(model, self.silicon.point(model, ahead, throttle).power, Span::FOREVER)
        };
        let highest =
            self.rise.max(final_rise(Span::ZERO, 0.0)).max(final_rise(Span::FOREVER, 0.0));
        if thermal.air(inlet.warmest()) + Celsius(highest) <= band.start {
            return None;
        }
        let balance = self.throttle_after(model, band, Span::FOREVER, inlet);
        let width = (band.full - band.start).0.max(1.0);
        let gap = (self.rise - final_rise(Span::FOREVER, balance)).abs() / width;
        let is_moving = gap > THERMALLY_SETTLED && thermal.lag > Span::ZERO;
        shorter(is_moving.then(|| step_for(gap, thermal.lag)), inlet.steady_for())
    }

    /// The throttling that agrees with the temperature it leads to after `step`. Looking at the end
    /// of the step keeps the feedback from swinging, however narrow the band.
    fn throttle_after(
        &self,
        model: &S::Model,
        band: ThrottleBand,
        step: Span,
        inlet: Inlet,
    ) -> f64 {
        let air = S::thermal(model).air(inlet.now());
        let called_for = |throttle| {
            let power = self.silicon.point(model, step, throttle).power;
            let temperature = air + Celsius(self.rise_after(model, power, step));
            (temperature - band.start) / (band.full - band.start)
        };
        if called_for(0.0) <= 0.0 {
            return 0.0;
        }
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..32 {
            let middle = 0.5 * (low + high);
            if called_for(middle) > middle { low = middle } else { high = middle }
        }
        high
    }
}

/// Steps grow as the gap closes, so that each adds about the same error.
fn step_for(gap: f64, tau: Span) -> Span {
    tau.scaled((FIRST_STEP / gap.sqrt()).clamp(FIRST_STEP, LONGEST_STEP)).max(Span::MICROSECOND)
}

#[inline]
pub(crate) fn shorter(a: Option<Span>, b: Option<Span>) -> Option<Span> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}
