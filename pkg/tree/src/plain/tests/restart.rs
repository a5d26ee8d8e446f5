use std::os::unix::fs::{FileExt, MetadataExt};

use super::*;
use crate::{Files, Rendered, TreeError};

impl Rig {
    /// As a new process does, whose meter knows nothing.
    fn restart(self) -> Result<(Self, Rendered), TreeError> {
        let (Self { tree, now, folder, .. }, meter) = (self, Meter::new());
        drop(tree);
        let (tree, rendered) = Trees::new(&Root::open(folder.path())?).open(NODE, &meter)?;
        Ok((Self { tree, meter, now, folder }, rendered))
    }
}

#[test]
fn a_restart_adds_what_is_missing_and_hands_over_the_rest() {
    let mut rig = Rig::new();
    let held = fs::File::options().write(true).open(rig.path(LIMIT)).unwrap();
    rig.write(LIMIT, "905");
    rig.meter.set(ENERGY, 5000);
    let _ = rig.tick();
    let inodes = |rig: &Rig| [LIMIT, ENERGY].map(|it| fs::metadata(rig.path(it)).unwrap().ino());
    let before = inodes(&rig);
    remove(&rig.path(LINK));
    remove(&rig.path(POWER));
    // As a kill between making and filling them leaves them.
    rig.write(WINDOW, "");
    remove(&rig.path(NAME));
    rig.write(NAME, "");

    let (mut rig, rendered) = rig.restart().unwrap();

    let kept = vec![(ENERGY, "5000\n".to_owned()), (LIMIT, "900\n".to_owned())];
    assert_eq!(rendered, Rendered { added: 2, kept });
    rendered.kept.iter().for_each(|(file, text)| rig.meter.write(*file, text.as_bytes()).unwrap());
    assert_eq!(rig.settle(), []);
    rig.assert_whole();
    assert_eq!((inodes(&rig), mode(&rig.path(NAME))), (before, 0o444));
    held.write_at(b"700\n", 0).unwrap();
    let _ = rig.tick();
    assert_eq!(rig.read(LIMIT), "700\n");
}

#[test]
fn an_entry_of_the_wrong_kind_stops_a_restart() {
    for path in ["node-0", "node-0/sys/zone", "node-0/sys/zone/limit"] {
        for plant in PLANTS {
            let (rig, outside) = (Rig::new(), Outside::new());
            remove(&rig.folder.path().join(path));
            plant(&outside, &rig.folder.path().join(path));

            let message = rig.restart().err().unwrap().to_string();

            assert!(message.starts_with("node node-0: "), "{message}");
            assert!(message.contains(&format!("/{path} should be a ")), "{message}");
            outside.assert_untouched();
        }
    }
}

#[test]
fn a_node_cannot_take_a_name_that_leaves_the_root_or_is_the_roots_own() {
    let folder = tempfile::tempdir().unwrap();
    let trees = Trees::new(&Root::open(folder.path()).unwrap());
    for name in ["..", "a/b", "", "lib", "fuse"] {
        assert!(matches!(trees.open(name, &Meter::new()), Err(TreeError::Layout { .. })), "{name}");
    }
}
