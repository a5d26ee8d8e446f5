//! The waiting batch jobs, indexed so that the next to backfill is found without a scan.

use kwatt_model::Span;
use serde::{Deserialize, Serialize};

use crate::rules::Ticket;
use crate::tree::{BestCase, Tree};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub(super) ticket: Ticket,
    /// In nodes or in cores.
    pub(super) size: u64,
    pub(super) estimate: Span,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    /// One for each size that is waiting, smallest first.
    buckets: Vec<Bucket>,
    head: Option<Waiting>,
}

/// The jobs of one size.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Bucket {
    first: Waiting,
    estimates: Tree<Ticket, Span>,
    /// No estimate is shorter. Most buckets are passed over by this alone, without a look into
    /// the memory of their trees.
    #[serde(default)]
    shortest: Span,
}

impl BestCase for Span {
    fn best_case(self, other: Self) -> Self {
        self.min(other)
    }
}

impl Bucket {
    fn find(&self, after: Option<Ticket>, suitable: impl Fn(u64, Span) -> bool) -> Option<Waiting> {
        let Waiting { ticket, size, estimate } = self.first;
        if !suitable(size, self.shortest) {
            return None;
        }
        if after < Some(ticket) && suitable(size, estimate) {
            return Some(self.first);
        }
        let found = self.estimates.find(after, |&estimate| suitable(size, estimate), |_| true);
        found.map(|(ticket, estimate)| Waiting { ticket, size, estimate })
    }
}

impl Queue {
    pub(super) fn head(&self) -> Option<Waiting> {
        self.head
    }

    pub(super) fn narrowest(&self) -> Option<u64> {
        self.buckets.first().map(|bucket| bucket.first.size)
    }

    pub(super) fn insert(&mut self, job: Waiting) {
        let index = self.bucket_of(job).unwrap_or_else(|index| {
            let bucket = Bucket { first: job, estimates: Tree::new(), shortest: job.estimate };
            self.buckets.insert(index, bucket);
            index
        });
        let bucket = &mut self.buckets[index];
        bucket.estimates.insert(job.ticket, job.estimate);
        bucket.shortest = bucket.shortest.min(job.estimate);
        if job.ticket < bucket.first.ticket {
            bucket.first = job;
        }
        if self.head.is_none_or(|head| job.ticket < head.ticket) {
            self.head = Some(job);
        }
    }

    pub(super) fn remove(&mut self, job: Waiting) {
        let Ok(index) = self.bucket_of(job) else { return };
        let bucket = &mut self.buckets[index];
        bucket.estimates.remove(job.ticket);
        bucket.shortest = bucket.estimates.best_case().unwrap_or_default();
        if job.ticket != bucket.first.ticket {
            return;
        }
        match bucket.estimates.first() {
            Some((ticket, estimate)) => bucket.first = Waiting { ticket, estimate, ..job },
            None => drop(self.buckets.remove(index)),
        }
        if self.head.is_some_and(|head| head.ticket == job.ticket) {
            let firsts = self.buckets.iter().map(|bucket| &bucket.first);
            self.head = firsts.min_by_key(|first| &first.ticket).copied();
        }
    }

    /// The first job beyond `after`, no wider than `widest`, whose size and estimate are
    /// `suitable`. A job that is suitable must stay so with a shorter estimate.
    pub(super) fn find(
        &self,
        after: Option<Ticket>,
        widest: u64,
        suitable: impl Fn(u64, Span) -> bool,
    ) -> Option<Waiting> {
        let mut best: Option<Waiting> = None;
        for bucket in self.buckets.iter().take_while(|bucket| bucket.first.size <= widest) {
            let improves = |ticket| best.is_none_or(|best| ticket < best.ticket);
            if improves(bucket.first.ticket)
                && let Some(job) = bucket.find(after, &suitable)
                && improves(job.ticket)
            {
                best = Some(job);
            }
        }
        best
    }

    fn bucket_of(&self, job: Waiting) -> Result<usize, usize> {
        self.buckets.binary_search_by_key(&job.size, |bucket| bucket.first.size)
    }
}
