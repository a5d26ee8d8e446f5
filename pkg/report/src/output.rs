//! Files that appear under their names only when whole.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Enough to make the cost of a system call vanish, and little enough to stay in the cache.
const FLUSH_AT: usize = 1 << 17;
const DRAFT_PREFIX: &str = ".kwatt-";
const DRAFT_SUFFIX: &str = ".partial";

/// The files of a result folder.
pub mod names {
    /// It is written last, and so marks a run as finished.
    pub const SUMMARY: &str = "summary.json";
    /// A row for each job.
    pub const JOBS: &str = "jobs.csv";
    pub(crate) const TIMESERIES: &str = "timeseries.csv";
    pub(crate) const NODES: &str = "nodes.csv";
    /// The name of the page in a folder of results.
    pub const PAGE: &str = "report.html";
    pub(crate) const SHARES: &str = "shares.csv";
    pub(crate) const PARQUET: &str = "jobs.parquet";
    pub(crate) const MACHINE_STATES: &str = "machine_states.csv";
    pub(crate) const CONSUMED_ENERGY: &str = "consumed_energy.csv";
    pub(crate) const PSTATE_CHANGES: &str = "pstate_changes.csv";
    pub(crate) const SCHEDULE: &str = "schedule.csv";

    /// What every run writes into its folder, or else removes there as an earlier run's. Batsim's
    /// schedule is not among them, because another file of its name is left alone.
    pub const RESERVED: [&str; 10] = [
        SUMMARY,
        JOBS,
        TIMESERIES,
        NODES,
        PAGE,
        SHARES,
        PARQUET,
        MACHINE_STATES,
        CONSUMED_ENERGY,
        PSTATE_CHANGES,
    ];
}

/// Why results could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReportError {
    /// The file system refused.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The sample interval is far too short for the run.
    #[error("timeseries.csv would have more than {limit} rows; choose a longer sample interval")]
    TooManySamples {
        /// The most rows that are written.
        limit: u64,
    },
    /// What a checkpoint kept of the results is missing, damaged, or of another run.
    #[error("cannot resume from {}: {problem}", path.display())]
    Resume {
        /// The spool.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl ReportError {
    /// Names `path` as what could not be written.
    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}

/// Replaces the file at `path` in one step, so that a reader sees the old one or the new one.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = hidden_beside(path)?;
    file.as_file_mut().write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

/// As [`replace_file`], for contents that `write` streams, and that outlast a power cut. It clears
/// away the drafts of killed writers first, since these may be large.
pub fn replace_file_with<T, E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let path = std::path::absolute(path)?;
    path.parent().into_iter().for_each(remove_abandoned_drafts);
    let mut file = hidden_beside(&path)?;
    let outcome = write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(io::Error::from)?;
    Ok(outcome)
}

fn hidden_beside(path: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // Temporary files are private by default, but a result gets the permissions of any new file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let folder = path.parent().unwrap_or(Path::new(""));
    loop {
        let file = builder.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).tempfile_in(folder)?;
        // The lock shows that its writer lives. Where there are no locks, no draft is ever removed.
        let _ = file.as_file().lock();
        // Until it was locked, another writer in this folder could take it for abandoned.
        if file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// Removes, as far as it can, the drafts that killed runs have left in `folder`.
pub fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_draft = name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX);
        if is_draft
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A file in the making. Dropping it leaves nothing behind.
#[derive(Debug)]
pub(crate) struct Draft {
    path: PathBuf,
    file: NamedTempFile,
    buffer: Vec<u8>,
}

impl Draft {
    pub(crate) fn new(path: PathBuf) -> Result<Self, ReportError> {
        if path.is_dir() {
            return Err(ReportError::writing(&path)(io::ErrorKind::IsADirectory.into()));
        }
        let file = hidden_beside(&path).map_err(ReportError::writing(&path))?;
        Ok(Self { path, file, buffer: Vec::new() })
    }

    /// Starts a table with its header.
    pub(crate) fn table(path: PathBuf, header: &str) -> Result<Self, ReportError> {
        let mut draft = Self::new(path)?;
        draft.buffer.extend(header.bytes().chain([b'\n']));
        Ok(draft)
    }

    #[inline]
    pub(crate) fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), ReportError> {
        write(&mut self.buffer);
        if self.buffer.len() < FLUSH_AT { Ok(()) } else { self.flush() }
    }

    /// The name that it is to have.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The file with everything appended so far, for a writer that has its own buffer.
    pub(crate) fn file(&mut self) -> io::Result<&File> {
        self.file.as_file().write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(self.file.as_file())
    }

    /// Reads back what it holds from `offset` on, and tells how much that is.
    pub(crate) fn read_from(&mut self, offset: u64) -> io::Result<(BufReader<File>, u64)> {
        let length = self.file()?.metadata()?.len();
        let mut file = self.file.reopen()?;
        file.seek(SeekFrom::Start(offset))?;
        Ok((BufReader::with_capacity(FLUSH_AT, file), length.saturating_sub(offset)))
    }

    /// Forgets what it holds.
    pub(crate) fn clear(&mut self) -> io::Result<()> {
        let mut file = self.file()?;
        file.set_len(0)?;
        file.rewind()
    }

    fn flush(&mut self) -> Result<(), ReportError> {
        let outcome = self.file().map(drop);
        outcome.map_err(ReportError::writing(&self.path))
    }
}

/// Removes the `obsolete` files, gives `tables` their names, and then `seal`.
///
/// Earlier results stay whole until everything new is written. The old seal goes first, so a folder
/// with a seal never holds tables of two runs.
pub(crate) fn publish(
    mut tables: Vec<Draft>,
    obsolete: &[PathBuf],
    seal: Draft,
) -> Result<(), ReportError> {
    let seal_path = seal.path.clone();
    tables.push(seal);
    tables.iter_mut().try_for_each(Draft::flush)?;
    remove_if_present(&seal_path)?;
    obsolete.iter().filter(|path| !path.is_dir()).try_for_each(|path| remove_if_present(path))?;
    tables.into_iter().try_for_each(|Draft { path, file, .. }| {
        file.persist(&path).map(drop).map_err(|failure| ReportError::writing(&path)(failure.error))
    })
}

/// Removes a result file, which need not exist.
pub fn remove_if_present(path: &Path) -> Result<(), ReportError> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.map_err(ReportError::writing(path)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_drafts_without_a_writer_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let [abandoned, result] =
            [".kwatt-x.partial", "jobs.csv"].map(|name| folder.path().join(name));
        [&abandoned, &result].iter().for_each(|path| fs::write(path, "").unwrap());
        let in_use = Draft::new(result.clone()).unwrap();
        remove_abandoned_drafts(folder.path());
        assert_eq!(
            [&abandoned, &result, in_use.file.path()].map(Path::exists),
            [false, true, true]
        );
    }
}
