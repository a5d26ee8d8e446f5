//! Emulated nodes beside an API server: their Nodes, other Nodes, and runs.

use std::fs;

use serde_json::{Value, json};

use super::harness::*;
use super::server::{LIMIT, XEON, events_in};

const OTHER_NODE: &str = "apiVersion: v1
kind: Node
metadata: {name: other, annotations: {kwok.x-k8s.io/node: fake}}";

#[test]
fn the_spec_decides_what_is_emulated_and_a_run_replaces_the_base_load() {
    let spec = spec(&[XEON]).replace("\"count\":1", "\"count\":1,\"baseLoad\":{\"cpuUtil\":1}");
    let variables = [("SIM_EMULATE_TICK", "100ms"), ("SIM_POWER_POLICY", "queue-aware")];
    let lab = Lab::up("--emulate --cluster=spec.yaml", &[("spec.yaml", &spec)], &variables);
    let package =
        |key: &str| number(&component(&lab.get("/debug/emulate").json(), "cpu-0", "cpu0")[key]);
    wait_until("the base load", || package("utilization") == 1.0);

    lab.apply(OTHER_NODE);
    let tier = |node| lab.object(node)["metadata"]["labels"]["joulie.io/power-profile"].take();
    wait_until("the policy to label the other Node", || tier("node other").is_string());
    assert_eq!(tier("node cpu-0"), Value::Null);
    assert_eq!(lab.post("/control/other", "{}").status, 200);
    assert_eq!(lab.post("/sim/v1/nodes/other/load", "{}").status, 409);
    wait_until("the facility to count the other Node", || {
        let snapshot = lab.get("/debug/emulate").json();
        number(&snapshot["facility"]["itPowerW"])
            > number(&node(&snapshot, "cpu-0")["host"]["powerW"]) + 10.0
    });

    let job = json!({"type": "job", "jobId": "long", "podTemplate": {"requests": {"cpu": 1}}, "work": {"cpuUnits": 1e6}});
    let reply = lab.post("/sim/v1/runs", json!({"runId": "run", "traceInline": job.to_string()}));
    assert_eq!(reply.status, 201, "{reply:?}");
    wait_until("the job alone to load its node", || (1e-6..0.1).contains(&package("utilization")));
    fs::write(lab.path("emulate/cpu-0").join(LIMIT), "90000000").unwrap();
    let log = lab.path("runs/run/otlp/simulator.logs.jsonl");
    let applied = wait_for("the event in the run's log", || events_in(&log, "cap.applied").pop());
    assert_eq!(applied["node"], "cpu-0");
    assert_eq!(lab.post("/sim/v1/runs/current/finish", "").status, 200);
    let files = [log, lab.path("runs/run/otlp/simulator.metrics.jsonl")];
    valid_otlp(&files.map(|file| fs::read_to_string(file).unwrap()).concat());
    wait_until("the base load to be back", || package("utilization") > 0.9);

    mismatches_are_told_once(&lab);
    assert_eq!(package("requestedLimitW"), 90.0);
    a_pod_renews_its_lease_during_a_slow_start(&lab);
}

fn a_pod_renews_its_lease_during_a_slow_start(lab: &Lab) {
    // kwatt has to copy this file, and cannot open it while Python has a lease on it.
    let script = "import fcntl, signal
signal.signal(signal.SIGIO, signal.SIG_IGN)
file = open('slow', 'w')
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
print('leased', flush=True)
signal.pause()";
    let mut python = isolated(python_program(), &lab.path(""));
    let mut holder = Process::spawn(python.args(["-c", script]), lab.path("holder.log"));
    holder.wait_for("it has the file", |holder| holder.log().find("leased"));

    let root = Root::new();
    let pod = Launch::kwatt("serve --emulate --cluster=spec.yaml")
        .file("spec.yaml", &spec(&[XEON]))
        .env("SIM_HWEMU_ROOT", root.path())
        .env("SIM_FAKESMI_SOURCE", lab.path("slow"))
        .env("KUBECONFIG", lab.kubeconfig())
        .env("POD_NAME", "slow")
        .env("POD_NAMESPACE", "kube-public")
        .serve();
    wait_until("a renewal", || {
        let times = "--output=jsonpath={.spec.acquireTime},{.spec.renewTime}";
        let times = lab.try_kubectl(&format!("get lease kwatt --namespace=kube-public {times}"));
        times.is_ok_and(|times| times.split_once(',').is_some_and(|(won, last)| won != last))
    });
    assert_eq!(pod.get("/readyz").status, 503);
}

fn mismatches_are_told_once(lab: &Lab) {
    let told = || events_in(&lab.path("debug/events.jsonl"), "node.mismatch");
    lab.kubectl("delete clusterspec lab --cascade=orphan");
    let before = told().len();
    lab.kubectl("annotate node cpu-0 --overwrite sim.joulie.io/profile=vm-no-powercap");
    wait_until("the mismatch", || told().len() > before);
    lab.kubectl("delete node cpu-0");
    wait_until("the Node to be missed", || told().len() > before + 1);
    let seq = || number(&lab.get("/debug/emulate").json()["seq"]);
    let first = seq();
    wait_until("more ticks", || seq() > first + 5.0);
    let kinds: Vec<_> =
        told().into_iter().skip(before).map(|it| it["error.type"].clone()).collect();
    assert_eq!(kinds, ["profile_mismatch", "node_missing"]);
}
