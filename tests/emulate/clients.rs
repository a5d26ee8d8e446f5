//! Real clients, unmodified, whose watts must agree with `/debug/emulate`.

use serde_json::{Value, json};

use super::harness::*;

const POOLS: [(&str, &str); 4] = [
    ("intel", "intel-xeon-2s-rapl"),
    ("amd", "amd-epyc-2s-hsmp"),
    ("radeon", "amd-radeon-pro-w7900-4gpu"),
    ("nvidia", "nvidia-h100-sxm-4gpu"),
];
const TOLERANCE: f64 = 0.03;

#[test]
fn real_clients_believe_the_nodes() {
    let root = Root::new();
    // Long enough for a client to start and read within one tick.
    let launch = root.launch(&spec(&POOLS), "").env("SIM_EMULATE_TICK", "500ms");
    let emulator = Emulator::start(launch, root);
    for (pool, _) in POOLS {
        let load = json!({"cpuUtil": 0.7, "gpuUtil": 0.9, "gpuClass": "gpu.compute_bound"});
        let path = format!("/sim/v1/nodes/{pool}-0/load");
        assert!(emulator.server.send("PUT", &path, &load.to_string()).status < 300);
    }
    node_exporter_reads_rapl_and_cpufreq(&emulator);
    node_exporter_reads_hwmon(&emulator);
    the_powercap_tools_read_and_limit_a_package(&emulator);
    nvidia_ml_py_reads_and_limits_a_gpu(&emulator);
}

/// Measures until what is found agrees with what is expected, as lags take a while to settle.
#[track_caller]
fn wait_for_agreement(what: &str, mut measure: impl FnMut() -> (f64, f64)) {
    wait_until(what, || {
        let (found, expected) = measure();
        println!("{what}: {found}, expected {expected}");
        expected > 0.0 && (found / expected - 1.0).abs() <= TOLERANCE
    });
}

fn watts(emulator: &Emulator, node: &str, id: &str) -> f64 {
    number(&emulator.component(node, id)["powerW"])
}

/// How fast a client's counter grows. It moves once a tick, so a reading has its tick's time.
fn rate(emulator: &Emulator, counter: impl Fn() -> f64) -> f64 {
    let now = || emulator.snapshot()["time"].take();
    let read_after = |earlier: &Value| {
        wait_for("a reading within one tick", || {
            let time = Some(now()).filter(|time| time != earlier)?;
            Some((counter(), time)).filter(|(_, time)| *time == now())
        })
    };
    let (first, began) = read_after(&now());
    let (last, ended) = read_after(&began);
    (last - first) / seconds_between(&began, &ended)
}

struct NodeExporter {
    url: String,
    _process: Process,
}

impl NodeExporter {
    fn on(emulator: &Emulator, node: &str) -> Self {
        let [port] = free_ports();
        let mut command = emulator.exec(node);
        command.arg(tool("prometheus-node-exporter")).arg("--collector.disable-defaults");
        command.args(["rapl", "cpu", "cpufreq", "hwmon"].map(|it| format!("--collector.{it}")));
        command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
        let log = emulator.root.path().join(format!("{node}.log"));
        let mut process = Process::spawn(&mut command, log);
        let url = format!("http://127.0.0.1:{port}/metrics");
        process.wait_for("node-exporter listens", |_| http::send("GET", &url, "").ok());
        Self { url, _process: process }
    }

    /// The values of a collector's series whose lines hold all the `parts`, in the page's order.
    #[track_caller]
    fn values(&self, collector: &str, parts: &[&str]) -> Vec<f64> {
        let url = format!("{}?collect%5B%5D={collector}", self.url);
        let page = http::send("GET", &url, "").unwrap().body;
        assert!(page.contains(&format!("_success{{collector=\"{collector}\"}} 1")), "{page}");
        let wanted =
            |line: &&str| !line.starts_with('#') && parts.iter().all(|it| line.contains(it));
        let value = |line: &str| line.rsplit_once(' ').unwrap().1.parse().unwrap();
        let values: Vec<_> = page.lines().filter(wanted).map(value).collect();
        assert!(!values.is_empty(), "{parts:?} is not in {page}");
        values
    }
}

