use std::fs;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use super::{PAIR, check, scenario, shipped, two_jobs};
use crate::harness::{
    Lab, Process, Turn, assert_near, isolated, json_in, number, or_fail, outcome, printed,
    search_path, tool,
};

/// Ends the cluster that a failed test may have left in the run folder `out`.
struct Desk {
    folder: tempfile::TempDir,
    _turn: Turn,
}

impl Desk {
    fn new() -> Self {
        Self { _turn: Turn::wait(), folder: tempfile::tempdir().unwrap() }
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Everything that a scenario starts works in its folder, or below it.
    fn processes(&self) -> usize {
        let (own, all) = (self.path().canonicalize().unwrap(), fs::read_dir("/proc").unwrap());
        let folders = all.flatten().filter_map(|it| fs::read_link(it.path().join("cwd")).ok());
        folders.filter(|folder| folder.starts_with(&own)).count()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        for dir in ["out/cluster", "out/a/cluster"] {
            let mut down = isolated(env!("CARGO_BIN_EXE_kwatt"), self.path());
            let _ = down.args(["cluster", "down", "--dir", dir]).output();
        }
    }
}

#[test]
fn smoke_passes_on_a_cluster_of_its_own_as_it_does_in_virtual_time() {
    let desk = Desk::new();
    for arguments in ["run --speed 200 --strict --out out", "run --standalone --out virtual"] {
        printed(scenario(desk.path(), arguments).arg(shipped("smoke.yaml")), 0);
    }
    assert_eq!(desk.processes(), 0);
    let file = |name: &str| desk.path().join(name);
    assert!(file("out/logs/kube-scheduler.log").exists() && !file("out/cluster").exists());
    let jobs = json_in(file("out/k8s/jobs-end.yaml"));
    let succeeded = jobs["items"].as_array().unwrap().iter().map(|it| &it["status"]["succeeded"]);
    assert_eq!(succeeded.map(number).sum::<f64>(), 9.0);

    // Lag changes when and where a pod runs, but hardly what the GPUs of a lone pod draw.
    let [live, virtual_] = ["out", "virtual"].map(|run| {
        let summary = json_in(file(&format!("{run}/summary.json")));
        number(&summary["classes"]["performance"]["energyJoules"]["gpu"])
    });
    assert_near(live / virtual_, 1.0, 0.05);
}

#[test]
fn an_interrupt_leaves_the_files_and_no_process() {
    let desk = Desk::new();
    fs::write(desk.path().join("pair.yaml"), PAIR).unwrap();
    let text = two_jobs("long", "1h", "variants: [{name: a}, {name: b}]");
    fs::write(desk.path().join("long.yaml"), text).unwrap();
    let mut command = isolated(tool("nohup"), desk.path());
    command.env("PATH", search_path()).arg(env!("CARGO_BIN_EXE_kwatt"));
    command.args("scenario run long.yaml --out out".split(' '));
    let mut run = Process::spawn(&mut command, desk.path().join("output"));
    run.wait_for("the run to begin", |run| run.log().contains("playing 2 jobs").then_some(()));
    assert!(desk.processes() >= 6);

    assert!(run.ignores(Signal::HUP));
    run.signal(Signal::TERM);
    assert_eq!(run.wait().code(), Some(2));
    assert_eq!(desk.processes(), 0);
    assert!(run.log().contains("a: interrupted"));
    for variant in ["a", "b"] {
        assert_eq!(
            json_in(desk.path().join("out").join(variant).join("run-end.json"))["reason"],
            "interrupted"
        );
    }
    assert_eq!(json_in(desk.path().join("out/a/results/summary.json"))["jobs"]["unfinished"], 2);
}

#[test]
fn a_folder_that_has_the_name_of_the_clusters_is_left_alone() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path().join("out/cluster")).unwrap();
    fs::write(desk.path().join("out/cluster/notes"), "mine").unwrap();
    let mut run = scenario(desk.path(), "run --speed 200 --out out");
    assert!(printed(run.arg(shipped("smoke.yaml")), 2).contains("for the cluster: File exists"));
    assert!(desk.path().join("out/cluster/notes").exists());
}

