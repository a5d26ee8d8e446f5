//! The machine's files, with a node's in the place of the real hardware's.
//!
//! `/host-sys`, `/emu` and `/dev/nvidiactl` need mount points that the machine does not have. So
//! the view is a new root in memory, into which all else that the real root holds is bound.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, chroot, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use nix::libc::{O_NOFOLLOW, O_PATH};
use nix::mount::{MsFlags, mount};

use crate::error::{Result, cannot};
use crate::node::Node;

pub(crate) const HOST_SYS: &str = "/host-sys";
pub(crate) const STATE: &str = "/emu/state";
pub(crate) const TOOLS: &str = "/emu/bin";
pub(crate) const LIBRARIES: &str = "/emu/lib";

/// Where the new root is put together: the one folder that is sure to exist and not to be needed.
const DRAFT: &str = "/sys";
/// How the names begin of the devices through which an agent would reach the real hardware.
const REAL_HARDWARE: [&str; 6] = ["nvidia", "kfd", "dri", "cpu", "hsmp", "ipmi"];

pub(crate) fn enter(node: &Node) -> Result<()> {
    let working_directory = env::current_dir().map_err(cannot("find", "."))?;
    mount(Some("kwatt"), DRAFT, Some("tmpfs"), MsFlags::empty(), Some("mode=755"))
        .map_err(cannot("mount over", DRAFT))?;
    mirror("/".as_ref(), "/", |name| !["sys", "host-sys", "emu", "dev"].contains(&name))?;
    add_devices(node)?;
    for (folder, place) in [("sys", "/sys"), ("sys", HOST_SYS), ("state", STATE), ("bin", TOOLS)] {
        add_folder(&node.folder.join(folder), place)?;
    }
    // With this beside their state, the tools know that they are not in an agent's image.
    symlink(HOST_SYS, draft("/emu/sys")).map_err(cannot("make", "/emu/sys"))?;
    add_folder(&node.libraries, LIBRARIES)?;
    add_folder(&node.folder.join("proc"), "/emu/proc")?;
    bind(&node.folder.join("cpuinfo"), &draft("/proc/cpuinfo"))?;
    switch_root().map_err(cannot("switch to the new", "/"))?;

    follow("/emu/proc/stat", "/proc/stat").map_err(cannot("mount over", "/proc/stat"))?;
    add_host_name(&node.name)?;
    env::set_current_dir(&working_directory).map_err(cannot("enter", working_directory))
}

/// Where a path of the view is until [`switch_root`].
fn draft(place: impl AsRef<Path>) -> PathBuf {
    let place = place.as_ref();
    Path::new(DRAFT).join(place.strip_prefix("/").unwrap_or(place))
}

fn add_devices(node: &Node) -> Result<()> {
    let is_plain = |name: &str| {
        !["ptmx", ".real"].contains(&name) && !REAL_HARDWARE.iter().any(|it| name.starts_with(it))
    };
    mirror("/dev".as_ref(), "/dev", is_plain)?;
    // The kernel opens a terminal only through a `ptmx` that has `pts` beside it in the same mount.
    add_folder("/dev".as_ref(), "/dev/.real")?;
    symlink(".real/ptmx", draft("/dev/ptmx")).map_err(cannot("make", "/dev/ptmx"))?;

    let own = node.folder.join("dev");
    if own.is_dir() { mirror(&own, "/dev", |_| true) } else { Ok(()) }
}

/// Shows the `wanted` entries of `folder` in `place`, which can then take more.
fn mirror(folder: &Path, place: &str, wanted: impl Fn(&str) -> bool) -> Result<()> {
    fs::create_dir_all(draft(place)).map_err(cannot("make", place))?;
    for entry in fs::read_dir(folder).map_err(cannot("list", folder))? {
        let entry = entry.map_err(cannot("list", folder))?;
        if entry.file_name().to_str().is_none_or(&wanted) {
            let copy = draft(place).join(entry.file_name());
            copy_entry(&entry, &copy).map_err(cannot("show", entry.path()))?;
        }
    }
    Ok(())
}

fn copy_entry(entry: &fs::DirEntry, copy: &Path) -> io::Result<()> {
    match entry.file_type()? {
        kind if kind.is_symlink() => return symlink(entry.path().read_link()?, copy),
        kind if kind.is_dir() => fs::create_dir(copy)?,
        _ => fs::write(copy, "")?,
    }
    mount_at(&entry.path(), copy, MsFlags::MS_BIND | MsFlags::MS_REC)
}

/// The place is empty if the node has no such folder.
fn add_folder(folder: &Path, place: &str) -> Result<()> {
    fs::create_dir_all(draft(place)).map_err(cannot("make", place))?;
    let exists = folder.try_exists().map_err(cannot("open", folder))?;
    if exists { bind(folder, &draft(place)) } else { Ok(()) }
}

fn bind(source: &Path, target: &Path) -> Result<()> {
    mount_at(source, target, MsFlags::MS_BIND | MsFlags::MS_REC).map_err(cannot("show", source))
}

fn mount_at(source: &Path, target: &Path, flags: MsFlags) -> io::Result<()> {
    Ok(mount(Some(source), target, None::<&str>, flags, None::<&str>)?)
}

/// After a mere `chroot`, the program could make no user namespace of its own.
fn switch_root() -> io::Result<()> {
    env::set_current_dir(DRAFT)?;
    mount_at(".".as_ref(), "/".as_ref(), MsFlags::MS_MOVE)?;
    chroot(".")
}

/// Makes `place` lead to whatever `file` is when it is opened. A bind of the file would go stale
/// once the emulator replaces it, so what is bound is a symbolic link.
fn follow(file: &str, place: &str) -> io::Result<()> {
    if Path::new(place).is_symlink() {
        // This is a `kwatt exec` within another.
        return Ok(());
    }
    let link = "/emu/.link";
    symlink(file, link)?;
    let link = File::options().read(true).custom_flags(O_PATH | O_NOFOLLOW).open(link)?;
    let unfollowed = format!("/proc/self/fd/{}", link.as_raw_fd());
    mount_at(unfollowed.as_ref(), place.as_ref(), MsFlags::MS_BIND)
}

/// Programs look up their own host name, and would otherwise ask the network for it.
fn add_host_name(name: &str) -> Result<()> {
    let (real, copy) = ("/etc/hosts", "/emu/.hosts");
    let Ok(hosts) = fs::read_to_string(real) else { return Ok(()) };
    fs::write(copy, format!("{hosts}\n127.0.0.1\t{name}\n")).map_err(cannot("write", copy))?;
    bind(copy.as_ref(), real.as_ref())
}
