//! File operations that stay inside a folder, whatever others have planted in it.
//!
//! No link is followed, no open waits, and a file with a second name counts as foreign.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{self, AtFlags, Mode, OFlags, RenameFlags, ResolveFlags};
use rustix::io::Errno;

pub(crate) const FOLDER_MODE: u32 = 0o755;
const OWNER_WRITES: u32 = 0o200;
const DEEPEST_REMOVAL: u32 = 64;
const ALWAYS: OFlags =
    OFlags::CLOEXEC.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);

/// It came with Linux 5.6, and some sandboxes refuse it.
static HAS_OPENAT2: LazyLock<bool> = LazyLock::new(|| {
    fs::openat2(fs::CWD, "/", ALWAYS, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok()
});

/// What stands at a path.
#[derive(Debug)]
pub(crate) enum Found<T> {
    Right(T),
    Nothing,
    /// Another kind of entry, at the path or on the way to it.
    Wrong,
}

impl<T> Found<T> {
    pub(crate) fn right(self) -> Option<T> {
        match self {
            Self::Right(it) => Some(it),
            Self::Nothing | Self::Wrong => None,
        }
    }

    fn of(outcome: Result<T, Errno>) -> io::Result<Self> {
        match outcome {
            Ok(it) => Ok(Self::Right(it)),
            Err(Errno::NOENT) => Ok(Self::Nothing),
            Err(Errno::LOOP | Errno::NOTDIR | Errno::ISDIR | Errno::NXIO) => Ok(Self::Wrong),
            Err(errno) => Err(errno.into()),
        }
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Found<U> {
        match self {
            Self::Right(it) => Found::Right(change(it)),
            Self::Nothing => Found::Nothing,
            Self::Wrong => Found::Wrong,
        }
    }
}

/// An open regular file that has one name.
#[derive(Debug)]
pub(crate) struct Opened {
    pub(crate) file: File,
    pub(crate) metadata: Metadata,
}

impl Opened {
    pub(crate) fn mode(&self) -> u32 {
        self.metadata.mode() & 0o777
    }

    pub(crate) fn ensure_mode(&self, mode: u32) -> io::Result<()> {
        if self.mode() == mode { Ok(()) } else { self.set_mode(mode) }
    }

    fn set_mode(&self, mode: u32) -> io::Result<()> {
        self.file.set_permissions(Permissions::from_mode(mode))
    }
}

/// An open folder. A `path` may lead through its subfolders, and a `name` may not.
#[derive(Debug)]
pub(crate) struct Folder(OwnedFd);

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Folder {
    /// The path is the user's own, so links in it are followed.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// The empty path is this folder.
    pub(crate) fn folder(&self, path: &str) -> io::Result<Found<Self>> {
        let path = if path.is_empty() { "." } else { path };
        Ok(Found::of(self.open_beneath(path, OFlags::DIRECTORY))?.map(Self))
    }

    /// Fails if the name is taken.
    pub(crate) fn make_folder(&self, name: &str) -> io::Result<Self> {
        fs::mkdirat(self, name, Mode::from_raw_mode(FOLDER_MODE))?;
        let folder = self.open_beneath(name, OFlags::DIRECTORY)?;
        // Agents of other users must get in, whatever the umask is.
        fs::fchmod(&folder, Mode::from_raw_mode(FOLDER_MODE))?;
        Ok(Self(folder))
    }

    /// Opens a folder, first making it in place of whatever else is there. Says if it is new.
    pub(crate) fn force_folder(&self, name: &str) -> io::Result<(Self, bool)> {
        if let Found::Right(folder) = self.folder(name)? {
            return Ok((folder, false));
        }
        self.remove(name)?;
        Ok((self.make_folder(name)?, true))
    }

    pub(crate) fn file(&self, path: &str, access: OFlags) -> io::Result<Found<Opened>> {
        let file = match Found::of(self.open_beneath(path, access))? {
            Found::Right(file) => File::from(file),
            Found::Nothing => return Ok(Found::Nothing),
            Found::Wrong => return Ok(Found::Wrong),
        };
        let metadata = file.metadata()?;
        // No name at all is left to a file that was replaced a moment ago.
        let is_plain = metadata.is_file() && metadata.nlink() <= 1;
        Ok(if is_plain { Found::Right(Opened { file, metadata }) } else { Found::Wrong })
    }

    /// Opens a file for writing, even a read-only one, if it still is this inode.
    pub(crate) fn own_file(&self, path: &str, inode: u64) -> io::Result<Option<Opened>> {
        let open = |access| {
            Ok(self.file(path, access)?.right().filter(|opened| opened.metadata.ino() == inode))
        };
        let writable: io::Result<_> = open(OFlags::RDWR);
        if !writable.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
            return writable;
        }
        // Only root may ignore the mode. The owner has to lift it for a moment.
        let Some(readable) = open(OFlags::RDONLY)? else { return Ok(None) };
        readable.set_mode(readable.mode() | OWNER_WRITES)?;
        let writable = open(OFlags::RDWR);
        readable.set_mode(readable.mode())?;
        Ok(writable?.map(|opened| Opened { file: opened.file, metadata: readable.metadata }))
    }

    /// Fails if the name is taken, and leaves no file if the disk is full.
    pub(crate) fn make_file(&self, name: &str, mode: u32, bytes: &[u8]) -> io::Result<Opened> {
        let flags = ALWAYS | OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
        let mut file = File::from(fs::openat(self, name, flags, Mode::from_raw_mode(mode))?);
        file.write_all(bytes).or_else(|error| self.remove(name).and(Err(error)))?;
        let opened = Opened { metadata: file.metadata()?, file };
        opened.ensure_mode(mode)?;
        Ok(opened)
    }

    /// Makes a file in place of whatever is there.
    pub(crate) fn force_file(&self, name: &str, mode: u32, bytes: &[u8]) -> io::Result<Opened> {
        match self.make_file(name, mode, bytes) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.remove(name)?;
                self.make_file(name, mode, bytes)
            }
            outcome => outcome,
        }
    }

    /// Where a link leads.
    pub(crate) fn link(&self, name: &str) -> io::Result<Found<Vec<u8>>> {
        match fs::readlinkat(self, name, Vec::new()) {
            Err(Errno::INVAL) => Ok(Found::Wrong),
            outcome => Ok(Found::of(outcome)?.map(|target| target.into_bytes())),
        }
    }

    /// Fails if the name is taken.
    pub(crate) fn make_link(&self, name: &str, target: &str) -> io::Result<()> {
        Ok(fs::symlinkat(target, self, name)?)
    }

    /// Makes a link in place of whatever else is there. Says if it is new.
    pub(crate) fn force_link(&self, name: &str, target: &str) -> io::Result<bool> {
        if self.link(name)?.right().is_some_and(|found| found == target.as_bytes()) {
            return Ok(false);
        }
        self.remove(name)?;
        self.make_link(name, target).map(|()| true)
    }

    /// Moves a file over whatever has the new name.
    pub(crate) fn rename(&self, name: &str, to: &Self, new_name: &str) -> io::Result<()> {
        match fs::renameat(self, name, to, new_name) {
            Err(Errno::ISDIR) => {
                to.remove(new_name)?;
                Ok(fs::renameat(self, name, to, new_name)?)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Swaps two entries in one step. Says no if the file system cannot.
    pub(crate) fn exchange(&self, name: &str, other: &Self, other_name: &str) -> io::Result<bool> {
        match fs::renameat_with(self, name, other, other_name, RenameFlags::EXCHANGE) {
            Ok(()) => Ok(true),
            Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => Ok(false),
            Err(errno) => Err(errno.into()),
        }
    }

    /// The names in this folder that are UTF-8.
    pub(crate) fn names(&self) -> io::Result<Vec<String>> {
        Ok(self.raw_names()?.into_iter().filter_map(|name| name.into_string().ok()).collect())
    }

    /// Removes an entry of any kind, if there is one.
    pub(crate) fn remove(&self, name: &str) -> io::Result<()> {
        Ok(self.remove_within(name, DEEPEST_REMOVAL)?)
    }

    fn remove_within(&self, name: impl rustix::path::Arg + Copy, depth: u32) -> Result<(), Errno> {
        match fs::unlinkat(self, name, AtFlags::empty()) {
            Err(Errno::NOENT) => Ok(()),
            Err(Errno::ISDIR) if depth > 0 => {
                let inner = fs::openat(self, name, ALWAYS | OFlags::DIRECTORY, Mode::empty())?;
                let inner = Self(inner);
                for name in inner.raw_names()? {
                    inner.remove_within(name.as_c_str(), depth - 1)?;
                }
                fs::unlinkat(self, name, AtFlags::REMOVEDIR)
            }
            outcome => outcome,
        }
    }

    fn raw_names(&self) -> Result<Vec<std::ffi::CString>, Errno> {
        fs::Dir::read_from(self)?
            .map(|entry| entry.map(|entry| entry.file_name().to_owned()))
            .filter(|name| !name.as_ref().is_ok_and(|name| matches!(name.to_bytes(), b"." | b"..")))
            .collect()
    }

    fn open_beneath(&self, path: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
        if *HAS_OPENAT2 {
            let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
            fs::openat2(self, path, ALWAYS | flags, Mode::empty(), resolve)
        } else {
            self.open_by_steps(path, flags)
        }
    }

    fn open_by_steps(&self, path: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
        let step = |name, flags| match name {
            "" | ".." => Err(Errno::XDEV),
            name => fs::openat(self, name, ALWAYS | flags, Mode::empty()),
        };
        match path.split_once('/') {
            Some((first, rest)) => Self(step(first, OFlags::DIRECTORY)?).open_by_steps(rest, flags),
            None => step(path, flags),
        }
    }
}

/// A path's folder, which may be empty, and its last name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// For calls that take only paths: one to what is open, through no link that an agent can plant.
pub(crate) fn path_of(open: impl AsFd) -> String {
    format!("/proc/self/fd/{}", open.as_fd().as_raw_fd())
}

/// Whether this can be an entry of a folder.
pub(crate) fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn without_openat2_the_same_paths_are_refused() {
        let outer = tempfile::tempdir().unwrap();
        let inner = outer.path().join("inner");
        std::fs::create_dir_all(inner.join("a/b")).unwrap();
        std::fs::write(inner.join("a/b/file"), "").unwrap();
        symlink("b", inner.join("a/to-b")).unwrap();
        symlink("file", inner.join("a/b/to-file")).unwrap();
        let folder = Folder::open(&inner).unwrap();

        for open in [Folder::open_beneath, Folder::open_by_steps] {
            assert!(open(&folder, "a/b/file", OFlags::RDONLY).is_ok());
            for path in ["a/to-b/file", "a/b/to-file", "../inner/a/b/file", "/a", "a/../.."] {
                assert!(open(&folder, path, OFlags::RDONLY).is_err(), "{path}");
            }
        }
    }
}
