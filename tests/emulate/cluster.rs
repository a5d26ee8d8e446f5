//! `kwatt cluster up --emulate`: agents, and what their limits do to Jobs on a real control plane.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::harness::*;

const POOLS: [(&str, &str); 3] =
    [("capped", "intel-xeon-2s-rapl"), ("gpu", "nvidia-h100-sxm-4gpu"), ("vm", "vm-no-powercap")];
const AGENT: &str = include_str!("../../docs/examples/power_agent.py");
/// The time that each job takes at full speed.
const SECONDS: f64 = 300.0;

#[test]
fn an_agents_limits_slow_the_jobs_on_its_node() {
    let lab = Lab::with_files(&[
        ("spec.yaml", &spec(&POOLS)),
        ("inventory.yaml", "nodes: [{node_name: a}]"),
        ("my agent.py", AGENT),
    ]);
    bad_flags_start_nothing(&lab);
    let mut up = lab.cluster_command("up --emulate --fuse --cluster=spec.yaml --speed=100");
    // The shell is there to leave a child behind, and to show what an agent is given.
    let script = "sleep 600 & echo \"child $! of $KWATT_URL\"; kubectl get node $NODE_NAME -o name; \
                  exec \"$0\" \"my agent.py\" 160";
    up.arg(format!("--agent=sh -c '{script}' '{}'", python_program().display()));
    or_fail(outcome(up.env("SIM_EMULATE_TICK", "200ms")));

    each_node_has_an_agent(&lab);
    limits_lower_the_draw_and_delay_jobs(&lab);
    down_leaves_no_process_and_no_mount(&lab);
}

fn bad_flags_start_nothing(lab: &Lab) {
    for (flags, complaint) in [
        ("--agent=true", "need --emulate"),
        ("--fuse", "need --emulate"),
        ("--emulate --agent='true", "every quote closed"),
        ("--emulate --agent=", "expected a command"),
        ("--emulate --cluster=inventory.yaml", "needs a ClusterSpec"),
        ("--emulate --bare", "cannot be used with"),
    ] {
        let failure = outcome(&mut lab.cluster_command(&format!("up {flags}"))).unwrap_err();
        assert!(failure.contains(complaint), "{failure}");
    }
    assert!(!lab.path("logs").exists());
}

fn each_node_has_an_agent(lab: &Lab) {
    for (node, packages) in [("capped-0", 2), ("gpu-0", 2), ("vm-0", 0)] {
        let log = || lab.log(&format!("agent-{node}"));
        wait_until("the agent", || log().contains(&format!("{node}: limited {packages} packages")));
        assert!(log().contains(&format!("of {}\nnode/{node}\n", lab.url())), "{}", log());
    }
    let status = || outcome(&mut lab.cluster_command("status"));
    assert_eq!(status().unwrap().matches("up, pid").count(), 5 + 3);
    lab.stop("agent-vm-0");
    assert!(status().unwrap_err().contains("down: agent-vm-0."));
    lab.start("agent-vm-0");
    status().unwrap();
}

fn job(id: &str, node: &str, requests: Value, work: Value) -> String {
    let pod = json!({"requests": requests, "nodeSelector": {"kubernetes.io/hostname": node}});
    let job = json!({
        "type": "job", "jobId": id, "podTemplate": pod, "work": work,
        "workloadClass": {"cpu": "cpu.compute_bound", "gpu": "gpu.compute_bound"},
        "workloadProfile": {
            "cpuUtilization": 1, "gpuUtilization": 1,
            "memoryIntensity": 0, "ioIntensity": 0, "cpuFeedIntensityGpu": 0,
        },
    });
    format!("{job}\n")
}