/// Stands in for Joulie's chart: its two CRDs, and a twin whose class is a value.
fn install_joulie(lab: &Lab) {
    let definition = |kind: &str| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.joulie.io")},
            "spec": {
                "group": "joulie.io", "scope": "Cluster", "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": "v1alpha1", "served": true, "storage": true,
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        })
    };
    for kind in ["NodeTwin", "NodeHardware"] {
        fs::create_dir_all(lab.path("chart/crds")).unwrap();
        fs::write(lab.path(&format!("chart/crds/{kind}.yaml")), definition(kind).to_string())
            .unwrap();
    }
    or_fail(outcome(lab.tool("helm").args(["install", "mine", "./chart"])));
}

const TWIN: &str = "
apiVersion: joulie.io/v1alpha1
kind: NodeTwin
metadata: {name: cpu-0}
spec: {nodeName: cpu-0}
status:
  schedulableClass: performance
  powerMeasurement: {source: static, measuredNodePowerW: 200}
  controlStatus: {cpu: {backend: rapl, result: {{ .Values.result }} }}
";

const ON_A_GIVEN_CLUSTER: &str = "
kwatt: {cpuCap: 170W}
joulie: {set: {result: blocked}}
capture:
  prometheus: [{name: joulie.capture.pue, unit: '1', query: joulie_sim_facility_pue}]
assertions:
  # Without the cap it is 1.13.
  - {name: capped, type: latency, metric: slowdown, quantile: 0.5, expect: '> 1.2'}
  - {name: objects, type: objects, expect: {jobsNotComplete: '== 0', controlBlocked: '== 1'}}
  - {name: scraped, type: promql, query: sum(joulie_sim_job_completed_total), expect: '== 2'}
";

#[test]
fn a_given_cluster_is_set_up_sampled_and_left_as_it_was() {
    let files = [
        ("pair.yaml", PAIR),
        ("given.yaml", &two_jobs("given", "5m", ON_A_GIVEN_CLUSTER)),
        (
            "other.yaml",
            &two_jobs("other", "5m", "kwatt: {powerPolicy: static, performanceShare: 1}"),
        ),
        ("chart/Chart.yaml", "{apiVersion: v2, name: joulie, version: 0.1.0}"),
        ("chart/values.yaml", "result: applied"),
        ("chart/templates/twin.yaml", TWIN),
    ];
    let lab = Lab::up("--cluster pair.yaml --speed 200", &files, &[]);
    install_joulie(&lab);
    let run = |arguments: &str, status| {
        printed(scenario(&lab.path(""), arguments).args(["--kubeconfig", "kubeconfig"]), status)
    };
    let cap = || lab.get("/state/cpu-0").json()["state"]["targetCapWatts"].clone();
    let before = cap();

    assert!(run("run other.yaml --out other", 2).contains("power policy is none, expected static"));
    run("run given.yaml --joulie-chart chart --strict --out out", 0);
    assert_eq!(check(&json_in(lab.path("out/summary.json")), "scraped")["observed"], 2.0);
    let samples = fs::read_to_string(lab.path("out/otlp/harness.metrics.jsonl")).unwrap();
    assert!(samples.contains("nodetwin.measured_power") && samples.contains("joulie.capture.pue"));

    assert_eq!(cap(), before);
    assert_eq!(lab.object("nodetwin cpu-0")["status"]["controlStatus"]["cpu"]["result"], "applied");
    assert_eq!(lab.object("jobs --all-namespaces")["items"], json!([]));
    for name in ["trace.jsonl", "..%2F..%2Fkubeconfig"] {
        assert_eq!(lab.get(&format!("/sim/v1/runs/out/files/{name}")).status, 404);
    }
}