fn node_exporter_reads_rapl_and_cpufreq(emulator: &Emulator) {
    let exporter = NodeExporter::on(emulator, "intel-0");
    for (zone, id) in [("package", "cpu1"), ("dram", "memory1")] {
        let series = format!("node_rapl_{zone}_joules_total");
        let joules = || exporter.values("rapl", &[&series, "intel-rapl:1"])[0];
        wait_for_agreement(&series, || (rate(emulator, joules), watts(emulator, "intel-0", id)));
    }
    wait_for_agreement("the clock", || {
        let clocks = exporter.values("cpufreq", &["node_cpu_scaling_frequency_hertz"]);
        assert_eq!(clocks.len(), 96);
        (clocks[0], number(&emulator.component("intel-0", "cpu0")["speedHz"]))
    });
    wait_for_agreement("the busy share", || {
        let idle = || exporter.values("cpu", &["node_cpu_seconds_total", "idle"]).iter().sum();
        let expected = number(&emulator.component("intel-0", "cpu0")["utilization"]);
        (1.0 - rate(emulator, idle) / 96.0, expected)
    });
}

fn node_exporter_reads_hwmon(emulator: &Emulator) {
    for (node, id, series, count) in [
        ("amd-0", "cpu0", "node_hwmon_power_watt{", 2),
        ("radeon-0", "gpu0", "node_hwmon_power_average_watt{", 4),
    ] {
        let exporter = NodeExporter::on(emulator, node);
        wait_for_agreement(series, || {
            let sensors = exporter.values("hwmon", &[series]);
            assert_eq!(sensors.len(), count);
            (sensors[0], watts(emulator, node, id))
        });
    }
}

fn the_powercap_tools_read_and_limit_a_package(emulator: &Emulator) {
    let info = |flags| emulator.run("intel-0", &format!("powercap-info intel-rapl {flags}"));
    let joules = || info("--zone=0 --z-energy").trim().parse::<f64>().unwrap() / 1e6;
    let zones = info("");
    for line in ["name: package-1", "name: dram", "name: short_term", "limit_uw: 165000000"] {
        assert!(zones.contains(line), "{line} is not in {zones}");
    }
    assert!(watts(emulator, "intel-0", "cpu0") > 110.0);

    emulator
        .run("intel-0", "powercap-set intel-rapl --zone=0 --constraint=0 --c-power-limit=90000000");
    wait_for_agreement("the limited package", || (watts(emulator, "intel-0", "cpu0"), 90.0));
    wait_for_agreement("powercap-info", || {
        (rate(emulator, joules), watts(emulator, "intel-0", "cpu0"))
    });
    assert_eq!(info("--zone=0 --constraint=0 --c-power-limit"), "90000000\n");
    assert!(watts(emulator, "intel-0", "cpu1") > 110.0);
}

fn nvidia_ml_py_reads_and_limits_a_gpu(emulator: &Emulator) {
    let ask = |expression: &str| -> f64 {
        let script = format!(
            "from pynvml import *; nvmlInit(); gpu = nvmlDeviceGetHandleByIndex(2); print({expression})"
        );
        let mut python = emulator.exec("nvidia-0");
        or_fail(outcome(python.arg(python_program()).args(["-c", &script]))).trim().parse().unwrap()
    };
    let drawn = || watts(emulator, "nvidia-0", "gpu2");
    assert_eq!(ask("nvmlDeviceGetCount()"), 4.0);
    assert!(drawn() > 350.0);
    wait_for_agreement("NVML's power", || (ask("nvmlDeviceGetPowerUsage(gpu)") / 1e3, drawn()));

    ask("nvmlDeviceSetPowerManagementLimit(gpu, 250_000) or 0");
    wait_for_agreement("the limited GPU", || (drawn(), 250.0));
    let joules = || ask("nvmlDeviceGetTotalEnergyConsumption(gpu)") / 1e3;
    wait_for_agreement("NVML's energy", || (rate(emulator, joules), drawn()));
    assert_eq!(ask("nvmlDeviceGetEnforcedPowerLimit(gpu)"), 250_000.0);
    assert!(watts(emulator, "nvidia-0", "gpu1") > 350.0);
}
