//! Why a program did not start, and the exit status that says so.

use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The statuses of [`Error::exit_status`]. They are those of `env` and `chroot`.
pub const START_FAILURES: RangeInclusive<u8> = OUR_FAULT..=NOT_FOUND;
const OUR_FAULT: u8 = 125;
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Why a program could not be run on a node.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant describes it")]
pub enum Error {
    #[error(
        "no emulator is running in {0}: start `kwatt serve --emulate` or `kwatt cluster up \
         --emulate`, or name another folder with --emulate-root or --dir"
    )]
    NoEmulator(PathBuf),
    #[error("there is no node {name:?} in {root}, which has {known}")]
    NoSuchNode { name: String, root: PathBuf, known: String },
    #[error(
        "cannot make a mount namespace, which takes CAP_SYS_ADMIN or a system that allows user \
         namespaces (see sysctl user.max_user_namespaces and, on Ubuntu, \
         kernel.apparmor_restrict_unprivileged_userns)"
    )]
    NoNamespaces(#[source] io::Error),
    #[error("cannot {verb} {path}")]
    Failed { verb: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot run {program:?}")]
    Program { program: PathBuf, source: io::Error },
}

impl Error {
    /// 127 if the program was not found, 126 if it could not be run, and otherwise 125.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Program { source, .. } if source.kind() == io::ErrorKind::NotFound => NOT_FOUND,
            Self::Program { .. } => NOT_EXECUTABLE,
            _ => OUR_FAULT,
        }
    }
}

/// For `map_err`: says what was being done to which file.
pub(crate) fn cannot<E: Into<io::Error>>(
    verb: &'static str,
    path: impl Into<PathBuf>,
) -> impl FnOnce(E) -> Error {
    move |source| Error::Failed { verb, path: path.into(), source: source.into() }
}
