//! What the ticks have cost.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use kwatt_model::Text;

const RECENT: usize = 1_000;

/// One tick that has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tick {
    /// Ticks count from 1 in each process.
    pub seq: u64,
    /// How long it took by the wall clock.
    pub took: Duration,
    /// How many files of the trees it wrote.
    pub files_written: u64,
}

/// All ticks of this process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ticks {
    /// The last thousand, oldest first.
    pub recent: VecDeque<Tick>,
    /// How many took at most each of [`Ticks::BOUNDS`] and more than the one before. The last
    /// place is for those that took longer still.
    pub durations: [u64; 13],
    /// Those durations added up.
    pub total_duration: Duration,
    /// How many took longer than the time between two.
    pub overruns: u64,
    /// How many files of the trees they wrote.
    pub files_written: u64,
    /// By node, in how many something went wrong with it.
    pub errors: BTreeMap<Text, u64>,
}

impl Ticks {
    /// In seconds.
    pub const BOUNDS: [f64; 12] =
        [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0];

    pub(crate) fn count(&mut self, tick: Tick, interval: Duration) {
        let seconds = tick.took.as_secs_f64();
        self.durations[Self::BOUNDS.partition_point(|bound| *bound < seconds)] += 1;
        self.total_duration += tick.took;
        self.overruns += u64::from(tick.took > interval);
        self.files_written += tick.files_written;
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(tick);
    }
}
