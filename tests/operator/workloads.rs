//! Both engines, the run API, and users' own Jobs, under the real scheduler and Job controller.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::harness::*;

/// Slow settings are off, so that ends can be worked out by hand.
pub(super) const NO_LAGS: [(&str, &str); 3] = [
    ("SIM_DVFS_RAMP_MS", "0"),
    ("SIM_CPU_CAP_APPLY_TAU_MS", "0"),
    ("SIM_GPU_CAP_APPLY_TAU_MS", "0"),
];
pub(super) const NODES: (&str, &str) = (
    "nodes.yaml",
    "nodes: [{node_name_prefix: n, replicas: 2, cpu_cores: 16, gpu_count: 2, memory_gib: 64}]",
);

/// A job of so many cores that takes `seconds`, with `more` fields.
pub(super) fn job(id: &str, submit: u32, cores: u32, seconds: u32, more: Value) -> String {
    let mut job = json!({
        "type": "job", "jobId": id, "submitTimeOffsetSec": submit,
        "podTemplate": {"requests": {"cpu": cores}}, "work": {"cpuUnits": cores * seconds},
    });
    job.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    format!("{job}\n")
}

#[track_caller]
pub(super) fn start(lab: &Lab, id: &str, trace: &str, options: Value) -> Value {
    let reply =
        lab.post("/sim/v1/runs", json!({"runId": id, "traceInline": trace, "options": options}));
    assert_eq!(reply.status, 201, "{reply:?}");
    reply.json()
}

#[track_caller]
pub(super) fn status_once(lab: &Lab, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, || Some(lab.get("/sim/v1/runs/current").json()).filter(&holds))
}

#[track_caller]
pub(super) fn finished(lab: &Lab) -> Value {
    status_once(lab, "the run to end", |status| status["phase"] != "running")
}

/// The rows of a run's `jobs.csv`, by id.
pub(super) fn rows(lab: &Lab, run: &str) -> BTreeMap<String, BTreeMap<String, String>> {
    let mut table = csv::Reader::from_path(lab.path(&format!("runs/{run}/jobs.csv"))).unwrap();
    let rows = table.deserialize::<BTreeMap<String, String>>().map(Result::unwrap);
    rows.map(|row| (row["job_id"].clone(), row)).collect()
}

pub(super) fn summary(lab: &Lab, run: &str) -> Value {
    serde_json::from_slice(&fs::read(lab.path(&format!("runs/{run}/summary.json"))).unwrap())
        .unwrap()
}

/// How often each event stands in a run's log file.
pub(super) fn events(lab: &Lab, run: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for line in otlp_file(lab, run, "logs").lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        for record in line["resourceLogs"][0]["scopeLogs"][0]["logRecords"].as_array().unwrap() {
            let name = record["eventName"].as_str().unwrap().trim_start_matches("joulie.sim.");
            *counts.entry(name.to_owned()).or_default() += 1;
        }
    }
    counts
}

fn otlp_file(lab: &Lab, run: &str, signal: &str) -> String {
    fs::read_to_string(lab.path(&format!("runs/{run}/otlp/simulator.{signal}.jsonl"))).unwrap()
}

