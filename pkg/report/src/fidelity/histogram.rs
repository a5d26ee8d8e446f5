//! Medians in bounded memory.

use foldhash::HashMap;
use kwatt_model::Span;
use serde::{Deserialize, Serialize};

/// Spans share a bin if their seconds agree in so many binary digits: to 0.2 %, and whole seconds
/// up to 1,024 have a bin each.
const DIGITS: u32 = 10;

/// Jobs that follow each other wait about as long, so neighbouring bins share a place in memory.
const PAGE: u32 = 16;

/// How often each length of time has occurred.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Histogram(HashMap<u32, [Bin; PAGE as usize]>);

/// The least span in it, which stands for them all, and their number.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Bin(Span, u64);

impl Bin {
    const EMPTY: Self = Self(Span::FOREVER, 0);
}

impl Histogram {
    #[inline]
    pub(super) fn add(&mut self, span: Span) {
        self.add_bin(Bin(span, 1));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.bins().for_each(|bin| self.add_bin(*bin));
    }

    #[inline]
    fn add_bin(&mut self, Bin(least, count): Bin) {
        let key = (least.as_secs() as f32).to_bits() >> (f32::MANTISSA_DIGITS - DIGITS);
        let page = self.0.entry(key / PAGE).or_insert_with(|| [Bin::EMPTY; _]);
        let bin = &mut page[(key % PAGE) as usize];
        *bin = Bin(bin.0.min(least), bin.1 + count);
    }

    fn bins(&self) -> impl Iterator<Item = &Bin> {
        self.0.values().flatten().filter(|Bin(_, count)| *count > 0)
    }

    /// Midway between the two middle values if their number is even, and 0 if there are none.
    pub(super) fn median_s(&self) -> f64 {
        let mut bins: Vec<_> = self.bins().collect();
        bins.sort_unstable_by_key(|Bin(least, _)| *least);
        let at = |rank: u64| {
            let mut seen = 0;
            let found = bins.iter().find(|Bin(_, count)| {
                seen += count;
                seen > rank
            });
            found.map_or(Span::ZERO, |Bin(least, _)| *least)
        };
        let total: u64 = bins.iter().map(|Bin(_, count)| count).sum();
        (at(total.saturating_sub(1) / 2) + at(total / 2)).as_secs() / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(seconds: impl IntoIterator<Item = i64>) -> Histogram {
        let mut histogram = Histogram::default();
        seconds.into_iter().for_each(|value| histogram.add(Span::from_secs(value)));
        histogram
    }

    #[test]
    fn the_median_of_a_few_values_is_exact() {
        let cases: [(&[i64], f64); 4] =
            [(&[], 0.0), (&[90_001], 90_001.0), (&[7, -3, 0, 0, 1_023], 0.0), (&[9, 1, 2, 5], 3.5)];
        for (values, median) in cases {
            assert_eq!(of(values.iter().copied()).median_s(), median, "{values:?}");
        }
    }

    #[test]
    fn many_values_take_few_bins_and_stay_close() {
        let mut all = of((0..50_000).map(|n| n * 14));
        all.merge(&of((0..50_000).map(|n| n * 14 + 7)));
        assert!(all.0.len() < 6_000, "{}", all.0.len());
        assert!((all.median_s() / 349_996.5 - 1.0).abs() < 0.002, "{}", all.median_s());
    }
}
