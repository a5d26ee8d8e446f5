//! Gauges, sums and histograms. All that accumulates is cumulative.

mod wire;

use std::borrow::Cow;

use kwatt_model::Time;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{Attribute, Document, Draft, Resource, Scope};
use wire::WireMetric;

const KEYS: [&str; 3] = ["resourceMetrics", "scopeMetrics", "metrics"];

/// What a metric is, apart from its values.
#[derive(Debug, Clone, Copy)]
pub struct Instrument {
    name: &'static str,
    unit: &'static str,
    description: &'static str,
    shape: Shape,
    lowest: f64,
    highest: f64,
}

impl Instrument {
    /// One whose values are never negative.
    pub const fn new(
        name: &'static str,
        unit: &'static str,
        shape: Shape,
        description: &'static str,
    ) -> Self {
        Self { name, unit, description, shape, lowest: 0.0, highest: f64::MAX }
    }

    /// The same, with other bounds on its values.
    #[must_use]
    pub const fn between(self, lowest: f64, highest: f64) -> Self {
        Self { lowest, highest, ..self }
    }
}

/// How a metric's values relate over time.
#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// Each stands alone.
    Gauge(Number),
    /// A total that never falls.
    Counter(Number),
    /// A count that rises and falls.
    UpDown,
    /// How many values fell between these bounds.
    Histogram(&'static [f64]),
}

/// How a value is written.
#[derive(Debug, Clone, Copy)]
pub enum Number {
    /// Without its fraction.
    Integer,
    /// As it is.
    Double,
}

/// The data points of one [`Instrument`].
#[derive(Debug)]
pub struct Metric<'a> {
    instrument: &'static Instrument,
    name: &'a str,
    unit: &'a str,
    points: Vec<Point<'a>>,
    dropped: u64,
}

#[derive(Debug)]
struct Point<'a> {
    attributes: Vec<Attribute<'a>>,
    sum: f64,
    /// Only a histogram has any.
    buckets: Vec<u64>,
}

impl<'a> Metric<'a> {
    /// With no points yet.
    pub fn new(instrument: &'static Instrument) -> Self {
        let Instrument { name, unit, .. } = *instrument;
        Self { instrument, name, unit, points: Vec::new(), dropped: 0 }
    }

    /// The same, under a name and a unit that a user has chosen.
    #[must_use]
    pub fn renamed(self, name: &'a str, unit: &'a str) -> Self {
        Self { name, unit, ..self }
    }

    /// Adds a point.
    pub fn put(&mut self, attributes: impl IntoIterator<Item = (&'a str, &'a str)>, value: f64) {
        self.put_all(attributes, &[value]);
    }

    /// Adds one point for all these values: their sum, or their histogram. If any of them is
    /// impossible for the instrument, the point is dropped and counted.
    pub fn put_all(
        &mut self,
        attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
        values: &[f64],
    ) {
        let attributes = attributes.into_iter().map(|(key, value)| Attribute::text(key, value));
        self.put_typed(attributes, values);
    }

    /// The same, with attributes that need not be text.
    pub fn put_typed(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'a>>,
        values: &[f64],
    ) {
        let Instrument { lowest, highest, shape, .. } = *self.instrument;
        if !values.iter().all(|value| (lowest..=highest).contains(value)) {
            self.dropped += 1;
            return;
        }
        let mut buckets = Vec::new();
        if let Shape::Histogram(bounds) = shape {
            buckets.resize(bounds.len() + 1, 0);
            for value in values {
                buckets[bounds.partition_point(|bound| bound < value)] += 1;
            }
        }
        let sum = values.iter().fold(0.0, |sum, value| sum + value);
        self.points.push(Point { attributes: attributes.into_iter().collect(), sum, buckets });
    }
}

/// The times that a resource's points carry, counted from the Unix epoch.
#[derive(Debug, Clone, Copy)]
pub struct Period {
    /// Since when totals count. Gauges do not show it.
    pub start: Time,
    /// When the values hold.
    pub end: Time,
}

/// A document of metrics, in the making.
#[derive(Debug)]
pub struct MetricsData(Draft);

impl Default for MetricsData {
    fn default() -> Self {
        Self(Draft::new(KEYS))
    }
}

impl MetricsData {
    /// Adds a resource, with those of the metrics that have points.
    pub fn add(&mut self, resource: &Resource, scope: Scope, period: Period, metrics: &[Metric]) {
        for metric in metrics {
            self.0.document.items += metric.points.len() as u64;
            self.0.document.dropped += metric.dropped;
        }
        let with_points = metrics.iter().filter(|metric| !metric.points.is_empty());
        let metrics: Vec<_> = with_points.map(|metric| WireMetric::of(metric, period)).collect();
        self.0.add(resource, scope, &metrics);
    }

    /// Its bytes so far.
    pub(crate) fn size(&self) -> usize {
        self.0.document.line.len()
    }

    /// Closes it.
    pub fn finish(self) -> Document {
        self.0.finish()
    }
}

/// That of the finished document.
impl JsonSchema for MetricsData {
    fn schema_name() -> Cow<'static, str> {
        "OtlpMetricsData".into()
    }

    fn json_schema(schemas: &mut SchemaGenerator) -> Schema {
        Draft::schema::<WireMetric>(KEYS, schemas)
    }
}
