//! `kwatt serve --emulate`: its start, its ticks and its routes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use super::harness::*;

pub(super) const XEON: (&str, &str) = ("cpu", "intel-xeon-2s-rapl");
pub(super) const H100: (&str, &str) = ("gpu", "nvidia-h100-sxm-4gpu");
pub(super) const VM: (&str, &str) = ("vm", "vm-no-powercap");
pub(super) const LIMIT: &str = "sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw";
pub(super) const ENERGY: &str = "sys/class/powercap/intel-rapl:0/energy_uj";

/// The attributes of each event of this name in a file of OTLP logs, with its node as `node`.
pub(super) fn events_in(file: &Path, name: &str) -> Vec<Value> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let attributes = |owner: &Value| -> Value {
        let pair = |it: &Value| {
            let (_, value) = it["value"].as_object()?.iter().next()?;
            Some((it["key"].as_str()?.to_owned(), value.clone()))
        };
        list(&owner["attributes"]).iter().filter_map(pair).collect()
    };
    let (text, mut found) = (fs::read_to_string(file).unwrap_or_default(), Vec::new());
    // The last line may be half written.
    for line in text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        for resource in list(&line["resourceLogs"]) {
            for record in list(&resource["scopeLogs"][0]["logRecords"]) {
                let mut event = attributes(&record);
                event["node"] = attributes(&resource["resource"])["k8s.node.name"].take();
                found
                    .extend((record["eventName"] == format!("joulie.sim.{name}")).then_some(event));
            }
        }
    }
    found
}

/// Waits for an event of this name, one of whose attributes is `value`.
#[track_caller]
pub(super) fn event(emulator: &Emulator, name: &str, value: &str) -> Value {
    let file = emulator.server.debug_file("events.jsonl");
    let has_value = |event: &Value| event.as_object().unwrap().values().any(|it| it == value);
    wait_for(name, || events_in(&file, name).into_iter().find(has_value))
}

/// Waits until a figure of a component is as expected, to a thousandth.
#[track_caller]
pub(super) fn reaches(emulator: &Emulator, node: &str, id: &str, key: &str, expected: f64) {
    wait_until(&format!("{key} of {id} to be {expected}"), || {
        (number(&emulator.component(node, id)[key]) - expected).abs() <= expected / 1e3
    });
}

#[test]
fn all_profiles_start_and_add_up() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../pkg/hardware/data/profiles");
    let names =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> =
        names.filter_map(|it| it.strip_suffix(".yaml").map(str::to_owned)).collect();
    let pool = |(index, name): (usize, &String)| json!({"name": name, "profile": name, "count": 1, "rack": format!("r{}", index % 2), "coolingZone": "warm"});
    let mut spec: Value = serde_json::from_str(&spec(&[])).unwrap();
    spec["spec"] = json!({
        "defaults": {"baseLoad": {"cpuUtil": 0.5, "gpuUtil": 0.5}},
        "facility": {"ambientC": 25, "amplitudeC": 0, "coolingZones": [{"name": "warm", "offsetC": 4}]},
        "pools": Vec::from_iter(names.iter().enumerate().map(pool)),
    });
    let root = Root::new();
    // As plain files these would be so many that some disks take minutes to delete them.
    let emulator = Emulator::start(root.launch(&spec.to_string(), "--fuse"), root);
    emulator.pass_a_tick();

    let snapshot = emulator.snapshot();
    let (nodes, facility) = (snapshot["nodes"].as_array().unwrap(), &snapshot["facility"]);
    assert_eq!((nodes.len(), emulator.server.metric("emulate_nodes")), (17, Some(17.0)));
    let sum = |list: &Value, at: &str| -> f64 {
        list.as_array().unwrap().iter().map(|item| number(item.pointer(at).unwrap())).sum()
    };
    for node in nodes {
        let (name, host) = (node["name"].as_str().unwrap(), &node["host"]);
        assert_eq!((&node["err"], &host["inletC"]), (&Value::Null, &json!(29.0)), "{name}");
        let parts = sum(&node["components"], "/powerW") + number(&host["otherW"]);
        assert_near(number(&host["powerW"]), parts, 1e-6);
        assert!(emulator.read(name, "cpuinfo").starts_with("processor"));
        assert_eq!(event(&emulator, "node.ready", name)["joulie.sim.profile"], node["profile"]);
    }
    for (total, figure) in [("itPowerW", "powerW"), ("itEnergyJ", "energyJ")] {
        let total = number(&facility[total]);
        assert!(total > 1e3);
        assert_near(sum(&snapshot["nodes"], &format!("/host/{figure}")), total, total / 1e9);
        assert_near(sum(&facility["racks"], &format!("/{figure}")), total, total / 1e9);
    }
    let cooling = number(&facility["coolingEnergyJ"]) / number(&facility["itEnergyJ"]);
    assert_near(cooling, number(&facility["pue"]) - 1.0, 1e-6);
    assert_eq!(facility["zones"], json!([{"name": "warm", "ambientC": 29.0}]));
}

