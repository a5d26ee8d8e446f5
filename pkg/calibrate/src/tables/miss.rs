//! Holding points out of a fit, and how far predictions miss them.

use std::fmt;
use std::ops::AddAssign;

/// Which points a fit gets besides the first and the last. They count from 0 at the lowest setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// Every other one from the lowest.
    Even,
    /// Those that the even split holds out.
    Odd,
}

impl Split {
    /// The points to fit, and those to predict.
    pub(super) fn of<Point: Copy>(self, points: &[Point]) -> (Vec<Point>, Vec<Point>) {
        let (mut fitted, mut held_out) = (Vec::new(), Vec::new());
        for (index, point) in points.iter().enumerate() {
            let is_end = index == 0 || index + 1 == points.len();
            let is_fitted = is_end || index.is_multiple_of(2) == (self == Self::Even);
            if is_fitted { &mut fitted } else { &mut held_out }.push(*point);
        }
        (fitted, held_out)
    }
}

/// Absolute percentage errors. It displays as their mean and their worst.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Miss {
    pub(super) points: u64,
    sum: f64,
    pub(super) worst: f64,
}

impl Miss {
    /// Of pairs of a prediction and its measurement.
    pub(super) fn of(pairs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut miss = Self::default();
        for (predicted, measured) in pairs {
            let error = percent_off(predicted, measured).abs();
            miss += Self { points: 1, sum: error, worst: error };
        }
        miss
    }

    pub(super) fn mean(self) -> f64 {
        self.sum / self.points as f64
    }

    /// Why residuals of `what` this large rule a fit out, if they do.
    pub(super) fn check(self, what: &str) -> Result<(), String> {
        const MOST_ON_AVERAGE: f64 = 10.0;
        const MOST: f64 = 30.0;
        if self.mean() <= MOST_ON_AVERAGE && self.worst <= MOST {
            return Ok(());
        }
        Err(format!(
            "the best fit misses the {what} by {self}, expected {MOST_ON_AVERAGE} % (at most {MOST} %)"
        ))
    }
}

impl AddAssign for Miss {
    fn add_assign(&mut self, other: Self) {
        self.points += other.points;
        self.sum += other.sum;
        self.worst = self.worst.max(other.worst);
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} % (at most {:.1} %)", self.mean(), self.worst)
    }
}

fn percent_off(predicted: f64, measured: f64) -> f64 {
    100.0 * (predicted / measured - 1.0)
}

/// A measurement, its prediction and the residual, as cells of a table.
pub(super) fn cells(predicted: f64, measured: f64) -> [String; 3] {
    let decimals = (3.0 - measured.log10().floor()).max(0.0) as usize;
    let off = percent_off(predicted, measured);
    [format!("{measured:.decimals$}"), format!("{predicted:.decimals$}"), format!("{off:+.1} %")]
}
