//! Trees of plain files, which follow their [`Files`](crate::Files) tick by tick.

mod collect;
mod inode;
mod mend;
mod publish;
mod render;
#[cfg(test)]
mod tests;
mod twins;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use collect::Write;
pub use publish::Published;
pub use render::Rendered;

use self::inode::{Inode, Text};
use self::watch::{Watch, Watcher};
use crate::folder::Folder;
use crate::index::{Index, Indexes};
use crate::{FileId, Root};

const TWINS: &str = ".twins";

/// Opens the trees of one root, from any number of threads.
#[derive(Debug)]
pub struct Trees {
    root: Root,
    watcher: Arc<Watcher>,
    indexes: Mutex<Indexes>,
}

impl Trees {
    /// Uses one inotify instance, and leaves a quarter of the user's watches to other programs.
    pub fn new(root: &Root) -> Self {
        Self::with_watches(root, watch::fair_share())
    }

    fn with_watches(root: &Root, most: usize) -> Self {
        Self {
            root: root.clone(),
            watcher: Arc::new(Watcher::new(most)),
            indexes: Mutex::default(),
        }
    }
}

/// One node's plain files. It holds no descriptor between calls.
#[derive(Debug)]
pub struct Tree {
    root: Root,
    node: String,
    index: Arc<Index>,
    watch: Watch,
    /// By [`FileId`].
    slots: Vec<Slot>,
    /// How often it has been published.
    tick: u64,
    /// Until this tick, the watches are not trusted to have seen everything.
    scan_until: u64,
    /// Settings that an agent may have written, each with its place in the order of events.
    touched: BTreeMap<FileId, u64>,
    /// Settings that were found empty, and when.
    emptied: BTreeMap<FileId, Instant>,
    /// Other entries that somebody has touched, who may be this tree itself.
    suspects: BTreeSet<FileId>,
    /// Entries that are to be looked at, and put right.
    due: BTreeSet<FileId>,
    /// Files whose twins have an older text.
    behind: BTreeSet<FileId>,
}

/// What is known of one file.
#[derive(Debug, Default)]
struct Slot {
    /// What it should show.
    text: Text,
    shown: Inode,
    twin: Option<Box<Inode>>,
    /// The tick in which this tree last wrote it.
    written_in: Option<u64>,
    /// The tick in which the twin was last hidden.
    swapped_in: Option<u64>,
    /// Some program has been seen to keep it open.
    is_held: bool,
}

/// A node's folders, open for the length of a call.
struct Place {
    node: Folder,
    twins: Folder,
}

impl Tree {
    fn slot(&mut self, id: FileId) -> &mut Slot {
        &mut self.slots[id.0 as usize]
    }
}

fn twin_name(id: FileId) -> String {
    id.0.to_string()
}

fn twin_of(name: &str, index: &Index) -> Option<FileId> {
    name.parse().ok().map(FileId).filter(|&id| index.class(id).is_some())
}
