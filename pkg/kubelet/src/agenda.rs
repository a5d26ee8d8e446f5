//! Which objects to write when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(8);

/// A work queue with one write per key at a time, a bound on all, and backoff after a failure.
pub(crate) struct Agenda<K> {
    limit: usize,
    queue: BTreeSet<(Instant, K)>,
    due: BTreeMap<K, Instant>,
    /// Keys in flight, and when each has since been asked for again.
    busy: BTreeMap<K, Option<Instant>>,
    retry_after: BTreeMap<K, Duration>,
}

impl<K: Clone + Ord> Agenda<K> {
    pub(crate) fn new(limit: usize) -> Self {
        let (queue, due, busy, retry_after) = Default::default();
        Self { limit, queue, due, busy, retry_after }
    }

    /// Makes the key due no later than `at`.
    pub(crate) fn add(&mut self, key: K, at: Instant) {
        if let Some(again) = self.busy.get_mut(&key) {
            again.get_or_insert(at);
            return;
        }
        let due = self.due.entry(key.clone()).or_insert(at);
        self.queue.remove(&(*due, key.clone()));
        *due = at.min(*due);
        self.queue.insert((*due, key));
    }

    /// When a key can next be taken, unless that waits for one in flight.
    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.queue.first().filter(|_| self.busy.len() < self.limit).map(|&(at, _)| at)
    }

    /// Takes the first due key for which `work` finds something to do, and drops those before it.
    pub(crate) fn take<W>(
        &mut self,
        now: Instant,
        mut work: impl FnMut(&K) -> Option<W>,
    ) -> Option<W> {
        while self.next_due()? <= now {
            let (_, key) = self.queue.pop_first()?;
            self.due.remove(&key);
            if let Some(work) = work(&key) {
                self.busy.insert(key, None);
                return Some(work);
            }
            self.retry_after.remove(&key);
        }
        None
    }

    pub(crate) fn succeed(&mut self, key: &K) {
        self.retry_after.remove(key);
        self.land(key);
    }

    /// Makes the key due again after a while. Says whether this is its first failure in a row.
    pub(crate) fn fail(&mut self, key: &K, now: Instant) -> bool {
        let last = self.retry_after.get(key).copied();
        let wait = last.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(last * 2));
        self.retry_after.insert(key.clone(), wait);
        self.land(key);
        self.add(key.clone(), now + wait);
        last.is_none()
    }

    fn land(&mut self, key: &K) {
        if let Some((key, Some(again))) = self.busy.remove_entry(key) {
            self.add(key, again);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(agenda: &mut Agenda<char>, now: Instant) -> String {
        std::iter::from_fn(|| agenda.take(now, |&key| Some(key))).collect()
    }

    #[test]
    fn a_key_is_in_flight_once_and_all_are_bounded() {
        let (mut agenda, now) = (Agenda::new(2), Instant::now());
        "aabc".chars().for_each(|key| agenda.add(key, now));
        assert_eq!(take(&mut agenda, now), "ab");
        assert_eq!(agenda.next_due(), None);
        agenda.add('a', now);
        agenda.succeed(&'b');
        assert_eq!(take(&mut agenda, now), "c");
        agenda.succeed(&'a');
        assert_eq!(take(&mut agenda, now), "a");
    }

    #[test]
    fn failures_back_off_up_to_a_limit_until_one_success() {
        let (mut agenda, mut now) = (Agenda::new(1), Instant::now());
        let mut waits = Vec::new();
        agenda.add('a', now);
        for round in 0..8 {
            assert_eq!(take(&mut agenda, now), "a");
            assert_eq!(agenda.fail(&'a', now), round == 0);
            let due = agenda.next_due().unwrap();
            waits.push((due - now).as_millis());
            now = due;
        }
        assert_eq!(waits, [250, 500, 1000, 2000, 4000, 8000, 8000, 8000]);
        agenda.succeed(&'a');
        assert!(agenda.fail(&'a', now));
    }
}
