//! RAPL's energy counters, which wrap, as totals that do not.

use std::path::{Path, PathBuf};

use kwatt_model::{Joules, Span, Watts};

use super::error::Result;
use super::tree::read_number;

/// More than any zone draws.
const MOST_POWER: Watts = Watts(1_000.0);

#[derive(Debug)]
pub(super) struct Counter {
    file: PathBuf,
    range_uj: u64,
    last_uj: u64,
    total_uj: u64,
}

impl Counter {
    pub(super) fn of(zone: &Path) -> Result<Self> {
        let (file, range_uj) =
            (zone.join("energy_uj"), read_number(&zone.join("max_energy_range_uj"))?);
        Ok(Self { last_uj: read_number(&file)?, file, range_uj, total_uj: 0 })
    }

    pub(super) fn read(&self) -> Result<u64> {
        read_number(&self.file)
    }

    /// Whether it can go all the way round between two readings that are so far apart.
    pub(super) fn may_lap_in(&self, span: Span) -> bool {
        (MOST_POWER * span).0 * 1e6 > self.range_uj as f64
    }

    /// Adds what it has counted up to this `reading`.
    pub(super) fn advance(&mut self, reading: u64) {
        let over_the_end = || self.range_uj.saturating_sub(self.last_uj).saturating_add(reading);
        let grown = reading.checked_sub(self.last_uj).unwrap_or_else(over_the_end);
        (self.last_uj, self.total_uj) = (reading, self.total_uj.saturating_add(grown));
    }

    /// Counts from 0 again.
    pub(super) fn restart(&mut self) {
        self.total_uj = 0;
    }

    pub(super) fn total(&self) -> Joules {
        Joules(self.total_uj as f64 / 1e6)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrap_loses_no_energy() {
        let mut counter =
            Counter { file: PathBuf::new(), range_uj: 9_000_000, last_uj: 7_000_000, total_uj: 0 };
        [8_000_000, 2_000_000, 2_000_000].into_iter().for_each(|it| counter.advance(it));
        assert_eq!(counter.total(), Joules(4.0));
        assert_eq!([5, 10].map(|it| counter.may_lap_in(Span::from_millis(it))), [false, true]);
    }
}
