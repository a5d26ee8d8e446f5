//! Finds a node's files in the root of a running emulator.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, cannot};

const LOCK: &str = ".emulator.lock";
/// How many names an error lists.
const MOST_NAMED: usize = 8;

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    /// Its `sys`, `state` and the rest, as FUSE shows them if that is on.
    pub(crate) folder: PathBuf,
    /// The tools' program and the NVML library, which all nodes share.
    pub(crate) libraries: PathBuf,
}

impl Node {
    pub(crate) fn find(root: &Path, name: &str) -> Result<Self> {
        if !has_emulator(root).map_err(cannot("open", root.join(LOCK)))? {
            return Err(Error::NoEmulator(root.to_owned()));
        }
        let root = root.canonicalize().map_err(cannot("open", root))?;
        let mut nodes = nodes_in(&root.join("fuse"));
        if nodes.is_empty() {
            nodes = nodes_in(&root);
        }
        // A name is looked up and never joined to a path, so it cannot lead elsewhere.
        match nodes.iter().find(|(known, _)| known == name).cloned() {
            Some((name, folder)) => Ok(Self { name, folder, libraries: root.join("lib") }),
            None => Err(Error::NoSuchNode { name: name.to_owned(), root, known: list(&nodes) }),
        }
    }
}

/// Without one the files would stand still, and pass for a node that draws nothing.
fn has_emulator(root: &Path) -> io::Result<bool> {
    match File::open(root.join(LOCK)).map(|lock| lock.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Ok(free) => Ok(free.map(|()| false)?),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// The name and the folder of each node, in order.
fn nodes_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter_map(|it| Some((it.file_name().into_string().ok()?, it.path())));
    let mut nodes: Vec<_> = named.filter(|(_, folder)| folder.join("cpuinfo").exists()).collect();
    nodes.sort();
    nodes
}

fn list(nodes: &[(String, PathBuf)]) -> String {
    let names: Vec<_> = nodes.iter().take(MOST_NAMED).map(|(name, _)| name.as_str()).collect();
    match nodes.len() - names.len() {
        _ if names.is_empty() => "none yet".to_owned(),
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