fn cell(row: &BTreeMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn items(lab: &Lab, arguments: &str) -> Vec<Value> {
    lab.object(arguments)["items"].as_array().unwrap().clone()
}

#[test]
fn traces_and_users_jobs_run_on_fake_nodes() {
    let boot = job("First_1", 0, 4, 60, json!({})) + &job("second", 30, 4, 60, json!({}));
    let variables =
        [&NO_LAGS[..], &[("SIM_WORKLOAD_TRACE_PATH", "boot.jsonl"), ("SIM_RUN_ID", "boot")]]
            .concat();
    let lab =
        Lab::up("--cluster nodes.yaml --speed 100", &[NODES, ("boot.jsonl", &boot)], &variables);
    the_legacy_engine_plays_the_trace_of_the_variable(&lab);
    the_v1_engine_plays_jobs_and_gangs(&lab);
    leftovers_and_deleted_pods_fail_nobody(&lab);
    a_batch_log_runs_as_gangs(&lab);
    bad_requests_start_nothing(&lab);
    a_stall_is_reported_and_finishing_cleans_up(&lab);
    a_users_job_completes_and_later_under_a_cap(&lab);
}

fn the_legacy_engine_plays_the_trace_of_the_variable(lab: &Lab) {
    wait_until("the run to start", || lab.get("/sim/v1/runs/current").status == 200);
    assert_eq!(finished(lab)["jobs"]["completed"], 2);
    assert_eq!(rows(lab, "boot")["First_1"]["execution_time"], "60");
    let jobs = lab.get("/debug/jobs").json();
    assert_eq!(
        (&jobs["jobs"][0]["completed"], &jobs["jobs"][0]["cpuUnitsTotal"]),
        (&json!(true), &json!(240.0))
    );
    assert_eq!(items(lab, "pods,jobs"), [Value::Null; 0]);
}

fn the_v1_engine_plays_jobs_and_gangs(lab: &Lab) {
    // The gang's second pod has to wait for the node of the first job.
    let member =
        json!({"workloadId": "w", "podRole": "worker", "gang": true, "intentClass": "performance"});
    let trace = [
        job("solo", 0, 16, 400, json!({})),
        job("a", 200, 16, 100, member.clone()),
        job("b", 200, 16, 100, member),
    ];
    assert_eq!(start(lab, "v1", &trace.concat(), json!({}))["groups"], 2);
    let status = finished(lab);
    assert_eq!((&status["phase"], &status["jobs"]["completed"]), (&json!("finished"), &json!(3)));

    let rows = rows(lab, "v1");
    assert_eq!(rows["a"]["finish_time"], rows["b"]["finish_time"]);
    assert!(cell(&rows["a"], "finish_time") >= cell(&rows["solo"], "finish_time") + 100.0);
    let watts = 80.0 + 340.0 * (0.65_f64 * 0.82).powf(1.15);
    assert_near(cell(&rows["solo"], "consumed_energy"), 400.0 * watts, 1e-3);
    let energy = &summary(lab, "v1")["energy"];
    let charged: f64 = rows.values().map(|row| cell(row, "consumed_energy")).sum();
    assert_near(charged + number(&energy["idle_j"]), number(&energy["it_j"]), 1e-3);
    assert_near(number(&status["energyJoules"]), number(&energy["it_j"]), 1e-3);

    let files = ["logs", "metrics"].map(|signal| otlp_file(lab, "v1", signal));
    let metrics = valid_otlp(&files.concat()).pop().unwrap();
    let metrics = metrics["resourceMetrics"][0]["scopeMetrics"][0]["metrics"].as_array().unwrap();
    let by_class =
        metrics.iter().find(|metric| metric["name"] == "joulie.sim.workload.energy").unwrap();
    let points = by_class["sum"]["dataPoints"].as_array().unwrap();
    assert_near(
        points.iter().map(|point| number(&point["asDouble"])).sum(),
        number(&energy["it_j"]),
        1e-3,
    );
    assert_eq!(events(lab, "v1")["job.completed"], 3);
    lab.kubectl("wait --for=condition=Complete jobs --all --timeout=120s");
    assert!(items(lab, "jobs").iter().any(|job| job["spec"]["completionMode"] == "Indexed"));
    assert!(
        lab.get("/metrics")
            .body
            .contains(r#"joulie_sim_job_submitted_total{class="performance"} 2"#)
    );
}

fn leftovers_and_deleted_pods_fail_nobody(lab: &Lab) {
    let pair = [("quick", 10), ("slow", 300)]
        .map(|(id, seconds)| job(id, 0, 1, seconds, json!({"workloadId": "pair"})));
    let leaves_its_pods = json!({"engine": "legacy", "completion": "kwok"});
    for (id, options) in [
        ("one", leaves_its_pods.clone()),
        ("two", leaves_its_pods),
        ("three", json!({"completion": "delete"})),
    ] {
        start(lab, id, &pair.concat(), options);
        assert_eq!(finished(lab)["jobs"]["completed"], 2, "{id}");
        assert_eq!(rows(lab, id)["slow"]["execution_time"], "300", "{id}");
    }
}

fn a_batch_log_runs_as_gangs(lab: &Lab) {
    let log = "submit_time,num_nodes,time_limit\n0,2,20\n0,2,20\n0,3,20\n";
    let upload = http::send("PUT", &format!("{}/sim/v1/runs/batch/trace", lab.url()), log).unwrap();
    assert_eq!(upload.status, 204);
    assert_eq!(lab.post("/sim/v1/runs", json!({"runId": "batch"})).status, 201);
    let jobs = &finished(lab)["jobs"];
    assert_eq!((&jobs["completed"], &jobs["failed"]), (&json!(2), &json!(1)));
    let rows = rows(lab, "batch");
    assert_eq!(
        [&rows["1"]["allocated_resources"], &rows["1"]["gpus"], &rows["2"]["final_state"]],
        ["0-1", "4", "REJECTED"]
    );
}

fn bad_requests_start_nothing(lab: &Lab) {
    std::os::unix::fs::symlink(lab.path("boot.jsonl"), lab.path("runs/link.jsonl")).unwrap();
    let good = job("a", 0, 1, 1, json!({}));
    for (request, status, mention) in [
        (json!({"runId": "../up", "traceInline": good}), 400, "runId"),
        (json!({"runId": "x", "trace": "../boot.jsonl"}), 400, "inside"),
        (json!({"runId": "x", "trace": lab.path("boot.jsonl")}), 400, "inside"),
        (json!({"runId": "x", "trace": "link.jsonl"}), 400, "inside"),
        (json!({"runId": "x", "traceInline": good.repeat(2)}), 400, r#""line":2"#),
        (json!({"runId": "x", "traceInline": good, "options": {"jobTTL": "soon"}}), 400, "jobTTL"),
        (json!({"runId": "y", "traceInline": good, "clusterName": "none"}), 400, "no fake Node"),
        (json!({"runId": "x", "colour": "red"}), 400, "colour"),
        (json!({"runId": "v1", "traceInline": good}), 409, "result files"),
    ] {
        let reply = lab.post("/sim/v1/runs", &request);
        assert!(reply.status == status && reply.body.contains(mention), "{request}: {reply:?}");
    }
    assert_eq!(lab.get("/sim/v1/runs").status, 405);
    assert_eq!(lab.post("/sim/v1/runs/current/finish?cleanup=perhaps", "").status, 400);
    assert!(!lab.path("runs/x").exists() && !lab.path("up").exists());
}

fn a_stall_is_reported_and_finishing_cleans_up(lab: &Lab) {
    let member = |id| job(id, 0, 16, 10, json!({"workloadId": "w", "gang": true}));
    let lost = job("lost", 0, 1, 10, json!({"namespace": "nowhere"}));
    start(
        lab,
        "stuck",
        &[member("a"), member("b"), member("c"), lost].concat(),
        json!({"stallReport": "1m"}),
    );
    status_once(lab, "the stall", |status| {
        status["runStalled"] == true
            && status["jobs"]["stalled"] == 2
            && status["jobs"]["failed"] == 1
    });
    assert_eq!(lab.post("/sim/v1/runs", json!({"runId": "next"})).status, 409);

    let status = lab.post("/sim/v1/runs/current/finish?cleanup=true", "").json();
    assert_eq!((&status["phase"], &status["jobs"]["incomplete"]), (&json!("aborted"), &json!(3)));
    assert_eq!(lab.post("/sim/v1/runs/current/finish", "").json(), status);
    assert_eq!(events(lab, "stuck")["job.stalled"], 2);
    assert_eq!(rows(lab, "stuck")["lost"]["reason"], "create_rejected");
    wait_until("the pods to go", || {
        items(lab, "pods,jobs").iter().all(|it| !it.to_string().contains("sim-w-0-"))
    });
    assert!(!items(lab, "jobs").is_empty(), "the Jobs of other runs stay");
}

fn a_users_job_completes_and_later_under_a_cap(lab: &Lab) {
    // Its GPUs draw a constant power, so its energy tells how long it ran.
    let gpu_energy_of = |name: &str| {
        let container = json!({"name": "train", "image": "none", "resources": {"limits": {"nvidia.com/gpu": 1}}});
        let template = json!({
            "metadata": {"annotations": {"sim.joulie.io/duration": "2m"}},
            "spec": {"restartPolicy": "Never", "containers": [container]},
        });
        let spec = json!({"parallelism": 4, "completions": 4, "template": template});
        lab.apply(&json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}).to_string());
        lab.kubectl(&format!("wait --for=condition=Complete job/{name} --timeout=120s"));
        let pod = items(lab, &format!("pods --selector=job-name={name}")).remove(0);
        let series = format!(
            "joulie_sim_pod_energy_joules_total{{namespace=\"default\",pod={}",
            pod["metadata"]["name"]
        );
        assert!(lab.get("/metrics").body.contains(&series));
        pod["metadata"]["annotations"]["sim.joulie.io/energy-joules"]
            .as_str()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    // The GPU equations, for the default class: utilisation 0.8, memory intensity 0.45, feed 0.45.
    let compute = 0.547 / 1.027;
    let natural = 30.0
        + 270.0 * (compute * 0.8_f64.powf(1.02) + (1.0 - compute) * (0.35 * 0.8_f64.sqrt() + 0.24));
    assert_near(gpu_energy_of("free") / natural, 120.0, 1e-3);

    for node in ["n-0", "n-1"] {
        lab.post(
            &format!("/control/{node}"),
            json!({"action": "gpu.set_power_cap_watts", "capWattsPerGpu": 100}),
        );
    }
    let granted = 100.0 / natural;
    let throughput = compute * granted + (1.0 - compute) * (1.0 - 0.2 * (1.0 - granted).powf(1.2));
    assert_near(gpu_energy_of("capped") / 100.0, 120.0 / throughput, 1e-3);
}