#[test]
fn a_limit_lowers_the_draw_and_garbage_is_reverted() {
    let root = Root::new();
    let emulator = Emulator::start(root.launch(&spec(&[XEON]), "--speed=20"), root);
    emulator.set_load("cpu-0", json!({"cpuUtil": 1}));
    let free = number(&emulator.component("cpu-0", "cpu0")["powerW"]);
    assert!(free > 120.0);
    emulator.write("cpu-0", LIMIT, "90000001\n");
    reaches(&emulator, "cpu-0", "cpu0", "powerW", 90.0);
    let applied = event(&emulator, "cap.applied", "90000001");
    assert_eq!([&applied["hw.id"], &applied["joulie.sim.outcome"]], ["cpu0", "quantized"]);
    assert_eq!(emulator.read("cpu-0", LIMIT), "90000000");

    let [before, after] = [(); 2].map(|()| {
        emulator.pass_a_tick();
        emulator.snapshot()
    });
    let used = |at| number(&component(at, "cpu-0", "cpu1")["energyJ"]);
    assert_near(
        (used(&after) - used(&before)) / seconds_between(&before["time"], &after["time"]),
        free,
        0.01,
    );
    let legacy = emulator.server.read("/telemetry/cpu-0?format=legacy");
    assert_eq!(
        (&legacy["emulated"], &legacy["cpu"]["targetCapWatts"]),
        (&json!(true), &json!(255.0))
    );
    assert_near(number(&legacy["packagePowerWatts"]), 90.0 + free, 0.1);
    assert_near(emulator.server.metric("node_cap_watts{node=\"cpu-0\"}").unwrap(), 255.0, 0.1);
    for (gauge, key) in [("freq_scale", "freqScale"), ("cpu_util", "utilization")] {
        let shown = emulator.server.metric(&format!("node_{gauge}{{node=\"cpu-0\"}}"));
        assert_near(shown.unwrap(), number(&legacy["cpu"][key]), 0.01);
    }

    emulator.write("cpu-0", LIMIT, "lots");
    assert_eq!(event(&emulator, "write.rejected", "lots")["error.type"], "parse_error");
    assert_eq!(emulator.read("cpu-0", LIMIT), "90000000");
}

#[test]
fn a_reader_never_sees_a_torn_counter() {
    let root = Root::new();
    let launch = root.launch(&spec(&[H100]), "--speed=50").env("SIM_EMULATE_TICK", "1ms");
    let emulator = Emulator::start(launch, root);
    let path = emulator.path("gpu-0", "state/nvml/gpu0/total_energy_mj");
    let (mut last, mut changes) = (0_u64, 0);
    wait_until("the counter to move often", || {
        for _ in 0..2_000 {
            let text = fs::read_to_string(&path).unwrap();
            let count = text.strip_suffix('\n').and_then(|it| it.parse().ok()).expect(&text);
            assert!(count >= last, "{count} after {last}");
            changes += u32::from(count > last);
            last = count;
        }
        changes >= 30
    });
}

