//! Hardware that is made to fail over HTTP.

use serde_json::{Value, json};

use super::harness::*;
use super::server::{ENERGY, H100, LIMIT, event, reaches};

const FAULTS: &str = "/sim/v1/nodes/gpu-0/faults";

/// Checks what holds `during` a fault, and then clears it.
#[track_caller]
fn with_fault(emulator: &Emulator, kind: &str, device: &str, during: impl FnOnce()) {
    let fault = json!({"kind": kind, "device": device});
    let listed = json!({"node": "gpu-0", "faults": [fault]});
    assert_eq!(emulator.server.send("POST", FAULTS, &fault.to_string()).json(), listed);
    emulator.pass_a_tick();
    assert_eq!(emulator.server.read(FAULTS), listed);
    assert_eq!(event(emulator, "fault.injected", kind)["hw.id"], device);
    during();
    assert_eq!(emulator.server.send("DELETE", FAULTS, "").json()["faults"], json!([]));
    event(emulator, "fault.cleared", kind);
    emulator.pass_a_tick();
}

#[test]
fn each_fault_shows_until_it_is_cleared() {
    let root = Root::new();
    let emulator = Emulator::start(root.launch(&spec(&[H100]), "--speed=100"), root);
    emulator.set_load("gpu-0", json!({"cpuUtil": 1, "gpuUtil": 1}));
    let figure = |id, key: &str| number(&emulator.component("gpu-0", id)[key]);
    let (read, full) = (|file| emulator.read("gpu-0", file), figure("gpu1", "powerW"));
    assert!(full > 500.0);

    with_fault(&emulator, "gpu-lost", "gpu1", || {
        assert_eq!(
            [read("state/nvml/gpu0/status"), read("state/nvml/gpu1/status")],
            ["ok", "lost"]
        );
        let lost = ["gpu0", "gpu1"].map(|id| emulator.component("gpu-0", id)["lost"].take());
        assert_eq!(lost, [Value::Null, json!(true)]);
        reaches(&emulator, "gpu-0", "gpu1", "powerW", 69.6);
    });
    reaches(&emulator, "gpu-0", "gpu1", "powerW", full);

    let mut stuck_at = String::new();
    with_fault(&emulator, "counter-stuck", "cpu0", || {
        let used = figure("cpu0", "energyJ");
        stuck_at = read(ENERGY);
        emulator.pass_a_tick();
        assert!(read(ENERGY) == stuck_at && figure("cpu0", "energyJ") > used);
    });
    assert_ne!(read(ENERGY), stuck_at);

    with_fault(&emulator, "limit-locked", "cpu0", || {
        emulator.write("gpu-0", LIMIT, "100000000");
        assert_eq!(event(&emulator, "write.rejected", "100000000")["hw.id"], "cpu0");
        assert_eq!(read(LIMIT), "270000000");
    });
    emulator.write("gpu-0", LIMIT, "100000000");
    reaches(&emulator, "gpu-0", "cpu0", "powerW", 100.0);

    with_fault(&emulator, "cooling-failed", "host", || {
        wait_until("a GPU to throttle", || {
            figure("gpu0", "temperatureC") > 82.0 && figure("gpu0", "powerW") < 0.9 * full
        });
    });
    reaches(&emulator, "gpu-0", "gpu0", "powerW", full);
}
