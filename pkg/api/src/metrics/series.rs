//! Writing samples that are read at each scrape.

use std::fmt;

use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType::{self, Counter};

/// The samples under one name.
pub(super) struct Series<'a> {
    encoder: MetricEncoder<'a>,
    kind: MetricType,
}

impl<'a> Series<'a> {
    pub(super) fn new(
        out: &'a mut DescriptorEncoder<'_>,
        name: &'a str,
        help: &str,
        kind: MetricType,
    ) -> Result<Self, fmt::Error> {
        Ok(Self { encoder: out.encode_descriptor(name, help, None, kind)?, kind })
    }

    /// `counts` has one place more than `bounds`, and does not add up from place to place.
    pub(super) fn histogram(
        out: &'a mut DescriptorEncoder<'_>,
        name: &'a str,
        help: &str,
        bounds: &[f64],
        counts: &[u64],
        sum: f64,
    ) -> fmt::Result {
        let bounds = bounds.iter().copied().chain([f64::MAX]);
        let buckets: Vec<_> = bounds.zip(counts.iter().copied()).collect();
        let mut series = Self::new(out, name, help, MetricType::Histogram)?;
        series.encoder.encode_histogram::<NoLabelSet>(sum, counts.iter().sum(), &buckets, None)
    }

    pub(super) fn put(&mut self, labels: &[(&str, &str)], value: f64) -> fmt::Result {
        let mut sample = self.encoder.encode_family(&labels)?;
        match self.kind {
            Counter => sample.encode_counter::<NoLabelSet, _, f64>(&value, None),
            _ => sample.encode_gauge(&value),
        }
    }
}
