//! Fake Nodes under a real control plane. That is slow to start, so one test tells the whole story.

use serde_json::{Value, json};

use crate::harness::{
    Lab, Launch, Prometheus, Server, assert_near, number, seconds_between, wait_for, wait_until,
};

/// Two EPYC 9654 at 0 % and at 55 % of their measured curve.
const IDLE_W: f64 = 128.0;
const LOADED_W: f64 = 426.0;
/// The cap starts just above the load, so that its way down is short and shows in the power.
const FIRST_CAP_W: f64 = 430.0;
const CAP_W: f64 = 300.0;
const SETTLING_S: f64 = 2.0;

#[test]
fn pods_and_caps_move_the_power_of_a_fake_node() {
    let cluster = Lab::up("--bare", &[], &[]);
    // There is no kubelet, and the controllers would give the Nodes up for lost.
    cluster.stop("kube-controller-manager");
    cluster.apply(&node("n1", "true"));
    cluster.apply(&node("unmanaged", "false"));
    let kwatt = serve(&cluster, Launch::kwatt("serve"));
    let mut prometheus = Prometheus::scraping(&kwatt.address);
    assert_eq!(kwatt.get("/state/unmanaged").status, 404);
    assert_eq!(power(&kwatt.state("n1")), IDLE_W);

    a_scheduled_pod_raises_the_power(&cluster, &kwatt);
    prometheus.wait_for("joulie_sim_node_power_watts", |watts| watts == LOADED_W);
    drop(prometheus);
    a_late_start_finds_the_load_steady(&cluster);
    a_cap_and_a_delete_lower_the_power_and_energy_is_its_integral(&cluster, &kwatt);
    new_hardware_keeps_the_energy_and_the_cap(&cluster, &kwatt);
    a_pod_may_come_before_its_node(&cluster, &kwatt);
    a_deleted_node_is_gone_and_its_energy_stays(&cluster, &kwatt);
    a_cluster_file_gives_the_hardware_of_the_nodes_it_names(&cluster);
}

fn a_scheduled_pod_raises_the_power(cluster: &Lab, kwatt: &Server) {
    // A sidecar of 5 cores, and then an init container of 50 beside it or a container of 20.
    let cpu = |cores| json!({"requests": {"cpu": cores}});
    cluster.apply(&pod(
        "p1",
        json!({
            "nodeSelector": {"joulie.io/managed": "true"},
            "initContainers": [
                {"name": "a", "image": "none", "resources": cpu("5"), "restartPolicy": "Always"},
                {"name": "b", "image": "none", "resources": cpu("5e1")},
            ],
            "containers": [{"name": "c", "image": "none", "resources": cpu("20000m")}],
        }),
    ));
    let pending = state_once(kwatt, "n1", |state| state["byIntentClass"]["standard"] == 1);
    assert_eq!((power(&pending), &pending["podsRunning"]), (IDLE_W, &json!(0)));
    mark_running(cluster, "p1");
    let running = state_once(kwatt, "n1", |state| state["podsRunning"] == 1);
    assert_near(number(&running["cpuUtil"]), 0.55, 1e-12);
    assert_near(power(&running), LOADED_W, 1e-9);
}

fn a_late_start_finds_the_load_steady(cluster: &Lab) {
    let slow = Launch::kwatt("serve").env("SIM_CPU_TELEMETRY_WINDOW_MS", "3600000");
    assert_near(number(&serve(cluster, slow).state("n1")["cpuAvgPowerWatts"]), LOADED_W, 1e-9);
}

fn a_cluster_file_gives_the_hardware_of_the_nodes_it_names(cluster: &Lab) {
    let inventory = "nodes: [{node_name_prefix: rack, replicas: 2, cpu_cores: 7}]";
    cluster.apply(&node("rack-0", "true"));
    let launch = Launch::kwatt("serve --cluster nodes.yaml").file("nodes.yaml", inventory);
    let kwatt = serve(cluster, launch);
    assert_eq!(kwatt.state("rack-0")["cpuCapacityCores"], 7.0);
    assert_eq!(kwatt.get("/state/rack-1").status, 404);
}

fn a_cap_and_a_delete_lower_the_power_and_energy_is_its_integral(cluster: &Lab, kwatt: &Server) {
    let mut samples = vec![kwatt.state("n1")];
    let first = kwatt.read("/debug/energy");
    samples.push(kwatt.state("n1"));

    let answer =
        kwatt.control("n1", json!({"action": "rapl.set_power_cap_watts", "capWatts": CAP_W}));
    assert_eq!((&answer["ok"], &answer["state"]["capWatts"]), (&json!(true), &json!(FIRST_CAP_W)));
    wait_until("the cap to settle", || {
        let state = kwatt.state("n1");
        let age = seconds_between(&state["lastUpdate"], &state["simTime"]);
        let cap = CAP_W + (FIRST_CAP_W - CAP_W) * (-age / SETTLING_S).exp();
        assert_near(number(&state["capWatts"]), cap, 1e-3);
        assert_near(power(&state), cap.min(LOADED_W), 0.01);
        samples.push(state);
        cap < CAP_W + 10.0
    });

    std::thread::scope(|scope| {
        scope.spawn(|| cluster.kubectl("delete pod p1 --wait=false"));
        wait_until("the pod to go", || {
            samples.push(kwatt.state("n1"));
            samples.last().unwrap()["podsRunning"] == 0
        });
    });
    let last = kwatt.read("/debug/energy");
    samples.push(kwatt.state("n1"));
    assert_eq!(power(samples.last().unwrap()), IDLE_W);

    let used = number(&last["byNodeJoules"]["n1"]) - number(&first["byNodeJoules"]["n1"]);
    let total = number(&last["totalJoules"]) - number(&first["totalJoules"]);
    let (low, high) = integral_bounds(&samples, &first["lastUpdated"], &last["lastUpdated"]);
    assert!(low * 0.9999 <= used && used <= high * 1.0001, "{used} J is not in {low}..{high}");
    assert_near(total, used, 1e-6);
}

