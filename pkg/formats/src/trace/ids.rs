//! The job ids seen so far. These outlive their jobs, so they are packed tightly.

use std::ops::Range;

use foldhash::HashMap;
use string_interner::{DefaultStringInterner, DefaultSymbol};

use crate::excerpt;

/// So many always fit a `u64`.
const MOST_DIGITS: usize = 19;

#[derive(Default)]
pub(super) struct SeenIds {
    /// A bit for each number, in blocks of 64.
    numbers: HashMap<u64, u64>,
    /// Names with zeros in place of their longest number. Most traces have only a few.
    patterns: DefaultStringInterner,
    /// For each pattern, the same bits for the numbers that have stood in it.
    names: HashMap<(DefaultSymbol, u64), u64>,
    pattern: String,
}

impl SeenIds {
    /// Records an id, and tells whether it is new.
    pub(super) fn insert(&mut self, id: &str) -> bool {
        match id.parse() {
            Ok(number) if !id.starts_with(['0', '+']) => self.insert_number(number),
            _ => {
                let digits = longest_number(id);
                self.pattern.clear();
                self.pattern.push_str(&id[..digits.start]);
                self.pattern.extend(digits.clone().map(|_| '0'));
                self.pattern.push_str(&id[digits.end..]);
                let pattern = self.patterns.get_or_intern(&self.pattern);
                let number = id[digits].parse().unwrap_or(0);
                set_bit(self.names.entry((pattern, number / 64)).or_default(), number)
            }
        }
    }

    /// The same, for a format whose ids are all numbers.
    pub(super) fn insert_number(&mut self, id: u64) -> bool {
        set_bit(self.numbers.entry(id / 64).or_default(), id)
    }
}

/// Tells whether the bit of `number` was clear.
fn set_bit(block: &mut u64, number: u64) -> bool {
    let before = *block;
    *block |= 1 << (number % 64);
    *block != before
}

/// Where the longest run of digits is, or as much of its end as makes a number.
fn longest_number(name: &str) -> Range<usize> {
    let (mut longest, mut start) = (0..0, 0);
    for (byte, end) in name.bytes().zip(1..) {
        if !byte.is_ascii_digit() {
            start = end;
        } else if end - start > longest.len() {
            longest = start..end;
        }
    }
    longest.end - longest.len().min(MOST_DIGITS)..longest.end
}

/// The problem with an id that is not new.
pub(super) fn repeated(id: &str) -> String {
    format!("job id {} is repeated, expected each job to have its own", excerpt(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_any_way_are_different_ids() {
        let (long, longer) = (format!("a{}", "9".repeat(30)), format!("a8{}", "9".repeat(29)));
        let ids =
            ["a", "a0", "a00", "a1", "a01", "a65", "1", "01", "é1-22", "é22-1", &long, &longer];
        let mut seen = SeenIds::default();
        assert!(ids.iter().all(|id| seen.insert(id)));
        assert!(ids.iter().all(|id| !seen.insert(id)));
    }
}
