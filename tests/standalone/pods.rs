//! Pod traces.

use super::*;

const INVENTORY: &str = "
nodes:
  - {node_name: amd, product: AMD Instinct MI300X, gpu_count: 2, memory_gib: 64}
  - {node_name_prefix: nvidia, replicas: 2, product: NVIDIA L40S, gpu_count: 1, memory_gib: 256}
";

/// A pod of one core that takes 100 s.
fn pod(id: &str, requests: &str, template: &str, fields: &str) -> String {
    format!(
        r#"{{"type":"job","jobId":"{id}","work":{{"cpuUnits":100}},"podTemplate":{{"requests":{{"cpu":1{requests}}}{template}}}{fields}}}"#
    ) + "\n"
}

#[test]
fn placement_honours_vendor_memory_selectors_and_gangs() {
    let (nvidia, gang) = (r#","nvidia.com/gpu":"1""#, r#","gang":true,"workloadId":"w""#);
    let trace = [
        pod("a", r#","memory":"200Gi""#, "", ""),
        pod("b", r#","amd.com/gpu":"1""#, "", ""),
        pod("c", nvidia, r#","nodeSelector":{"kubernetes.io/hostname":"nvidia-0"}"#, ""),
        pod("d", nvidia, "", gang),
        pod("e", nvidia, "", gang),
    ];
    let desk = Desk::new();
    desk.write("inventory.yaml", INVENTORY).write("trace.jsonl", &trace.concat());
    let run = desk.run("trace.jsonl --cluster inventory.yaml");
    assert_eq!(run.by_job("node"), ["nvidia-0", "amd", "nvidia-0", "nvidia-0", "nvidia-1"]);
    assert_eq!(run.by_job("starting_time"), ["0", "0", "0", "100", "100"]);
}

#[test]
fn a_gang_whose_small_members_would_crowd_out_the_large_one_still_starts() {
    let gang = r#","gang":true,"workloadId":"w""#;
    let trace = [
        pod("a", "", "", gang),
        pod("b", "", "", gang),
        pod("c", "", "", gang).replace(":1}", ":16}"),
    ];
    let run = Desk::new().write("trace.jsonl", &trace.concat()).run("trace.jsonl --nodes 2");
    assert_eq!(run.by_job("node"), ["node-1", "node-1", "node-0"]);
}

#[test]
fn caps_and_eco_nodes_slow_pods() {
    let desk = Desk::new();
    let run = |flags: &str| desk.run(&format!("pods.jsonl --cluster small.yaml {flags}"));
    let free = run("");
    let fastest = run("--governor performance");
    assert_eq!(fastest.by_job("execution_time"), ["300", "600", "1200", "900", "900"]);
    assert!(free.figure("/peak_power_w") < fastest.figure("/peak_power_w"));
    assert!(free.figure("/mean_run_s") > fastest.figure("/mean_run_s"));
    for flags in
        ["--cpu-cap 200W", "--gpu-cap 50%", "--power-policy static", "--power-policy queue-aware"]
    {
        let slowed = run(flags);
        assert!(slowed.figure("/peak_power_w") < free.figure("/peak_power_w"), "{flags}");
        assert!(slowed.figure("/mean_run_s") > free.figure("/mean_run_s"), "{flags}");
        assert_eq!(slowed.summary()["work"], free.summary()["work"]);
    }
}

#[test]
fn variables_alone_give_the_run_that_flags_give_and_a_flag_beats_its_variable() {
    let desk = Desk::new();
    let output = desk.kwatt(
        "SIM_STANDALONE=true SIM_STANDALONE_INVENTORY=small.yaml SIM_WORKLOAD_TRACE_PATH=pods.jsonl \
         SIM_STANDALONE_BASELINE=b SIM_SA_SAMPLE_EVERY=4 SIM_SA_TIMEOUT=700 SIM_DEBUG_PERSIST_DIR=out",
    );
    let from_variables = Results::of(&output, &desk.path("out"));
    let from_flags = desk.run(
        "SIM_STANDALONE_BASELINE=C SIM_SA_TIMEOUT=5 pods.jsonl --cluster small.yaml \
         --power-policy static --sample-interval 20s --until 700",
    );
    assert_eq!(from_variables, from_flags);
    assert_eq!(from_flags.figure("/jobs/unfinished"), 4.0);
}

#[test]
fn the_demo_compares_policies_that_differ() {
    let desk = Desk::new();
    let output = desk.kwatt("demo --out demo");
    let result = |policy: &str| Results::of(&output, &desk.path("demo").join(policy));
    let (plain, capped) = (result("first-fit"), result("caps-at-60"));
    assert!(capped.figure("/energy/it_j") < plain.figure("/energy/it_j"));
    assert!(capped.figure("/mean_wait_s") > plain.figure("/mean_wait_s"));
    assert!(result("shutdown-10m").figure("/energy/it_j") < plain.figure("/energy/it_j"));
    assert!(result("budget-22kW").figure("/peak_power_w") < plain.figure("/peak_power_w"));
    assert!(
        plain.stdout.ends_with(" demo/report.html\n") && desk.path("demo/report.html").is_file()
    );
    let table: Vec<_> = plain.stdout.lines().skip(2).take_while(|line| !line.is_empty()).collect();
    assert_eq!(table.len(), 9);
}
