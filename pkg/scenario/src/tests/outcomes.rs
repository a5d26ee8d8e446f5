//! Summaries, exit codes, comparisons, reports, and folders that are not whole.

use serde_json::json;

use super::*;

const MIXED: &str = r#"assertions:
  - {name: done, type: jobs, expect: {completed: "== 3", failed: "<= 1"}}
  - {name: frugal, type: energy, severity: warn, expect: "< 50 kJ"}
  - {name: twin, type: twinPower, expect: "< 0.1"}
"#;
const VARIANTS: &str = r#"assertions: [{name: done, type: jobs, expect: {completed: "== 3"}}]
variants: [{name: plain}, {name: capped, kwatt: {cpuCap: 50%}}]
"#;

fn error(lab: &Lab) -> String {
    lab.relative(&evaluate(&lab.path("out"), Skipped::Warn).unwrap_err().to_string())
}

#[test]
fn the_summary_has_the_figures_of_the_run() {
    let summary = Lab::played(MIXED).evaluate();
    let expected = json!({
        "schema": "joulie.simcluster.summary/v1",
        "test.suite.name": "trial",
        "test.suite.run.status": "success",
        "exitCode": 0,
        "failures": [],
        "warnings": [
            "frugal: observed 60000, want < 50 kJ (joules of all CPUs and GPUs)",
            "twin: not evaluated (a standalone run has no Joulie)",
        ],
        "runId": "out",
        "git": {"sha": "abc", "dirty": true},
        "startTime": "2027-01-15T08:00:00Z",
        "endTime": "2027-01-15T08:03:20Z",
        "durationsSeconds": {"run": 200.0},
        "jobs": {"total": 6, "notDue": 0, "completed": 3, "failed": 1, "incomplete": 2,
            "stalledEver": 1, "neverScheduled": 2},
        "energy": {"attributedJoules": 6e3, "idleJoules": 54e3, "totalJoules": 6e4,
            "boundary": "cpu packages + gpus", "idleSplit": "requested-cpu share"},
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[key], value, "{key}");
    }
    let same = |figure| json!({"p50": figure, "p95": figure, "max": figure});
    let standard = json!({"jobs": 4, "completed": 1, "throughputJobsPerHour": 18.0,
        "workUnits": {"cpu": 20.0, "gpu": 20.0}, "energyPerJobJoules": 3e3,
        "energyJoules": {"cpu": 500.0, "gpu": 2500.0, "total": 3e3},
        "duration": same(32.0), "queueWait": same(2.0), "slowdown": same(1.5)});
    assert_eq!(summary["classes"]["standard"], standard);
    assert_eq!(summary["assertions"][1]["test.case.name"], "done.failed");
}

