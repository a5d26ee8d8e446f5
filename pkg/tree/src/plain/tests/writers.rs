use std::os::unix::fs::FileExt;
use std::time::SystemTime;

use super::*;
use crate::Errno;

#[test]
fn an_accepted_value_is_normalised_and_a_refused_one_reverted() {
    for mut rig in Rig::both() {
        for (text, outcome) in [("905", Ok(())), ("900\n", Ok(())), ("lots\n", Err(Errno::Invalid))]
        {
            rig.write(LIMIT, text);

            assert_eq!(rig.tick().0, [Write { file: LIMIT, bytes: text.into(), outcome }]);
            assert_eq!(rig.read(LIMIT), "900\n");
            assert_eq!(rig.settle(), []);
        }
    }
}

#[test]
fn the_last_write_to_each_file_is_applied_in_the_order_of_their_times() {
    for mut rig in Rig::both() {
        for (file, text, age) in [(WINDOW, "20", 9), (LIMIT, "500", 1), (WINDOW, "30", 5)] {
            rig.write(file, text);
            let time = SystemTime::now() - Duration::from_secs(age);
            fs::File::open(rig.path(file)).unwrap().set_modified(time).unwrap();
        }

        let writes: Vec<_> = rig.tick().0.into_iter().map(|it| (it.file, it.bytes)).collect();

        assert_eq!(writes, [(WINDOW, "30".into()), (LIMIT, "500".into())]);
    }
}

#[test]
fn a_write_by_rename_counts() {
    for mut rig in Rig::both() {
        for value in [705, 805, 905] {
            let draft = rig.folder.path().join("draft");
            fs::write(&draft, value.to_string()).unwrap();
            fs::rename(draft, rig.path(LIMIT)).unwrap();

            assert_eq!(rig.tick().1.restored, []);
            assert_eq!(rig.read(LIMIT), format!("{}\n", value - 5));
        }
    }
}

#[test]
fn a_descriptor_that_stays_open_writes_without_truncating() {
    for mut rig in Rig::both() {
        let held = fs::File::options().read(true).write(true).open(rig.path(LIMIT)).unwrap();
        for (bytes, shown) in
            [("95\0\u{1}junk\0", "90\n"), ("12345\n", "12340\n"), ("55\n", "50\n")]
        {
            held.write_at(bytes.as_bytes(), 0).unwrap();

            let _ = rig.tick();
            assert_eq!(rig.read(LIMIT), shown);
            rig.settle();
            assert_eq!(reread(&held), shown);
        }
    }
}

#[test]
fn an_emptied_setting_keeps_its_value_and_is_refilled_after_two_seconds() {
    for mut rig in Rig::both() {
        let slow = fs::File::create(rig.path(LIMIT)).unwrap();
        for shown in ["", "", "1650\n", "1650\n"] {
            assert_eq!(rig.tick().0, []);
            assert_eq!(rig.read(LIMIT), shown);
        }

        slow.write_at(b"90", 0).unwrap();
        let _ = rig.tick();
        assert_eq!(rig.read(LIMIT), "90\n");
    }
}

#[test]
fn a_write_before_or_after_normalising_is_not_lost() {
    for mut rig in Rig::both() {
        rig.write(LIMIT, "905");
        rig.collect();
        rig.write(LIMIT, "805");
        let _ = rig.publish();
        assert_eq!(rig.collect().len(), 1);

        let opened_before = fs::File::options().write(true).open(rig.path(LIMIT)).unwrap();
        let _ = rig.publish();
        assert_eq!(rig.read(LIMIT), "800\n");
        opened_before.write_at(b"705", 0).unwrap();
        let _ = rig.tick();
        assert_eq!(rig.read(LIMIT), "700\n");
    }
}

#[test]
fn a_write_during_normalising_is_not_lost() {
    let mut rig = Rig::new();
    let path = rig.path(LIMIT);
    for round in 0..500_u64 {
        rig.write(LIMIT, "5");
        rig.collect();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                fs::write(&path, format!("{round}1")).unwrap();
            });
            (0..round * 20).for_each(|_| std::hint::spin_loop());
            let _ = rig.publish();
        });

        let _ = rig.tick();
        assert_eq!(rig.read(LIMIT), format!("{}\n", round * 10));
    }
}
