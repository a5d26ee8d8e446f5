//! `--fuse`: files that answer at the moment of each call, without a tick.

use std::fs;
use std::io::ErrorKind;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::harness::*;
use super::server::{ENERGY, LIMIT, XEON, reaches};

#[test]
fn writes_apply_and_counters_move_between_ticks_and_a_stop_unmounts() {
    let root = Root::new();
    let launch = root.launch(&spec(&[XEON]), "--fuse --speed=20").env("SIM_EMULATE_TICK", "1h");
    let mut emulator = Emulator::start(launch, root);
    emulator.server.send("PUT", "/sim/v1/nodes/cpu-0/load", r#"{"cpuUtil": 1}"#);
    emulator.write("cpu-0", LIMIT, "90000001");
    assert_eq!(emulator.read("cpu-0", LIMIT), "90000000");
    reaches(&emulator, "cpu-0", "cpu0", "powerW", 90.0);
    let refusal = |file, text| fs::write(emulator.path("cpu-0", file), text).unwrap_err().kind();
    assert_eq!(refusal(LIMIT, "lots"), ErrorKind::InvalidInput);
    assert_eq!(refusal(ENERGY, "0"), ErrorKind::PermissionDenied);

    let first = emulator.read("cpu-0", ENERGY);
    wait_until("the counter to move", || emulator.read("cpu-0", ENERGY) != first);
    let ledger: Value = serde_json::from_str(&emulator.read("cpu-0", "state/ledger.json")).unwrap();
    let snapshot = emulator.snapshot();
    let seen = number(&node(&snapshot, "cpu-0")["host"]["energyJ"]);
    assert!(0.0 < number(&ledger["hostJ"]) && number(&ledger["hostJ"]) < seen);
    assert_eq!(snapshot["seq"], json!(1));

    emulator.server.process.signal(Signal::TERM);
    assert!(emulator.server.process.wait().success());
    assert_eq!(fs::read_dir(emulator.root.path().join("fuse")).unwrap().count(), 0);
    let ledger: Value = serde_json::from_str(&emulator.read("cpu-0", "state/ledger.json")).unwrap();
    assert!(number(&ledger["hostJ"]) > seen);
    let events = fs::read_to_string(emulator.server.debug_file("events.jsonl")).unwrap();
    assert!(events.contains("cap.applied") && events.contains("parse_error"), "{events}");
}
