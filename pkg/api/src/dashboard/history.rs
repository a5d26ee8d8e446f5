//! The cluster's recent power, so that a page that has just been opened has a past to show.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kwatt_engine::ClusterSnapshot;
use kwatt_live::{Handle, Site};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use crate::documents::centiwatt_rounded;

/// By the wall clock, so that the cost is the same at any speed.
const INTERVAL: Duration = Duration::from_secs(1);
const MOST_SAMPLES: usize = 3_600;

/// The cluster's instant IT power, in watts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub(super) struct PowerSample {
    /// Simulated seconds since the Unix epoch.
    time: f64,
    cpu: f64,
    gpu: f64,
    /// All else that is modelled, such as DRAM.
    rest: f64,
}

impl PowerSample {
    pub(super) fn of(cluster: &ClusterSnapshot) -> Self {
        Self {
            time: cluster.time.offset().as_secs(),
            cpu: centiwatt_rounded(cluster.power.cpu),
            gpu: centiwatt_rounded(cluster.power.gpu),
            rest: centiwatt_rounded(cluster.power.platform),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct History(Mutex<VecDeque<PowerSample>>);

impl History {
    /// Takes samples until the `end`.
    pub(crate) async fn keep(&self, site: &Handle, end: &CancellationToken) {
        let mut ticks = tokio::time::interval(INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let sample = |site: &mut Site| site.is_ready().then(|| PowerSample::of(&site.cluster()));
        while end.run_until_cancelled(ticks.tick()).await.is_some() {
            if let Ok(Some(sample)) = site.call(sample).await {
                self.push(sample);
            }
        }
    }

    fn push(&self, sample: PowerSample) {
        let mut samples = self.samples();
        if samples.len() == MOST_SAMPLES {
            samples.pop_front();
        }
        samples.push_back(sample);
    }

    /// The samples that are later than `time`, oldest first.
    pub(super) fn since(&self, time: f64) -> Vec<PowerSample> {
        let samples = self.samples();
        samples.range(samples.partition_point(|it| it.time <= time)..).copied().collect()
    }

    fn samples(&self) -> MutexGuard<'_, VecDeque<PowerSample>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_samples_are_kept_and_none_is_given_twice() {
        let history = History::default();
        let at = |time: usize| PowerSample { time: time as f64, ..PowerSample::default() };
        (0..MOST_SAMPLES + 10).for_each(|time| history.push(at(time)));
        let all = history.since(f64::NEG_INFINITY);
        assert_eq!((all.len(), all[0]), (MOST_SAMPLES, at(10)));
        assert_eq!(history.since(at(MOST_SAMPLES + 8).time), [at(MOST_SAMPLES + 9)]);
    }
}
