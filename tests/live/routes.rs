//! Each route's answer, from a server without a cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Launch, Server, assert_near, number, seconds_between, wait_until};

/// The idle `cpu-0`, and `gpu-0` with four GPUs and a base load.
fn two_nodes() -> Launch {
    Launch::kwatt("serve --offline --cluster c.yaml").file("c.yaml", include_str!("cluster.yaml"))
}

#[track_caller]
fn assert_keys(object: &Value, keys: &str) {
    let found: BTreeSet<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(found, keys.split_whitespace().collect());
}

#[test]
fn state_has_its_keys_and_is_steady_from_the_first_reading() {
    let kwatt = two_nodes().env("SIM_CPU_TELEMETRY_WINDOW_MS", "3600000").serve();
    assert_keys(&kwatt.read("/state/gpu-0"), "node state");
    let state = kwatt.state("gpu-0");
    assert_keys(
        &state,
        "capWatts targetCapWatts throttlePct targetThrottlePct freqScale capSaturated
         gpuCapWattsPerGpu gpuTargetCapWattsPerGpu lastAction lastResult lastUpdate cpuUtil gpuUtil
         cpuWorkClass gpuWorkClass memoryIntensity ioIntensity cpuFeedIntensity podsRunning
         otherPods hasJobs cpuCapacityCores gpuCapacityDevices cpuInstantPowerWatts
         cpuAvgPowerWatts gpuPowerWatts totalAvgPowerWatts cpuTemperatureC cpuThermalThrottle
         gpuPerfMultiplier simTime cpuSockets gpuDevices",
    );
    let (socket, gpu) = (&state["cpuSockets"][0], &state["gpuDevices"][3]);
    assert_keys(socket, "index capWatts utilization perfMultiplier");
    assert_keys(
        gpu,
        "index capWatts targetCapWatts powerWatts avgPowerWatts perfMultiplier temperatureC
         thermalThrottle settledAt",
    );
    assert_near(number(&socket["utilization"]), 0.9, 1e-12);
    assert_near(number(&state["cpuAvgPowerWatts"]), number(&state["cpuInstantPowerWatts"]), 1e-6);
    assert_near(number(&gpu["avgPowerWatts"]), number(&gpu["powerWatts"]), 1e-6);
    assert_eq!((&state["podsRunning"], &state["lastAction"]), (&json!(0), &json!("none")));
    assert_eq!(kwatt.state("cpu-0").get("gpuDevices"), None);
}

