//! Which files a node has, and the way to their content.

use std::sync::Arc;

/// The entries of one node's tree. Equal nodes share one.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// A folder comes before all that is in it.
    pub entries: Vec<Entry>,
}

impl Layout {
    /// Who writes a file. Folders and links have no class, nor has an id beyond the entries.
    pub fn class(&self, id: FileId) -> Option<Class> {
        match self.entries.get(id.0 as usize)?.kind {
            Kind::File(file) => Some(file.class),
            Kind::Folder | Kind::Link(_) => None,
        }
    }
}

/// A file's place in [`Layout::entries`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A folder, link or file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// From the node's root, such as `sys/class/powercap`.
    pub path: String,
    /// What it is.
    pub kind: Kind,
}

/// What an entry is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// A folder.
    Folder,
    /// A symbolic link to this relative path.
    Link(String),
    /// A file.
    File(File),
}

/// Who writes a file, and who may open it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct File {
    /// Who writes it.
    pub class: Class,
    /// Its permissions, such as `0o644`.
    pub mode: u32,
}

/// Who writes a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Nobody, although a setting may change what it shows.
    Fixed,
    /// The simulation, and a restart has no need of its text.
    Sensor,
    /// The simulation, and it must never be seen to fall.
    Counter,
    /// An agent.
    Setting,
}

impl Class {
    /// Whether the simulation writes it.
    pub fn moves(self) -> bool {
        matches!(self, Self::Sensor | Self::Counter)
    }
}

/// Why a driver refuses a read or a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Errno {
    /// `EACCES`
    Access,
    /// `EBUSY`
    Busy,
    /// `EINVAL`
    Invalid,
    /// `ENODATA`
    NoData,
    /// `ENODEV`
    NoDevice,
    /// `EOPNOTSUPP`
    Unsupported,
}

/// The content of one node's files.
pub trait Files {
    /// Which files there are.
    fn layout(&self) -> &Arc<Layout>;

    /// Appends a file's text, with its final newline.
    fn read(&self, file: FileId, text: &mut String) -> Result<(), Errno>;

    /// Takes what somebody has written to a file. A refusal changes nothing.
    fn write(&mut self, file: FileId, bytes: &[u8]) -> Result<(), Errno>;

    /// Appends the files whose text may have changed since the last call, and forgets them.
    fn take_changed(&mut self, files: &mut Vec<FileId>);
}
