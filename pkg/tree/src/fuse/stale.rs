//! The mount that a killed process leaves behind.
//!
//! Containers have views of it, such as `<node>/sys`, and a new mount in its place means nothing to
//! them. But if the dead mount is shared, whatever is mounted on those views reaches them. So a
//! shared one is kept, beneath the new one.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Command;

use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use rustix::fs::{Mode, OFlags};

use super::SOURCE;
use crate::folder::path_of;
use crate::{FUSE, Root};

/// The mount point, which is cleared of dead mounts when this is dropped.
#[derive(Debug)]
pub(super) struct MountPoint(pub(super) Root);

/// A dead mount that is kept for its views.
pub(super) struct DeadMount(OwnedFd);

impl MountPoint {
    pub(super) fn prepare(root: &Root) -> io::Result<(Self, Option<DeadMount>)> {
        let point = Self(root.clone());
        if point.is_dead() && rustix::process::geteuid().is_root() && point.has(" shared:") {
            let dead = DeadMount(handle(root.folder(), FUSE)?);
            // fuser opens the folder that it mounts on, so the dead one needs a cover.
            let (path, flags) = (root.path().join(FUSE), MsFlags::MS_RDONLY);
            if mount(Some(SOURCE), &path, Some("tmpfs"), flags, None::<&str>).is_ok() {
                return Ok((point, Some(dead)));
            }
        }
        point.clear()?;
        root.folder().force_folder(FUSE)?;
        Ok((point, None))
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        while self.is_dead() || self.has(&format!(" - tmpfs {SOURCE} ")) {
            detach(&self.0.path().join(FUSE))?;
        }
        Ok(())
    }

    fn is_dead(&self) -> bool {
        use io::ErrorKind::{ConnectionAborted, NotConnected};
        let opened = self.0.folder().folder(FUSE);
        opened.is_err_and(|error| matches!(error.kind(), NotConnected | ConnectionAborted))
    }

    /// Whether the kernel's line on the topmost mount has these words.
    fn has(&self, words: &str) -> bool {
        let path = self.0.path().join(FUSE).to_string_lossy().replace(' ', "\\040");
        let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
        let topmost = mounts.lines().rfind(|line| line.split(' ').nth(4) == Some(&path));
        topmost.is_some_and(|line| line.contains(words))
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        if let Err(error) = self.clear() {
            tracing::warn!("{}", self.0.trouble(FUSE, error));
        }
    }
}

impl DeadMount {
    /// Covers a view with the same part of the new mount at `top`.
    pub(super) fn revive(&self, view: &str, top: &Path) {
        // The kernel still knows the names that are in use, and can no longer look up the others.
        let Ok(old) = handle(&self.0, view) else { return };
        let new = top.join(view);
        let none = None::<&str>;
        if let Err(errno) = mount(Some(&new), path_of(&old).as_str(), none, MsFlags::MS_BIND, none)
        {
            tracing::warn!("containers that have {} need a restart: {errno}", new.display());
        }
    }
}

/// Holds on to an entry without asking its file system to open it.
fn handle(folder: impl AsFd, path: &str) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, path, flags, Mode::empty())?)
}

fn detach(path: &Path) -> io::Result<()> {
    match umount2(path, MntFlags::MNT_DETACH | MntFlags::UMOUNT_NOFOLLOW) {
        Err(Errno::EPERM) => {}
        outcome => return Ok(outcome?),
    }
    let refusal = match Command::new("fusermount3").args(["-u", "-z", "--"]).arg(path).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => format!("fusermount3: {error}"),
    };
    Err(io::Error::other(format!("cannot remove the mount of an earlier process: {refusal}")))
}
