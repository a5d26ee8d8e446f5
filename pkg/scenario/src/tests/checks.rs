//! Each type of assertion: where it passes, where it fails, and where it has nothing to go by.

use serde_json::json;

use super::*;

/// A played run whose assertions have these keys, and numbers for names.
fn lab_with(assertions: impl IntoIterator<Item = String>) -> Lab {
    let lines = assertions.into_iter().enumerate();
    let lines = lines.map(|(number, keys)| format!("  - {{name: a{number}, {keys}}}\n"));
    Lab::played(&format!("assertions:\n{}", lines.collect::<String>()))
}

/// Holds each assertion, in which `?` stands for the comparator, to its figure from both sides.
fn assert_figures(prepare: impl Fn(&Lab), cases: &[(&str, f64)]) {
    let lab = lab_with(cases.iter().flat_map(|(keys, figure)| {
        ["<", ">"].map(|sign| keys.replace('?', &format!("'{sign} {}'", figure + 1e-6)))
    }));
    prepare(&lab);
    let summary = lab.evaluate();
    for (place, (keys, figure)) in cases.iter().enumerate() {
        let [below, above] = [0, 1].map(|side| &summary["assertions"][2 * place + side]);
        let observed = below["observed"].as_f64().unwrap_or(f64::NAN);
        assert!((observed - figure).abs() < 1e-9, "{keys}: {below}");
        assert_eq!([below, above].map(|it| &it["test.case.result.status"]), ["pass", "fail"]);
    }
    assert_eq!(summary["exitCode"], 1);
    assert_eq!(summary["failures"].as_array().unwrap().len(), cases.len());
}

/// Each assertion has this `status` and no figure, although any figure would pass.
fn assert_unseen(prepare: impl Fn(&Lab), status: &str, cases: &[(&str, &str)]) {
    let lab = lab_with(cases.iter().map(|(keys, _)| keys.replace('?', "'>= 0'")));
    prepare(&lab);
    let summary = lab.evaluate();
    for (place, (keys, reason)) in cases.iter().enumerate() {
        let check = &summary["assertions"][place];
        assert_eq!(check["test.case.result.status"], status, "{keys}: {check}");
        assert!(check["observed"].is_null());
        assert!(check["message"].as_str().unwrap().contains(reason), "{keys}: {check}");
    }
    assert_eq!(summary["test.suite.run.status"], "failure");
}

fn with_joulie(lab: &Lab) {
    lab.end(Reason::Stalled, Mode::Cluster, JoulieState::AsFound);
}

#[test]
fn jobs_are_counted_by_filter() {
    let cases = [
        ("type: jobs, expect: {completed: ?}", 3.0),
        ("type: jobs, expect: {completedFraction: ?}", 0.5),
        ("type: jobs, class: standard, expect: {completedFraction: ?}", 0.25),
        ("type: jobs, workload: slow, expect: {failed: ?}", 1.0),
        ("type: jobs, expect: {incomplete: ?}", 2.0),
        ("type: jobs, filter: {nodeProfile: eco}, expect: {incomplete: ?}", 1.0),
    ];
    assert_figures(|_| (), &cases);
}

#[test]
fn latencies_are_quantiles_of_completed_jobs() {
    let cases = [
        ("type: latency, metric: duration, quantile: 0.5, expect: ?", 25.0),
        ("type: latency, metric: duration, quantile: 0.75, expect: ?", 28.5),
        ("type: latency, metric: queueWait, quantile: max, expect: ?", 3.0),
        ("type: latency, class: performance, metric: runTime, quantile: 0.5, expect: ?", 21.0),
        ("type: latency, nodeProfile: eco, metric: slowdown, quantile: 1, expect: ?", 1.5),
        (
            "type: latency, workload: slow, metric: slowdown, quantile: 0.5, \
             reference: {class: performance}, expect: ?",
            1.5 / 1.05,
        ),
    ];
    assert_figures(|_| (), &cases);
}

