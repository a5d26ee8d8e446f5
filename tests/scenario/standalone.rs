use std::fs;

use tempfile::TempDir;

use super::{PAIR, check, scenario, shipped, two_jobs};
use crate::harness::{isolated, json_in, number, or_fail, outcome, printed};

fn desk_with(more: &str) -> TempDir {
    let desk = tempfile::tempdir().unwrap();
    fs::write(desk.path().join("pair.yaml"), PAIR).unwrap();
    fs::write(desk.path().join("mine.yaml"), two_jobs("mine", "5m", more)).unwrap();
    desk
}

#[test]
fn every_shipped_scenario_passes_with_all_its_checks_evaluated() {
    let desk = tempfile::tempdir().unwrap();
    let files = fs::read_dir(shipped("")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.is_file()).collect();
    assert_eq!(files.len(), 7);
    for file in files {
        printed(scenario(desk.path(), "run --standalone --strict").arg(&file), 0);
        let summary = json_in(desk.path().join("runs/latest/summary.json"));
        assert_eq!(summary["scenario"].as_str(), file.file_stem().unwrap().to_str());
    }
}

#[test]
fn the_same_file_gives_the_same_bytes_and_no_run_is_overwritten() {
    let desk = tempfile::tempdir().unwrap();
    let run = |out: &str, status| {
        let arguments = format!("run --standalone --out {out}");
        printed(scenario(desk.path(), &arguments).arg(shipped("demo.yaml")), status)
    };
    run("a/run", 0);
    run("b/run", 0);
    assert!(run("a/run", 2).contains("holds a run already"));
    for name in ["otlp/simulator.logs.jsonl", "otlp/simulator.metrics.jsonl", "results/jobs.csv"] {
        let [a, b] =
            ["a/run", "b/run"].map(|it| fs::read(desk.path().join(it).join(name)).unwrap());
        assert!(a == b && !a.is_empty(), "{name}");
    }
}

#[test]
fn a_failing_check_gives_1_and_so_does_evaluating_it_again() {
    let desk = desk_with("assertions: [{name: three, type: jobs, expect: {completed: '== 3'}}]");
    for arguments in ["run mine.yaml --standalone --out out", "evaluate out"] {
        assert!(printed(&mut scenario(desk.path(), arguments), 1).contains("three.completed"));
    }
}

#[test]
fn what_is_invalid_gives_2_and_writes_nothing() {
    let desk = desk_with("colour: red\ndrain: soon");
    for arguments in ["validate mine.yaml", "plan mine.yaml", "run mine.yaml --standalone"] {
        let text = printed(&mut scenario(desk.path(), arguments), 2);
        assert!(text.contains("colour") && text.contains("drain"), "{text}");
    }
    let mut unknown = scenario(desk.path(), "run --standalone --variant shallow");
    assert!(printed(unknown.arg(shipped("cap-cost.yaml")), 2).contains("one of mild, deep"));
    assert!(!desk.path().join("runs").exists());
}

#[test]
fn a_job_that_no_node_admits_is_left_at_the_deadline() {
    let desk = desk_with("      nodeSelector: {rack: none}");
    printed(&mut scenario(desk.path(), "run mine.yaml --standalone --out out"), 2);
    assert_eq!(json_in(desk.path().join("out/run-end.json"))["reason"], "deadline");
    assert_eq!(json_in(desk.path().join("out/run-status.json"))["elapsedSeconds"], 21_600.0);
}

#[test]
fn only_an_extender_or_an_affinity_keeps_performance_jobs_off_eco_nodes() {
    let desk = desk_with(
        "
kwatt: {powerPolicy: static, performanceShare: 0.5}
variants: [{name: plain}, {name: advised, kwatt: {extender: builtin}}]
assertions: [{name: off-eco, type: placement, class: performance, forbidden: [eco], graceSeconds: 0}]",
    );
    printed(&mut scenario(desk.path(), "run mine.yaml --standalone --out out"), 1);
    for (variant, binds) in [("plain", 1.0), ("advised", 0.0)] {
        let summary = json_in(desk.path().join(format!("out/{variant}/summary.json")));
        assert_eq!(number(&check(&summary, "off-eco")["observed"]), binds);
    }
    let mut compare = isolated(env!("CARGO_BIN_EXE_kwatt"), desk.path());
    or_fail(outcome(compare.args(["compare", "out/plain/results", "out/advised/results"])));

    let file = desk.path().join("mine.yaml");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(file, text.replace("workload:", "workload:\n  intent: affinity")).unwrap();
    printed(&mut scenario(desk.path(), "run mine.yaml --standalone --variant plain"), 0);
    assert!(!desk.path().join("runs/latest/advised/run-end.json").exists());
}

#[test]
fn a_long_run_has_its_events_on_several_lines_however_they_are_saved() {
    let desk = desk_with(
        "    - {name: many, count: 600, every: 5s, runtime: 1s, requests: {cpu: 1}}
assertions: [{name: all, type: jobs, expect: {completed: '== 602'}}]",
    );
    printed(&mut scenario(desk.path(), "run mine.yaml --standalone --out out"), 0);
    let read = |name: &str| fs::read_to_string(desk.path().join("out").join(name)).unwrap();
    assert_eq!(read("otlp/simulator.logs.jsonl").lines().count(), 2);

    let summary = read("summary.json");
    for name in ["otlp/simulator.logs.jsonl", "otlp/simulator.metrics.jsonl", "run-end.json"] {
        let windows = format!("\u{feff}{}", read(name).replace('\n', "\r\n"));
        let bytes: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(desk.path().join("out").join(name), bytes).unwrap();
    }
    printed(&mut scenario(desk.path(), "evaluate out"), 0);
    assert_eq!(read("summary.json"), summary);
}