/// The power only falls, so between two samples it lies between theirs. The bounds are close on an
/// idle machine, and still hold if samples come late on a busy one.
fn integral_bounds(samples: &[Value], from: &Value, to: &Value) -> (f64, f64) {
    let length = seconds_between(from, to);
    let at = |sample: &Value| seconds_between(from, &sample["simTime"]).clamp(0.0, length);
    samples.array_windows().fold((0.0, 0.0), |(low, high), [earlier, later]| {
        let seconds = at(later) - at(earlier);
        (low + power(later) * seconds, high + power(earlier) * seconds)
    })
}

fn new_hardware_keeps_the_energy_and_the_cap(cluster: &Lab, kwatt: &Server) {
    let energy = || number(&kwatt.read("/debug/energy")["byNodeJoules"]["n1"]);
    let before = energy();
    cluster.kubectl("label node n1 joulie.io/hw.gpu-count=2 joulie.io/hw.gpu-model=L40S");
    let state = state_once(kwatt, "n1", |state| state["gpuCapacityDevices"] == 2);
    assert!(energy() > before);
    assert_eq!(state["targetCapWatts"], CAP_W);
    let class = |name| kwatt.metric(&format!(r#"node_class_info{{node="n1",class="{name}"}}"#));
    assert_eq!(class("default+amd-epyc-9654"), Some(0.0));
    assert_eq!(class("default+amd-epyc-9654+nvidia-l40s"), Some(1.0));
}

fn a_pod_may_come_before_its_node(cluster: &Lab, kwatt: &Server) {
    let work = json!({"name": "c", "image": "none", "resources": {"requests": {"cpu": "55"}}});
    for name in ["p2", "garbled"] {
        cluster.apply(&pod(name, json!({"nodeName": "unmanaged", "containers": [work]})));
    }
    cluster.kubectl("annotate pod garbled sim.joulie.io/cpu-util-pct=lots");
    mark_running(cluster, "p2");
    mark_running(cluster, "garbled");
    wait_until("the warning", || kwatt.process.log().contains("skipping pod default/garbled"));

    cluster.kubectl("label node unmanaged --overwrite joulie.io/managed=true");
    wait_until("the node", || kwatt.get("/state/unmanaged").status == 200);
    assert_near(power(&kwatt.state("unmanaged")), LOADED_W, 1e-9);
    cluster.kubectl("label node unmanaged joulie.io/managed-");
    wait_until("the node to go", || kwatt.get("/state/unmanaged").status == 404);
}

fn a_deleted_node_is_gone_and_its_energy_stays(cluster: &Lab, kwatt: &Server) {
    let before = number(&kwatt.read("/debug/energy")["totalJoules"]);
    cluster.kubectl("delete node n1");
    wait_until("the node to go", || kwatt.get("/state/n1").status == 404);
    let energy = kwatt.read("/debug/energy");
    assert!(number(&energy["totalJoules"]) > before);
    assert_eq!(energy["byNodeJoules"], json!({}));
    assert!(!kwatt.get("/metrics").body.contains("node=\""));
    assert_eq!(kwatt.read("/debug/energy")["totalJoules"], energy["totalJoules"]);
}

fn serve(cluster: &Lab, launch: Launch) -> Server {
    let kwatt = launch
        .env("KUBECONFIG", cluster.kubeconfig())
        .env("SIM_NODE_SELECTOR", "joulie.io/managed=true")
        .env("SIM_DEFAULT_CAP_W", FIRST_CAP_W.to_string())
        .env("SIM_CPU_CAP_APPLY_TAU_MS", (SETTLING_S * 1e3).to_string())
        .serve();
    wait_until("the first lists", || kwatt.get("/readyz").status == 200);
    kwatt
}

fn node(name: &str, managed: &str) -> String {
    let labels = json!({
        "joulie.io/managed": managed,
        "joulie.io/hw.cpu-model": "AMD_EPYC_9654",
        "joulie.io/hw.cpu-cores": "100",
    });
    let room = json!({"cpu": "100", "memory": "64Gi", "pods": "110"});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": room, "allocatable": room},
    })
    .to_string()
}

fn pod(name: &str, spec: Value) -> String {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}).to_string()
}

/// What a kubelet would do.
fn mark_running(cluster: &Lab, pod: &str) {
    let patch = json!({"status": {"phase": "Running"}});
    cluster.kubectl(&format!("patch pod {pod} --subresource=status --patch={patch}"));
}

#[track_caller]
fn state_once(kwatt: &Server, node: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for("a node's state to change", || Some(kwatt.state(node)).filter(&holds))
}

fn power(state: &Value) -> f64 {
    number(&state["cpuInstantPowerWatts"])
}