#[test]
fn stalls_and_events_are_counted() {
    let cases = [
        ("type: stall, expect: {gangIncomplete: ?}", 1.0),
        ("type: stall, expect: {noProgress: ?}", 0.0),
        ("type: stall, expect: {runStalled: ?}", 1.0),
        ("type: events, event: joulie.sim.job.scheduled, expect: ?", 4.0),
        (
            "type: events, event: joulie.sim.job.scheduled, where: {k8s.node.name: cpu-1}, expect: ?",
            2.0,
        ),
        (
            "type: events, event: joulie.sim.job.submitted, where: {joulie.sim.gang: true}, expect: ?",
            2.0,
        ),
        (
            "type: events, event: joulie.sim.job.completed, where: {joulie.sim.job.run_time: 30}, expect: ?",
            1.0,
        ),
        (
            "type: events, event: joulie.sim.run.started, where: {joulie.sim.run.jobs: 6, joulie.sim.run.id: run}, expect: ?",
            1.0,
        ),
    ];
    assert_figures(|_| (), &cases);
}

#[test]
fn energy_is_that_of_the_last_export() {
    let cases = [
        ("type: energy, expect: ?", 60_000.0),
        ("type: energy, scope: total, hwType: gpu, expect: ?", 20_000.0),
        ("type: energy, scope: 'class:standard', hwType: cpu, expect: ?", 500.0),
        ("type: energy, scope: 'class:idle', expect: ?", 54_000.0),
        ("type: energy, scope: 'class:performance', perJob: true, expect: ?", 1_500.0),
        ("type: energy, scope: 'node:cpu-1', perJob: true, expect: ?", 10_000.0),
        ("type: energy, perJob: true, expect: ?", 20_000.0),
    ];
    assert_figures(|_| (), &cases);
}

#[test]
fn a_bind_is_excused_while_the_nodes_class_is_new() {
    // cpu-1 was seen as an eco node 8 s before fast-1-0 came.
    let cases = [
        ("type: placement, class: performance, forbidden: [eco, draining], expect: ?", 0.0),
        ("type: placement, class: standard, forbidden: [eco], expect: ?", 2.0),
        ("type: placement, class: performance, forbidden: [performance], expect: ?", 1.0),
        ("type: placement, forbidden: [performance], graceSeconds: 8, expect: ?", 2.0),
    ];
    assert_figures(|_| (), &cases);
}

/// Samples at these seconds of the run, in which `cpu-0` and `cpu-1` have these watts.
fn record_twins(lab: &Lab, samples: &[(i64, f64, f64)]) {
    with_joulie(lab);
    for &(seconds, first, second) in samples {
        let twins = [("cpu-0", first), ("cpu-1", second)].map(|(name, watts)| {
            json!({"metadata": {"name": name}, "status": {
                "schedulableClass": if name == "cpu-1" { "draining" } else { "performance" },
                "powerMeasurement": {"source": "prometheus", "measuredNodePowerW": watts},
            }})
        });
        let at = START + Span::from_secs(seconds);
        lab.folder().record_twins(at, &json!({"items": twins})).unwrap();
    }
}

#[test]
fn twins_are_held_to_the_true_power_and_tell_what_labels_do_not() {
    let samples = [(0, 0.0, 0.0), (45, 200.0, 50.0), (110, 110.0, 50.0), (180, 80.0, 65.0)];
    let cases = [
        ("type: twinPower, expect: ?", 0.285),
        ("type: twinPower, quantile: 0.5, nodes: [cpu-0], tolerance: 0.1, expect: ?", 0.15),
        ("type: twinPower, quantile: max, warmup: 0s, expect: ?", 1.0),
        (
            "type: placement, class: performance, forbidden: [draining], graceSeconds: 5, expect: ?",
            1.0,
        ),
        ("type: placement, class: performance, forbidden: [draining], expect: ?", 0.0),
    ];
    assert_figures(|lab| record_twins(lab, &samples), &cases);
}

