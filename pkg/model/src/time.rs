//! Simulated time, in whole microseconds so that equal instants compare equal.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::BadValue;

const MICROS_PER_SECOND: i64 = 1_000_000;

/// A length of simulated time. Arithmetic saturates.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Span(i64);

impl Span {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// The shortest span that is not zero.
    pub const MICROSECOND: Self = Self(1);
    /// Longer than any run.
    pub const FOREVER: Self = Self(i64::MAX);
    /// The longest span that an input may name: a thousand years.
    pub const LONGEST_INPUT: Self = Self::from_secs(1_000 * 365 * 86_400);

    /// Whole microseconds.
    #[inline]
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// Whole milliseconds.
    #[inline]
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1_000))
    }

    /// Whole seconds.
    #[inline]
    pub const fn from_secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(MICROS_PER_SECOND))
    }

    /// Seconds from an input, to the nearest microsecond. `None` unless they lie between zero and
    /// [`Span::LONGEST_INPUT`].
    #[inline]
    pub fn try_from_secs(seconds: f64) -> Option<Self> {
        (0.0..=Self::LONGEST_INPUT.as_secs())
            .contains(&seconds)
            .then(|| Self::nearest(seconds * MICROS_PER_SECOND as f64))
    }

    /// The length in microseconds.
    #[inline]
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// The length in seconds.
    #[inline]
    pub const fn as_secs(self) -> f64 {
        self.0 as f64 / MICROS_PER_SECOND as f64
    }

    /// This span times `factor`, to the nearest microsecond.
    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        Self::nearest(self.0 as f64 * factor)
    }

    /// Rounds as `f64::round` does, which is a call into the maths library on x86.
    #[inline]
    fn nearest(micros: f64) -> Self {
        Self((micros + 0.5_f64.next_down().copysign(micros)) as i64)
    }

    /// For a timer. A negative span is none.
    pub fn as_duration(self) -> Duration {
        Duration::from_micros(self.0.try_into().unwrap_or(0))
    }
}

/// An instant on the trace's own clock. Arithmetic saturates.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Time(Span);

impl Time {
    /// The start of a trace of offsets; the Unix epoch for a calendar trace.
    pub const ZERO: Self = Self(Span::ZERO);
    /// From here on, a bare number is read as Unix time: three years as an offset, 1973 as a date.
    pub const EARLIEST_UNIX: Self = Self::from_secs(100_000_000);
    /// Later than any run.
    pub const NEVER: Self = Self(Span::FOREVER);

    /// The instant `offset` after [`Time::ZERO`].
    #[inline]
    pub const fn at(offset: Span) -> Self {
        Self(offset)
    }

    /// Whole seconds after [`Time::ZERO`].
    #[inline]
    pub const fn from_secs(seconds: i64) -> Self {
        Self(Span::from_secs(seconds))
    }

    /// How long after [`Time::ZERO`] this is.
    #[inline]
    pub const fn offset(self) -> Span {
        self.0
    }
}

impl Add for Span {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Span {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Span {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Add<Span> for Time {
    type Output = Self;
    #[inline]
    fn add(self, span: Span) -> Self {
        Self(self.0 + span)
    }
}

impl Sub for Time {
    type Output = Span;
    #[inline]
    fn sub(self, earlier: Self) -> Span {
        self.0 - earlier.0
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s", self.as_secs())
    }
}

impl FromStr for Span {
    type Err = BadValue;

    /// Reads bare seconds, or Go's syntax with days added: `90`, `500ms`, `1h30m`, `2d`.
    fn from_str(text: &str) -> Result<Self, BadValue> {
        let text = text.trim();
        text.parse()
            .ok()
            .or_else(|| seconds_with_units(text))
            .and_then(Self::try_from_secs)
            .ok_or(BadValue { expected: "a duration such as 90s, 500ms or 1h30m" })
    }
}

fn seconds_with_units(mut text: &str) -> Option<f64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut seconds = 0.0;
    loop {
        let (number, rest) = text.split_at(text.find(|c| !is_numeric(c))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let scale = match unit.trim() {
            "ns" => 1e-9,
            "us" | "µs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3_600.0,
            "d" => 86_400.0,
            _ => return None,
        };
        seconds += number.parse::<f64>().ok()? * scale;
        if rest.is_empty() {
            return Some(seconds);
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_takes_units_or_bare_seconds() {
        let cases = [("90", 90_000), ("1.5", 1_500), ("500ms", 500), ("1h30m", 5_400_000)];
        for (text, millis) in cases {
            assert_eq!(text.parse(), Ok(Span::from_millis(millis)), "{text}");
        }
        for text in ["", "s", "-1", "-1s", "1h30", "5 weeks", "NaN", "inf", "1e30", "1.2.3s"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn never_stays_never() {
        assert_eq!(Time::from_secs(5) + Span::FOREVER, Time::NEVER);
    }
}
