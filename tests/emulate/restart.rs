//! What a root keeps when its emulator is killed, and which roots are refused.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};

use super::harness::*;
use super::server::{H100, LIMIT, VM, XEON, event, reaches};

const GPU_LIMIT: &str = "state/nvml/gpu0/power_limit_mw";
const SPEED: f64 = 100.0;

/// One total from each way to read any. Those that move between ticks come last.
fn totals(emulator: &Emulator) -> Vec<f64> {
    let metric = |name| emulator.server.metric(name).unwrap();
    let file = |name| emulator.read("gpu-0", name);
    let ledger: Value = serde_json::from_str(&file("state/ledger.json")).unwrap();
    let (snapshot, otlp) = (emulator.snapshot(), emulator.server.read("/otlp/telemetry/gpu-0"));
    let metrics = otlp["resourceMetrics"][0]["scopeMetrics"][0]["metrics"].as_array().unwrap();
    let exported = metrics.iter().find(|metric| metric["name"] == "hw.energy").unwrap();
    vec![
        number(&node(&snapshot, "gpu-0")["host"]["energyJ"]),
        number(&snapshot["facility"]["itEnergyJ"]),
        number(&snapshot["facility"]["racks"][0]["energyJ"]),
        number(&snapshot["facility"]["coolingEnergyJ"]),
        number(&ledger["hostJ"]),
        number(&exported["sum"]["dataPoints"][0]["asDouble"]),
        number(&emulator.server.read("/debug/energy")["totalJoules"]),
        metric("facility_energy_joules_total"),
        metric("node_energy_joules_total{node=\"gpu-0\",part=\"gpu\"}"),
        file("proc/stat").split_whitespace().nth(4).unwrap().parse().unwrap(),
        file("state/nvml/gpu0/total_energy_mj").parse().unwrap(),
    ]
}

#[test]
fn a_kill_loses_no_limit_and_no_joule_and_adds_none() {
    let spec = spec(&[H100]).replace("\"count\":1", "\"count\":1,\"rack\":\"r\"");
    let (mut root, state) = (Root::new(), tempfile::tempdir().unwrap());
    let with_state = format!("--state-dir={}", state.path().display());
    let (mut seen, mut most, mut limit) = (Vec::new(), 0.0, 700);
    for flags in ["", &with_state, "--fuse", &format!("--fuse {with_state}"), "", "--fuse", ""] {
        // A restart begins slowly, so that what it has lost is not soon made up for.
        let slow = Emulator::start(root.launch(&spec, &format!("--speed=0.001 {flags}")), root);
        let resumed = totals(&slow);
        let is_kept = seen.iter().zip(&resumed).all(|(old, new)| old <= new);
        assert!(is_kept && resumed[0] < most + 1e3, "{flags}: {seen:?} {resumed:?} {most}");
        assert_eq!(slow.read("gpu-0", GPU_LIMIT), format!("{limit}000"), "{flags}");
        reaches(&slow, "gpu-0", "gpu0", "limitW", f64::from(limit));
        let watts = number(&node(&slow.snapshot(), "gpu-0")["host"]["powerW"]);
        root = slow.kill();

        // FUSE has to store what is read without a tick or a write, and a plain file a write that
        // no tick has seen.
        let (has_fuse, began) = (flags.contains("fuse"), Instant::now());
        let launch = root.launch(&spec, &format!("--speed={SPEED} {flags}"));
        let tick = if has_fuse { "1h" } else { "10ms" };
        let fast = Emulator::start(launch.env("SIM_EMULATE_TICK", tick), root);
        limit -= 50;
        let set_limit = || fast.write("gpu-0", GPU_LIMIT, &format!("{limit}000"));
        has_fuse.then(set_limit);
        wait_until("energy to be used", || totals(&fast)[0] > resumed[0] + 1e4);
        seen = totals(&fast);
        (!has_fuse).then(set_limit);
        root = fast.kill();
        most = resumed[0] + watts * SPEED * began.elapsed().as_secs_f64();
    }
}

#[test]
fn a_second_process_is_refused_and_disturbs_nothing() {
    let emulator = Emulator::of(&[VM]);
    let (status, log, _) = emulator.root.launch(&spec(&[XEON]), "").finish();
    assert!(status == Some(1) && log.contains("in use by another emulator"), "{log}");
    assert!(!emulator.path("cpu-0", "").exists());
    emulator.pass_a_tick();
}

#[test]
fn a_tree_that_does_not_fit_stops_the_start_until_it_is_deleted() {
    let (spec, other) = (spec(&[XEON]), spec(&[("cpu", "intel-xeon-2s-psys")]));
    let emulator = Emulator::of(&[XEON]);
    emulator.write("cpu-0", LIMIT, "90000000");
    let [folder, ledger, marker, cpuinfo] =
        ["", "state/ledger.json", "state/hwemu.json", "cpuinfo"]
            .map(|it| emulator.path("cpu-0", it));
    let root = emulator.kill();
    let refused = |spec: &str, complaint: &str| {
        let (status, log, _) = root.launch(spec, "").finish();
        assert!(
            status == Some(1) && log.contains("node cpu-0") && log.contains(complaint),
            "{log}"
        );
    };
    refused(&other, "is of profile \"intel-xeon-2s-rapl\"");
    for (path, old, new, complaint) in [
        (&marker, "sha256:", "sha256:0", "another version of profile"),
        (&marker, "cpu-0", "cpu-1", "belongs to node \"cpu-1\""),
        (&ledger, "\"hostJ\"", "", "ledger.json: is damaged"),
        (&ledger, "\"schemaVersion\":1", "\"schemaVersion\":2", "schemaVersion is 2"),
        (&ledger, "\"totals\":[", "\"totals\":[1,", "totals"),
    ] {
        let text = fs::read_to_string(path).unwrap();
        let replace =
            |text: &str| fs::remove_file(path).and_then(|()| fs::write(path, text)).unwrap();
        replace(&text.replace(old, new));
        refused(&spec, complaint);
        replace(&text);
    }
    fs::remove_file(&cpuinfo).and_then(|()| fs::create_dir(&cpuinfo)).unwrap();
    refused(&spec, "should be a plain file");

    fs::remove_dir(&cpuinfo).unwrap();
    let emulator = Emulator::start(root.launch(&spec, ""), root);
    let ready = event(&emulator, "node.ready", "cpu-0");
    assert_eq!(
        [&ready["joulie.sim.tree.resumed"], &ready["joulie.sim.tree.added"]],
        [&json!(true), &json!("1")]
    );
    assert_eq!(emulator.component("cpu-0", "cpu0")["limitW"], 90.0);

    let root = emulator.kill();
    fs::remove_dir_all(folder).unwrap();
    let emulator = Emulator::start(root.launch(&other, "--speed=0.001"), root);
    let snapshot = emulator.snapshot();
    assert_eq!(node(&snapshot, "cpu-0")["fresh"], true);
    assert_eq!(emulator.read("cpu-0", LIMIT), "270000000");
}
