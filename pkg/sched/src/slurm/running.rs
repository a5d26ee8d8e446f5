//! The running jobs, in the order in which their time limits end.

use kwatt_model::{ByJob, JobKey, Time};
use serde::{Deserialize, Serialize};

use super::job::Running;

/// A planned end, and how many jobs were given one before.
type Place = (Time, u64);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RunningJobs {
    jobs: ByJob<(Place, Running)>,
    /// Sorted. It is read from its start far more often than it changes.
    by_end: Vec<(Place, JobKey)>,
    inserted: u64,
}

impl RunningJobs {
    pub(super) fn new() -> Self {
        Self { jobs: ByJob::new(), by_end: Vec::new(), inserted: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_end.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.by_end.len()
    }

    /// A count that rises with every start.
    pub(super) fn starts(&self) -> u64 {
        self.inserted
    }

    pub(super) fn insert(&mut self, end: Time, job: Running) {
        let place = (end, self.inserted);
        self.inserted += 1;
        self.by_end.insert(self.index_of(place), (place, job.request.job));
        self.jobs.insert(job.request.job, (place, job));
    }

    /// Gives the job with its planned end.
    pub(super) fn remove(&mut self, key: JobKey) -> Option<(Time, Running)> {
        let (place, job) = self.jobs.remove(key)?;
        self.by_end.remove(self.index_of(place));
        Some((place.0, job))
    }

    pub(super) fn get(&self, key: JobKey) -> Option<&Running> {
        self.jobs.get(key).map(|(_, job)| job)
    }

    /// The job that has so many ahead of it in [`iter`](Self::iter).
    #[inline]
    pub(super) fn nth(&self, index: usize) -> Option<(Time, &Running)> {
        self.by_end.get(index).map(|((end, _), key)| (*end, &self.jobs[*key].1))
    }

    /// Its planned end, or [`Time::NEVER`] if there is no such job.
    #[inline]
    pub(super) fn nth_end(&self, index: usize) -> Time {
        self.by_end.get(index).map_or(Time::NEVER, |((end, _), _)| *end)
    }

    fn index_of(&self, place: Place) -> usize {
        self.by_end.partition_point(|(other, _)| *other < place)
    }

    /// Each job with its planned end, the earliest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Time, &Running)> {
        (0..).map_while(|index| self.nth(index))
    }
}
