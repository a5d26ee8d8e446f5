//! The values of one gauge or counter.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kwatt_model::{Span, Time};

use crate::statistics::mean;

#[derive(Debug, Default)]
pub(crate) struct Series(BTreeMap<Time, Sample>);

#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub(super) value: f64,
    /// Since when a counter has counted.
    pub(super) start: Option<Time>,
    /// Whether a counter begins anew after each sample.
    pub(super) is_delta: bool,
}

/// How fast a counter grew in a window.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Growth {
    /// Over the intervals that count, if there are any.
    pub(crate) per_second: Option<f64>,
    /// The intervals in which it fell or restarted.
    pub(crate) resets: usize,
}

impl Series {
    /// Says no if it has another value at that time.
    pub(super) fn insert(&mut self, time: Time, sample: Sample) -> bool {
        self.0.entry(time).or_insert(sample).value == sample.value
    }

    pub(crate) fn values(
        &self,
        window: &RangeInclusive<Time>,
    ) -> impl Iterator<Item = (Time, f64)> {
        self.0.range(window.clone()).map(|(time, sample)| (*time, sample.value))
    }

    pub(crate) fn mean(&self, window: &RangeInclusive<Time>) -> Option<f64> {
        mean(self.values(window).map(|(_, value)| value))
    }

    pub(crate) fn growth(&self, window: &RangeInclusive<Time>) -> Growth {
        let samples = self.0.range(window.clone());
        let (mut total, mut span, mut resets) = (0.0, Span::ZERO, 0);
        for ((&then, before), (&now, after)) in samples.clone().zip(samples.skip(1)) {
            let (grown, since) = match after.is_delta {
                true => (after.value, after.start.unwrap_or(then)),
                false => (after.value - before.value, then),
            };
            let has_restarted = !after.is_delta && after.start != before.start;
            if has_restarted || grown < 0.0 || since >= now {
                resets += 1;
            } else {
                total += grown;
                span += now - since;
            }
        }
        Growth { per_second: (span > Span::ZERO).then(|| total / span.as_secs()), resets }
    }
}
