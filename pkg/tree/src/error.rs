//! What can go wrong, and where.

use std::io;
use std::path::PathBuf;

/// Why a root, a tree or a mount cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    /// Another process has the root.
    #[error("{} is in use by another emulator: stop that one, or choose another root", .0.display())]
    InUse(PathBuf),
    /// A path could not be read or written, or is not what it should be.
    #[error("{}: {cause}", path.display())]
    Path {
        /// The whole path.
        path: PathBuf,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// A tree that an earlier process left has, say, a link in place of a file.
    #[error(
        "node {node}: {} should be {expected}; delete the node's folder to reset it",
        path.display()
    )]
    WrongKind {
        /// The node's name.
        node: String,
        /// The whole path.
        path: PathBuf,
        /// Such as `a folder`.
        expected: &'static str,
    },
    /// A name or a layout that no tree can have.
    #[error("node {node}: {problem}")]
    Layout {
        /// The node's name.
        node: String,
        /// What is wrong.
        problem: String,
    },
    /// FUSE is not available.
    #[error(
        "cannot mount {}: {cause}; FUSE needs /dev/fuse, and fusermount3 or CAP_SYS_ADMIN",
        path.display()
    )]
    Mount {
        /// The mount point.
        path: PathBuf,
        /// What the kernel or `fusermount3` said.
        cause: io::Error,
    },
}
