//! First-order lags, solved exactly.

use kwatt_model::Span;
use serde::{Deserialize, Serialize};

/// After this many time constants, what is left of a step is below the precision of an `f64`.
const FULLY_DECAYED: i64 = 40;

/// Where `value` is after moving towards `target` for `elapsed`, with the time constant `tau`.
/// A time constant of zero is no lag at all.
#[inline]
pub fn relax(value: f64, target: f64, elapsed: Span, tau: Span) -> f64 {
    let (elapsed, tau) = (elapsed.as_micros(), tau.as_micros());
    if value == target || elapsed / FULLY_DECAYED >= tau {
        target
    } else if elapsed == 0 {
        value
    } else {
        target + (value - target) * (-(elapsed as f64) / tau as f64).exp()
    }
}

/// How a new setting takes hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Onset {
    /// With the hardware's time constant.
    Lagged,
    /// As if it had always been so.
    Immediate,
}

/// A setting on its way to its target.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lag {
    pub(crate) value: f64,
    pub(crate) target: f64,
}

impl Lag {
    pub(crate) fn resting_at(value: f64) -> Self {
        Self { value, target: value }
    }

    pub(crate) fn aim(&mut self, target: f64, onset: Onset) {
        self.target = target;
        if onset == Onset::Immediate {
            self.value = target;
        }
    }

    #[inline]
    pub(crate) fn is_resting(self) -> bool {
        self.value == self.target
    }

    /// `tau`, unless there is no way left to go or no time is needed for it.
    #[inline]
    pub(crate) fn in_flight(self, tau: Span) -> Option<Span> {
        (!self.is_resting() && tau > Span::ZERO).then_some(tau)
    }

    #[inline]
    pub(crate) fn after(self, elapsed: Span, tau: Span) -> f64 {
        relax(self.value, self.target, elapsed, tau)
    }

    /// Moves on, and comes to rest once the remaining way cannot matter.
    pub(crate) fn advance(&mut self, elapsed: Span, tau: Span) {
        let value = self.after(elapsed, tau);
        let arrived = (value - self.target).abs() <= 1e-9 * self.target.abs().max(1.0);
        self.value = if arrived { self.target } else { value };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_half_steps_equal_a_whole_one() {
        let (half, tau) = (Span::from_millis(125), Span::from_millis(250));
        let whole = relax(800.0, 400.0, half + half, tau);
        assert!((whole - (400.0 + 400.0 / std::f64::consts::E)).abs() < 1e-12);
        assert!((relax(relax(800.0, 400.0, half, tau), 400.0, half, tau) - whole).abs() < 1e-12);
    }

    #[test]
    fn a_time_constant_of_zero_is_no_lag() {
        assert_eq!(relax(800.0, 400.0, Span::ZERO, Span::ZERO), 400.0);
    }
}
