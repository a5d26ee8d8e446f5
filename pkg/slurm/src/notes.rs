//! What the user should know about a dump: the fate of its rows, and what was doubtful.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashMap;
use kwatt_formats::trace::Tally;
use kwatt_formats::{InputError, excerpt};
use kwatt_model::Text;
use kwatt_model::names::counted;

const MOST_ROWS_NAMED: usize = 100;
const MOST_UNKNOWN_NAMED: usize = 10;
/// One host list may have 250,000.
const MOST_UNKNOWN_KEPT: usize = 100_000;

/// A kind of name that nothing defines, and what is done about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unknown {
    pub(crate) kind: &'static str,
    /// What is counted, in the singular.
    pub(crate) unit: &'static str,
    pub(crate) outcome: &'static str,
}

/// Gathers warnings, so that a fault of many rows gets one message.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub(crate) tally: Tally,
    warnings: Vec<String>,
    unreadable: Vec<InputError>,
    unreadable_count: usize,
    /// By kind and file, how often each name is used.
    unknown: BTreeMap<Unknown, BTreeMap<Text, HashMap<Text, u64>>>,
}

impl Notes {
    pub(crate) fn warn(&mut self, source: impl fmt::Display, problem: impl fmt::Display) {
        self.add(InputError::new(source, problem));
    }

    pub(crate) fn add(&mut self, warning: InputError) {
        self.warnings.push(warning.to_string());
    }

    pub(crate) fn first_unreadable(&self) -> Option<&InputError> {
        self.unreadable.first()
    }

    /// Counts a row of jobs as dropped.
    pub(crate) fn skip(&mut self, reason: &'static str) {
        *self.tally.skipped.entry(reason).or_default() += 1;
    }

    pub(crate) fn unreadable(&mut self, error: InputError) {
        self.unreadable_count += 1;
        if self.unreadable.len() < MOST_ROWS_NAMED {
            self.unreadable.push(error);
        }
    }

    /// Counts one use of an unknown name in `source`.
    pub(crate) fn unknown(&mut self, unknown: Unknown, source: &str, name: &str) {
        let by_source = self.unknown.entry(unknown).or_default();
        let Some(names) = by_source.get_mut(source) else {
            by_source.insert(source.into(), [(name.into(), 1)].into_iter().collect());
            return;
        };
        if let Some(count) = names.get_mut(name) {
            *count += 1;
        } else if names.len() < MOST_UNKNOWN_KEPT {
            names.insert(name.into(), 1);
        }
    }

    pub(crate) fn unknown_node(&mut self, source: &str, name: &str) {
        let unknown = Unknown { kind: "node", unit: "mention", outcome: "left out" };
        self.unknown(unknown, source, name);
    }

    pub(crate) fn into_warnings(self) -> Vec<String> {
        let dropped = |error| format!("{error}; the row is dropped");
        let mut warnings: Vec<_> = self.unreadable.iter().map(dropped).collect();
        if let more @ 1.. = self.unreadable_count - self.unreadable.len() {
            warnings.push(format!("{} cannot be read", counted(more as u64, "more row")));
        }
        for (Unknown { kind, unit, outcome }, by_source) in self.unknown {
            for (source, names) in by_source {
                let list = listed(&names, unit);
                warnings.push(format!("{source}: unknown {kind} {list}: {outcome}"));
            }
        }
        warnings.extend(self.warnings);
        warnings
    }
}

fn listed(uses: &HashMap<Text, u64>, unit: &str) -> String {
    let mut uses: Vec<_> = uses.iter().collect();
    uses.sort_unstable();
    let named =
        |&(name, &count): &(&Text, _)| format!("{} ({})", excerpt(name), counted(count, unit));
    let mut list: Vec<_> = uses.iter().take(MOST_UNKNOWN_NAMED).map(named).collect();
    if let more @ 1.. = uses.len() - list.len() {
        let bound = if uses.len() == MOST_UNKNOWN_KEPT { "at least " } else { "" };
        list.push(format!("and {bound}{more} more"));
    }
    list.join(", ")
}
