//! ClusterSpecs and WorkloadRuns, used through kubectl, and `kwatt spec`.

use std::fs;

use serde_json::{Value, json};

use super::harness::*;

const CLUSTER_SPEC: &str = include_str!("../../docs/examples/cluster-spec.yaml");
const WORKLOAD_RUN: &str = include_str!("../../docs/examples/workload-run.yaml");
/// A Node that no spec owns, with the name that the example's fifth CPU node would have.
const FOREIGN: &str = "nodes: [{node_name: lab-cpu-4}]";
const SHORT_JOB: &str = r#"{"type":"job","jobId":"short","work":{"cpuUnits":5}}"#;
/// The same, through `gzip | base64`.
const SHORT_JOB_PACKED: &str = "H4sIAAAAAAACA6tWKqksSFWyUsrKT1LSAZGeKUBecUZ+UQmQX55flK1kVa2UXFAampdZUqxkZVpb\
    CwAv23DVNAAAAA==";
const ENDLESS_JOB: &str = r#"{"type":"job","jobId":"endless","work":{"cpuUnits":1e8}}"#;

#[test]
fn resources_become_nodes_and_runs() {
    let lab = Lab::up("--cluster foreign.yaml --speed 60", &[("foreign.yaml", FOREIGN)], &[]);
    let foreign = identity(&lab.object("node lab-cpu-4"));

    the_examples_end_in_a_finished_run(&lab);
    invalid_runs_name_their_field(&lab);
    runs_take_turns_and_a_deleted_one_leaves_nothing(&lab);
    a_spec_grows_around_a_foreign_node(&lab);
    an_edit_keeps_what_others_have_set(&lab);
    an_invalid_edit_leaves_the_nodes(&lab);
    a_restart_writes_nothing_and_a_run_goes_on(&lab);
    a_deleted_spec_takes_only_its_own_nodes(&lab);

    assert_eq!(identity(&lab.object("node lab-cpu-4")), foreign);
}

fn the_examples_end_in_a_finished_run(lab: &Lab) {
    lab.apply(&format!("{CLUSTER_SPEC}---\n{WORKLOAD_RUN}"));
    await_state(lab, "clusterspec/lab", "condition=Ready");
    assert_eq!(nodes_of_lab(lab), ["lab-cpu-0", "lab-cpu-1", "lab-cpu-2", "lab-gpu-0"]);
    assert_eq!(ambient(lab), 27.0);

    for state in ["condition=Finished", "condition=Complete", "jsonpath={.status.phase}=Finished"] {
        await_state(lab, "workloadrun/first", state);
    }
    let status = &lab.object("workloadrun first")["status"];
    assert_eq!([&status["jobs"]["total"], &status["jobs"]["completed"]], [4, 4]);
    assert!(number(&status["elapsedSeconds"]) >= 90.0, "{status}");
    assert!(number(&status["energyJoules"]) > 0.0, "{status}");
    assert!(lab.path(status["results"].as_str().unwrap()).join("summary.json").is_file());
    let table = lab.kubectl("get kwatt");
    assert!(table.contains("Applied") && table.contains("Finished"), "{table}");
}

fn invalid_runs_name_their_field(lab: &Lab) {
    let cases = [
        ("both", json!({"trace": {"inline": SHORT_JOB, "path": "a.jsonl"}}), "spec.trace"),
        ("line", json!({"trace": {"inline": format!("{SHORT_JOB}\n{SHORT_JOB}")}}), "spec.trace"),
        ("path", json!({"trace": {"path": "../foreign.yaml"}}), "spec.trace"),
        ("ttl", json!({"trace": {"inline": SHORT_JOB}, "options": {"jobTTL": "soon"}}), "jobTTL"),
    ];
    lab.apply(&cases.each_ref().map(|(name, spec, _)| run(name, spec.clone())).join("\n"));
    for (name, _, field) in cases {
        await_state(lab, &format!("workloadrun/{name}"), "jsonpath={.status.phase}=Failed");
        assert_warned(lab, "workloadrun", name, "Valid", field);
    }

    lab.apply(&run("ttl", json!({"trace": {"inline": SHORT_JOB}, "options": {"jobTTL": "1h"}})));
    await_state(lab, "workloadrun/ttl", "condition=Complete");
}