#[test]
fn both_telemetry_formats_and_the_metrics_agree() {
    let kwatt = two_nodes().serve();
    let legacy = kwatt.read("/telemetry/gpu-0?format=legacy");
    assert_keys(
        &legacy,
        "node ts packagePowerWatts instantPackagePowerWatts cpu gpu hardwareModel pods",
    );
    assert_keys(
        &legacy["cpu"],
        "packagePowerWatts instantPowerWatts utilization memoryIntensity ioIntensity workClass
         freqScale throttlePct thermalThrottlePct temperatureC capWatts raplCapWatts targetCapWatts
         capSaturated",
    );
    assert_keys(
        &legacy["gpu"],
        "present vendor product count powerWattsTotal avgPowerWattsTotal capWattsPerGpuApplied
         capWattsPerGpuTarget utilization memoryIntensity cpuFeedIntensity workClass
         perfMultiplier",
    );
    let model = "cpuModel cpuProvenance cpuCurveSource cpuProxyFrom gpuProvenance";
    assert_keys(&legacy["hardwareModel"], model);
    assert_eq!(legacy["pods"], json!({"running": 0, "byIntentClass": {}}));
    assert_eq!(legacy["ts"].as_str().unwrap().len(), "2026-01-01T00:00:00Z".len());

    for path in ["/otlp/telemetry/gpu-0", "/telemetry/gpu-0", "/telemetry/gpu-0?format="] {
        let export = &kwatt.read(path)["resourceMetrics"][0];
        let named = json!({"key": "k8s.node.name", "value": {"stringValue": "gpu-0"}});
        assert!(export["resource"]["attributes"].as_array().unwrap().contains(&named));
        let watts = |metric: usize, name: &str| -> Vec<f64> {
            let metric = &export["scopeMetrics"][0]["metrics"][metric];
            assert_eq!(metric["name"], name);
            let points = metric["gauge"]["dataPoints"].as_array().unwrap();
            points.iter().map(|point| number(&point["asDouble"])).collect()
        };
        let (parts, host) = (watts(0, "hw.power"), watts(1, "hw.host.power")[0]);
        assert_near(parts.iter().sum(), host, 1e-6);
        assert_near(parts[..5].iter().sum(), number(&legacy["packagePowerWatts"]), 0.006);
        assert_near(kwatt.metric(r#"node_power_watts{node="gpu-0"}"#).unwrap(), host, 0.006);
        let last_gpu = kwatt.metric(r#"gpu_power_watts{node="gpu-0",gpu="3"}"#);
        assert_near(last_gpu.unwrap(), parts[4], 1e-6);
    }
}

#[test]
fn every_control_that_can_be_read_is_answered_and_counted() {
    let kwatt = two_nodes().serve();
    let cpu = |watts: f64| json!({"action": "rapl.set_power_cap_watts", "capWatts": watts});
    let gpu = |watts: f64| json!({"action": "gpu.set_power_cap_watts", "capWattsPerGpu": watts});
    let cases = [
        ("gpu-0", cpu(300.0), "applied", "ok"),
        ("gpu-0", cpu(0.0), "applied", "ok"),
        ("gpu-0", json!({"action": "dvfs.set_throttle_pct", "throttlePct": 900}), "applied", "ok"),
        ("gpu-0", gpu(1e9), "applied", "ok"),
        ("gpu-0", gpu(250.0), "applied", "ok"),
        ("gpu-0", gpu(0.0), "error", "capWattsPerGpu must be > 0"),
        ("gpu-0", gpu(1.0), "error", "a cap of 1 W is below the minimum of "),
        ("cpu-0", gpu(0.0), "blocked", "gpu not present on node model"),
        ("cpu-0", json!({"action": "reboot"}), "error", "unsupported action"),
        ("cpu-0", json!({}), "error", "unsupported action"),
    ];
    for (node, request, result, message) in cases {
        let answer = kwatt.control(node, request);
        assert_eq!(
            (&answer["result"], &answer["ok"]),
            (&json!(result), &json!(result == "applied"))
        );
        assert!(answer["message"].as_str().unwrap().starts_with(message), "{answer}");
        assert_keys(&answer, "ok result message node simulatedPackagePowerWatts state");
        assert_keys(
            &answer["state"],
            "capWatts throttlePct targetThrottlePct freqScale cpuUtil podsRunning lastAction
             lastResult lastUpdate gpuCapWattsPerGpuApplied gpuCapWattsPerGpuTarget",
        );
    }
    let state = kwatt.state("gpu-0");
    let targets = ["targetCapWatts", "targetThrottlePct", "gpuTargetCapWattsPerGpu"];
    assert_eq!(targets.map(|key| number(&state[key])), [300.0, 100.0, 250.0]);
    assert_eq!(kwatt.metric(r#"controls_total{node="cpu-0",action="other"}"#), Some(2.0));
    let refused = r#"{node="gpu-0",action="gpu.set_power_cap_watts",result="error"}"#;
    assert_eq!(kwatt.metric(&format!("control_actions_total{refused}")), Some(2.0));
    let requests = r#"requests_total{route="control",method="POST",status="200"}"#;
    assert_eq!(kwatt.metric(requests), Some(10.0));
}

#[test]
fn the_throttle_and_the_sockets_show_the_clock_that_a_cap_leaves() {
    let kwatt = two_nodes().serve();
    let cap = 0.8 * number(&kwatt.state("gpu-0")["cpuInstantPowerWatts"]);
    kwatt.control("gpu-0", json!({"action": "rapl.set_power_cap_watts", "capWatts": cap}));
    wait_until("the cap to bite", || number(&kwatt.state("gpu-0")["freqScale"]) < 0.95);
    let state = kwatt.state("gpu-0");
    assert_near(number(&state["throttlePct"]), 100.0 * (1.0 - number(&state["freqScale"])), 0.5);
    assert!(number(&state["cpuSockets"][0]["perfMultiplier"]) < 0.99);
}

#[test]
fn debug_routes_list_nodes_energy_and_the_latest_events() {
    let kwatt = two_nodes().env("SIM_EVENT_BUFFER", "3").env("SIM_DEBUG_EVENT_LIMIT", "2").serve();
    assert_eq!(kwatt.read("/debug/events"), json!({"count": 0, "events": null}));
    assert_eq!(kwatt.read("/debug/jobs"), json!({"count": 0, "jobs": []}));

    let nodes = kwatt.read("/debug/nodes");
    let entry = &nodes["nodes"][1];
    assert_keys(entry, "node selected class known seenByApi state model");
    assert_eq!((&nodes["count"], &entry["node"]), (&json!(2), &json!("gpu-0")));
    let size = |object: &Value| object.as_object().unwrap().len();
    let model = &entry["model"];
    assert_eq!([size(model), size(&model["GPU"]), size(&model["Defaulted"])], [29, 17, 5]);

    let (first, second) = (kwatt.read("/debug/energy"), kwatt.read("/debug/energy"));
    assert_keys(&first, "totalJoules byNodeJoules lastUpdated");
    let joules = number(&second["byNodeJoules"]["gpu-0"]) - number(&first["byNodeJoules"]["gpu-0"]);
    let seconds = seconds_between(&first["lastUpdated"], &second["lastUpdated"]);
    assert_near(joules, seconds * number(&entry["state"]["totalAvgPowerWatts"]), 1e-6);

    kwatt.read("/telemetry/gpu-0");
    kwatt.read("/telemetry/cpu-0");
    kwatt.control("gpu-0", json!({"action": "dvfs.set_throttle_pct"}));
    let events = kwatt.read("/debug/events");
    let [read, control] = events["events"].as_array().unwrap().as_slice() else { panic!() };
    assert_keys(read, "timestamp kind node payload");
    assert_eq!((&read["node"], size(&read["payload"])), (&json!("cpu-0"), 17));
    assert_eq!((&control["kind"], size(&control["payload"])), (&json!("control"), 7));

    wait_until("a row", || kwatt.get("/debug/timeseries").body.lines().count() > 1);
    let series = kwatt.get("/debug/timeseries");
    assert_eq!(series.content_type, "text/csv");
    let nodes_and_pods: Vec<_> = series.body.lines().nth(1).unwrap().split(',').collect();
    assert_eq!(nodes_and_pods[11..13], ["2", "0"]);
}

#[test]
fn the_facility_is_in_the_metrics_and_answers_queries() {
    let kwatt = two_nodes().env("SIM_FACILITY_TEMP_AMPLITUDE_C", "0").serve();
    let query = |kwatt: &Server, query: &str| {
        let answer = kwatt.read(&format!("/api/v1/query?query={query}"));
        answer["data"]["result"][0]["value"][1].as_str().map(|text| text.parse::<f64>().unwrap())
    };
    let power = |node| kwatt.metric(&format!(r#"node_power_watts{{node="{node}"}}"#)).unwrap();
    let it = query(&kwatt, "joulie_facility_it_power_watts").unwrap();
    assert_near(it, power("cpu-0") + power("gpu-0"), 0.02);
    assert_eq!(kwatt.metric("facility_it_power_watts"), Some(it));
    assert_eq!(query(&kwatt, "datacenter_ambient_temperature_celsius"), Some(20.0));
    assert_eq!(query(&kwatt, "pue"), kwatt.metric("facility_pue"));
    assert_eq!(query(&kwatt, "up"), None);

    let metrics = kwatt.get("/metrics");
    assert!(metrics.content_type.starts_with("text/plain; version=0.0.4"));
    let names = "node_cap_watts node_rapl_cap_watts node_throttle_pct node_freq_scale node_cpu_util
        node_running_pods node_class_info job_submitted_total job_completed_total
        job_completion_seconds facility_ambient_temp_celsius facility_cooling_power_watts
        node_energy_joules_total cluster_energy_joules_total facility_energy_joules_total
        gpu_cap_watts gpu_util gpu_temperature_celsius node_cpu_temperature_celsius";
    for name in names.split_whitespace() {
        assert!(metrics.body.contains(&format!("# TYPE joulie_sim_{name} ")), "{name}");
    }
}

#[test]
fn probes_take_any_method_and_runs_are_not_available() {
    let kwatt = two_nodes().serve();
    for (method, path) in [("GET", "/healthz"), ("POST", "/healthz"), ("GET", "/readyz")] {
        let reply = kwatt.send(method, path, "");
        assert_eq!((reply.status, reply.body.as_str()), (200, "ok"));
    }
    for path in ["/sim/v1/runs", "/sim/v1/runs/current", "/sim/v1/runs/current/finish"] {
        let reply = kwatt.send("POST", path, "");
        assert_eq!(reply.status, 412);
        assert_keys(&reply.json(), "error");
    }
}
