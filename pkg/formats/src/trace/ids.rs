//! The job ids seen so far. These outlive their jobs, so they are packed tightly.

use foldhash::HashMap;
use string_interner::DefaultStringInterner;

use crate::excerpt;

#[derive(Default)]
pub(super) struct SeenIds {
    /// A bit for each number, in blocks of 64.
    numbers: HashMap<u64, u64>,
    names: DefaultStringInterner,
}

impl SeenIds {
    /// Records an id, and tells whether it is new.
    pub(super) fn insert(&mut self, id: &str) -> bool {
        match id.parse() {
            Ok(number) if !id.starts_with(['0', '+']) => self.insert_number(number),
            _ => {
                let before = self.names.len();
                self.names.get_or_intern(id);
                self.names.len() > before
            }
        }
    }

    /// The same, for a format whose ids are all numbers.
    pub(super) fn insert_number(&mut self, id: u64) -> bool {
        let (block, bit) = (self.numbers.entry(id / 64).or_default(), 1 << (id % 64));
        let is_new = *block & bit == 0;
        *block |= bit;
        is_new
    }
}

/// The problem with an id that is not new.
pub(super) fn repeated(id: &str) -> String {
    format!("job id {} is repeated, expected each job to have its own", excerpt(id))
}
