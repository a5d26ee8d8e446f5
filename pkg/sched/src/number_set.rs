//! A set of small numbers whose lowest and highest are found without a scan.

use serde::{Deserialize, Serialize};

const WORD: usize = u64::BITS as usize;

/// A bit for each number, and above those a bit for each word that has any.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct NumberSet {
    words: Vec<u64>,
    filled: Vec<u64>,
}

impl NumberSet {
    #[inline]
    pub(crate) fn insert(&mut self, number: usize) {
        let word = number / WORD;
        if word >= self.words.len() {
            self.reach(word);
        }
        self.words[word] |= bit(number);
        self.filled[word / WORD] |= bit(word);
    }

    #[cold]
    fn reach(&mut self, word: usize) {
        self.words.resize(word + 1, 0);
        self.filled.resize(word / WORD + 1, 0);
    }

    /// Takes out a number that is in the set, and tells whether that leaves it empty.
    #[inline]
    pub(crate) fn remove(&mut self, number: usize) -> bool {
        let word = number / WORD;
        self.words[word] &= !bit(number);
        if self.words[word] != 0 {
            return false;
        }
        self.filled[word / WORD] &= !bit(word);
        self.filled.iter().all(|words| *words == 0)
    }

    /// The lowest number that is at least `least`.
    #[inline]
    pub(crate) fn first_from(&self, least: usize) -> Option<usize> {
        let word = least / WORD;
        first_from(self.words.get(..=word)?, least).or_else(|| {
            let word = first_from(&self.filled, word + 1)?;
            Some(word * WORD + self.words[word].trailing_zeros() as usize)
        })
    }

    #[inline]
    pub(crate) fn last(&self) -> Option<usize> {
        let highest = |bits: &[u64], index: usize| index * WORD + bits[index].ilog2() as usize;
        let group = self.filled.iter().rposition(|words| *words != 0)?;
        Some(highest(&self.words, highest(&self.filled, group)))
    }
}

#[inline]
fn bit(number: usize) -> u64 {
    1 << (number % WORD)
}

#[inline]
fn first_from(words: &[u64], least: usize) -> Option<usize> {
    let mut index = least / WORD;
    let mut word = words.get(index)? & u64::MAX << (least % WORD);
    while word == 0 {
        index += 1;
        word = *words.get(index)?;
    }
    Some(index * WORD + word.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_agrees_with_an_ordered_set() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let (mut set, mut plain) = (NumberSet::default(), BTreeSet::new());
        let mut draw =
            || [0, 63, 4_095, 20_000].choose(&mut random).unwrap() + random.random_range(0..2);
        for _ in 0..5_000 {
            let (number, least) = (draw(), draw());
            if plain.insert(number) {
                set.insert(number);
            } else {
                plain.remove(&number);
                assert_eq!(set.remove(number), plain.is_empty());
            }
            assert_eq!(set.first_from(least), plain.range(least..).next().copied());
            assert_eq!(set.last(), plain.last().copied());
        }
    }
}