fn runs_take_turns_and_a_deleted_one_leaves_nothing(lab: &Lab) {
    lab.kubectl("create namespace team");
    let in_team = |name, trace| {
        let mut run: Value = run(name, json!({"trace": trace})).parse().unwrap();
        run["metadata"]["namespace"] = json!("team");
        lab.apply(&run.to_string());
    };
    // It is the oldest, but holds up no other while its ConfigMap is missing.
    in_team("a-mapped", json!({"configMap": {"name": "traces", "key": "short.gz"}}));
    in_team("endless", json!({"inline": ENDLESS_JOB}));
    await_state(lab, "-n team workloadrun/endless", "jsonpath={.status.jobs.running}=1");
    assert_warned(lab, "-n team workloadrun", "a-mapped", "Valid", "spec.trace.configMap.name");

    lab.apply(&format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: traces, namespace: team}}\n\
         binaryData: {{short.gz: {SHORT_JOB_PACKED}}}"
    ));
    await_state(lab, "-n team workloadrun/a-mapped", "condition=Valid");
    assert_eq!(lab.object("-n team workloadrun a-mapped")["status"]["phase"], "Pending");

    let objects = || lab.kubectl("-n team get jobs,pods --output=name");
    assert_eq!(objects().matches("sim-endless").count(), 2);
    lab.kubectl("-n team delete workloadrun endless --timeout=180s");
    wait_until("the Job and its pod to go", || !objects().contains("sim-endless"));
    await_state(lab, "-n team workloadrun/a-mapped", "condition=Complete");
}

fn a_spec_grows_around_a_foreign_node(lab: &Lab) {
    lab.apply(&CLUSTER_SPEC.replace("count: 3", "count: 6"));
    await_state(lab, "clusterspec/lab", "condition=Ready=False");
    assert_warned(lab, "clusterspec", "lab", "Ready", "Node lab-cpu-4");
    let status = &lab.object("clusterspec lab")["status"];
    assert_eq!([&status["desiredNodes"], &status["nodes"]], [7, 6]);

    let uid = || lab.try_kubectl("get node lab-cpu-5 --output=jsonpath={.metadata.uid}").ok();
    let first = uid();
    lab.kubectl("delete node lab-cpu-5");
    wait_until("the Node to come back", || uid().is_some_and(|uid| Some(uid) != first));
}

fn an_edit_keeps_what_others_have_set(lab: &Lab) {
    let edit = |gpu_pool: &str| {
        lab.apply(&format!("{}      {gpu_pool}\n", CLUSTER_SPEC.replace("count: 3", "count: 1")));
        await_state(lab, "clusterspec/lab", "condition=Ready");
        lab.object("node lab-gpu-0")
    };
    let taints = |node: &Value| node["spec"]["taints"].to_string();
    lab.kubectl("label node lab-gpu-0 joulie.io/power-profile=eco");
    lab.kubectl("taint node lab-gpu-0 theirs=x:NoSchedule");
    let before = edit("taints: [{key: ours, effect: NoSchedule}]");
    assert_eq!(nodes_of_lab(lab), ["lab-cpu-0", "lab-gpu-0"]);
    assert!(taints(&before).contains("ours"), "{before}");

    let after =
        edit("overrides: {nfd: absent, gpus: {exposure: timeslice-rename, timesliceReplicas: 2}}");
    assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert!(taints(&after).contains("theirs") && !taints(&after).contains("ours"), "{after}");
    let has_nfd = |node: &Value| node["metadata"]["labels"].to_string().contains("feature.node");
    assert!(has_nfd(&before) && !has_nfd(&after), "{after}");
    assert_eq!(after["metadata"]["labels"]["joulie.io/power-profile"], "eco");
    let offer = &after["status"]["allocatable"];
    assert_eq!((offer.get("nvidia.com/gpu"), &offer["nvidia.com/gpu.shared"]), (None, &json!("8")));
    assert_eq!(condition(&after, "Ready")["status"], "True");
}

fn an_invalid_edit_leaves_the_nodes(lab: &Lab) {
    let uids = || lab.kubectl("get nodes --output=jsonpath={.items[*].metadata.uid}");
    let (before, valid) = (uids(), lab.object("clusterspec lab")["spec"].take());
    // The schema lets this count through, but no Rust type of ours holds it.
    lab.apply(&CLUSTER_SPEC.replace("count: 3", "count: 99999999999"));
    await_state(lab, "clusterspec/lab", "condition=Valid=False");
    assert_warned(lab, "clusterspec", "lab", "Valid", "spec.pools[0].count");
    assert_eq!((uids(), ambient(lab)), (before, 27.0));

    lab.apply(&resource("ClusterSpec", "lab", valid));
    await_state(lab, "clusterspec/lab", "condition=Ready");
}

fn a_restart_writes_nothing_and_a_run_goes_on(lab: &Lab) {
    lab.apply(&run("long", json!({"trace": {"inline": ENDLESS_JOB}})));
    await_state(lab, "workloadrun/long", "jsonpath={.status.jobs.running}=1");
    let (before, jobs) = (applies(lab), lab.kubectl("get jobs --output=name"));
    lab.stop("kwatt");
    lab.start("kwatt");
    // These two come last in their controllers' passes, and cost one write each.
    lab.apply(&resource("ClusterSpec", "zz", json!({"pools": []})));
    lab.apply(&run("zz", json!({"trace": {}})));
    await_state(lab, "clusterspec/zz workloadrun/zz", "condition=Valid=False");
    assert_eq!((applies(lab), lab.kubectl("get jobs --output=name")), (before + 2.0, jobs));

    assert_eq!(lab.post("/sim/v1/runs/current/finish", "").status, 200);
    await_state(lab, "workloadrun/long", "jsonpath={.status.phase}=Aborted");
}

