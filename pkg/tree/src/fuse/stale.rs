//! The mount that a killed process leaves behind.

use std::io;
use std::path::Path;
use std::process::Command;

use nix::errno::Errno;
use nix::mount::{MntFlags, umount2};

use crate::{FUSE, Root};

/// Leaves a plain folder to mount on.
pub(super) fn clear(root: &Root) -> io::Result<()> {
    loop {
        match root.folder().force_folder(FUSE) {
            Err(error) if is_dead(&error) => detach(&root.path().join(FUSE))?,
            outcome => return outcome.map(drop),
        }
    }
}

fn is_dead(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotConnected | io::ErrorKind::ConnectionAborted)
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
