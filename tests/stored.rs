//! What an earlier kwatt has stored still opens, and what a later one has stored is refused.
//!
//! `tests/data/stored/README.md` lists the samples. None is ever made anew.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::emulate::harness::*;

/// A copy of all the samples, in which kwatt runs.
struct Shelf(TempDir);

impl Shelf {
    fn new() -> Self {
        let shelf = Self(tempfile::tempdir().unwrap());
        copy(&in_repository("tests/data/stored"), shelf.0.path());
        shelf
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The arguments are split at spaces.
    fn kwatt(&self, arguments: &str) -> Command {
        let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), self.0.path());
        command.args(arguments.split_whitespace());
        command
    }

    /// With the file in the `later` version, the command must fail and name that.
    #[track_caller]
    fn refuses(&self, arguments: &str, status: i32, file: &str, versions: [&str; 2]) {
        with_later(&self.path(file), versions, || printed(&mut self.kwatt(arguments), status));
    }
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match (entry.path(), to.join(entry.file_name())) {
            (from, to) if from.is_dir() => copy(&from, &to),
            (from, to) => drop(fs::copy(from, to).unwrap()),
        }
    }
}

/// Gives `file` a later version for the time of a `refusal`. That must name the file and what is
/// expected of it, and leave it as it is.
#[track_caller]
fn with_later(file: &Path, [first, later]: [&str; 2], refusal: impl FnOnce() -> String) {
    let original = fs::read(file).unwrap();
    let at = original.windows(first.len()).position(|it| it == first.as_bytes()).unwrap();
    let changed = [&original[..at], later.as_bytes(), &original[at + first.len()..]].concat();
    replace(file, &changed);

    let (said, name) = (refusal(), file.file_name().unwrap().to_str().unwrap());
    let version = first.rsplit([' ', ':']).next().unwrap();
    assert!(said.contains(name) && said.contains(&format!("expected {version}")), "{said}");
    assert!(fs::read(file).unwrap() == changed);
    replace(file, &original);
}

/// Some of a node's files are read-only.
fn replace(file: &Path, content: impl AsRef<[u8]>) {
    fs::remove_file(file).unwrap();
    fs::write(file, content).unwrap();
}

/// What a server says that must not start.
#[track_caller]
fn refusal_of(launch: Launch) -> String {
    let (status, said, _) = launch.finish();
    assert_eq!(status, Some(1), "{said}");
    said
}

#[track_caller]
fn assert_says(said: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "{phrase} in\n{said}"));
}

#[test]
fn results() {
    let shelf = Shelf::new();
    let story = printed(&mut shelf.kwatt("explain results 3"), 0);
    assert_says(&story, &["50.0s from 100 s, resources", "node-0, node-1", "11.92 Wh"]);

    let compare = "compare results sweep/runs/1-5/seed-0 --out compared";
    assert_says(&printed(&mut shelf.kwatt(compare), 0), &["42.98 Wh", "44.31 Wh", "+3.1 %"]);
    assert!(shelf.path("compared/report.html").exists());

    for command in ["explain results 3", compare] {
        let versions = ["kwatt.summary/v1", "kwatt.summary/v2"];
        shelf.refuses(command, 1, "results/summary.json", versions);
    }
}

#[test]
fn a_sweeps_file_and_its_folder() {
    let shelf = Shelf::new();
    let merge = "sweep --merge sweep --out merged";
    assert_says(&printed(&mut shelf.kwatt(merge), 0), &["42.98 Wh", "44.31 Wh", "+3.1 %"]);
    printed(&mut shelf.kwatt("sweep sweep.yaml --out fresh"), 0);
    let cells = |folder: &str| json_in(shelf.path(folder).join("plan.json"))["cells"].take();
    assert_eq!(cells("fresh"), cells("sweep"));

    shelf.refuses(merge, 1, "sweep/plan.json", ["kwatt.sweep-plan/v1", "kwatt.sweep-plan/v2"]);
    let versions = ["kwatt.sweep-file/v1", "kwatt.sweep-file/v2"];
    shelf.refuses("sweep sweep.yaml --out other", 1, "sweep.yaml", versions);
}

#[test]
fn a_scenario_and_its_folder() {
    let shelf = Shelf::new();
    printed(&mut shelf.kwatt("scenario evaluate scenario --strict"), 0);
    let summary = json_in(shelf.path("scenario/summary.json"));
    let observed = |check: usize| number(&summary["assertions"][check]["observed"]);
    assert_eq!([observed(0), observed(1).round()], [1.0, 1_720.0]);

    for (file, versions) in [
        ("scenario/variant.json", ["kwatt.scenario.folder/v1", "kwatt.scenario.folder/v2"]),
        ("scenario/scenario.effective.yaml", ["schemaVersion: 1", "schemaVersion: 2"]),
    ] {
        shelf.refuses("scenario evaluate scenario", 2, file, versions);
    }
}

#[test]
fn a_cluster_spec() {
    let shelf = Shelf::new();
    assert_says(&printed(&mut shelf.kwatt("spec render-nodes one.yaml"), 0), &["name: cpu-0"]);
    let versions = ["sim.joulie.io/v1alpha1", "sim.joulie.io/v2"];
    shelf.refuses("spec validate one.yaml", 1, "one.yaml", versions);
}

