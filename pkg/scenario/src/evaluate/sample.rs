//! Quantiles.

/// Figures in ascending order.
#[derive(Debug)]
pub(super) struct Sample(Vec<f64>);

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(figures: I) -> Self {
        let mut figures = Vec::from_iter(figures);
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }
}

impl Sample {
    pub(super) fn size(&self) -> u64 {
        self.0.len() as u64
    }

    /// Interpolates linearly between ranks. `share` is from 0 to 1.
    pub(super) fn quantile(&self, share: f64) -> Option<f64> {
        let rank = share * self.0.len().checked_sub(1)? as f64;
        let (below, above) = (self.0[rank.floor() as usize], self.0[rank.ceil() as usize]);
        Some(below + (above - below) * rank.fract())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_lies_between_ranks() {
        let sample = Sample::from_iter([40.0, 10.0, 20.0, 80.0]);
        assert_eq!(
            [0.5, 0.75, 1.0].map(|share| sample.quantile(share)),
            [30.0, 50.0, 80.0].map(Some)
        );
        assert_eq!(Sample::from_iter([7.0]).quantile(0.95), Some(7.0));
        assert_eq!(Sample::from_iter([]).quantile(0.5), None);
    }
}
