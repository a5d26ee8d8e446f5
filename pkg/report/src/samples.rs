//! Evenly spaced readings of a run whose length is not known.

use kwatt_engine::ClusterSnapshot;
use kwatt_model::{Span, Time};
use serde::{Deserialize, Serialize};

/// A series begins at one second and is thinned by these factors, then by two each time, which
/// keeps its interval a round one: 5 s, 10 s, 30 s, 1 min and so on to a day.
const THINNING: [usize; 12] = [5, 2, 3, 2, 5, 2, 3, 2, 2, 3, 2, 2];

/// A series that thins itself out to stay short.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    start: Time,
    limit: usize,
    interval: Span,
    thinnings: usize,
    rows: Vec<ClusterSnapshot>,
}

impl Samples {
    /// A series that always has fewer than `limit` rows.
    pub fn new(start: Time, limit: usize) -> Self {
        Self { start, limit, interval: Span::from_secs(1), thinnings: 0, rows: Vec::new() }
    }

    /// When the next reading is to be taken.
    #[inline]
    pub fn next_due(&self) -> Time {
        self.rows.last().map_or(self.start, |row| row.time) + self.interval
    }

    /// Adds the reading that was due.
    pub fn push(&mut self, cluster: ClusterSnapshot) {
        self.rows.push(cluster);
        if self.rows.len() >= self.limit {
            let factor = THINNING.get(self.thinnings).copied().unwrap_or(2);
            self.thinnings += 1;
            self.interval = self.interval.scaled(factor as f64);
            self.rows
                .retain(|row| (row.time - self.start).as_micros() % self.interval.as_micros() == 0);
        }
    }

    /// The readings, oldest first.
    pub fn rows(&self) -> &[ClusterSnapshot] {
        &self.rows
    }
}
