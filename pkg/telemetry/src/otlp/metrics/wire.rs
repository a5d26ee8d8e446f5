//! A metric as it is written.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Instrument, Metric, Number, Period, Point, Shape};
use crate::otlp::{Attribute, Quoted, unix_nanos};

const CUMULATIVE: u8 = 2;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OtlpMetric")]
pub(super) struct WireMetric<'a> {
    name: &'a str,
    unit: &'a str,
    description: &'static str,
    #[serde(flatten)]
    data: Data<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Data<'a> {
    Gauge(Series<'a>),
    Sum(Series<'a>),
    Histogram(Series<'a>),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "OtlpSeries")]
struct Series<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    aggregation_temporality: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_monotonic: Option<bool>,
    data_points: Vec<DataPoint<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "OtlpDataPoint")]
struct DataPoint<'a> {
    attributes: &'a [Attribute<'a>],
    #[serde(skip_serializing_if = "Option::is_none")]
    start_time_unix_nano: Option<Quoted<u64>>,
    time_unix_nano: Quoted<u64>,
    #[serde(flatten)]
    reading: Reading,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Reading {
    Double {
        as_double: f64,
    },
    Integer {
        as_int: Quoted<i64>,
    },
    Buckets {
        count: Quoted<u64>,
        sum: f64,
        bucket_counts: Vec<Quoted<u64>>,
        explicit_bounds: &'static [f64],
    },
}

impl<'a> WireMetric<'a> {
    pub(super) fn of(metric: &'a Metric<'a>, period: Period) -> Self {
        let Metric { name, unit, instrument, .. } = *metric;
        let Instrument { description, shape, .. } = *instrument;
        let series = |aggregation_temporality, is_monotonic| Series {
            aggregation_temporality,
            is_monotonic,
            data_points: metric.points.iter().map(|it| DataPoint::of(it, shape, period)).collect(),
        };
        let data = match shape {
            Shape::Gauge(_) => Data::Gauge(series(None, None)),
            Shape::Counter(_) => Data::Sum(series(Some(CUMULATIVE), Some(true))),
            Shape::UpDown => Data::Sum(series(Some(CUMULATIVE), Some(false))),
            Shape::Histogram(_) => Data::Histogram(series(Some(CUMULATIVE), None)),
        };
        Self { name, unit, description, data }
    }
}

impl<'a> DataPoint<'a> {
    fn of(Point { attributes, sum, buckets }: &'a Point<'a>, shape: Shape, period: Period) -> Self {
        let reading = match shape {
            Shape::Gauge(Number::Double) | Shape::Counter(Number::Double) => {
                Reading::Double { as_double: *sum }
            }
            Shape::Gauge(Number::Integer) | Shape::Counter(Number::Integer) | Shape::UpDown => {
                Reading::Integer { as_int: Quoted(*sum as i64) }
            }
            Shape::Histogram(explicit_bounds) => Reading::Buckets {
                count: Quoted(buckets.iter().sum()),
                sum: *sum,
                bucket_counts: buckets.iter().copied().map(Quoted).collect(),
                explicit_bounds,
            },
        };
        let accumulates = !matches!(shape, Shape::Gauge(_));
        Self {
            attributes,
            start_time_unix_nano: accumulates.then(|| unix_nanos(period.start)),
            time_unix_nano: unix_nanos(period.end),
            reading,
        }
    }
}
