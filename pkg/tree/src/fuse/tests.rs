//! A real mount, used as agents use it.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use nix::mount::MsFlags;
use rustix::process::geteuid;
use tempfile::TempDir;

use super::*;
use crate::testing::*;
use crate::{Files, lock};

const NODES: usize = 300;
const NOBODY: u32 = 65534;

struct Meters(Vec<Mutex<Meter>>);

impl Provider for Meters {
    fn nodes(&self) -> Vec<(String, Arc<Layout>)> {
        let layout = Arc::clone(lock(&self.0[0]).layout());
        (0..NODES).map(|node| (format!("node-{node}"), Arc::clone(&layout))).collect()
    }

    fn read(&self, node: usize, file: FileId, text: &mut String) -> Result<(), Errno> {
        lock(&self.0[node.min(1)]).read(file, text)
    }

    fn write(&self, node: usize, file: FileId, bytes: &[u8]) -> Result<(), Errno> {
        lock(&self.0[node.min(1)]).write(file, bytes)
    }

    fn ledger(&self, node: usize) -> Option<String> {
        (node == 0).then(|| "{}\n".into())
    }
}

/// The first node has a meter of its own, and the others share one.
struct Rig {
    mount: Mount,
    meters: Arc<Meters>,
    folder: TempDir,
}

impl Rig {
    fn new() -> Option<Self> {
        Self::in_folder(tempfile::tempdir().unwrap())
    }

    fn in_folder(folder: TempDir) -> Option<Self> {
        let meters = Arc::new(Meters(vec![Meter::new().into(), Meter::new().into()]));
        match Mount::new(&Root::open(folder.path()).unwrap(), meters.clone()) {
            Err(error @ TreeError::Mount { .. }) => {
                eprintln!("not tested: {error}");
                None
            }
            mount => Some(Self { mount: mount.unwrap(), meters, folder }),
        }
    }

    fn meter(&self) -> std::sync::MutexGuard<'_, Meter> {
        lock(&self.meters.0[0])
    }

    fn path(&self, file: FileId) -> PathBuf {
        self.folder.path().join("fuse/node-0").join(self.meter().path(file))
    }
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn the_mount_shows_every_layout_until_it_is_dropped() {
    let Some(rig) = Rig::new() else { return };
    let top = rig.folder.path().join(FUSE);
    fs::create_dir(rig.folder.path().join("lib")).unwrap();
    fs::write(rig.folder.path().join("lib/tool"), "tool").unwrap();

    assert_eq!(names(&top).len(), NODES + 1);
    assert_eq!(names(&rig.path(LINK)), ["energy", "limit", "name", "power", "window"]);
    assert_eq!(read(&top.join("node-299/../lib/tool")), "tool");
    assert_eq!(names(&top.join("node-0/state")), ["ledger.json"]);
    assert_eq!(read(&top.join("node-0/state/ledger.json")), "{}\n");
    assert!(!top.join("node-1/state/ledger.json").exists());
    assert_eq!(fs::metadata(rig.path(CPUINFO)).unwrap().len(), 4096);
    let cpuinfo = read(&rig.path(CPUINFO));
    assert!(cpuinfo == rig.meter().text(CPUINFO));

    drop(rig.mount);
    assert!(names(&top).is_empty());
}

#[test]
fn a_text_stays_whole_until_it_is_read_from_the_start_again() {
    let Some(rig) = Rig::new() else { return };
    let mut held = fs::File::open(rig.path(ENERGY)).unwrap();
    held.read_exact(&mut [0; 2]).unwrap();
    rig.meter().set(ENERGY, 987_654);

    assert_eq!(read(&rig.path(ENERGY)), "987654\n");
    assert_eq!(io::read_to_string(&held).unwrap(), "00\n");
    assert_eq!(reread(&held), "987654\n");

    rig.meter().lose(ENERGY);
    let error = held.read_at(&mut [0; 8], 0).unwrap_err();
    assert_eq!(error.raw_os_error(), Some(nix::libc::ENODEV));
}

#[test]
fn each_write_is_applied_or_refused_at_once() {
    let Some(rig) = Rig::new() else { return };
    let mut held = fs::File::create(rig.path(LIMIT)).unwrap();
    assert_eq!(read(&rig.path(LIMIT)), "1650\n");

    for (bytes, shown) in [("905\n", "900\n"), ("85", "80\n"), ("75\0junk", "70\n")] {
        held.write_all(bytes.as_bytes()).unwrap();
        assert_eq!(read(&rig.path(LIMIT)), shown);
    }
    assert_eq!(held.write(b"lots").unwrap_err().kind(), ErrorKind::InvalidInput);
    held.sync_all().unwrap();

    assert_eq!(rig.meter().text(LIMIT), "70\n");
    assert_eq!(read(&rig.folder.path().join("fuse/node-1/sys/zone/limit")), "1650\n");
}

#[test]
fn not_even_root_changes_anything_but_settings() {
    let Some(rig) = Rig::new() else { return };
    let new = rig.path(ZONE).join("new");
    for outcome in [
        fs::write(rig.path(NAME), "1"),
        fs::write(rig.path(ENERGY), "1"),
        fs::File::options().append(true).open(rig.path(POWER)).map(drop),
        fs::write(&new, "1"),
        fs::create_dir(&new),
        std::os::unix::fs::symlink("limit", &new),
        fs::hard_link(rig.path(LIMIT), &new),
        fs::rename(rig.path(LIMIT), &new),
        fs::remove_file(rig.path(LIMIT)),
        fs::remove_dir(rig.path(ZONE)),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::PermissionDenied);
    }
}

#[test]
fn other_users_are_held_to_the_modes() {
    let Some(rig) = Rig::new() else { return };
    if !geteuid().is_root() {
        return eprintln!("not tested: only root can be another user");
    }
    set_mode(rig.folder.path(), 0o755);
    let may = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(rig.path(ZONE)).uid(NOBODY).gid(NOBODY);
        shell.output().unwrap().status.success()
    };

    assert!(may("cat power") && !may("cat energy") && !may("echo 10 > limit"));
    assert!(!may("chmod a+r energy"));
    set_mode(&rig.path(ENERGY), 0o444);
    assert!(may("cat energy"));
}

#[test]
fn a_dead_mount_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FUSE);
    fs::create_dir(&path).unwrap();
    // What a killed process leaves: a mount whose device is closed.
    let dead = fs::File::options().read(true).write(true).open("/dev/fuse").and_then(|device| {
        let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", device.as_raw_fd());
        Ok(nix::mount::mount(Some("dead"), &path, Some("fuse"), MsFlags::empty(), Some(&*options))?)
    });
    if let Err(error) = dead {
        return eprintln!("not tested: cannot mount: {error}");
    }
    assert!(fs::read_dir(&path).is_err());

    let rig = Rig::in_folder(folder).unwrap();

    assert_eq!(read(&rig.path(NAME)), "package\n");
    drop(rig.mount);
    assert!(names(&path).is_empty());
}

#[test]
fn a_link_in_place_of_the_mount_point_is_not_followed() {
    for plant in PLANTS {
        let (folder, outside) = (tempfile::tempdir().unwrap(), Outside::new());
        plant(&outside, &folder.path().join(FUSE));
        let Some(rig) = Rig::in_folder(folder) else { return };

        assert_eq!(read(&rig.path(NAME)), "package\n");
        outside.assert_untouched();
    }
}
