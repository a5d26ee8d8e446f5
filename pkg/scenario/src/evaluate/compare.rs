//! One variant's figure over another's.

use serde::Serialize;

use super::Run;
use super::observe::{Observer, ratio};
use super::verdict::{Observation, Unseen, Verdict, inapplicable, no_data};
use crate::JoulieState;
use crate::file::assertion::{Filter, HwType, Scope};
use crate::file::comparison::{Comparison, Figure};
use crate::file::field::Words;
use crate::file::jobs::Class;

/// What a comparison is between.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Sides {
    metric: String,
    variant: Option<String>,
    reference: Option<String>,
}

/// The verdict on each of the scenario's comparisons. `runs` has one for each variant.
pub(super) fn all(runs: &[Run]) -> Vec<(Sides, Verdict)> {
    let judge = |comparison: &Comparison| {
        let Comparison { name, metric, severity, expect, .. } = comparison;
        let [own, other] = [comparison.variant, comparison.reference].map(|place| &runs[place]);
        let [variant, reference] = [own, other].map(|run| run.variant.name.clone());
        let verdict = Verdict::new(name, *severity, expect, observe(comparison.figure, own, other));
        (Sides { metric: metric.clone(), variant, reference }, verdict)
    };
    runs[0].scenario.comparisons.iter().map(judge).collect()
}

fn observe(figure: Figure, own: &Run, other: &Run) -> Observation {
    let (own, other) = (own.observer()?, other.observer()?);
    let (one, another) = (own.variant, other.variant);
    let ran_alike = one.kwatt == another.kwatt
        && one.variables() == another.variables()
        && (one.joulie == another.joulie
            || [&own, &other].iter().all(|run| run.end.joulie != JoulieState::Configured));
    if ran_alike && (one.joulie != another.joulie || one.simulator_set != another.simulator_set) {
        return Err(inapplicable("the variants differ only in settings that were not applied"));
    }
    ratio(own.figure(figure)?, other.figure(figure)?)
}

impl Observer<'_> {
    /// The figure, and whose it is.
    fn figure(&self, figure: Figure) -> Observation {
        let name = self.variant.name.clone().unwrap_or_default();
        let energy = |scope| match self.energy(&scope, HwType::All)? {
            (0.0, _) => Err(no_data("the energy is 0")),
            (joules, _) => Ok(joules),
        };
        let value = match figure {
            Figure::TotalEnergy => energy(Scope::Total),
            Figure::Energy(class) => energy(Scope::Class(class)),
            Figure::Throughput(class) => self.throughput(class),
            Figure::Quantile(class, latency, share) => {
                self.latency(&class.into(), latency, share).map(|(value, _)| value)
            }
        };
        match value {
            Err(Unseen::NoData(reason)) => Err(no_data(format!("in {name}, {reason}"))),
            value => Ok((value?, name)),
        }
    }

    fn throughput(&self, class: Class) -> Result<f64, Unseen> {
        let filter = Filter::from(class);
        let throughput = self.facts.matching(&filter).next().and(self.facts.throughput(&filter));
        throughput.ok_or_else(|| no_data(format!("no job of class {} was due", class.word())))
    }
}
