//! How far a model is from its readings, and from readings that it has not seen.

use std::fmt;

use kwatt_model::Watts;
use kwatt_model::names::counted;

use super::Outcome;
use super::readings::{Reading, Readings};
use crate::Fit;
use crate::parameters::Estimate;
use crate::statistics::mean;

/// A model that is off by more than this, in the mean, does not describe the node.
const LARGEST_RESIDUAL: f64 = 0.10;
/// Wider, because the ends of a short grid can only be extrapolated to.
const LARGEST_HELD_OUT: f64 = 0.20;

/// Absolute errors as shares of the measured power. Each is that of one segment, with its
/// components added up: the model is the same for all of them, and sockets never quite are.
pub(super) struct Errors {
    residuals: Vec<f64>,
    /// Of a model that was fitted to all the other segments, where those suffice.
    held_out: Vec<f64>,
}

impl Errors {
    pub(super) fn of<M>(
        readings: &[Reading],
        fit: impl Fn(&[Reading]) -> Option<M>,
        predict: impl Fn(&M, &Reading) -> Watts,
    ) -> Self {
        let segments = || readings.chunk_by(|a, b| a.segment == b.segment);
        let error = |model: &M, segment: &[Reading]| {
            let predicted: Watts = segment.iter().map(|reading| predict(model, reading)).sum();
            (predicted / segment.iter().map(|reading| reading.power).sum() - 1.0).abs()
        };
        let held_out = segments().filter_map(|segment| {
            let others = readings.iter().filter(|other| other.segment != segment[0].segment);
            Some(error(&fit(&others.copied().collect::<Vec<_>>())?, segment))
        });
        let residuals = fit(readings).map(|all| segments().map(|it| error(&all, it)).collect());
        Self { residuals: residuals.unwrap_or_default(), held_out: held_out.collect() }
    }

    /// Notes the errors of `method`, and fails if they are too large.
    pub(super) fn judge(&self, fit: &mut Fit, method: &str) -> Outcome<()> {
        fit.notes.push(format!("{method}: {self}"));
        for (name, errors, largest) in [
            ("residual", &self.residuals, LARGEST_RESIDUAL),
            ("held-out error", &self.held_out, LARGEST_HELD_OUT),
        ] {
            let error = mean(errors.iter().copied()).unwrap_or(0.0);
            if error > largest {
                let (error, largest) = (100.0 * error, 100.0 * largest);
                return Err(format!("the mean {name} is {error:.1} %, above {largest:.0} %"));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |errors: &[f64]| {
            let mean = 100.0 * mean(errors.iter().copied())?;
            let worst = 100.0 * errors.iter().copied().fold(0.0, f64::max);
            Some(format!("{mean:.2} % (at most {worst:.2} %)"))
        };
        let segments = counted(self.residuals.len() as u64, "segment");
        write!(f, "{segments}, residual {}, ", describe(&self.residuals).unwrap_or_default())?;
        match describe(&self.held_out) {
            Some(error) => write!(f, "held-out error {error}."),
            None => write!(f, "too few to hold one out."),
        }
    }
}

/// The mean power of `readings`, and the errors of taking each for that.
pub(super) fn constant(readings: &[Reading]) -> Option<(Estimate, Errors)> {
    let fit = |readings: &[Reading]| mean(readings.iter().map(|reading| reading.power.0));
    let estimate = Estimate { value: fit(readings)?, samples: readings.len() };
    Some((estimate, Errors::of(readings, fit, |watts, _| Watts(*watts))))
}

/// The mean power of the idle ones among `readings`, if they agree.
pub(super) fn idle_power(fit: &mut Fit, method: &str, readings: &Readings) -> Outcome {
    let idle: Vec<_> = readings.uncapped().filter(Reading::is_idle).collect();
    let Some((estimate, errors)) = constant(&idle) else {
        return readings.lack("no reading below 2 % utilisation");
    };
    errors.judge(fit, method).map(|()| estimate)
}
