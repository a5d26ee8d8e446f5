//! What can go wrong, in words that say what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use kwatt_formats::InputError;

use crate::{Component, programs};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a cluster could not be started, looked at or ended.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant describes it")]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("{file} has {nodes} nodes, expected at most {}", kwatt_crds::MOST_NODES)]
    TooLarge { file: String, nodes: usize },
    #[error("{}", programs::how_to_install(.0))]
    Missing(Vec<Component>),
    #[error("a cluster is already up in {0}: end it with `kwatt cluster down --dir {0}`")]
    AlreadyUp(PathBuf),
    #[error("no cluster is up in {0}")]
    NotUp(PathBuf),
    #[error("another `kwatt cluster` command is at work in {0}")]
    Busy(PathBuf),
    #[error("{0} is in the way and is not kwatt's: move it, or choose another --dir")]
    InTheWay(PathBuf),
    #[error("{0} is not a part of this cluster")]
    NoSuchComponent(Component),
    #[error("{component} has ended. The last lines of {log}:\n{tail}")]
    Ended { component: Component, log: PathBuf, tail: String },
    #[error("gave up waiting for {what}: {obstacle}. The logs are in {logs}")]
    TimedOut { what: String, obstacle: String, logs: PathBuf },
    #[error("process {0} does not end")]
    Lingering(i32),
    #[error("interrupted")]
    Interrupted,
    #[error("cannot {action}")]
    Failed { action: String, source: Box<dyn std::error::Error + Send + Sync> },
}

/// Says which step a failure belongs to.
pub(crate) trait During<T> {
    fn during(self, action: &str) -> Result<T>;

    fn during_on(self, verb: &str, path: &Path) -> Result<T>
    where
        Self: Sized,
    {
        self.during(&format!("{verb} {}", path.display()))
    }
}

impl<T, E: Into<Box<dyn std::error::Error + Send + Sync>>> During<T> for Result<T, E> {
    fn during(self, action: &str) -> Result<T> {
        self.map_err(|source| Error::Failed { action: action.to_owned(), source: source.into() })
    }
}

/// Takes a missing file for an answer.
pub(crate) fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
