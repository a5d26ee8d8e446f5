//! `kwatt cluster`, from the starts that must fail to the end of one that works.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use super::harness::{Lab, Process, assert_fails, isolated, outcome, tool, wait_until};

const INVENTORY: &str = "
nodes:
  - {node_name_prefix: rack, replicas: 2, cpu_cores: 7}
  - {node_name: render, profile: nvidia-l40s-4gpu}
";
const GPU_POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: frame}
spec:
  containers: [{name: work, image: none, resources: {limits: {nvidia.com/gpu: 1}}}]
";

#[test]
fn a_cluster_comes_up_whole_or_not_at_all_and_leaves_nothing_running() {
    let lab = Lab::with_files(&[
        ("nodes.yaml", INVENTORY),
        ("bad.yaml", "nodes:\n  - {node_name: a, cpu_cores: lots}\n"),
        ("vast.yaml", "nodes: [{replicas: 10001}]"),
        ("dying/kube-apiserver", "#!/bin/sh\necho my last words >&2\nexit 3\n"),
        ("stalling/kube-apiserver", "#!/bin/sh\necho stalling\nexec sleep 600\n"),
    ]);
    bad_input_starts_nothing(&lab);
    missing_programs_are_named(&lab);
    a_program_that_dies_undoes_the_start(&lab);
    an_interrupt_undoes_the_start(&lab);

    up_returns_when_pods_can_be_scheduled(&lab);
    a_second_up_is_refused(&lab);
    status_shows_a_crash_and_the_component_returns(&lab);
    down_ends_everything_and_keeps_the_users_files(&lab);
}

fn bad_input_starts_nothing(lab: &Lab) {
    for (flags, status, complaint) in [
        ("--cluster bad.yaml", 1, "bad.yaml:2: nodes[0].cpu_cores is \"lots\""),
        ("--cluster absent.yaml", 1, "absent.yaml"),
        ("--cluster vast.yaml", 1, "vast.yaml has 10001 nodes"),
        ("--speed 0", 2, "--speed"),
        ("--power-policy thrifty", 2, "--power-policy"),
        ("--extender nowhere", 2, "expected builtin, or a URL"),
        ("--bare --extender builtin", 2, "--bare leaves out"),
    ] {
        assert_fails(&mut lab.cluster_command(&format!("up {flags}")), status, complaint);
    }
    assert!(!lab.path("logs").exists());
}

fn missing_programs_are_named(lab: &Lab) {
    // Away from its checkout, kwatt has only PATH to go by.
    let elsewhere = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let bin = elsewhere.path().join("bin");
    fs::create_dir(&bin).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_kwatt"), bin.join("kwatt")).unwrap();
    for program in ["kube-apiserver", "kube-controller-manager"] {
        symlink(tool(program), bin.join(program)).unwrap();
    }
    let mut up = isolated(bin.join("kwatt"), &lab.path(""));
    up.args(["cluster", "up", "--dir=."]).env("PATH", bin);
    assert_fails(&mut up, 1, ".tools/bin: etcd, kube-scheduler\n");
    assert_fails(&mut up, 1, "install -c conda-forge etcd kubernetes-server\n");
    assert!(!lab.path("logs").exists());
}

fn a_program_that_dies_undoes_the_start(lab: &Lab) {
    let failure = outcome(&mut up_with_api_server_of(lab, "dying")).unwrap_err();
    assert!(failure.contains("kube-apiserver has ended"), "{failure}");
    assert!(failure.contains("my last words"), "{failure}");
    assert_nothing_is_left(lab);
}

fn an_interrupt_undoes_the_start(lab: &Lab) {
    let mut up = Process::spawn(&mut up_with_api_server_of(lab, "stalling"), lab.path("up.log"));
    up.wait_for("the API server stalls", |_| lab.log("kube-apiserver").find("stalling"));
    assert_eq!(processes_in(&lab.path("control-plane")).len(), 2);
    assert_fails(&mut lab.cluster_command("down"), 1, "another `kwatt cluster` command is at work");
    up.signal(Signal::INT);
    assert_eq!(up.wait().code(), Some(1));
    assert!(up.log().ends_with("error: interrupted\n"), "{}", up.log());
    assert_nothing_is_left(lab);
}

