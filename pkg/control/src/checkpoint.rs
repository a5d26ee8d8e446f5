//! Saving a run as it goes, and taking it up again.
//!
//! A run follows from its inputs alone, so the saved state is only a short cut. Whenever it cannot
//! be used, the run is played again from its start, with the same results.

pub(crate) mod file;
mod fingerprint;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs, io};

use kwatt_engine::{Observer, Saved, Simulation};
use kwatt_report::replace_file_with;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ControlError;
use file::{Checkpoint, Header};
pub(crate) use fingerprint::Fingerprint;

const SPOOL_SUFFIX: &str = ".kwatt-rows";

/// Where and how often a run is saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Saving {
    /// The checkpoint.
    pub path: PathBuf,
    /// The steps between two checkpoints. Without it, only the start and a stop are saved.
    pub every: Option<NonZeroU64>,
}

/// An observer whose work so far can be part of a checkpoint.
pub trait Resumable: Observer {
    /// What it remembers, apart from the rows that it has written.
    type State: Serialize + DeserializeOwned;

    /// Brings the file `spool` up to date with its rows, and gives the rest.
    fn save(&mut self, spool: &Path) -> Result<Self::State, Self::Error>;

    /// Takes up what was saved. It has seen no job yet, and is dropped after an error.
    fn restore(&mut self, state: Self::State, spool: &Path) -> Result<(), Self::Error>;
}

/// Why a file does not count as a checkpoint of this run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It cannot be read.
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    /// It is some other kind of file.
    #[error("it is not a kwatt checkpoint")]
    NotACheckpoint,
    /// It does not match its checksum.
    #[error("it is damaged or cut off")]
    Damaged,
    /// Its format has this version, which a later release introduced.
    #[error("its format is v{0}, and this kwatt reads v{known}; use a newer one", known = file::VERSION)]
    Newer(u32),
    /// It belongs to a run that differs in these ways.
    #[error("it is of another run: {}", .0.join("; "))]
    OtherRun(Vec<String>),
}

/// Reads and writes the checkpoints of one run.
#[derive(Debug)]
pub(crate) struct Archive {
    build: String,
    fingerprint: Fingerprint,
}

/// A checkpoint of this run.
#[derive(Debug)]
pub(crate) struct Found {
    checkpoint: Checkpoint,
    spool: PathBuf,
    is_of_this_build: bool,
}

impl Archive {
    pub(crate) fn new(fingerprint: Fingerprint) -> Self {
        Self { build: this_build(), fingerprint }
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Found, Refusal> {
        let checkpoint = Checkpoint::read(path)?;
        let is_of_this_build = checkpoint.header.build == self.build;
        let differences =
            self.fingerprint.differences(&checkpoint.header.fingerprint, is_of_this_build);
        if !differences.is_empty() {
            return Err(Refusal::OtherRun(differences));
        }
        Ok(Found { checkpoint, spool: spool_of(&fs::canonicalize(path)?), is_of_this_build })
    }

    /// The file that saving to `path` replaces, unless something else is there.
    pub(crate) fn claim(&self, path: &Path) -> Result<PathBuf, ControlError> {
        if fs::symlink_metadata(path).is_err() {
            return Ok(path.to_owned());
        }
        let target = self.open(path).and_then(|_| Ok(fs::canonicalize(path)?));
        target.map_err(|why| ControlError::Occupied { path: path.to_owned(), why })
    }

    pub(crate) fn save<E, I, O>(&self, path: &Path, run: &mut Simulation<'_, I, O>) -> Result<(), E>
    where
        O: Resumable,
        E: From<O::Error> + From<ControlError>,
    {
        let failure = |cause| ControlError::Save { path: path.to_owned(), cause };
        let mut state = Vec::new();
        // A run that an extender takes part in has no state to save.
        if let Ok(saved) = run.save() {
            let observed = run.observer_mut().save(&spool_of(path))?;
            ciborium::into_writer(&(saved, observed), &mut state)
                .map_err(|cause| failure(io::Error::other(cause)))?;
        }
        let (build, fingerprint) = (self.build.clone(), self.fingerprint.clone());
        let checkpoint =
            Checkpoint { header: Header { build, steps: run.steps(), fingerprint }, state };
        let written = replace_file_with(path, |file| file.write_all(&checkpoint.encode()?));
        Ok(written.map_err(failure)?)
    }
}

impl Found {
    pub(crate) fn steps(&self) -> u64 {
        self.checkpoint.header.steps
    }

    /// Restores `observer` and gives the rest of the state, or says why that cannot be done.
    pub(crate) fn restore<O>(&self, observer: &mut O) -> Result<Saved, String>
    where
        O: Resumable<Error: std::fmt::Display>,
    {
        if !self.is_of_this_build {
            return Err("another build of kwatt wrote it".into());
        }
        if self.checkpoint.state.is_empty() {
            return Err("what an extender remembers cannot be saved".into());
        }
        let (saved, observed) = ciborium::from_reader(&self.checkpoint.state[..])
            .map_err(|_| "its state does not decode")?;
        observer.restore(observed, &self.spool).map_err(|cause| cause.to_string())?;
        Ok(saved)
    }
}

/// The file beside a checkpoint that holds the rows written so far.
pub fn spool_of(checkpoint: &Path) -> PathBuf {
    let mut name = checkpoint.as_os_str().to_owned();
    name.push(SPOOL_SUFFIX);
    name.into()
}

/// Tells programs apart that share a version number. A copy may count as another build, which costs
/// only time.
fn this_build() -> String {
    let file = env::current_exe().and_then(fs::metadata).ok();
    let modified = file.as_ref().and_then(|file| file.modified().ok());
    format!(
        "{}+{:x}.{:x}",
        env!("CARGO_PKG_VERSION"),
        file.map_or(0, |file| file.len()),
        modified
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
            .unwrap_or_default()
            .as_nanos()
    )
}