#[test]
fn being_strict_fails_what_was_skipped() {
    let lab = Lab::played(MIXED);
    let strict = evaluate(&lab.path("out"), Skipped::Fail).unwrap();
    assert_eq!(strict.exit_code(), 1);
    let shown = strict.to_string();
    assert!(
        shown.contains("failed: twin: not evaluated") && shown.ends_with("trial: failure"),
        "{shown}"
    );
    assert!(lab.read("out/junit.xml").contains(r#"failures="1" errors="0" skipped="0""#));
}

#[test]
fn a_run_that_was_not_carried_out_in_time_exits_with_2() {
    let lab = Lab::played(MIXED);
    lab.end(Reason::Deadline, Mode::Cluster, JoulieState::Absent);
    let summary = lab.evaluate();
    assert_eq!(
        (&summary["test.suite.run.status"], &summary["exitCode"]),
        (&json!("timed_out"), &json!(2))
    );
    assert_eq!(summary["failures"], json!(["2 jobs left at the deadline of 300s"]));

    lab.write("out/otlp/simulator.logs.jsonl", "{\"resourceLo");
    lab.end(Reason::Interrupted, Mode::Cluster, JoulieState::Absent);
    let summary = lab.evaluate();
    assert_eq!(
        (&summary["test.suite.run.status"], &summary["exitCode"]),
        (&json!("aborted"), &json!(2))
    );
    assert_eq!(summary["assertions"][0]["test.case.result.status"], "skipped");
    assert!(lab.read("out/junit.xml").contains("<error message=\"the run was interrupted\">"));
}

#[test]
fn variants_are_compared_and_the_worst_outcome_counts() {
    let metrics = [
        ("energy.total", "< 0.81"),
        ("class.standard.energy", "< 0.79"),
        ("class.performance.throughput", "== 1"),
        ("class.performance.slowdown.p95", "== 1"),
    ];
    let lines = metrics.iter().enumerate().map(|(n, (metric, expect))| {
        format!("  - {{name: c{n}, metric: {metric}, variant: capped, reference: plain, expect: '{expect}'}}\n")
    });
    let lab = Lab::played(&format!("{VARIANTS}compare:\n{}", lines.collect::<String>()));
    let summary = lab.evaluate();
    let statuses = [0, 1, 2, 3].map(|n| &summary["comparisons"][n]["status"]);
    assert_eq!(statuses, ["pass", "fail", "pass", "pass"]);
    let line = "c1: observed 0.8, want < 0.79 (2400.000 (capped) over 3000.000 (plain))";
    assert_eq!((&summary["failures"], &summary["exitCode"]), (&json!([line]), &json!(1)));
    let entry = json!({"name": "capped", "status": "success", "exitCode": 0, "summary": "capped/summary.json"});
    assert_eq!(summary["variants"][1], entry);
    assert_eq!(lab.json("out/capped/summary.json")["runId"], "out-capped");
    assert_eq!(evaluate(&lab.path("out/capped"), Skipped::Warn).unwrap().exit_code(), 0);

    fs::remove_file(lab.path("out/plain/run-end.json")).unwrap();
    let summary = lab.evaluate();
    assert_eq!(
        (&summary["exitCode"], &summary["comparisons"][0]["status"]),
        (&json!(2), &json!("skipped"))
    );
    assert!(summary["failures"][0].as_str().unwrap().starts_with("trial/plain: the run has not"));
}

#[test]
fn settings_that_had_no_effect_are_named_and_not_compared() {
    let lab = Lab::played(
        "variants:
  - {name: off, joulie: {enabled: false}}
  - {name: on, joulie: {set: {a: b}}, simulator: {set: {image.tag: x}}}
compare: [{name: saves, metric: energy.total, variant: on, reference: off, expect: '<= 1'}]\n",
    );
    let summary = lab.evaluate();
    let warnings = json!([
        "trial/on: the joulie block was not applied: the run had no Joulie",
        "trial/on: simulator.set image.tag was not applied: only env.SIM_* is",
        "saves: not evaluated (the variants differ only in settings that were not applied)",
    ]);
    assert_eq!(summary["warnings"], warnings);
    assert_eq!(summary["failures"], json!(["none of the checks could be evaluated"]));
}

#[test]
fn junit_holds_any_text() {
    let odd =
        r#"  - {name: odd, type: jobs, workload: "<a&\"\e\0\uFFFF]]>", expect: {failed: "== 0"}}"#;
    let lab = Lab::played(&format!("{MIXED}{odd}\n"));
    assert!(!evaluate(&lab.path("out"), Skipped::Warn).unwrap().to_string().contains('\u{1b}'));
    let xml = lab.read("out/junit.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let counts =
        ["tests", "failures", "errors", "skipped"].map(|it| document.root_element().attribute(it));
    assert_eq!(counts, ["5", "1", "0", "1"].map(Some));
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.attribute("message").unwrap().contains(r#"<a&"\u{1b}\0\u{ffff}]]>"#));
}

#[test]
fn evaluating_again_changes_nothing_and_keeps_the_runners_samples() {
    let lab = Lab::played(MIXED);
    let capture = Capture { name: "joulie.capture.x".into(), unit: "W".into(), query: "x".into() };
    let series = json!({"metric": {"node": "a"}, "values": [[10, "-1.5"], [25, "NaN"]]});
    lab.folder().record_capture(&capture, &json!({"data": {"result": [series]}})).unwrap();
    let files = || {
        lab.evaluate();
        ["otlp/harness.metrics.jsonl", "otlp/harness.logs.jsonl", "summary.json", "junit.xml"]
            .map(|name| lab.read(&format!("out/{name}")))
    };
    let first = files();
    assert_eq!(first, files());
    let [metrics, logs, ..] = first;
    let metrics: Vec<_> = metrics.lines().collect();
    assert_eq!(metrics.len(), 2);
    assert!(
        metrics[0].contains(r#""name":"joulie.capture.x","unit":"W""#)
            && metrics[0].contains("-1.5")
    );
    assert_eq!(metrics[1].matches("joulie.assertion.source").count(), 7);
    assert_eq!(logs.matches("joulie.scenario.assertion.evaluated").count(), 4);
    assert_eq!(["assertion_failed", "not_evaluated"].map(|it| logs.matches(it).count()), [1, 1]);
}

#[test]
fn a_damaged_file_is_named() {
    let lab = Lab::played(MIXED);
    let files = ["otlp/simulator.logs.jsonl", "otlp/simulator.metrics.jsonl", "run-end.json"];
    for name in files.into_iter().chain(["variant.json", "trace.jsonl", "scenario.effective.yaml"])
    {
        let name = format!("out/{name}");
        let whole = lab.read(&name);
        for length in [0, 1, whole.len() / 3] {
            lab.write(&name, &whole[..length]);
            assert!(
                error(&lab).contains(&name) || name.ends_with("trace.jsonl"),
                "{}",
                error(&lab)
            );
        }
        lab.write(&name, &whole);
    }
    let metrics = lab.read("out/otlp/simulator.metrics.jsonl");
    lab.write("out/otlp/simulator.metrics.jsonl", metrics.lines().next().unwrap());
    assert!(error(&lab).ends_with("its last line is from before the end of the run"));
    let spoilt = metrics.replacen(r#""asInt":"#, r#""asDouble":"NaN","was":"#, 1);
    lab.write("out/otlp/simulator.metrics.jsonl", &spoilt);
    assert!(error(&lab).ends_with("has a value that is not finite"), "{}", error(&lab));
    lab.write("out/variant.json", r#"{"schema": "kwatt.scenario.folder/v2"}"#);
    assert!(error(&lab).ends_with("expected kwatt.scenario.folder/v1"));
    assert!(
        evaluate(&lab.path("none"), Skipped::Warn)
            .unwrap_err()
            .to_string()
            .contains("no run folder")
    );
}
