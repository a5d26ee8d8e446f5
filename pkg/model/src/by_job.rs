//! A table that job keys index.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use slab::Slab;

use crate::JobKey;

const NOWHERE: u32 = u32::MAX;
const PRESENT: &str = "the job should have a record";

/// A record for each of some jobs.
///
/// A new record takes the place of the last one removed, which is still in the cache. So the table
/// of the running jobs stays small, however many others wait.
#[derive(Debug, Clone)]
pub struct ByJob<T> {
    /// By key.
    places: Vec<u32>,
    records: Slab<T>,
}

impl<T> ByJob<T> {
    /// A table without records.
    pub const fn new() -> Self {
        Self { places: Vec::new(), records: Slab::new() }
    }

    /// Sets or replaces the record of a job.
    #[inline]
    pub fn insert(&mut self, key: JobKey, record: T) {
        if self.places.len() <= key.index() {
            self.places.resize(key.index() + 1, NOWHERE);
        }
        match &mut self.places[key.index()] {
            place @ &mut NOWHERE => *place = self.records.insert(record) as u32,
            place => self.records[*place as usize] = record,
        }
    }

    /// The record of a job, if it has one.
    #[inline]
    pub fn get(&self, key: JobKey) -> Option<&T> {
        self.records.get(*self.places.get(key.index())? as usize)
    }

    /// The same, to be changed.
    #[inline]
    pub fn get_mut(&mut self, key: JobKey) -> Option<&mut T> {
        self.records.get_mut(*self.places.get(key.index())? as usize)
    }

    /// Takes the record of a job out, if it has one.
    #[inline]
    pub fn remove(&mut self, key: JobKey) -> Option<T> {
        let place = std::mem::replace(self.places.get_mut(key.index())?, NOWHERE);
        self.records.try_remove(place as usize)
    }

    /// How many records there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.records.len()
    }

    /// The records, in the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.by_key().flatten()
    }

    fn by_key(&self) -> impl Iterator<Item = Option<&T>> {
        self.places.iter().map(|place| self.records.get(*place as usize))
    }
}

impl<T> Default for ByJob<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Index<JobKey> for ByJob<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: JobKey) -> &T {
        self.get(key).expect(PRESENT)
    }
}

impl<T> IndexMut<JobKey> for ByJob<T> {
    #[inline]
    fn index_mut(&mut self, key: JobKey) -> &mut T {
        self.get_mut(key).expect(PRESENT)
    }
}

/// As a list with an item for each key, since the places mean nothing.
impl<T: Serialize> Serialize for ByJob<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.by_key())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ByJob<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut records = Slab::new();
        let place = |record: Option<T>| record.map_or(NOWHERE, |it| records.insert(it) as u32);
        let places = Vec::deserialize(deserializer)?.into_iter().map(place).collect();
        Ok(Self { places, records })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_in_key_order_wherever_they_lie() {
        let mut table = ByJob::new();
        for (key, record) in [(7, "a"), (2, "b"), (7, "c")] {
            table.insert(JobKey(key), record);
        }
        assert_eq!(
            [2, 2, 3, 99].map(|key| table.remove(JobKey(key))),
            [Some("b"), None, None, None]
        );
        table.insert(JobKey(9), "d");
        table.insert(JobKey(0), "e");
        assert_eq!(table.iter().copied().collect::<Vec<_>>(), ["e", "c", "d"]);
        assert_eq!((table.get(JobKey(2)), table.count()), (None, 3));
    }
}