fn limits_lower_the_draw_and_delay_jobs(lab: &Lab) {
    let mut exec = isolated(env!("CARGO_BIN_EXE_kwatt"), &lab.path(""));
    or_fail(outcome(exec.args("exec --dir=. gpu-0 -- nvidia-smi -i 0 -pl 350".split(' '))));
    let read = |node, id, field: &str| {
        component(&lab.get("/debug/emulate").json(), node, id)[field].as_f64().unwrap_or_default()
    };
    wait_until("the limits to settle", || {
        read("gpu-0", "gpu0", "limitW") < 350.1 && read("capped-0", "cpu1", "limitW") < 80.01
    });

    let gpu = json!({"cpu": 1, "nvidia.com/gpu": 1});
    let trace = [
        job("cpu", "capped-0", json!({"cpu": 95}), json!({"cpuUnits": 95.0 * SECONDS})),
        job("gpu", "gpu-0", gpu, json!({"cpuUnits": 1, "gpuUnits": SECONDS})),
        job("free", "vm-0", json!({"cpu": 1}), json!({"cpuUnits": SECONDS})),
    ];
    let reply = lab.post("/sim/v1/runs", json!({"runId": "run", "traceInline": trace.concat()}));
    assert_eq!(reply.status, 201, "{reply:?}");
    wait_until("the run to end", || lab.get("/sim/v1/runs/current").json()["phase"] != "running");
    lab.kubectl("wait --for=condition=Complete jobs --all --timeout=120s");

    let mut table = csv::Reader::from_path(lab.path("runs/run/jobs.csv")).unwrap();
    let rows: Vec<BTreeMap<String, String>> = table.deserialize().map(Result::unwrap).collect();
    let cell = |id: &str, column: &str| -> f64 {
        rows.iter().find(|row| row["job_id"] == id).unwrap()[column].parse().unwrap()
    };
    for (id, speed) in [("free", 1.0), ("cpu", cpu_speed(80.0)), ("gpu", gpu_speed(350.0))] {
        assert_near(cell(id, "execution_time"), SECONDS / speed, 0.01 * SECONDS);
    }
    // Each also has a share of its node's idle power, and the GPU job a CPU's.
    for (id, watts) in [("cpu", 2.0 * 80.0), ("gpu", 350.0)] {
        assert_near(cell(id, "consumed_energy") / cell(id, "execution_time"), watts, 0.03 * watts);
    }
}

/// By docs/model.md, for 95 of the 96 CPUs of two Xeon 8260, each limited to `watts`.
fn cpu_speed(watts: f64) -> f64 {
    let dynamic = (165.0 - 40.0) * (95.0_f64 / 96.0).powf(1.15);
    let mean_clock = ((watts - 40.0) / dynamic).powf(1.0 / 1.43);
    // The idle CPU is at the lowest clock.
    let clock = (96.0 * mean_clock - 1.0 / 3.9) / 95.0;
    let memory = 1.0 - 0.12 * (1.0 - 0.7) - 0.45 * (0.7 - clock) / 0.7;
    let io = 1.0 - 0.05 * (1.0 - clock);
    (0.55 * 0.75 + 0.45) * clock + 0.55 * 0.20 * memory + 0.55 * 0.05 * io
}

/// Likewise, for an H100 SXM.
fn gpu_speed(watts: f64) -> f64 {
    let (compute, memory) = (0.6 * 0.8 + 0.4, 0.6 * 0.2);
    let share = watts / (69.6 + (700.0 - 69.6) * (compute + memory * 0.65));
    compute * share + memory * (1.0 - 0.2 * (1.0 - share).powf(1.2))
}

fn down_leaves_no_process_and_no_mount(lab: &Lab) {
    let log = lab.log("agent-capped-0");
    assert!(log.trim_end().ends_with(" W"), "{log}");
    let (child, _) = log.split_once("child ").unwrap().1.split_once(' ').unwrap();
    let is_alive = || Path::new("/proc").join(child).join("cwd").exists();
    let root = lab.path("emulate").canonicalize().unwrap().display().to_string();
    let is_mounted = || fs::read_to_string("/proc/self/mountinfo").unwrap().contains(&root);
    assert!(is_alive() && is_mounted());

    // A kwatt that has crashed cannot unmount.
    lab.stop("kwatt");
    or_fail(outcome(&mut lab.cluster_command("down")));
    wait_until("the agent's child to end", || !is_alive());
    assert!(!is_mounted() && !lab.path("emulate").exists());
}
