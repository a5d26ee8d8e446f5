//! Mounts and a host name that belong to this process alone.

use std::{fs, io};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid, sethostname};

use crate::error::{Error, Result, cannot};

const OWN: CloneFlags = CloneFlags::CLONE_NEWNS.union(CloneFlags::CLONE_NEWUTS);

pub(crate) fn enter(host_name: &str) -> Result<()> {
    // In a container, even root may need a user namespace.
    let unshared = unshare(OWN).or_else(|_| unshare_as_root());
    unshared.and_then(|()| detach()).map_err(Error::NoNamespaces)?;
    sethostname(host_name).map_err(cannot("take the host name", host_name))
}

/// With a user namespace, in which our user is root.
fn unshare_as_root() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(OWN | CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("0 {group} 1"))
}

/// The machine's new mounts still arrive here, but ours do not reach it.
fn detach() -> io::Result<()> {
    Ok(mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_SLAVE, None::<&str>)?)
}
