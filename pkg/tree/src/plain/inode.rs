//! What a file on the disk was last known to hold.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use rustix::fs::OFlags;
use smallvec::SmallVec;

use crate::folder::{Folder, Opened};
use crate::sysfs::PAGE;

/// Nearly every file holds one short number.
pub(super) type Text = SmallVec<[u8; 16]>;

#[derive(Debug, Default)]
pub(super) struct Inode {
    /// Its number, unless somebody else has put it there. Only then may it be written.
    pub(super) own: Option<u64>,
    /// In nanoseconds.
    pub(super) modified: i64,
    pub(super) text: Text,
}

impl Inode {
    pub(super) fn holding(text: &[u8], metadata: &Metadata) -> Self {
        let seconds = metadata.mtime().saturating_mul(1_000_000_000);
        let modified = seconds.saturating_add(metadata.mtime_nsec());
        Self { own: Some(metadata.ino()), modified, text: Text::from_slice(text) }
    }

    /// Reads at most a page more than the file should hold, however much was put into it.
    pub(super) fn read(opened: &Opened, expected: &[u8]) -> io::Result<Self> {
        let mut buffer = vec![0; expected.len() + PAGE];
        let length = opened.file.read_at(&mut buffer, 0)?;
        Ok(Self::holding(&buffer[..length], &opened.metadata))
    }

    /// What the file that stands in this one's place holds now.
    pub(super) fn reread(&self, opened: &Opened, expected: &[u8]) -> io::Result<Self> {
        let now = Self::read(opened, expected)?;
        Ok(Self { own: now.own.filter(|&number| self.own == Some(number)), ..now })
    }

    /// Writing the same text again counts as a write, as it does in sysfs.
    pub(super) fn was_written(&self, now: &Self) -> bool {
        self.text != now.text || self.modified != now.modified
    }

    pub(super) fn open_to_write(&self, folder: &Folder, path: &str) -> io::Result<Option<Opened>> {
        self.own.map_or(Ok(None), |number| folder.own_file(path, number))
    }

    /// The file is never empty in between.
    pub(super) fn overwrite(opened: &Opened, text: &[u8]) -> io::Result<Self> {
        opened.file.write_all_at(text, 0)?;
        if opened.metadata.len() > text.len() as u64 {
            opened.file.set_len(text.len() as u64)?;
        }
        Ok(Self::holding(text, &opened.file.metadata()?))
    }
}

/// A plain file, unless something else is there, or one that its owner may not read.
pub(super) fn open_to_read(folder: &Folder, path: &str) -> io::Result<Option<Opened>> {
    match folder.file(path, OFlags::RDONLY) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(None),
        found => Ok(found?.right()),
    }
}