#[test]
fn a_planted_link_leads_nowhere() {
    let emulator = Emulator::of(&[XEON, VM]);
    let outside = tempfile::tempdir().unwrap();
    let victim = outside.path().join("ledger.json");
    fs::write(&victim, "mine").unwrap();
    let plant = |node, file| {
        let draft = emulator.path(node, "draft");
        symlink(&victim, &draft).unwrap();
        fs::rename(draft, emulator.path(node, file)).unwrap();
    };
    for file in [ENERGY, LIMIT, "state/ledger.json"] {
        plant("cpu-0", file);
        wait_until("the link to go", || !emulator.path("cpu-0", file).is_symlink());
    }
    assert_eq!(event(&emulator, "write.rejected", "restored")["node"], "cpu-0");
    assert_eq!(emulator.read("cpu-0", LIMIT), "165000000");

    wait_until("a link in place of a folder", || {
        let state = emulator.path("vm-0", "state");
        fs::remove_dir_all(&state).and_then(|()| symlink(outside.path(), &state)).is_ok()
    });
    wait_until("the folder to be back", || emulator.path("vm-0", "state/hwemu.json").is_file());
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(victim).unwrap(), "mine");
}

#[test]
fn a_node_whose_files_cannot_be_written_stops_no_other() {
    let emulator = Emulator::of(&[("a", VM.1), ("b", VM.1)]);
    // Even root's kwatt gives up on so deep a folder in place of a file.
    let [draft, ledger] = ["draft", "state/ledger.json"].map(|file| emulator.path("a-0", file));
    fs::create_dir_all(draft.join("deep/".repeat(100))).unwrap();
    wait_until("the swap", || {
        fs::remove_file(&ledger).and_then(|()| fs::rename(&draft, &ledger)).is_ok()
    });
    let stat = emulator.read("b-0", "proc/stat");
    emulator.pass_a_tick();
    let error = || node(&emulator.snapshot(), "a-0")["err"].clone();
    assert!(error().as_str().unwrap().contains("ledger.json"));
    let errors = |node| {
        emulator
            .server
            .metric(&format!("emulate_node_step_errors_total{{node=\"{node}\"}}"))
            .unwrap()
    };
    assert!(errors("a-0") > 0.0 && errors("b-0") == 0.0);
    assert_ne!(emulator.read("b-0", "proc/stat"), stat);

    fs::rename(&ledger, &draft).unwrap();
    wait_until("the node to recover", || error().is_null() && ledger.is_file());
}

