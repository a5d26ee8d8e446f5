//! Counts of jobs over all runs.

use std::collections::BTreeMap;

use kwatt_model::{Span, Text};
use serde::{Deserialize, Serialize};

/// The pods of all runs so far. A class is `performance` or `standard`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JobCounters {
    /// Created, by class.
    pub submitted: BTreeMap<Text, u64>,
    /// Completed, by node and class. A node that is not modelled has no name here.
    pub completed: BTreeMap<Text, BTreeMap<Text, u64>>,
    /// How many took at most each of [`JobCounters::BOUNDS`] and more than the one before, from
    /// creation to completion. The last place is for those that took longer still.
    pub durations: [u64; 19],
    /// Those durations added up.
    pub total_duration: Span,
}

impl JobCounters {
    /// In seconds: Joulie's, and then longer ones.
    pub const BOUNDS: [f64; 18] = [
        0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 60.0, 300.0, 900.0, 3_600.0,
        14_400.0, 43_200.0, 86_400.0,
    ];

    pub(super) fn count_completion(&mut self, class: &str, node: &str, duration: Span) {
        *self.completed.entry(node.into()).or_default().entry(class.into()).or_default() += 1;
        self.durations[Self::BOUNDS.partition_point(|bound| *bound < duration.as_secs())] += 1;
        self.total_duration += duration;
    }
}
