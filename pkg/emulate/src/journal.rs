//! `<root>/.counters`: every total that must never fall, in one file that is written in place.
//!
//! A line of JSON names the accounts, and their totals follow as little-endian doubles. A kill can
//! cut a write short only between two pages, and no total lies across two. So each is then either
//! old or new, and an old one is as high as anyone has seen, because nothing is shown before
//! [`Journal::flush`] has returned.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use kwatt_formats::InputError;
use kwatt_model::{Text, Time};
use kwatt_telemetry::Trouble;
use kwatt_tree::Root;
use serde::{Deserialize, Serialize};

use crate::StartError;

const PATH: &str = ".counters";
const FORMAT: &str = "kwatt.counters/v1";
const WIDTH: usize = size_of::<f64>();

/// Totals that count from the same instant.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Account {
    pub(crate) name: Text,
    /// Tells it from an earlier one of the same name, whose ledger has been deleted.
    pub(crate) since: Time,
    pub(crate) totals: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    /// Each with its name, its start and the number of its totals.
    #[serde(default)]
    accounts: Vec<(Text, Time, usize)>,
}

/// What an earlier process has left.
#[derive(Debug, Default)]
pub(crate) struct Earlier(BTreeMap<Text, Account>);

impl Earlier {
    pub(crate) fn read(root: &Root) -> Result<Self, StartError> {
        let Some(bytes) = root.read(PATH)? else { return Ok(Self::default()) };
        let path = root.path().join(PATH);
        let damaged = || {
            InputError::new(path.display(), "is damaged; delete it to carry on from the ledgers")
        };
        let end = bytes.iter().position(|byte| *byte == b'\n').ok_or_else(damaged)?;
        let Header { format, accounts } =
            serde_json::from_slice(&bytes[..end]).map_err(|_| damaged())?;
        if format != FORMAT {
            return Err(InputError::field(path.display(), "format", &format, FORMAT).into());
        }
        let mut totals = bytes[end + 1..].as_chunks().0.iter().map(|it| f64::from_le_bytes(*it));
        let account = |(name, since, count): (Text, Time, usize)| {
            let totals: Vec<_> = totals.by_ref().take(count).collect();
            let is_sound = totals.len() == count && totals.iter().all(|it| is_total(*it));
            is_sound.then(|| (name.clone(), Account { name, since, totals }))
        };
        Ok(accounts
            .into_iter()
            .map(account)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(damaged)?)
    }

    /// The totals of an account, if it is the same one.
    pub(crate) fn totals(&self, name: &str, since: Time) -> Option<&[f64]> {
        self.0.get(name).filter(|it| it.since == since).map(|it| it.totals.as_slice())
    }
}

pub(crate) fn is_total(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

#[derive(Debug)]
pub(crate) struct Journal {
    file: File,
    /// What the file should hold.
    image: Vec<u8>,
    /// Where each account is in that.
    places: Vec<Range<usize>>,
    unwritten: Option<Range<usize>>,
    trouble: Trouble,
}

impl Journal {
    /// Replaces the file. Earlier accounts of other names stay, in case their nodes come back.
    pub(crate) fn create(
        root: &Root,
        mut accounts: Vec<Account>,
        Earlier(mut earlier): Earlier,
    ) -> Result<Self, StartError> {
        accounts.iter().for_each(|account| drop(earlier.remove(&account.name)));
        accounts.extend(earlier.into_values());
        let listed = accounts.iter().map(|it| (it.name.clone(), it.since, it.totals.len()));
        let header = Header { format: FORMAT.into(), accounts: listed.collect() };
        let mut image = serde_json::to_vec(&header).expect("a header has no map");
        image.resize((image.len() + 1).next_multiple_of(WIDTH) - 1, b' ');
        image.push(b'\n');
        let append = |account: &Account| {
            let start = image.len();
            image.extend(account.totals.iter().flat_map(|total| total.to_le_bytes()));
            start..image.len()
        };
        let places = accounts.iter().map(append).collect();
        root.replace(PATH, &image, 0o644)?;
        let path = root.path().join(PATH);
        let trouble =
            Trouble::with(format!("write {}, so a kill may set counters back", path.display()));
        Ok(Self { file: root.open_in_place(PATH)?, image, places, unwritten: None, trouble })
    }

    /// Takes new totals for the account that was given at `index`.
    pub(crate) fn note(&mut self, index: usize, totals: &[f64]) {
        let place = self.places[index].clone();
        let cells = self.image[place.clone()].as_chunks_mut().0.iter_mut();
        cells.zip(totals).for_each(|(cell, total)| *cell = total.to_le_bytes());
        let old = self.unwritten.take().unwrap_or(place.clone());
        self.unwritten = Some(old.start.min(place.start)..old.end.max(place.end));
    }

    /// Hands all that has been noted to the kernel, which keeps it if this process is killed.
    pub(crate) fn flush(&mut self) {
        let Some(place) = self.unwritten.clone() else { return };
        let outcome = self.file.write_all_at(&self.image[place.clone()], place.start as u64);
        self.unwritten.take_if(|_| outcome.is_ok());
        self.trouble.note(outcome);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(name: &str, totals: &[f64]) -> Account {
        Account { name: name.into(), since: Time::from_secs(7), totals: totals.into() }
    }

    #[test]
    fn what_was_flushed_is_found_again_even_after_a_start_without_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let accounts = vec![account("a", &[1.0]), account("b", &[2.0, 3.0])];
        let mut journal = Journal::create(&root, accounts, Earlier::default()).unwrap();
        assert!(journal.places.iter().all(|place| place.start % WIDTH == 0));
        journal.note(1, &[4.0, 5.0]);
        journal.flush();
        Journal::create(&root, vec![account("a", &[6.0])], Earlier::read(&root).unwrap()).unwrap();

        let earlier = Earlier::read(&root).unwrap();
        assert_eq!(earlier.totals("a", Time::from_secs(7)).unwrap(), [6.0]);
        assert_eq!(earlier.totals("b", Time::from_secs(7)).unwrap(), [4.0, 5.0]);
        assert_eq!(earlier.totals("b", Time::from_secs(8)), None);
    }

    #[test]
    fn a_damaged_file_or_another_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let whole = Journal::create(&root, vec![account("a", &[1.0])], Earlier::default()).unwrap();
        let cut = &whole.image[..whole.image.len() - 1];
        for (bytes, complaint) in [
            (cut, "is damaged"),
            (&[cut, &[0xff]].concat(), "is damaged"),
            (b"", "is damaged"),
            (b"{\"format\": \"kwatt.counters/v2\"}\n", "expected kwatt.counters/v1"),
        ] {
            root.replace(PATH, bytes, 0o644).unwrap();
            let error = Earlier::read(&root).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
