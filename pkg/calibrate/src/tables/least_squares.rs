//! Nonlinear least squares by Levenberg-Marquardt, with a belief about each parameter.

use rmpfit::{MPFitter, MPResult};

/// Where a parameter is thought to lie before any measurement, and how far it may well be off.
#[derive(Clone, Copy)]
pub(super) struct Prior {
    pub(super) mean: f64,
    pub(super) deviation: f64,
}

/// The parameters with the least squared `residuals`, which are in standard deviations. The priors
/// settle what few points leave open.
pub(super) fn minimize<const N: usize>(
    priors: [Prior; N],
    residuals: impl Fn([f64; N]) -> Vec<f64>,
) -> Result<[f64; N], String> {
    let mut parameters = priors.map(|prior| prior.mean);
    let points = N + residuals(parameters).len();
    let outcome = Problem { priors, residuals, points }.mpfit(&mut parameters);
    match outcome {
        Ok(_) if parameters.iter().all(|it| it.is_finite()) => Ok(parameters),
        Ok(_) => Err("the result is not finite".into()),
        Err(error) => Err(format!("least squares failed: {error}")),
    }
}

struct Problem<const N: usize, Residuals> {
    priors: [Prior; N],
    residuals: Residuals,
    points: usize,
}

impl<const N: usize, Residuals: Fn([f64; N]) -> Vec<f64>> MPFitter for Problem<N, Residuals> {
    fn eval(&mut self, parameters: &[f64], deviates: &mut [f64]) -> MPResult<()> {
        /// A trial step that overflows is only a bad step.
        const FAR: f64 = 1e6;
        let surprises = self.priors.iter().zip(parameters);
        let surprises = surprises.map(|(prior, value)| (value - prior.mean) / prior.deviation);
        let residuals = (self.residuals)(std::array::from_fn(|index| parameters[index]));
        for (deviate, value) in deviates.iter_mut().zip(surprises.chain(residuals)) {
            *deviate = if value.is_finite() { value } else { FAR };
        }
        Ok(())
    }

    fn number_of_points(&self) -> usize {
        self.points
    }
}