fn a_deleted_spec_takes_only_its_own_nodes(lab: &Lab) {
    lab.kubectl("delete clusterspec lab");
    wait_until("its Nodes to go", || nodes_of_lab(lab).is_empty());
    wait_until("its facility to go", || ambient(lab) != 27.0);
}

#[test]
fn kwatt_spec_checks_lists_and_renders_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("lab.yaml", CLUSTER_SPEC);
    write("inventory.yaml", FOREIGN);
    write("own.yaml", &CLUSTER_SPEC.replace("intel-xeon-2s-rapl", "mine"));
    fs::create_dir(folder.path().join("profiles")).unwrap();
    write("profiles/mine.yaml", "{schemaVersion: 1, name: mine, extends: amd-epyc-2s-hsmp}");
    let spec = |arguments: &str| {
        let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), folder.path());
        outcome(command.arg("spec").args(arguments.split_whitespace()))
    };

    let verdict = "lab.yaml: cluster spec lab is valid: 2 pools, 4 Nodes\n";
    assert_eq!(spec("validate --spec lab.yaml").unwrap(), verdict);
    assert!(spec("validate inventory.yaml").unwrap().contains("inventory is valid"));
    let table = spec("list own.yaml --profiles-dir profiles").unwrap();
    let rows: Vec<_> = table.lines().collect();
    assert_eq!(rows[0], "NAME       POOL     PROFILE           RACK  ZONE");
    assert_eq!(rows[1], "lab-cpu-0  lab-cpu  mine              -     -");
    assert_eq!(rows[4], "lab-gpu-0  lab-gpu  nvidia-l40s-4gpu  -     warm");
    assert_eq!(spec("render-nodes lab.yaml").unwrap().matches("kind: Node\n").count(), 4);

    let invalid = spec("validate own.yaml").unwrap_err();
    assert!(
        invalid.contains("status: 1") && invalid.contains("own.yaml:14: spec.pools[0].profile")
    );
    for usage in ["validate", "list lab.yaml --spec lab.yaml"] {
        assert!(spec(usage).unwrap_err().contains("status: 2"));
    }
}

fn resource(kind: &str, name: &str, spec: Value) -> String {
    let metadata = json!({"name": name});
    json!({"apiVersion": "sim.joulie.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
        .to_string()
}

fn run(name: &str, spec: Value) -> String {
    resource("WorkloadRun", name, spec)
}

#[track_caller]
fn await_state(lab: &Lab, objects: &str, state: &str) {
    lab.kubectl(&format!("wait {objects} --for={state} --timeout=180s"));
}

fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().unwrap().iter();
    conditions.find(|condition| condition["type"] == name).unwrap()
}

/// Asserts that a false condition and exactly one Warning Event have these `words`.
#[track_caller]
fn assert_warned(lab: &Lab, kind: &str, name: &str, condition_name: &str, words: &str) {
    let object = lab.object(&format!("{kind} {name}"));
    let condition = condition(&object, condition_name);
    assert_eq!(condition["status"], "False");
    assert!(condition["message"].as_str().unwrap().contains(words), "{condition}");
    let uid = object["metadata"]["uid"].as_str().unwrap();
    let events = wait_for("the Event", || {
        let events = lab.object(&format!("events -A --field-selector=involvedObject.uid={uid}"));
        let events = events["items"].as_array().unwrap().iter();
        let alike = events.filter(|event| event["message"] == condition["message"]);
        Some(alike.map(|event| event["type"].clone()).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    });
    assert_eq!(events, ["Warning"]);
}

fn nodes_of_lab(lab: &Lab) -> Vec<String> {
    let names = lab.kubectl("get nodes --selector=sim.joulie.io/cluster=lab --output=name");
    names.lines().map(|name| name.trim_start_matches("node/").to_owned()).collect()
}

/// The parts of a Node that a ClusterSpec would set.
fn identity(node: &Value) -> Value {
    let metadata =
        ["uid", "labels", "annotations", "ownerReferences"].map(|it| &node["metadata"][it]);
    json!([metadata, node["status"]["capacity"]])
}

/// The sum of the Prometheus samples whose lines `is_wanted` picks.
fn sum_of(metrics: &str, is_wanted: impl Fn(&&str) -> bool) -> f64 {
    let value = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
    metrics.lines().filter(is_wanted).map(value).sum()
}

fn ambient(lab: &Lab) -> f64 {
    let metrics = lab.get("/metrics").body;
    sum_of(&metrics, |line| line.starts_with("joulie_sim_facility_ambient_temp_celsius"))
}

/// The server-side applies of Nodes and of our resources that have succeeded, also to no effect.
fn applies(lab: &Lab) -> f64 {
    sum_of(&lab.kubectl("get --raw /metrics"), |line| {
        line.starts_with("apiserver_request_total{code=\"20")
            && line.contains("verb=\"APPLY\"")
            && (line.contains("resource=\"nodes\"") || line.contains("sim.joulie.io"))
    })
}
