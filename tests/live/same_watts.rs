//! One model: a live node and a standalone run draw the same under the same load and caps.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Launch, assert_near, number, wait_for};

const CPU_CAP_W: f64 = 210.0;
const GPU_CAP_W: f64 = 220.0;

/// One node, whose base load is that of [`job`].
const SPEC: &str = "
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: one}
spec:
  pools:
    - name: gpu
      profile: unreserved
      count: 1
      baseLoad: {cpuUtil: 0.45, gpuUtil: 0.9, memoryIntensity: 0.2, gpuClass: gpu.compute_bound}
";

/// A job can hold all its cores, as a base load does.
const PROFILE: &str =
    "{schemaVersion: 1, name: unreserved, extends: nvidia-l40s-4gpu, node: {reserved: null}}";

fn on_the_node(arguments: &str) -> Launch {
    let launch = Launch::kwatt(&format!("{arguments} --cluster spec")).file("spec", SPEC);
    launch.file("unreserved.yaml", PROFILE).env("SIM_PROFILES_DIR", ".")
}

fn job(node_cores: f64) -> Value {
    json!({
        "type": "job",
        "jobId": "steady",
        "podTemplate": {
            "requests": {"cpu": node_cores.to_string(), "nvidia.com/gpu": "4"},
            "tolerations": [{"operator": "Exists"}],
        },
        "work": {"cpuUnits": 600.0 * node_cores, "gpuUnits": 4_800},
        "workloadClass": {"gpu": "gpu.compute_bound"},
        "workloadProfile": {
            "cpuUtilization": 0.45,
            "gpuUtilization": 0.9,
            "memoryIntensity": 0.2,
            "ioIntensity": 0,
            "cpuFeedIntensityGpu": 0,
        },
    })
}

/// `cpu_power_w` and `gpu_power_w`, well after the start and well before the end.
fn standalone(job: &Value, caps: &str) -> [f64; 2] {
    let run = format!("run trace.jsonl --sample-interval 60s --out out {caps}");
    let launch = on_the_node(&run).file("trace.jsonl", &job.to_string());
    let (status, log, folder) = launch.finish();
    assert_eq!(status, Some(0), "{log}");
    let series = fs::read_to_string(folder.path().join("out/timeseries.csv")).unwrap();
    let row: Vec<_> = series.lines().nth(5).unwrap().split(',').collect();
    [row[3], row[4]].map(|watts| watts.parse().unwrap())
}

#[test]
fn with_and_without_caps() {
    let kwatt = on_the_node("serve --offline").serve();
    let watts =
        |state: &Value| ["cpuInstantPowerWatts", "gpuPowerWatts"].map(|it| number(&state[it]));
    let free = kwatt.state("gpu-0");
    let job = job(number(&free["cpuCapacityCores"]));

    kwatt.control("gpu-0", json!({"action": "rapl.set_power_cap_watts", "capWatts": CPU_CAP_W}));
    kwatt.control(
        "gpu-0",
        json!({"action": "gpu.set_power_cap_watts", "capWattsPerGpu": GPU_CAP_W}),
    );
    let capped = wait_for("the caps to settle", || {
        let state = kwatt.state("gpu-0");
        let left = number(&state["capWatts"]) + number(&state["gpuCapWattsPerGpu"]);
        (left < CPU_CAP_W + GPU_CAP_W + 1e-3).then_some(state)
    });

    let (free, capped) = (watts(&free), watts(&capped));
    let free_run = standalone(&job, "");
    let capped_run = standalone(&job, &format!("--cpu-cap {CPU_CAP_W} --gpu-cap {GPU_CAP_W}"));
    for part in 0..2 {
        assert!(capped[part] < free[part] - 10.0, "{capped:?} is hardly below {free:?}");
        // The file has one decimal.
        assert_near(free[part], free_run[part], 0.06);
        assert_near(capped[part], capped_run[part], 0.06);
    }
}
