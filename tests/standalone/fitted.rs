//! Profiles fitted to plain tables, and runs on them.

use serde_json::json;

use super::*;

const CAPS: &str = include_str!("../../docs/examples/caps.csv");
const LOADS: &str = include_str!("../../docs/examples/loads.csv");

/// What `kwatt calibrate` prints, if it ends with this status.
#[track_caller]
fn calibrate(desk: &Desk, line: &str, status: i32) -> String {
    let output = desk.kwatt(&format!("SIM_PROFILES_DIR=profiles calibrate {line}"));
    let said = text(&output.stdout) + &text(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{said}");
    said
}

#[track_caller]
fn assert_within(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() <= share, "found {found}, expected {expected}");
}

fn training(response: &str) -> String {
    let job = json!({
        "type": "job", "jobId": "epoch",
        "podTemplate": {"requests": {"cpu": 1, "nvidia.com/gpu": 4}},
        "work": {"cpuUnits": 1, "gpuUnits": 4 * 60},
        "workloadProfile": {"gpuResponse": response, "cpuFeedIntensityGpu": 0},
    });
    job.to_string()
}

#[test]
fn a_job_that_names_a_fitted_response_takes_what_was_measured() {
    let desk = Desk::new();
    desk.write("caps.csv", CAPS);
    let said =
        calibrate(&desk, "fit caps.csv --profile nvidia-l40s-4gpu --name lab --response bert", 0);
    assert_says(&said, &["physics.gpu.responses.bert.loss", "Residuals: time", "Held out, 2 caps"]);

    let run = |profile: &str, response: &str| {
        let flags = format!("--nodes 1 --profile {profile} --gpu-cap 150W");
        let desk = desk.write("job.jsonl", &training(response));
        desk.run(&format!("SIM_PROFILES_DIR=profiles job.jsonl {flags}"))
    };
    let named = run("lab", "bert");
    let seconds = named.figure("/makespan_s");
    assert_within(seconds, 83.6, 0.02);
    assert_within(named.figure("/energy/gpu_j") / seconds / 4.0, 141.0, 0.02);
    assert!(!named.stdout.contains("gpuResponse") && !named.stderr.contains("gpuResponse"));

    let (unnamed, misspelt) = (run("nvidia-l40s-4gpu", ""), run("lab", "bret"));
    assert_eq!(run("lab", "").files["jobs.csv"], unnamed.files["jobs.csv"]);
    assert_eq!(misspelt.files["jobs.csv"], unnamed.files["jobs.csv"]);
    assert_says(
        &(misspelt.stdout + &misspelt.stderr),
        &["a gpuResponse that no node has", "epoch"],
    );
}

#[test]
fn a_fitted_curve_is_what_the_node_draws_despite_its_governor_and_its_limit() {
    let desk = Desk::new();
    // The packages of this profile's 96 CPUs run under powersave, and are limited to 330 W.
    desk.write("loads.csv", &LOADS.replace("0,118", "0,180"));
    calibrate(&desk, "fit loads.csv --profile intel-xeon-2s-rapl --name lab", 0);
    for (cores, utilization, watts) in
        [(48, 0.0, 180.0), (48, 0.5, 250.0), (84, 0.8, 371.0), (95, 1.0, 498.11)]
    {
        let job = json!({
            "type": "job", "jobId": "a", "podTemplate": {"requests": {"cpu": cores}},
            "work": {"cpuUnits": 100 * cores}, "workloadProfile": {"cpuUtilization": utilization},
        });
        desk.write("job.jsonl", &job.to_string());
        let run = desk.run("SIM_PROFILES_DIR=profiles job.jsonl --nodes 1 --profile lab");
        assert_within(run.figure("/makespan_s"), 100.0, 1e-9);
        assert_within(run.figure("/energy/it_j") / 100.0, watts, 1e-4);
    }
}

#[test]
fn a_table_that_supports_no_fit_writes_nothing_but_is_still_judged() {
    let desk = Desk::new();
    desk.write("rates.csv", "cap,time,watts\n100,5,99\n150,7,140\n200,8,180\n250,9,220\n");
    let said = calibrate(&desk, "fit rates.csv --profile nvidia-l40s-4gpu", 1);
    assert_says(&said, &["is the time a throughput?", "no profile is written"]);
    assert!(files_in(&desk.path("profiles")).is_empty());

    desk.write("caps.csv", CAPS);
    let judged: Value =
        serde_json::from_str(&calibrate(&desk, "held-out rates.csv caps.csv --json", 0)).unwrap();
    assert_eq!(
        [&judged["series"], &judged["unsupported"], &judged["errors"][0]["points"]],
        [2, 1, 3]
    );
    assert_says(
        &calibrate(&desk, "held-out rates.csv caps.csv", 0),
        &["response", "pooled", "rates"],
    );
}
