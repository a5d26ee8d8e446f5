//! What a number in an input may be. The bounds are wide, but keep every equation finite.

use std::fmt;

use kwatt_formats::limits::MOST_NODES;
use kwatt_formats::{InputError, Variables};
use kwatt_model::Span;

/// Stands in for "above 0" where a figure is a divisor or an exponent.
const SMALL: f64 = 0.001;

/// The numbers from one to another, both included.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    low: f64,
    high: f64,
    whole: bool,
}

impl Range {
    pub(crate) const NODES: Self = Self::whole(1.0, MOST_NODES as f64);
    pub(crate) const CORES: Self = Self::new(SMALL, 65_536.0);
    pub(crate) const WHOLE_CORES: Self = Self::whole(1.0, Self::CORES.high);
    pub(crate) const SOCKETS: Self = Self::whole(1.0, 1_024.0);
    pub(crate) const GPUS: Self = Self::whole(1.0, 1_024.0);
    pub(crate) const SLICES: Self = Self::whole(1.0, 64.0);
    pub(crate) const REPLICAS: Self = Self::whole(2.0, 1_024.0);
    pub(crate) const WATTS: Self = Self::new(SMALL, 1e6);
    pub(crate) const MEGAHERTZ: Self = Self::new(SMALL, 1e6);
    pub(crate) const MILLISECONDS: Self = Self::new(0.0, 1e9);
    pub(crate) const CELSIUS: Self = Self::new(0.0, 1_000.0);
    pub(crate) const FACTOR: Self = Self::new(SMALL, 1_000.0);
    pub(crate) const SHARE: Self = Self::new(0.0, 1.0);

    pub(crate) const fn new(low: f64, high: f64) -> Self {
        Self { low, high, whole: false }
    }

    /// Only the whole numbers.
    pub(crate) const fn whole(low: f64, high: f64) -> Self {
        Self { low, high, whole: true }
    }

    /// The same range, begun at 0.
    pub(crate) const fn or_zero(self) -> Self {
        Self { low: 0.0, ..self }
    }

    pub(crate) fn contains(self, number: f64) -> bool {
        (self.low..=self.high).contains(&number) && (!self.whole || number.fract() == 0.0)
    }

    /// The variable `name`, which must lie in this range if it is set.
    pub(crate) fn variable(self, from: &Variables, name: &str) -> Result<Option<f64>, InputError> {
        from.number(name, &self.to_string(), |number| self.contains(number))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = if self.whole { "whole " } else { "" };
        write!(f, "a {whole}number from {} to {}", self.low, self.high)
    }
}

/// A number of [`Range::MILLISECONDS`] as a span.
pub(crate) fn milliseconds(count: f64) -> Span {
    Span::from_millis(1).scaled(count)
}
