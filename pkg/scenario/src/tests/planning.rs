//! Traces, the files beside them, and the load check.

use std::process::Command;

use serde_json::json;

use super::*;

fn records(lab: &Lab) -> Vec<Json> {
    lab.read("out/trace.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn inline_jobs_become_v3_records() {
    let lab = Lab::new(
        "drain: 1m
workload:
  baseSpeedPerCore: 2
  jobs:
    - name: train
      class: performance
      count: 2
      every: 15s
      pods: 2
      gang: true
      requests: {cpu: 500m, memory: 1Gi}
      gpus: {resource: nvidia.com/gpu, count: 2}
      runtime: 10s
      workClass: {gpu: gpu.compute_bound}
      sensitivity: {cpu: 0}
      nodeSelector: {kernel: 6.10}
      profile: {gpuUtilization: 0.9}
    - {name: small, requests: {cpu: 1}, runtime: 1s}\n",
    );
    assert!(!lab.plan().is_refused());
    let records = records(&lab);
    let ids: Vec<_> = records.iter().map(|record| &record["jobId"]).collect();
    assert_eq!(ids, ["train-0-0", "train-0-1", "small-0-0", "train-1-0", "train-1-1"]);
    let expected = json!({
        "type": "job", "schemaVersion": "v3", "jobId": "train-1-1", "workloadId": "train-1",
        "workloadType": "train", "podRole": "worker", "gang": true, "intentClass": "performance",
        "submitTimeOffsetSec": 15.0, "work": {"cpuUnits": 10.0, "gpuUnits": 40.0},
        "podTemplate": {"requests": {"cpu": "500m", "memory": "1Gi", "nvidia.com/gpu": "2"},
            "nodeSelector": {"kernel": "6.10"}},
        "workloadClass": {"gpu": "gpu.compute_bound"}, "sensitivity": {"cpu": 0.0},
        "workloadProfile": {"gpuUtilization": 0.9},
    });
    assert_eq!(records[4], expected);
}

#[test]
fn a_generated_trace_follows_the_seed_and_ends_with_the_duration() {
    let trace = |seed| {
        let flags = "{mode: diurnal, sim-hours: 10000, gpu-ratio: 0, work-scale: 2}";
        let lab =
            Lab::new(&format!("seed: {seed}\nworkload: {{generate: {{workloadgen: {flags}}}}}\n"));
        let shown = lab.validate().unwrap().to_string();
        assert!(
            shown.contains("left out") && shown.contains("work-scale has no effect"),
            "{shown}"
        );
        lab.plan();
        records(&lab)
    };
    let first = trace(1);
    assert!(first.iter().all(|record| record["submitTimeOffsetSec"].as_f64().unwrap() < 60.0));
    assert!(first == trace(1) && first != trace(2));
}

#[test]
fn a_given_trace_loses_its_late_jobs_and_must_be_v3() {
    let lab = Lab::new("workload: {trace: pods.jsonl}\n");
    let record = |id, offset, version| json!({"type": "job", "schemaVersion": version, "jobId": id, "submitTimeOffsetSec": offset});
    lab.write(
        "pods.jsonl",
        &format!("{}\n{}\n", record("late", 60, "v3"), record("kept", 59, "v3")),
    );
    lab.plan();
    assert_eq!(records(&lab), [record("kept", 59, "v3")]);
    lab.write("pods.jsonl", &format!("{}\n{}\n", record("new", 0, "v3"), record("old", 1, "v2")));
    let expected = r#"trial.yaml:5: workload.trace cannot be used: pods.jsonl:2: schemaVersion is "v2", expected v3"#;
    assert_eq!(lab.validate().unwrap_err(), expected);
}

const MERGED: &str = r#"joulie: {inputPreset: kepler, set: {a: 1.10, b: top}, values: [small.yaml]}
simulator: {set: {env.SIM_SA_HP_FRAC: 0.1, env.PATH: x}}
kwatt: {powerPolicy: static, cpuCap: 60%, gpuCap: 250W, extender: builtin}
variants:
  - name: same
  - name: other
    description: "two\nlines: #\t"
    joulie: {enabled: false, set: {b: "it's $(false) `x`\n\"\\"}, values: [small.yaml]}
    kwatt: {cpuCap: none, performanceShare: 0.75, extender: "http://127.0.0.1:1/x"}
"#;

#[test]
fn variants_merge_and_the_effective_file_reads_back_the_same() {
    let lab = Lab::new(&format!("{JOBS}{MERGED}"));
    lab.plan();
    let scenario = lab.validate().unwrap().scenario;
    let other = &scenario.variants[1];
    assert_eq!((other.kwatt.power_policy, other.kwatt.cpu_cap), (Policy::Static, None));
    assert_eq!(other.kwatt.gpu_cap.unwrap().to_string(), "250W");
    assert_eq!(other.variables(), [("SIM_SA_HP_FRAC".into(), "0.75".into())].into());
    assert_eq!(scenario.isolation, Isolation::Cluster);

    let text = lab.read("out/scenario.effective.yaml");
    let (again, violations) = Scenario::parse("effective", &text, None).unwrap();
    assert_eq!(violations, Violations::default());
    assert_eq!(again.effective(), scenario.effective());
    assert_eq!(
        (&again.variants[1].joulie, &again.variants[1].kwatt),
        (&other.joulie, &other.kwatt)
    );
}

#[test]
fn a_shell_reads_the_variables_as_they_were_written() {
    let lab = Lab::new(&format!("{JOBS}{MERGED}"));
    lab.plan();
    let script = r#". "$1"; printf '%s|' "$SCENARIO_RUN_ID" "$JOULIE_ENABLED" "${JOULIE_SET[@]}" "${#JOULIE_VALUES[@]}""#;
    let mut bash = Command::new("bash");
    let output =
        bash.args(["-euc", script, "bash"]).arg(lab.path("out/other/variant.env")).output();
    let expected = "out-other|false|a=1.10|b=it's $(false) `x`\n\"\\|\
        controllerManager.env.NODE_POWER_PRESET=kepler|2|";
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), expected);
}

