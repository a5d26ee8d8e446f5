//! What must hold between two variants.

use super::Variant;
use super::assertion::{Latency, Severity};
use super::comparator::{Comparator, Dimension};
use super::field::{Field, Words};
use super::jobs::Class;

/// The quantiles that a summary has, by their names.
pub(crate) const QUANTILES: [(&str, f64); 3] = [("p50", 0.5), ("p95", 0.95), ("max", 1.0)];
/// The latencies that it has.
pub(crate) const LATENCIES: [Latency; 3] =
    [Latency::Duration, Latency::QueueWait, Latency::Slowdown];

/// A test of one variant's figure divided by another's.
#[derive(Debug, Clone)]
pub(crate) struct Comparison {
    pub(crate) name: String,
    /// The figure as it was written.
    pub(crate) metric: String,
    pub(crate) figure: Figure,
    /// A place in the scenario's variants.
    pub(crate) variant: usize,
    pub(crate) reference: usize,
    pub(crate) expect: Comparator,
    pub(crate) severity: Severity,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Figure {
    TotalEnergy,
    Energy(Class),
    Throughput(Class),
    Quantile(Class, Latency, f64),
}

impl Comparison {
    pub(super) fn read(field: &Field, variants: &[Variant]) -> Option<Self> {
        field.allow(&["name", "metric", "variant", "reference", "expect", "severity"]);
        let name = field.get("name").name();
        let expected = "energy.total, or class.C. and one of energy, throughput and \
            duration|queueWait|slowdown.p50|p95|max, where C is performance or standard";
        let metric = field
            .get("metric")
            .required(expected, |text| Figure::parse(text).map(|figure| (text.to_owned(), figure)));
        let [variant, reference] = ["variant", "reference"].map(|key| {
            field.get(key).required("the name of one of the variants", |name| {
                variants.iter().position(|variant| variant.name.as_deref() == Some(name))
            })
        });
        if variant.is_some() && variant == reference {
            field.get("reference").refuse("another variant than the one that is compared with it");
        }
        let expect = Comparator::read(&field.get("expect"), Dimension::Plain);
        let severity = field.get("severity").word().unwrap_or(Severity::Fail);
        let ((metric, figure), variant, reference) = (metric?, variant?, reference?);
        Some(Self { name, metric, figure, variant, reference, expect: expect?, severity })
    }
}

impl Figure {
    fn parse(text: &str) -> Option<Self> {
        match *text.split('.').collect::<Vec<_>>() {
            ["energy", "total"] => Some(Self::TotalEnergy),
            ["class", class, "energy"] => Class::named(class).map(Self::Energy),
            ["class", class, "throughput"] => Class::named(class).map(Self::Throughput),
            ["class", class, latency, quantile] => Some(Self::Quantile(
                Class::named(class)?,
                Latency::named(latency).filter(|latency| LATENCIES.contains(latency))?,
                QUANTILES.iter().find(|(name, _)| *name == quantile)?.1,
            )),
            _ => None,
        }
    }
}
