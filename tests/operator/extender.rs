//! The real kube-scheduler, with kwatt's extender, with the example, and with none.

use std::fs;

use serde_json::{Value, json};

use super::harness::*;
use crate::standalone::extender::Example;

const KWATT_CONFIG: &str = include_str!("../../simcluster/scheduler/kwatt.yaml");
const EXAMPLE_CONFIG: &str = include_str!("../../simcluster/scheduler/example.yaml");

/// Under the static policy `n-0` stays fast, and the other two are slowed.
const INVENTORY: &str =
    "nodes: [{node_name_prefix: n, replicas: 3, cpu_cores: 16, memory_gib: 64}]";

/// Each pod's class and cores.
const PODS: [(&str, u32); 4] =
    [("performance", 4), ("performance", 4), ("performance", 4), ("standard", 4)];

/// Where the pods went, and what the cluster then used.
#[derive(Debug)]
struct Trial {
    nodes: Vec<String>,
    joules_per_second: f64,
}

#[test]
fn the_scheduler_places_as_a_standalone_run_does_and_the_energy_shows_it() {
    let flags = "--cluster nodes.yaml --power-policy static --extender builtin --speed 100";
    let lab = Lab::up(flags, &[("nodes.yaml", INVENTORY), ("trace.jsonl", &trace())], &[]);

    let steered = trial(&lab, "default-scheduler");
    assert_eq!(steered.nodes, standalone(&lab, &[]));
    assert_eq!(steered.nodes, ["n-0", "n-0", "n-0", "n-1"]);

    let shipped = KWATT_CONFIG.replace("http://127.0.0.1:18080", &lab.url());
    assert_eq!(trial_under(&lab, "kwatt", &shipped).nodes, steered.nodes);

    let example = Example::start();
    let config = EXAMPLE_CONFIG.replace("http://127.0.0.1:8888", &example.url);
    let packed = trial_under(&lab, "example", &config);
    assert_eq!(packed.nodes, ["n-0"; 4]);
    assert_eq!(packed.nodes, standalone(&lab, &["--extender", &example.url]));

    // Left alone, the scheduler spreads the performance pods too, and slowed nodes use less.
    let (without_extender, _) = KWATT_CONFIG.split_once("\nextenders:").unwrap();
    let plain = trial_under(&lab, "kwatt", without_extender);
    let mut spread = plain.nodes[..3].to_vec();
    spread.sort();
    assert_eq!(spread, ["n-0", "n-1", "n-2"]);
    assert!(plain.joules_per_second < 0.97 * steered.joules_per_second, "{plain:?} {steered:?}");
}

fn trace() -> String {
    let job = |(index, (class, cores))| {
        let template = json!({"requests": {"cpu": cores}});
        let id = format!("p{index}");
        json!({"type": "job", "jobId": id, "intentClass": class, "podTemplate": template})
            .to_string()
    };
    (0..).zip(PODS).map(job).collect::<Vec<_>>().join("\n")
}

/// Where `kwatt run` puts the pods.
fn standalone(lab: &Lab, flags: &[&str]) -> Vec<String> {
    let line = "run trace.jsonl --cluster nodes.yaml --power-policy static --out standalone";
    let mut kwatt = isolated(env!("CARGO_BIN_EXE_kwatt"), &lab.path(""));
    outcome(kwatt.args(line.split(' ')).args(flags)).unwrap();
    let mut jobs = csv::Reader::from_path(lab.path("standalone/jobs.csv")).unwrap();
    let node = jobs.headers().unwrap().iter().position(|column| column == "node").unwrap();
    let mut jobs: Vec<_> = jobs.records().map(Result::unwrap).collect();
    jobs.sort_by(|a, b| a[0].cmp(&b[0]));
    jobs.iter().map(|job| job[node].to_owned()).collect()
}

/// A trial under a second kube-scheduler, whose `config` has a profile of this name.
fn trial_under(lab: &Lab, profile: &str, config: &str) -> Trial {
    let config =
        config.replace("clientConnection: {", "clientConnection: {kubeconfig: kubeconfig, ");
    fs::write(lab.path("scheduler.yaml"), config).unwrap();
    let mut scheduler = lab.tool("kube-scheduler");
    scheduler.args(["--config=scheduler.yaml", "--secure-port=0"]);
    let _scheduler = Process::spawn(&mut scheduler, lab.path("scheduler.log"));
    trial(lab, profile)
}

/// Starts the pods one by one, meters the cluster while all run, and removes them.
fn trial(lab: &Lab, scheduler: &str) -> Trial {
    for (index, (class, cores)) in (0..).zip(PODS) {
        let work =
            json!({"name": "work", "image": "pause", "resources": {"requests": {"cpu": cores}}});
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": format!("p{index}"), "annotations": {"joulie.io/workload-class": class}},
            "spec": {"schedulerName": scheduler, "tolerations": [{"operator": "Exists"}], "containers": [work]},
        });
        lab.apply(&pod.to_string());
        wait_until("the pod to run", || running_pods(lab) == index + 1);
    }
    let pods = lab.object("pods");
    let node = |pod: &Value| pod["spec"]["nodeName"].as_str().unwrap().to_owned();
    let nodes = pods["items"].as_array().unwrap().iter().map(node).collect();

    let meter = || lab.get("/debug/energy").json();
    let first = meter();
    let seconds = |last: &Value| seconds_between(&first["lastUpdated"], &last["lastUpdated"]);
    let last =
        wait_for("a simulated minute", || Some(meter()).filter(|last| seconds(last) >= 60.0));
    let joules = number(&last["totalJoules"]) - number(&first["totalJoules"]);

    lab.kubectl("delete pods --all --grace-period=0 --force");
    wait_until("the pods to go", || running_pods(lab) == 0);
    Trial { nodes, joules_per_second: joules / seconds(&last) }
}

fn running_pods(lab: &Lab) -> u64 {
    let nodes = lab.get("/debug/nodes").json();
    let running = |node: &Value| node["state"]["podsRunning"].as_u64().unwrap();
    nodes["nodes"].as_array().unwrap().iter().map(running).sum()
}
