//! The folder that holds all trees, and the emulator's own files in it.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{FlockOperation, OFlags, flock};
use rustix::io::Errno;

use crate::TreeError;
use crate::folder::{Folder, Found, Opened, is_name, split};

const LOCK: &str = ".emulator.lock";
const LOCK_POLL: Duration = Duration::from_millis(50);
const LOCK_POLLS: u32 = 20;
const PLAIN_MODE: u32 = 0o644;

/// The root, held by this process alone until the last clone is dropped.
///
/// Paths are relative to it, such as `gpu-0/state/ledger.json`. No link in them is followed, and
/// whatever makes an entry makes its missing folders too.
#[derive(Debug, Clone)]
pub struct Root(Arc<Held>);

#[derive(Debug)]
struct Held {
    path: PathBuf,
    folder: Folder,
    lock: File,
}

impl Drop for Held {
    /// Closing is not enough while a child process is between fork and exec.
    fn drop(&mut self) {
        for holder in [self.folder.as_fd(), self.lock.as_fd()] {
            let _ = flock(holder, FlockOperation::Unlock);
        }
    }
}

impl Root {
    /// Takes the root, making it if need be.
    pub fn open(path: &Path) -> Result<Self, TreeError> {
        let trouble = |path: &Path, cause| TreeError::Path { path: path.to_owned(), cause };
        let (path, folder) = std::fs::create_dir_all(path)
            .and_then(|()| Ok((path.canonicalize()?, Folder::open(path)?)))
            .map_err(|cause| trouble(path, cause))?;
        // The folder is locked as well, so that deleting the lock file lets nobody in. Not every
        // file system can do that.
        if take(&folder) == Err(Errno::WOULDBLOCK) {
            return Err(TreeError::InUse(path));
        }
        let lock = open_or_make(&folder, LOCK).map_err(|cause| trouble(&path.join(LOCK), cause))?;
        match take(&lock) {
            Ok(()) => Ok(Self(Arc::new(Held { path, folder, lock }))),
            Err(Errno::WOULDBLOCK) => Err(TreeError::InUse(path)),
            Err(errno) => Err(trouble(&path.join(LOCK), errno.into())),
        }
    }

    /// Where it is, as an absolute path without links.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// A file's content, or nothing if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>, TreeError> {
        let read = || {
            let Some(mut opened) = plain(self.folder().file(path, OFlags::RDONLY)?)? else {
                return Ok(None);
            };
            let mut bytes = Vec::new();
            opened.file.read_to_end(&mut bytes).map(|_| Some(bytes))
        };
        read().map_err(|cause| self.trouble(path, cause))
    }

    /// Puts a file in place of whatever is there, in one step and without waiting for the disk.
    pub fn replace(&self, path: &str, bytes: &[u8], mode: u32) -> Result<(), TreeError> {
        self.in_folder_of(path, |folder, name| {
            let draft = format!(".{name}.new");
            folder.force_file(&draft, mode, bytes)?;
            folder.rename(&draft, folder, name)
        })
    }

    /// Opens a file for reading and writing, making it empty if there is none.
    pub fn open_in_place(&self, path: &str) -> Result<File, TreeError> {
        self.in_folder_of(path, open_or_make)
    }

    /// Puts a symbolic link in place of whatever is there.
    pub fn link(&self, path: &str, target: &str) -> Result<(), TreeError> {
        self.in_folder_of(path, |folder, name| folder.force_link(name, target).map(drop))
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.0.folder
    }

    pub(crate) fn trouble(&self, path: impl AsRef<Path>, cause: io::Error) -> TreeError {
        TreeError::Path { path: self.path().join(path), cause }
    }

    fn in_folder_of<T>(
        &self,
        path: &str,
        act: impl FnOnce(&Folder, &str) -> io::Result<T>,
    ) -> Result<T, TreeError> {
        let (parent, name) = split(path);
        let outcome = if path.split('/').all(is_name) {
            make_folders(self.folder(), parent).and_then(|folder| act(&folder, name))
        } else {
            Err(io::Error::other("not a path inside the root"))
        };
        outcome.map_err(|cause| self.trouble(path, cause))
    }
}

/// Locks, with a little patience: a process that was just killed takes a moment to let go.
fn take(holder: impl AsFd) -> Result<(), Errno> {
    for _ in 0..LOCK_POLLS {
        match flock(&holder, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => std::thread::sleep(LOCK_POLL),
            outcome => return outcome,
        }
    }
    Err(Errno::WOULDBLOCK)
}

fn make_folders(root: &Folder, path: &str) -> io::Result<Folder> {
    let wrong = || io::Error::other(format!("{path} is not a plain folder"));
    match root.folder(path)? {
        Found::Right(folder) => Ok(folder),
        Found::Wrong => Err(wrong()),
        Found::Nothing if path.is_empty() => Err(io::ErrorKind::NotFound.into()),
        Found::Nothing => {
            let (parent, name) = split(path);
            match make_folders(root, parent)?.make_folder(name) {
                // Another thread was faster.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    root.folder(path)?.right().ok_or_else(wrong)
                }
                outcome => outcome,
            }
        }
    }
}

fn open_or_make(folder: &Folder, name: &str) -> io::Result<File> {
    match plain(folder.file(name, OFlags::RDWR)?)? {
        Some(opened) => Ok(opened.file),
        None => Ok(folder.make_file(name, PLAIN_MODE, b"")?.file),
    }
}

fn plain(found: Found<Opened>) -> io::Result<Option<Opened>> {
    match found {
        Found::Wrong => Err(io::Error::other("not a plain file, or reached through a link")),
        found => Ok(found.right()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::{Outside, PLANTS, mode};

    #[test]
    fn a_root_has_one_owner_at_a_time_even_without_its_lock_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/root");
        let first = Root::open(&path).unwrap();
        fs::remove_file(path.join(LOCK)).unwrap();

        assert!(matches!(Root::open(&path), Err(TreeError::InUse(_))));
        drop(first);
        assert!(Root::open(&path).is_ok());
    }

    #[test]
    fn own_files_are_made_with_their_folders_and_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        assert_eq!(root.read("lib/tool").unwrap(), None);

        root.replace("lib/tool", b"first", 0o644).unwrap();
        root.replace("lib/tool", b"second", 0o777).unwrap();
        root.link("lib/alias", "tool").unwrap();
        io::Write::write_all(&mut root.open_in_place("lib/tool").unwrap(), b"S").unwrap();

        assert_eq!(root.read("lib/tool").unwrap().unwrap(), b"Second");
        assert_eq!(mode(&folder.path().join("lib/alias")), 0o777);
        assert!(root.replace("lib/../../tool", b"", 0o644).is_err());
    }

    #[test]
    fn nothing_planted_leads_outside() {
        for plant in PLANTS {
            let (folder, outside) = (tempfile::tempdir().unwrap(), Outside::new());
            plant(&outside, &folder.path().join(LOCK));
            assert!(Root::open(folder.path()).unwrap_err().to_string().contains(LOCK));
            fs::remove_file(folder.path().join(LOCK)).unwrap();
            let root = Root::open(folder.path()).unwrap();
            for name in ["node", "ledger", ".ledger.new"] {
                plant(&outside, &folder.path().join(name));
            }

            for path in ["node/limit", "ledger"] {
                assert!(root.read(path).is_err() && root.open_in_place(path).is_err());
            }
            assert!(root.replace("node/limit", b"1", 0o600).is_err());
            root.replace("ledger", b"1", 0o600).unwrap();

            assert_eq!(root.read("ledger").unwrap().unwrap(), b"1");
            outside.assert_untouched();
        }
    }
}
