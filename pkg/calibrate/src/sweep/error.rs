//! Why a sweep did not finish.

use std::io;
use std::path::PathBuf;

pub(super) type Result<T, E = SweepError> = std::result::Result<T, E>;

/// Why a sweep did not finish, or did not leave the node as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant describes it")]
pub enum SweepError {
    #[error("cannot {verb} {path}: {cause}{}", hint(.cause))]
    File { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("{0} exists, and a sweep never overwrites a file")]
    Exists(PathBuf),
    #[error("{root} has no {what}")]
    Lacks { root: PathBuf, what: &'static str },
    #[error("cannot put {path} back to {text}: {cause}")]
    NotRestored { path: PathBuf, text: String, cause: io::Error },
    #[error("cannot run a load on CPU {cpu}: {cause}")]
    NoLoad { cpu: u32, cause: io::Error },
    #[error(transparent)]
    Emulator(#[from] kwatt_http::Error),
    #[error("{0} stands still: is it a file of the emulator that the URL names?")]
    StandsStill(PathBuf),
    #[error("the emulator's ticks leave no time to read the counters: raise SIM_EMULATE_TICK")]
    NoPause,
    #[error("cannot {0}: {1}")]
    System(&'static str, io::Error),
    #[error("interrupted by {0}")]
    Interrupted(&'static str),
    #[error("{}", .0.iter().map(Self::to_string).collect::<Vec<_>>().join("\n  and "))]
    Several(Vec<Self>),
}

impl SweepError {
    /// Fails with every failure among `outcomes`, so that none hides another.
    pub(super) fn all(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
        let errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
        if errors.is_empty() { Ok(()) } else { Err(Self::Several(errors)) }
    }
}

pub(super) fn cannot(
    verb: &'static str,
    path: impl Into<PathBuf>,
) -> impl FnOnce(io::Error) -> SweepError {
    move |cause| SweepError::File { verb, path: path.into(), cause }
}

fn hint(cause: &io::Error) -> &'static str {
    if cause.kind() == io::ErrorKind::PermissionDenied { "; a sweep runs as root" } else { "" }
}