#[test]
fn the_routes_of_a_node_name_what_is_wrong() {
    let root = Root::new();
    let spec = spec(&[VM]).replace("\"count\":1", "\"count\":1,\"baseLoad\":{\"cpuUtil\":0.25}");
    let emulator = Emulator::start(root.launch(&spec, ""), root);
    let (server, load, faults) =
        (&emulator.server, "/sim/v1/nodes/vm-0/load", "/sim/v1/nodes/vm-0/faults");
    for (method, path, body, status, complaint) in [
        ("PUT", load, r#"{"cpuUtil": 1.5}"#, 400, "cpuUtil is 1.5"),
        ("PUT", load, r#"{"gpuUtil": "1"}"#, 400, "gpuUtil: invalid type"),
        ("PUT", load, r#"{"cpuClass": "fast"}"#, 400, "cpuClass is"),
        ("PUT", load, r#"{"cpu": 1}"#, 400, "unknown field `cpu`"),
        ("PUT", load, "[1]", 400, "invalid request"),
        ("PATCH", load, "{}", 405, "not allowed"),
        ("PUT", "/sim/v1/nodes/vm-1/load", "{}", 404, "unknown node"),
        ("POST", faults, "{}", 400, "missing field `kind`"),
        ("POST", faults, r#"{"kind": "fire"}"#, 400, "kind: unknown variant"),
        ("POST", faults, r#"{"kind": "gpu-lost"}"#, 400, "applies to no device"),
        ("POST", faults, r#"{"kind": "gpu-lost", "device": "gpu"}"#, 400, "device is"),
        ("POST", "/control/vm-0", "{}", 409, "emulated"),
        ("GET", "/telemetry/vm-0?format=xml", "", 400, "unknown format"),
        ("GET", "/exporters/kepler-0.7/metrics", "", 404, "SIM_EXPORTERS"),
    ] {
        let reply = server.send(method, path, body);
        assert!(reply.status == status && reply.body.contains(complaint), "{body}: {reply:?}");
    }
    for (method, body, source, share) in [
        ("GET", "", "spec", 0.25),
        ("POST", r#"{"cpuUtil": 1}"#, "request", 1.0),
        ("DELETE", "", "spec", 0.25),
    ] {
        let answer = server.send(method, load, body).json();
        assert_eq!((&answer["source"], number(&answer["cpuUtil"])), (&json!(source), share));
        emulator.pass_a_tick();
        let state = server.read("/state/vm-0");
        assert_eq!(state["emulated"], true);
        assert_near(number(&state["snapshot"]["components"][0]["utilization"]), share, 1e-9);
    }
    assert!(server.metric("emulate_files_written_total") > Some(0.0));
    assert!(server.metric("emulate_tick_duration_seconds_count") > Some(5.0));

    let plain = Launch::kwatt("serve --offline").serve();
    assert_eq!([load, faults].map(|path| plain.get(path).status), [412; 2]);
}

#[test]
fn only_changes_need_the_token() {
    let root = Root::new();
    let emulator =
        Emulator::start(root.launch(&spec(&[VM]), "").env("SIM_API_TOKEN", "secret"), root);
    for route in ["load", "faults"] {
        let send =
            |method| emulator.server.send(method, &format!("/sim/v1/nodes/vm-0/{route}"), "");
        assert_eq!(["GET", "POST", "DELETE"].map(|method| send(method).status), [200, 401, 401]);
    }
}

#[test]
fn a_bad_setting_is_named_and_renders_nothing() {
    let root = Root::new();
    let refused = |launch: Launch, complaint: &str| {
        let (status, log, _) = launch.finish();
        assert!(status == Some(1) && log.contains(complaint), "{complaint}: {status:?} {log}");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    };
    for (name, value) in [
        ("SIM_EMULATE_TICK", "0s"),
        ("SIM_EMULATE_WORKERS", "-1"),
        ("SIM_HWEMU_FUSE", "perhaps"),
        ("SIM_FAKESMI_SOURCE", "absent"),
        ("SIM_NVML_LIBRARY", "absent"),
        ("SIM_STANDALONE", "true"),
        ("SIM_WORKLOAD_MODEL", "legacy"),
    ] {
        refused(root.launch(&spec(&[VM]), "").env(name, value), name);
    }
    refused(root.launch("nodes: [{node_name: a}]", ""), "needs a ClusterSpec");
    refused(root.launch(&spec(&[VM]), "--emulate-root=spec.yaml"), "spec.yaml");
    refused(Launch::kwatt("serve --offline --emulate"), "SIM_CLUSTER_SPEC");
}

#[test]
fn variables_alone_start_it() {
    let root = Root::new();
    let launch = Launch::kwatt("")
        .file("spec.yaml", &spec(&[VM]))
        .env("SIM_EMULATE", "yes")
        .env("SIM_CLUSTER_SPEC", "spec.yaml")
        .env("SIM_HWEMU_ROOT", root.path())
        .env("SIM_FAKESMI_SOURCE", "");
    let emulator = Emulator::start(launch, root);
    assert!(emulator.path("vm-0", "proc/stat").exists());
    assert!(!emulator.root.path().join("lib/fakesmi").exists());
}