fn up_returns_when_pods_can_be_scheduled(lab: &Lab) {
    let mut up = lab.cluster_command("up --cluster nodes.yaml");
    let hints = outcome(up.env("SIM_EVENT_BUFFER", "1")).unwrap();
    assert!(hints.contains(&lab.url()) && hints.contains("export KUBECONFIG=/"), "{hints}");

    // None of this may need a wait.
    for node in ["rack-0", "rack-1"] {
        assert_eq!(lab.get(&format!("/telemetry/{node}")).status, 200);
        assert_eq!(lab.get(&format!("/state/{node}")).json()["state"]["cpuCapacityCores"], 7.0);
    }
    assert_eq!(lab.get("/debug/events").json()["count"], 1);
    lab.apply(GPU_POD);
    wait_until("the pod to run", || lab.object("pod frame")["status"]["phase"] == "Running");
    assert_eq!(lab.object("pod frame")["spec"]["nodeName"], "render");

    let from_anywhere = outcome(lab.tool("kubectl").current_dir("/").args(["get", "crds"]));
    assert!(from_anywhere.unwrap().contains("clusterspecs.sim.joulie.io"));
    for secret in ["kubeconfig", "control-plane"] {
        assert_eq!(lab.path(secret).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

fn a_second_up_is_refused(lab: &Lab) {
    assert_fails(&mut lab.cluster_command("up --bare"), 1, "already up");
    let status = outcome(&mut lab.cluster_command("status")).unwrap();
    assert_eq!(status.matches("up, pid").count(), 5, "{status}");
    assert!(status.contains("3 of 3 Ready"), "{status}");
}

fn status_shows_a_crash_and_the_component_returns(lab: &Lab) {
    lab.stop("kwatt");
    assert_fails(&mut lab.cluster_command("status"), 1, "down: kwatt.");
    lab.start("kwatt");
    let cap = json!({"action": "rapl.set_power_cap_watts", "capWatts": 100});
    wait_until("kwatt to take a cap", || lab.post("/control/rack-0", &cap).status == 200);
    outcome(&mut lab.cluster_command("status")).unwrap();
}

fn down_ends_everything_and_keeps_the_users_files(lab: &Lab) {
    assert_eq!(processes_in(&lab.path("")).len(), 5);
    let down = || outcome(&mut lab.cluster_command("down")).unwrap();
    assert!(down().starts_with("The cluster is down"));
    assert_nothing_is_left(lab);
    assert!(lab.log("kwatt").contains("shutting down"));
    assert!(lab.path("debug/energy.json").exists() && lab.path("nodes.yaml").exists());
    assert!(down().starts_with("No cluster is up"));
    assert_fails(&mut lab.cluster_command("status"), 1, "no cluster is up");
}

/// `up`, with a folder for a PATH in which the API server is a script and the rest are real.
fn up_with_api_server_of(lab: &Lab, folder: &str) -> Command {
    let bin = lab.path(folder);
    fs::set_permissions(bin.join("kube-apiserver"), Permissions::from_mode(0o700)).unwrap();
    for program in ["etcd", "kube-controller-manager", "kube-scheduler"] {
        symlink(tool(program), bin.join(program)).unwrap();
    }
    let mut up = lab.cluster_command("up");
    up.env("PATH", bin);
    up
}

#[track_caller]
fn assert_nothing_is_left(lab: &Lab) {
    assert_eq!(processes_in(&lab.path("")), [""; 0]);
    for name in ["control-plane", "kubeconfig", "url"] {
        assert!(!lab.path(name).exists(), "{name} is left");
    }
}

/// The names of the processes that work in a folder, by the kernel's account and not by kwatt's.
fn processes_in(folder: &Path) -> Vec<String> {
    let folder = folder.canonicalize().unwrap();
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    processes
        .filter(|process| process.join("cwd").read_link().is_ok_and(|it| it.starts_with(&folder)))
        .filter_map(|process| fs::read_to_string(process.join("comm")).ok())
        .collect()
}
