//! Means, and lines by least squares.

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), it| (sum + it, n + 1.0));
    (count > 0.0).then(|| sum / count)
}

pub(crate) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
}

/// Of two equally long lists; 0 if they are empty.
pub(crate) fn covariance(a: &[f64], b: &[f64]) -> f64 {
    let [mean_a, mean_b] = [a, b].map(|values| mean(values.iter().copied()).unwrap_or(0.0));
    mean(a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b))).unwrap_or(0.0)
}

pub(crate) fn variance(values: &[f64]) -> f64 {
    covariance(values, values)
}

/// That of the line through the points (x, y).
pub(crate) fn slope(x: &[f64], y: &[f64]) -> f64 {
    covariance(x, y) / variance(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        let medians = [vec![], vec![9.0, 1.0, 2.0], vec![9.0, 1.0, 2.0, 4.0]].map(median);
        assert_eq!(medians, [None, Some(2.0), Some(3.0)]);
    }
}
