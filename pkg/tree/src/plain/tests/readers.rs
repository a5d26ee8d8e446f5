use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[test]
fn only_files_whose_text_changed_are_written() {
    for mut rig in Rig::both() {
        rig.meter.set(POWER, 40);
        rig.meter.set(ENERGY, 1001);

        assert_eq!(rig.tick().1.written, [ENERGY]);
        assert!((0..10).all(|_| rig.tick().1.written.is_empty()));
        rig.assert_whole();
    }
}

#[test]
fn a_reader_never_sees_a_torn_or_empty_counter() {
    let mut rig = Rig::new();
    // Every digit changes at once, and the length now and then.
    let text = |step: usize| (1 + step % 9).to_string().repeat(12 - step / 50 % 2 * 5);
    rig.meter.set(ENERGY, text(0));
    let _ = rig.tick();
    let (path, has_ticked) = (rig.path(ENERGY), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            for _ in 0..5000 {
                // The promise holds for a read that does not outlast a tick.
                has_ticked.store(false, Ordering::SeqCst);
                let seen = read(&path);
                let is_whole = (0..100).any(|step| seen == text(step) + "\n");
                assert!(is_whole || has_ticked.load(Ordering::SeqCst), "{seen:?}");
            }
        });
        for step in (1..).take_while(|_| !reader.is_finished()) {
            rig.meter.set(ENERGY, text(step));
            let _ = rig.tick();
            has_ticked.store(true, Ordering::SeqCst);
        }
    });
}

#[test]
fn a_descriptor_that_stays_open_follows_the_values() {
    let mut rig = Rig::new();
    for file in [ENERGY, POWER] {
        let held = fs::File::open(rig.path(file)).unwrap();
        for values in [[100, 101, 102, 103], [7, 8, 9, 1], [12345, 12345, 12346, 12347]] {
            for (step, value) in values.into_iter().enumerate() {
                rig.meter.set(file, value);
                let _ = rig.tick();
                // The first change, and a new length, may come one tick late.
                assert!(reread(&held) == format!("{value}\n") || step == 0, "{value}");
            }
        }
    }
}

#[test]
fn a_counter_is_not_written_under_a_reader_who_has_just_opened_it() {
    let mut rig = Rig::new();
    for value in 1001..1010 {
        let reader = fs::File::open(rig.path(ENERGY)).unwrap();
        rig.meter.set(ENERGY, value);
        let _ = rig.tick();
        assert_eq!(reread(&reader), format!("{}\n", value - 1));
    }
}

#[test]
fn a_chmod_lasts() {
    let mut rig = Rig::new();
    assert_eq!((mode(&rig.path(ENERGY)), mode(&rig.path(WINDOW))), (0o400, 0o664));
    for (value, wanted) in [(1, 0o444), (2, 0o440), (3, 0o400)] {
        set_mode(&rig.path(ENERGY), wanted);
        rig.meter.set(ENERGY, value);
        assert_eq!(rig.settle(), []);
        assert_eq!(mode(&rig.path(ENERGY)), wanted);
    }
}

#[test]
fn of_a_lost_device_only_the_sensors_go_blank() {
    let mut rig = Rig::new();
    [ENERGY, POWER, LIMIT].into_iter().for_each(|file| rig.meter.lose(file));
    assert_eq!(rig.settle(), []);
    assert_eq!([ENERGY, POWER, LIMIT].map(|file| rig.read(file)), ["1000\n", "", "1650\n"]);

    rig.meter.set(POWER, 41);
    let _ = rig.tick();
    assert_eq!(rig.read(POWER), "41\n");
}

#[test]
fn a_tree_does_not_take_its_own_work_for_a_reason_to_scan() {
    let mut rig = Rig::new();
    for value in [5, 50, 51, 500] {
        [ENERGY, POWER, LIMIT].into_iter().for_each(|file| rig.meter.set(file, value));
        let (writes, published) = rig.tick();
        assert!(writes.is_empty() && published.restored.is_empty() && !rig.tree.is_scanning());
    }
}

#[test]
fn a_tree_outlasts_fifty_days_of_milliseconds() {
    for mut rig in Rig::both() {
        rig.tree.tick = (1 << 32) - 4;
        for value in 1001..1010 {
            rig.meter.set(ENERGY, value);
            assert_eq!(rig.tick().1.written, [ENERGY]);
        }
        rig.assert_whole();
    }
}