#[test]
fn a_state_folder() {
    let shelf = Shelf::new();
    let launch = || {
        let launch = Launch::kwatt("serve --offline --speed 0.001 --cluster one.yaml");
        launch
            .file("one.yaml", include_str!("data/stored/one.yaml"))
            .env("SIM_STATE_DIR", shelf.path("state"))
    };
    let file = shelf.path("state/state.json");
    with_later(&file, ["kwatt.state/v1", "kwatt.state/v2"], || refusal_of(launch()));

    let server = launch().serve();
    let energy = || server.get("/debug/energy");
    wait_until("the server", || energy().status == 200);
    assert_near(number(&energy().json()["totalJoules"]), 127_372.0, 50.0);
    assert_eq!(server.state("cpu-0")["targetCapWatts"], 200.0);
}

#[test]
fn a_clusters_record() {
    let shelf = Shelf::new();
    let said = printed(&mut shelf.kwatt("cluster status --dir cluster"), 1);
    assert_says(&said, &["down: etcd, kube-apiserver, kube-controller-manager, kube-scheduler."]);

    let (down, record) =
        ("cluster down --dir cluster", "cluster/control-plane/kwatt-processes.json");
    shelf.refuses(down, 1, record, ["kwatt.cluster/v1", "kwatt.cluster/v2"]);
    assert_says(&printed(&mut shelf.kwatt(down), 0), &["The cluster is down"]);
    assert!(!shelf.path("cluster/control-plane").exists());
}

#[test]
fn a_calibration_sweep() {
    let shelf = Shelf::new();
    or_fail(outcome(Command::new(tool("gzip")).arg("-d").arg(shelf.path("calibration.jsonl.gz"))));
    let fit = "calibrate fit --profile small --out-dir profiles --name again calibration.jsonl";
    let versions = ["kwatt.calibration/v1", "kwatt.calibration/v2"];
    shelf.refuses(fit, 1, "calibration.jsonl", versions);

    printed(&mut shelf.kwatt(fit), 0);
    let profile = fs::read_to_string(shelf.path("profiles/again.yaml")).unwrap();
    assert_says(&profile, &["idlePkgW: {v: 27.0,", "wattsPerSocket: {v: 13.5,"]);
}

#[test]
fn a_fitted_profile() {
    let shelf = Shelf::new();
    let run = |status| {
        let mut run = shelf.kwatt("run log.swf --nodes 2 --profile small-measured --out out");
        printed(run.env("SIM_PROFILES_DIR", "profiles"), status)
    };
    let file = shelf.path("profiles/small-measured.yaml");
    with_later(&file, ["schemaVersion: 1", "schemaVersion: 2"], || run(1));

    run(0);
    let idle = number(&json_in(shelf.path("out/summary.json"))["settings"]["idle_power_w"]);
    assert_near(idle, 2.0 * 2.0 * (27.0 + 13.5), 0.01);
}

/// The sample is what a kill has left of a FUSE root, so its journal is ahead of its ledgers.
#[test]
fn a_root_of_node_trees() {
    let (sample, root) = (in_repository("pkg/emulate/samples/root-v1"), Root::new());
    let spec = fs::read_to_string(sample.join("spec.yaml")).unwrap();
    let launch = |root: &Root| root.launch(&spec, "--speed 0.001");
    copy(&sample, root.path());
    let marker = root.path().join("gpu-0/state/hwemu.json");
    fs::remove_file(&marker).unwrap();
    for (file, versions) in [
        (".counters", ["kwatt.counters/v1", "kwatt.counters/v2"]),
        ("facility-ledger.json", [r#""schemaVersion":1"#, r#""schemaVersion":2"#]),
        ("gpu-0/state/ledger.json", [r#""schemaVersion":1"#, r#""schemaVersion":2"#]),
    ] {
        with_later(&root.path().join(file), versions, || refusal_of(launch(&root)));
    }

    // The digest changes with any figure of the profile, which is no change of format.
    let digest = json_in(&marker)["profileDigest"].take();
    let stored = fs::read_to_string(sample.join("gpu-0/state/hwemu.json")).unwrap();
    replace(&marker, stored.replace("sha256:any", digest.as_str().unwrap()));
    let versions = [r#""schemaVersion": 1"#, r#""schemaVersion": 2"#];
    with_later(&marker, versions, || refusal_of(launch(&root)));

    let emulator = Emulator::start(launch(&root), root);
    let limits: [Value; 2] = ["cpu0", "gpu1"].map(|id| emulator.component("gpu-0", id));
    assert_eq!(limits.map(|it| number(&it["limitW"])), [100.0, 300.0]);
    assert_near(number(&node(&emulator.snapshot(), "gpu-0")["host"]["energyJ"]), 50_718.0, 500.0);

    the_gpu_tools_read_their_list(&emulator.kill());
}

fn the_gpu_tools_read_their_list(root: &Root) {
    let list = root.path().join("gpu-0/state/tools.json");
    replace(&list, include_str!("data/stored/tools.json"));
    let smi = |status| {
        printed(isolated(root.path().join("gpu-0/bin/nvidia-smi"), root.path()).arg("-L"), status)
    };
    assert_eq!(smi(0).matches("H100").count(), 4);
    with_later(&list, [r#""schemaVersion": 1"#, r#""schemaVersion": 2"#], || smi(1));
}
