//! A program as if it ran on an emulated node.
//!
//! The process moves into namespaces of its own, builds a view of the machine's files in which the
//! node's stand in for the real hardware's, and becomes the program. The crate changes no file, and
//! makes no mount that another process can see. It knows where a node's files are, but not what
//! they mean.

mod error;
mod namespaces;
mod node;
mod view;

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use error::{Error, START_FAILURES};

use error::Result;
use node::Node;

/// What `execvp` searches if there is no `PATH`.
const USUAL_PATH: &str = "/bin:/usr/bin";

/// Replaces this process, which must have one thread, with `program` on the node `name` of the
/// emulator in `root`. It returns only if that fails.
pub fn exec(
    root: &Path,
    name: &str,
    program: &OsStr,
    arguments: &[OsString],
) -> Result<Infallible> {
    let node = Node::find(root, name)?;
    namespaces::enter(name)?;
    view::enter(&node)?;

    let path = env::var_os("PATH").unwrap_or_else(|| USUAL_PATH.into());
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let source = Command::new(program)
        .args(arguments)
        .env("PATH", prepend(view::TOOLS, &path))
        .env("LD_LIBRARY_PATH", prepend(view::LIBRARIES, &libraries))
        .env("HWEMU_SYS_ROOT", view::HOST_SYS)
        .env("HWEMU_STATE_ROOT", view::STATE)
        .env("NODE_NAME", name)
        .env("HOSTNAME", name)
        .exec();
    Err(Error::Program { program: program.into(), source })
}

/// The folder with `sys`, `proc` and `state` of the node `name` of the emulator in `root`.
pub fn node_folder(root: &Path, name: &str) -> Result<PathBuf> {
    Ok(Node::find(root, name)?.folder)
}

fn prepend(folder: &str, list: &OsStr) -> OsString {
    // An empty entry would stand for the working directory.
    if list.is_empty() { folder.into() } else { [folder.as_ref(), list].join(":".as_ref()) }
}
