//! A sweep of a node with changed parameters is fitted back to them.

use std::fs;

use super::*;

const TRUTH: [(&str, &str, f64); 5] = [
    ("cpu", "idlePkgW", 27.0),
    ("cpu", "maxPkgW", 148.0),
    ("cpu", "alphaUtil", 0.85),
    ("cpu", "betaFreq", 2.1),
    ("dram", "wattsPerSocket", 13.5),
];

fn changed_profile() -> String {
    let [idle, max, alpha, beta, dram] = TRUTH.map(|(_, key, value)| format!("{key}: {value}"));
    format!(
        "{{schemaVersion: 1, name: changed, extends: small, physics: {{src: 'assumed:a test', \
         cpu: {{{idle}, {max}, {alpha}, {beta}}}, dram: {{{dram}}}}}}}"
    )
}

#[test]
fn a_sweep_is_fitted_back_to_within_three_percent() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("small.yaml"), SMALL).unwrap();
    fs::write(folder.join("changed.yaml"), changed_profile()).unwrap();
    let emulator = emulate(folder, "changed");

    // Under `kwatt exec`, the node, its tree and its CPU times need no flags.
    let mut sweep = emulator.exec(NODE);
    sweep.env("KWATT_URL", url(&emulator)).arg(env!("CARGO_BIN_EXE_kwatt"));
    sweep.args(
        "calibrate sweep -write-limits -freq-max-mhz 3900,2000 -util 0,0.25,0.5,1".split(' '),
    );
    let recording = or_fail(outcome(sweep.args(["-hold", "70s", "-period", "10s"])));
    fs::write(folder.join("sweep.jsonl"), &recording).unwrap();
    valid_otlp(&recording);

    let fit = "calibrate fit --profile small --out-dir . sweep.jsonl";
    let table = or_fail(outcome(&mut kwatt(folder, fit)));
    let written = fs::read_to_string(folder.join("small-measured.yaml")).unwrap();
    for (section, key, truth) in TRUTH {
        assert!(table.contains(&format!("physics.{section}.{key}")), "{table}");
        let value =
            written.split_once(&format!("{key}: {{v: ")).unwrap_or_else(|| panic!("{table}"));
        assert_near(value.1.split_once(',').unwrap().0.parse().unwrap(), truth, 0.03 * truth);
    }
    assert_fails(&mut kwatt(folder, fit), 1, "never overwrites a profile");
    assert_eq!(fs::read_to_string(folder.join("small-measured.yaml")).unwrap(), written);

    every_mode_draws_what_was_measured(folder, &emulator);
}

fn every_mode_draws_what_was_measured(folder: &Path, original: &Emulator) {
    let host_watts =
        |emulator: &Emulator| number(&node(&emulator.snapshot(), NODE)["host"]["powerW"]);
    let fitted = emulate(folder, "small-measured");
    for emulator in [original, &fitted] {
        emulator.set_load(NODE, serde_json::json!({"cpuUtil": 1}));
    }
    let is_near = |found: f64| (found / host_watts(original) - 1.0).abs() < 0.03;
    wait_until("both nodes to draw the same", || is_near(host_watts(&fitted)));

    fs::write(folder.join("job.swf"), "1 0 0 100 8 -1 -1 8 100 -1 1 1 1 1 1 1 -1 -1\n").unwrap();
    let words = "run job.swf --nodes 1 --profile small-measured --governor profile --out out";
    let mut run = kwatt(folder, words);
    or_fail(outcome(run.env("SIM_PROFILES_DIR", folder)));
    let summary = fs::read_to_string(folder.join("out/summary.json")).unwrap();
    let peak =
        number(&serde_json::from_str::<serde_json::Value>(&summary).unwrap()["peak_power_w"]);
    assert!(is_near(peak), "{peak}");

    let serve =
        Launch::kwatt("serve --offline --cluster=spec.yaml").env("SIM_PROFILES_DIR", folder);
    let server = serve.file("spec.yaml", &spec(&[("cpu", "small-measured")])).serve();
    let idle =
        number(&server.read(&format!("/telemetry/{NODE}?format=legacy"))["packagePowerWatts"]);
    assert_near(idle, 54.0, 0.03 * 54.0);
}

fn emulate(profiles: &Path, profile: &str) -> Emulator {
    let root = Root::new();
    let launch = root.launch(&spec(&[("cpu", profile)]), "--speed=100");
    Emulator::start(launch.env("SIM_PROFILES_DIR", profiles), root)
}