#[test]
fn too_much_work_is_refused_after_the_files_are_written() {
    // The cluster has 8 GPUs, and a static policy keeps 4 of them fast.
    let refusals = |job: &str, rest: &str| {
        let job = format!(
            "{{name: j, class: performance, requests: {{cpu: 1}}, gpus: {{count: 4}}, {job}}}"
        );
        let lab = Lab::new(&format!("workload: {{jobs: [{job}]}}\n{rest}\n"));
        let plan = lab.plan();
        let shown = plan.to_string();
        assert!(
            lab.path("out/trace.jsonl").exists() && plan.is_refused() == shown.contains("refused")
        );
        shown.split("refused: ").skip(1).collect::<String>()
    };
    assert_eq!(refusals("count: 2, runtime: 54s", "drain: 1s"), "");
    let overload = refusals("count: 2, runtime: 55s", "drain: 1h");
    assert!(
        overload.starts_with("the offered load on nvidia.com/gpu (all) is 0.917"),
        "{overload}"
    );
    assert!(
        refusals("count: 2, every: 50s, runtime: 5s", "").starts_with("the earliest end is 55.0s")
    );
    assert!(
        refusals("count: 2, every: 45s, pods: 4, runtime: 5s", "")
            .starts_with("the earliest end is 55.0s")
    );
    for policy in
        ["kwatt: {powerPolicy: static}", "joulie: {set: {x.env.POLICY_TYPE: static_partition}}"]
    {
        let overload = refusals("count: 2, runtime: 30s", &format!("drain: 1h\n{policy}"));
        assert!(overload.contains("nvidia.com/gpu (performance) is 1.000"), "{overload}");
    }
}

#[test]
fn results_are_never_planned_over() {
    let lab = Lab::played("variants: [{name: only}]\n");
    let again = plan(&lab.validate().unwrap(), &lab.path("out"), &Git::default());
    assert!(again.unwrap_err().to_string().contains("holds results already"));
}

#[test]
fn a_plan_replaces_its_own_trace_and_no_other() {
    let lab = Lab::new(JOBS);
    lab.write("mine/trace.jsonl", "mine");
    lab.write("mine/scenario.effective.yaml", "# of a plan with other variants");
    let refusal = plan(&lab.validate().unwrap(), &lab.path("mine"), &Git::default()).unwrap_err();
    assert!(refusal.to_string().contains("trace.jsonl: would be replaced"), "{refusal}");
    assert_eq!(lab.read("mine/trace.jsonl"), "mine");

    lab.plan();
    lab.write("out/trace.jsonl", "stale");
    lab.plan();
    assert_eq!(records(&lab).len(), 6);

    let next = Lab::new(&format!("workload: {{trace: {:?}}}\n", lab.path("out/trace.jsonl")));
    let refusal = plan(&next.validate().unwrap(), &lab.path("out"), &Git::default()).unwrap_err();
    assert!(refusal.to_string().contains("trace.jsonl: would be replaced"), "{refusal}");
}
