//! The jobs that wait or run.

use std::ops::{Index, IndexMut};

use kwatt_model::{Job, JobKey, Placement, Time, WaitReason, Watts};
use serde::{Deserialize, Serialize};

use super::Story;
use crate::JobSnapshot;

/// A job, and what the run knows of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) job: Job,
    pub(super) story: Story,
    /// Its recorded power, less that of the nodes that it has lost.
    pub(super) watts: Option<Watts>,
    /// The last attempt that it lost, with the energy of all that it lost.
    pub(super) lost_run: Option<Box<JobSnapshot>>,
    pub(super) phase: Phase,
}

/// What a job's alarm is for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// Its hard limit, if it has one and runs.
    #[default]
    Plain,
    /// The scheduler hears of it only then.
    Shifted,
    /// These nodes are all on then.
    Booting(Box<Placement>),
    /// It has no alarm: the scheduler knows it, and takes the shift for its begin time.
    Postponed,
}

impl Entry {
    #[inline]
    pub(super) fn new(job: Job) -> Self {
        Self { job, story: Story::default(), watts: None, lost_run: None, phase: Phase::Plain }
    }

    /// From `time` on it waits for this reason.
    #[inline]
    pub(super) fn wait(&mut self, time: Time, reason: WaitReason) {
        let is_shifted = self.phase == Phase::Postponed && reason == WaitReason::BeginTime;
        self.story.waits.set(time, Some(if is_shifted { WaitReason::Shifted } else { reason }));
    }

    /// Adds the energy of the lost attempts to a later one.
    #[inline]
    pub(super) fn with_losses(&self, mut run: JobSnapshot) -> JobSnapshot {
        if let Some(lost) = &self.lost_run {
            run.energy += lost.energy;
            run.footprint += lost.footprint;
        }
        run
    }
}

/// Hands out keys, and keeps an entry under each.
///
/// Keys break ties, so the order in which they are used again is part of a saved run. A `Slab`
/// would forget it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Roster {
    entries: Vec<Option<Entry>>,
    vacant: Vec<JobKey>,
    performance_jobs: usize,
}

impl Roster {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len() - self.vacant.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn performance_jobs(&self) -> usize {
        self.performance_jobs
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, job: Job) -> JobKey {
        self.performance_jobs += usize::from(job.intent.is_performance());
        let key = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            JobKey(self.entries.len() as u32 - 1)
        });
        self.entries[key.index()].get_or_insert_with(|| Entry::new(job));
        key
    }

    #[inline]
    pub(super) fn remove(&mut self, key: JobKey) {
        self.performance_jobs -= usize::from(self[key].job.intent.is_performance());
        self.entries[key.index()] = None;
        self.vacant.push(key);
    }

    pub(super) fn get(&self, key: JobKey) -> Option<&Entry> {
        self.entries.get(key.index())?.as_ref()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (JobKey, &Entry)> {
        (0..).zip(&self.entries).filter_map(|(key, entry)| Some((JobKey(key), entry.as_ref()?)))
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = (JobKey, Entry)> {
        (0..).zip(self.entries).filter_map(|(key, entry)| Some((JobKey(key), entry?)))
    }
}

const PRESENT: &str = "a scheduler names only jobs that are present";

impl Index<JobKey> for Roster {
    type Output = Entry;

    #[inline]
    fn index(&self, key: JobKey) -> &Entry {
        self.entries[key.index()].as_ref().expect(PRESENT)
    }
}

impl IndexMut<JobKey> for Roster {
    #[inline]
    fn index_mut(&mut self, key: JobKey) -> &mut Entry {
        self.entries[key.index()].as_mut().expect(PRESENT)
    }
}
