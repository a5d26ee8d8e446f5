use super::*;

#[test]
fn damage_is_undone_within_ten_ticks_and_reported_once() {
    for mut rig in Rig::both() {
        for file in [NAME, ENERGY, POWER] {
            // Right after the tree's own write, which hides the agent's.
            rig.meter.set(POWER, 50 + file.0);
            rig.meter.set(ENERGY, 2000 + file.0);
            let _ = rig.tick();
            set_mode(&rig.path(file), 0o644);
            rig.write(file, "99\n");
            assert_eq!(rig.settle(), [file]);
            rig.assert_whole();
        }
    }
}

#[test]
fn damage_to_a_file_that_changes_anyway_is_reported() {
    let mut rig = Rig::new();
    set_mode(&rig.path(POWER), 0o644);
    rig.write(POWER, "99\n");
    rig.meter.set(POWER, 41);

    assert_eq!(rig.tick().1.restored, [POWER]);
    assert_eq!(rig.read(POWER), "41\n");
}

#[test]
fn what_is_deleted_or_moved_away_comes_back_and_takes_writes() {
    for mut rig in Rig::both() {
        for file in [NAME, ENERGY, LIMIT, LINK, ZONE] {
            remove(&rig.path(file));
            assert_eq!(rig.settle(), [file]);
            rig.assert_whole();
        }
        let node = rig.folder.path().join(NODE);
        for (path, aside) in [(rig.path(ZONE), "zone"), (node, "node")] {
            fs::rename(path, rig.folder.path().join(aside)).unwrap();
            assert!(!rig.settle().is_empty());
            rig.assert_whole();
            rig.write(LIMIT, "900\n");
            assert_eq!(rig.tick().0.len(), 1);
        }
    }
}

#[test]
fn a_folder_in_place_of_a_file_is_removed() {
    let mut rig = Rig::new();
    remove(&rig.path(POWER));
    fs::create_dir_all(rig.path(POWER).join("a/b")).unwrap();

    assert_eq!(rig.settle(), [POWER]);
    rig.assert_whole();
}

#[test]
fn nothing_planted_leads_outside() {
    let files = ["sys/zone/power", "sys/zone/energy", "sys/zone/limit", "sys/link"];
    for path in [&files[..], &["sys/zone", ".twins", ".twins/3", ".twins/5", ""]].concat() {
        for plant in PLANTS {
            let (mut rig, outside) = (Rig::new(), Outside::new());
            let change = |rig: &mut Rig, value: u32| {
                [ENERGY, POWER, LIMIT].into_iter().for_each(|file| rig.meter.set(file, value));
                rig.settle();
            };
            change(&mut rig, 20);
            let path: PathBuf = rig.folder.path().join(NODE).join(path).components().collect();
            remove(&path);
            plant(&outside, &path);

            change(&mut rig, 30);
            change(&mut rig, 40);

            rig.assert_whole();
            outside.assert_untouched();
        }
    }
}

#[test]
fn writes_and_damage_are_found_after_the_queue_overflows() {
    let mut rig = Rig::new();
    let limit = read("/proc/sys/fs/inotify/max_queued_events".as_ref());
    // Equal events in a row are merged.
    let noise = ["a", "b"].map(|name| fs::File::create(rig.path(ZONE).join(name)).unwrap());
    for file in noise.iter().cycle().take(limit.trim().parse().unwrap()) {
        std::os::unix::fs::FileExt::write_at(file, b"x", 0).unwrap();
    }
    rig.write(LIMIT, "900\n");
    remove(&rig.path(NAME));

    let (writes, published) = rig.tick();

    assert_eq!(writes.len(), 1);
    assert_eq!([published.restored, rig.settle()].concat(), [NAME]);
}

#[test]
fn a_full_disk_fails_the_tick_and_keeps_the_old_texts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    let flags = nix::mount::MsFlags::empty();
    if let Err(errno) =
        nix::mount::mount(Some("small"), &path, Some("tmpfs"), flags, Some("size=1m"))
    {
        return eprintln!("not tested: cannot mount a small disk: {errno}");
    }
    let mut rig = Rig::in_folder(folder, 100);
    assert!(fs::write(path.join("ballast"), vec![1; 1 << 20]).is_err());
    rig.meter.set(ENERGY, 2000);

    let error = rig.tree.publish(&mut rig.meter).error.map(|error| error.to_string());
    let while_full = rig.read(ENERGY);
    remove(&path.join("ballast"));
    let _ = rig.tick();
    let afterwards = rig.read(ENERGY);
    nix::mount::umount2(&path, nix::mount::MntFlags::MNT_DETACH).unwrap();

    assert!(error.unwrap().contains("node-0/sys/zone/energy: No space left"));
    assert_eq!([while_full, afterwards], ["1000\n", "2000\n"]);
}
