//! The imitated exporters, as a real Prometheus and its linter see them.

use std::collections::BTreeSet;
use std::fs::{self, File};

use serde_json::json;

use super::harness::*;

const EXPORTERS: [&str; 4] = ["kepler-0.7", "kepler-0.12", "dcgm-4.8.4", "amd-dme-1.5.2"];

fn path_of(exporter: &str) -> String {
    format!("/exporters/{exporter}/metrics")
}

#[test]
fn prometheus_reads_the_true_watts_from_all_four() {
    let root = Root::new();
    let pools = [
        ("nv", "nvidia-h100-sxm-4gpu"),
        ("amd", "amd-instinct-mi300x-8gpu"),
        ("vm", "vm-no-powercap"),
    ];
    let launch = root.launch(&spec(&pools), "").env("SIM_EXPORTERS", EXPORTERS.join(","));
    let emulator = Emulator::start(launch.env("SIM_KEPLER012_GPU", "true"), root);
    for node in ["nv-0", "amd-0"] {
        emulator.set_load(node, json!({"cpuUtil": 0.7, "gpuUtil": 0.9}));
    }
    let paths = EXPORTERS.map(path_of);
    let mut prometheus = Prometheus::scraping_paths(&emulator.server.address, &paths);

    let (packages, memory) = (["cpu0", "cpu1"], ["memory0", "memory1"]);
    #[rustfmt::skip]
    let readings: [(&str, &str, &[&str]); 11] = [
        ("sum(irate(kepler_node_package_joules_total{instance='nv-0'}[1m]))", "nv-0", &packages),
        ("sum(irate(kepler_node_dram_joules_total{instance='nv-0'}[1m]))", "nv-0", &memory),
        ("sum(irate(kepler_node_gpu_joules_total{package='2'}[1m]))", "nv-0", &["gpu2"]),
        ("kepler_node_cpu_watts{node_name='amd-0',zone='package'}", "amd-0", &packages),
        ("irate(kepler_node_cpu_joules_total{node_name='nv-0',zone='dram'}[1m])", "nv-0", &memory),
        ("kepler_node_gpu_watts{gpu='1'}", "nv-0", &["gpu1"]),
        ("DCGM_FI_DEV_POWER_USAGE{hostname='nv-0',gpu='3'}", "nv-0", &["gpu3"]),
        ("irate(DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu='3'}[1m]) / 1e3", "nv-0", &["gpu3"]),
        ("gpu_package_power{hostname='amd-0',gpu_id='7'}", "amd-0", &["gpu7"]),
        ("gpu_power_usage{gpu_id='0'}", "amd-0", &["gpu0"]),
        ("irate(gpu_energy_consumed{gpu_id='7'}[1m]) / 1e6", "amd-0", &["gpu7"]),
    ];
    for (query, node, ids) in readings {
        prometheus.wait_for(query, |watts| {
            let snapshot = emulator.snapshot();
            let truth = ids.iter().map(|id| number(&component(&snapshot, node, id)["powerW"]));
            (watts / truth.sum::<f64>() - 1.0).abs() < 0.03
        });
    }
    prometheus
        .wait_for("count(count by (node_name) (kepler_node_cpu_watts))", |nodes| nodes == 2.0);

    let dcgms_own = [
        r#"counter metrics should have "_total" suffix"#,
        "label names should be written in 'snake_case' not 'camelCase'",
    ];
    for exporter in EXPORTERS {
        let expected = dcgms_own.into_iter().filter(|_| exporter.starts_with("dcgm"));
        let found = lint(&emulator.server.get(&path_of(exporter)).body);
        assert_eq!(found, expected.map(str::to_owned).collect(), "{exporter}");
    }
    assert_eq!(lint(&emulator.server.get("/metrics").body), BTreeSet::new());
    assert_eq!(emulator.server.get(&path_of("kepler")).status, 404);
}

/// What `promtool check metrics` finds, without the names of the metrics.
fn lint(page: &str) -> BTreeSet<String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page");
    fs::write(&file, page).unwrap();
    let mut promtool = isolated(tool("promtool"), folder.path());
    promtool.env("PATH", search_path()).args(["check", "metrics"]);
    let output = promtool.stdin(File::open(file).unwrap()).output().unwrap();
    let findings = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    findings.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}