#[test]
fn objects_are_counted_in_the_last_snapshot() {
    let ours = json!({"name": "ours", "labels": {kwatt_workload::RUN_LABEL: "x"}});
    let job = |status| json!({"metadata": ours, "status": {"conditions": [{"type": "Complete", "status": status}]}});
    let pod = |metadata: &Json, node| json!({"metadata": metadata, "spec": {"nodeName": node}});
    let twin = |result| json!({"status": {"controlStatus": {"gpu": {"result": result}}}});
    let fake = json!({"name": "fake", "annotations": {"kwok.x-k8s.io/node": "fake"}});
    let lists = [
        (Objects::Jobs, json!([job("True"), job("False"), {"metadata": ours}, {}])),
        (Objects::Nodes, json!([{"metadata": fake}, {"metadata": {"name": "real"}}])),
        (
            Objects::Pods,
            json!([pod(&ours, "fake"), pod(&json!({}), "fake"), pod(&json!({}), "real")]),
        ),
        (Objects::NodeHardwares, json!([{}, {}, {}])),
        (Objects::NodeTwins, json!([twin("applied"), twin("blocked")])),
    ];
    let prepare = |lab: &Lab| {
        with_joulie(lab);
        for (kind, items) in &lists {
            lab.folder().record_objects(*kind, Moment::End, &json!({"items": items})).unwrap();
        }
        assert!(lab.path("out/k8s/nodetwins-end.yaml").exists());
    };
    let cases = [
        ("type: objects, expect: {jobsNotComplete: ?}", 2.0),
        ("type: objects, expect: {strayPodsOnFakeNodes: ?}", 1.0),
        ("type: objects, expect: {nodeHardwares: ?}", 3.0),
        ("type: objects, expect: {controlBlocked: ?}", 1.0),
    ];
    assert_figures(prepare, &cases);
}

fn record_answers(lab: &Lab) {
    let answer =
        |kind, result| json!({"status": "success", "data": {"resultType": kind, "result": result}});
    let series = |value| json!({"metric": {}, "value": [1.5, value]});
    let answers = [
        ("one", answer("vector", json!([series("-2.5")]))),
        ("scalar", answer("scalar", json!([1.5, "7"]))),
        ("none", answer("vector", json!([]))),
        ("two", answer("vector", json!([series("1"), series("2")]))),
        ("undefined", answer("vector", json!([series("NaN")]))),
        ("bad", json!({"status": "error", "error": "parse error"})),
    ];
    lab.folder().record_answers(&answers.map(|(query, it)| (query.into(), it)).into()).unwrap();
}

#[test]
fn a_query_has_one_figure() {
    let cases = [
        ("type: promql, query: one, at: end, expect: ?", -2.5),
        ("type: promql, query: scalar, expect: ?", 7.0),
    ];
    assert_figures(record_answers, &cases);
}

#[test]
fn a_check_fails_without_the_data_that_were_due() {
    let cases = [
        ("type: jobs, workload: none, expect: {failed: ?}", "no job of workload none was due"),
        (
            "type: latency, workload: pair, metric: duration, quantile: max, expect: ?",
            "has completed",
        ),
        ("type: energy, scope: 'node:cpu-0', hwType: gpu, expect: ?", "no energy"),
        ("type: objects, expect: {jobsNotComplete: ?}", "no snapshot"),
        ("type: twinPower, expect: ?", "no twin has a sample"),
        ("type: twinPower, nodes: [gpu-0], expect: ?", "the twin of gpu-0"),
        ("type: promql, query: none, expect: ?", "0 series"),
        ("type: promql, query: two, expect: ?", "2 series"),
        ("type: promql, query: undefined, expect: ?", "NaN"),
        ("type: promql, query: bad, expect: ?", "parse error"),
        ("type: promql, query: lost, expect: ?", "did not answer"),
    ];
    let prepare = |lab: &Lab| {
        with_joulie(lab);
        record_answers(lab);
    };
    assert_unseen(prepare, "fail", &cases);
}

#[test]
fn a_check_that_does_not_apply_is_skipped_and_only_such_checks_are_no_success() {
    let cases = [
        ("type: objects, expect: {jobsNotComplete: ?}", "no API server"),
        ("type: twinPower, expect: ?", "no Joulie"),
        ("type: promql, query: up, expect: ?", "no Prometheus"),
        ("type: events, event: joulie.sim.write.rejected, expect: ?", "emulated hardware"),
    ];
    assert_unseen(|_| (), "skipped", &cases);
    let on_a_cluster = |lab: &Lab| lab.end(Reason::Stalled, Mode::Cluster, JoulieState::Absent);
    let cases = [("type: objects, expect: {controlBlocked: ?}", "Joulie is not installed")];
    assert_unseen(on_a_cluster, "skipped", &cases);
    let of_bare_pods = |lab: &Lab| {
        let name = "out/scenario.effective.yaml";
        lab.write(name, &lab.read(name).replace("\nworkload:\n", "\nworkload:\n  owner: pod\n"));
        on_a_cluster(lab);
    };
    let cases = [("type: objects, expect: {jobsNotComplete: ?}", "bare pods")];
    assert_unseen(of_bare_pods, "skipped", &cases);
}
