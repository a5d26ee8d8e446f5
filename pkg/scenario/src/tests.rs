//! Scenarios in a folder of their own, and a run with known figures to judge.

mod checks;
mod outcomes;
mod planning;
mod validation;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kwatt_formats::Variables;
use kwatt_model::{Joules, Span, Time, Work};
use kwatt_physics::Parts;
use kwatt_telemetry::otlp::Resource;
use kwatt_workload::otlp::Export;
use kwatt_workload::{Answer, Failure, PodPhase, Run, Sighting, Target, Usage};
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::folder::write;
use crate::*;

const CLUSTER: &str = include_str!("../../../simcluster/clusters/small.yaml");
const HEAD: &str = "schemaVersion: 1\nname: trial\ncluster: {spec: small.yaml}\nduration: 1m\n";
const JOBS: &str = "\
drain: 4m
workload:
  stallReport: 1m
  jobs:
    - {name: fast, class: performance, count: 2, every: 10s, requests: {cpu: 2}, runtime: 20s}
    - {name: slow, count: 2, every: 10s, requests: {cpu: 1}, gpus: {count: 1}, runtime: 20s}
    - {name: pair, pods: 2, gang: true, requests: {cpu: 1}, runtime: 20s}
";
const START: Time = Time::from_secs(1_800_000_000);

struct Lab(TempDir);

impl Lab {
    /// With `trial.yaml`, which is [`HEAD`] and the `rest`.
    fn new(rest: &str) -> Self {
        let lab = Self(TempDir::new().unwrap());
        lab.write("small.yaml", CLUSTER);
        lab.write("trial.yaml", &format!("{HEAD}{rest}"));
        lab
    }

    /// With [`JOBS`] and the `rest`, played standalone until it stalled.
    fn played(rest: &str) -> Self {
        let lab = Self::new(&format!("{JOBS}{rest}"));
        let valid = lab.validate().unwrap();
        for (variant, factor) in lab.plan().variants.iter().zip([1.0, 0.8]) {
            play(&valid.scenario, &variant.folder, factor);
            variant
                .folder
                .record_end(&end(Reason::Stalled, Mode::Standalone, JoulieState::Absent))
                .unwrap();
        }
        lab
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        write(&self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Json {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn validate(&self) -> Result<Valid, String> {
        let valid = validate(&self.path("trial.yaml"), None, &Variables::default());
        valid.map_err(|violations| self.relative(&violations.to_string()))
    }

    fn relative(&self, text: &str) -> String {
        let real = self.0.path().canonicalize().unwrap();
        let without = |text: &str, dir: &Path| text.replace(&format!("{}/", dir.display()), "");
        without(&without(text, &real), self.0.path())
    }

    fn plan(&self) -> Plan {
        let git = Git { sha: "abc".into(), dirty: true };
        plan(&self.validate().unwrap(), &self.path("out"), &git).unwrap()
    }

    fn folder(&self) -> Folder {
        Folder(self.path("out"))
    }

    fn end(&self, reason: Reason, mode: Mode, joulie: JoulieState) {
        self.folder().record_end(&end(reason, mode, joulie)).unwrap();
    }

    /// The summary at the top.
    fn evaluate(&self) -> Json {
        let evaluation = evaluate(&self.path("out"), Skipped::Warn).unwrap();
        let summary = self.json("out/summary.json");
        assert_eq!(summary["exitCode"], evaluation.exit_code());
        summary
    }
}

fn end(reason: Reason, mode: Mode, joulie: JoulieState) -> End {
    End { reason, at: START, mode, joulie, notes: Vec::new() }
}

fn parts(cpu: f64, gpu: f64) -> Parts<Joules> {
    Parts { cpu: Joules(cpu), gpu: Joules(gpu), platform: Joules(1e6) }
}

/// Tells the engine of live runs this story, and keeps the files that it makes of it. `slow-1-0`
/// fails, and `pair-0-0` waits for its gang until the end at 200 s. All energy is times `factor`.
fn play(scenario: &Scenario, folder: &Folder, factor: f64) {
    let story = [
        // The job, its node and that node's profile; when it was bound and ended; its joules.
        ("fast-0-0", "cpu-0", "performance", 1, Some((21, 1_000.0, 0.0))),
        ("slow-0-0", "gpu-0", "eco", 2, Some((32, 500.0, 2_500.0))),
        ("pair-0-0", "cpu-1", "eco", 5, None),
        ("fast-1-0", "cpu-1", "performance", 13, Some((35, 2_000.0, 0.0))),
    ];
    let watts = [("cpu-0", 100.0, 0.0), ("cpu-1", 50.0, 0.0), ("gpu-0", 50.0, 100.0)];

    let options = scenario.workload.options.resolve(&Variables::default()).unwrap();
    let jobs = trace::read_jobs(&folder.trace(), 1.0).unwrap();
    let plan =
        kwatt_workload::Plan::new("run".into(), options, Target::default(), Time::ZERO, jobs);
    let plan = Arc::new(plan.unwrap());
    let pod = |id: &str| plan.pods.iter().position(|pod| pod.id == id).unwrap();
    let mut run = Run::new(plan.clone());
    while let Some(due) = run.next_release() {
        run.release(due);
        while let Some(group) = run.take_create() {
            run.created(group, due, Answer::Done);
        }
    }
    for (id, node, tier, bound, ending) in story {
        let (tier_label, phase) = (Some(tier), PodPhase::Running);
        let seen =
            Sighting { name: id, uid: id, node, tier_label, phase, is_marked_complete: false };
        run.observe(pod(id), Span::from_secs(bound), seen);
        if let Some((ended, cpu, gpu)) = ending {
            let usage = Usage { left: Work::default(), energy: parts(cpu * factor, gpu * factor) };
            run.finish_work(pod(id), Span::from_secs(ended), usage);
            run.confirm(pod(id), Span::from_secs(ended), true);
        }
    }
    run.lose(pod("slow-1-0"), Span::from_secs(40), Failure::PodDeleted);
    for seconds in [50, 100, 190] {
        run.check_stalls(Span::from_secs(seconds), |_| None);
    }

    let simulator = &Resource::from_variables(&Variables::default());
    let mut metrics = Vec::new();
    for seconds in [100, 200] {
        let (elapsed, scale) = (Span::from_secs(seconds), seconds as f64 * factor);
        if seconds == 200 {
            run.abort(elapsed);
        }
        let nodes = &BTreeMap::from(watts.map(|(name, cpu, gpu)| {
            (name.into(), ("profile".into(), parts(cpu * scale, gpu * scale)))
        }));
        let export = Export {
            simulator,
            plan: &plan,
            progress: run.progress(),
            started: START,
            elapsed,
            nodes,
        };
        metrics.extend(export.metrics().line);
        let lines: Vec<_> = export.logs(&[]).flat_map(|document| document.line).collect();
        write(&folder.simulator_logs(), lines).unwrap();
    }
    write(&folder.simulator_metrics(), metrics).unwrap();
}
