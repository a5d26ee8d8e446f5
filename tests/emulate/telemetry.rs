//! OTLP from emulated nodes: pulled, pushed, and in files.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::harness::*;

const LIMIT: &str = "sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw";
const SPEC: &str = "
apiVersion: sim.joulie.io/v1alpha1
kind: ClusterSpec
metadata: {name: lab}
spec:
  facility: {coolingZones: [{name: hot, offsetC: 5}]}
  pools:
    - {name: nv, profile: nvidia-h100-sxm-4gpu, count: 1, rack: r1, coolingZone: hot}
    - {name: vm, profile: vm-no-powercap, count: 1}
";
const NODE_METRICS: &str = "hw.cpu.speed hw.cpu.speed.limit hw.energy hw.gpu.io hw.gpu.utilization \
    hw.host.ambient_temperature hw.host.energy hw.host.power hw.power hw.temperature \
    joulie.hw.governor joulie.hw.gpu.speed joulie.hw.gpu.speed.limit joulie.hw.power.limit";
const FACILITY_METRICS: &str = "joulie.cooling_zone.ambient_temperature \
    joulie.facility.ambient_temperature joulie.facility.cooling.energy \
    joulie.facility.cooling.power joulie.facility.it.energy joulie.facility.it.power \
    joulie.facility.pue joulie.rack.energy joulie.rack.power";

fn emulate(prepare: impl FnOnce(Launch) -> Launch) -> Emulator {
    let root = Root::new();
    Emulator::start(prepare(root.launch(SPEC, "")), root)
}

fn requests(emulator: &Emulator, signal: &str, result: &str) -> f64 {
    let series = format!(r#"otlp_requests_total{{signal="{signal}",result="{result}"}}"#);
    emulator.server.metric(&series).unwrap()
}

fn stop(emulator: &mut Emulator) {
    emulator.server.process.signal(Signal::TERM);
    assert!(emulator.server.process.wait().success());
}

/// The items of all arrays under `key`, at any depth.
fn all<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    match value {
        Value::Object(fields) => match fields.get(key) {
            Some(found) => found.as_array().unwrap().iter().collect(),
            None => fields.values().flat_map(|inner| all(inner, key)).collect(),
        },
        Value::Array(items) => items.iter().flat_map(|inner| all(inner, key)).collect(),
        _ => Vec::new(),
    }
}

fn attribute<'a>(owner: &'a Value, key: &str) -> &'a Value {
    let found = all(owner, "attributes").into_iter().find(|it| it["key"] == key);
    &found.unwrap_or_else(|| panic!("{key} is not in {owner}"))["value"]["stringValue"]
}

fn metric_names(resource: &Value) -> String {
    let names = all(resource, "metrics").into_iter().map(|metric| metric["name"].as_str().unwrap());
    Vec::from_iter(names.collect::<BTreeSet<_>>()).join(" ")
}

#[test]
fn a_nodes_route_has_the_snapshots_watts() {
    let emulator = emulate(|launch| launch);
    emulator.set_load("nv-0", json!({"cpuUtil": 0.7, "gpuUtil": 0.9}));
    let routes = ["/otlp/telemetry/nv-0", "/telemetry/vm-0"];
    let documents = valid_otlp(&routes.map(|route| emulator.server.get(route).body).concat());
    assert_eq!(Vec::from_iter(documents.iter().map(metric_names)), [NODE_METRICS, ""]);
    assert_eq!(
        attribute(&documents[0]["resourceMetrics"][0]["resource"], "k8s.cluster.name"),
        "lab"
    );

    wait_until("the watts to agree", || {
        let (document, snapshot) = (emulator.server.read(routes[0]), emulator.snapshot());
        let power = all(&document, "metrics").into_iter().find(|it| it["name"] == "hw.power");
        let points = all(power.unwrap(), "dataPoints");
        assert_eq!(points.len(), 2 + 2 + 4);
        points.into_iter().all(|point| {
            let part = component(&snapshot, "nv-0", attribute(point, "hw.id").as_str().unwrap());
            (number(&point["asDouble"]) / number(&part["powerW"]) - 1.0).abs() < 0.03
        })
    });
}

/// `receiver.py`, with a certificate of its own and one for its client.
struct Receiver {
    url: String,
    _process: Process,
    folder: TempDir,
}

impl Receiver {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["server", "client"] {
            let arguments = format!(
                "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} \
                 -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                 -keyout {name}.key -out {name}.crt"
            );
            or_fail(outcome(isolated(tool("openssl"), folder.path()).args(arguments.split(' '))));
        }
        let mut python = isolated(installed_tools().join("python"), folder.path());
        python.args(["-c", include_str!("receiver.py")]);
        let mut process = Process::spawn(&mut python, folder.path().join("receiver.log"));
        let port: u16 = process
            .wait_for("the receiver listens", |it| it.log().split_once('\n')?.0.parse().ok());
        Self { url: format!("https://127.0.0.1:{port}"), _process: process, folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

#[test]
fn a_push_over_tls_is_retried_and_flushed_at_the_end() {
    let receiver = Receiver::start();
    let mut emulator = emulate(|launch| {
        launch
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &receiver.url)
            .env("OTEL_EXPORTER_OTLP_CERTIFICATE", receiver.path("server.crt"))
            .env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", receiver.path("client.crt"))
            .env("OTEL_EXPORTER_OTLP_CLIENT_KEY", receiver.path("client.key"))
            .env("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20token")
            .env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
            .env("OTEL_EXPORTER_OTLP_TIMEOUT", "180000")
            .env("OTEL_METRIC_EXPORT_INTERVAL", "1000")
            .env("SIM_OTEL_FILE_METRICS", "true")
    });
    for signal in ["metrics", "logs"] {
        wait_until("a push", || requests(&emulator, signal, "success") > 0.0);
        assert_eq!(requests(&emulator, signal, "error"), 0.0);
    }
    for text in ["120000000", "\"junk\""] {
        emulator.write("nv-0", LIMIT, text);
        emulator.pass_a_tick();
    }
    let fault = json!({"kind": "cooling-failed"}).to_string();
    for method in ["POST", "DELETE"] {
        assert!(emulator.server.send(method, "/sim/v1/nodes/nv-0/faults", &fault).status < 300);
        emulator.pass_a_tick();
    }
    assert_eq!(emulator.server.metric(r#"otlp_dropped_points_total{signal="logs"}"#), Some(0.0));
    stop(&mut emulator);

    let read = |path| fs::read_to_string(path).unwrap();
    let [events, metrics] =
        ["events.jsonl", "metrics.jsonl"].map(|name| read(emulator.server.debug_file(name)));
    let received = read(receiver.path("received.jsonl"));
    assert!(events.lines().chain(metrics.lines().last()).all(|line| received.contains(line)));

    let documents = Value::from(valid_otlp(&(events + &metrics)));
    let resources = all(&documents, "resourceMetrics");
    let last_export = resources[resources.len() - 3..].iter().map(|it| metric_names(it));
    assert_eq!(Vec::from_iter(last_export), [FACILITY_METRICS, NODE_METRICS, ""]);

    let records = all(&documents, "logRecords");
    let names = records.iter().map(|it| &it["eventName"].as_str().unwrap()["joulie.sim.".len()..]);
    assert_eq!(
        Vec::from_iter(names).join(" "),
        "node.ready node.ready cap.applied write.rejected fault.injected fault.cleared"
    );
    assert_eq!(attribute(records[2], "hw.id"), "cpu0");
    assert_eq!(attribute(records[3], "joulie.sim.value.written"), "\"junk\"");
    assert_eq!(attribute(records[3], "joulie.sim.value.effective"), "120000000");
}

#[test]
fn receivers_that_hang_or_are_not_trusted_stop_neither_ticks_nor_the_shutdown() {
    let (never_accepting, untrusted) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Receiver::start());
    let hanging = format!("http://{}", never_accepting.local_addr().unwrap());
    let mut emulator = emulate(|launch| {
        launch
            .env("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &hanging)
            .env("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", &untrusted.url)
            .env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
            .env("OTEL_METRIC_EXPORT_INTERVAL", "100")
    });
    wait_until("old metrics to be dropped", || requests(&emulator, "metrics", "dropped") > 1.0);
    wait_until("events to fail", || requests(&emulator, "logs", "error") > 0.0);
    emulator.write("nv-0", LIMIT, "120000000");
    emulator.pass_a_tick();
    stop(&mut emulator);

    let log = emulator.server.process.log();
    assert_eq!(log.matches("cannot push OTLP logs").count(), 1, "{log}");
    assert!(log.contains("certificate"), "{log}");
    let events = fs::read_to_string(emulator.server.debug_file("events.jsonl")).unwrap();
    assert!(events.contains("joulie.sim.cap.applied"), "{events}");
}

#[test]
fn a_bad_variable_stops_the_start() {
    for name in ["SIM_EXPORTERS", "OTEL_EXPORTER_OTLP_PROTOCOL"] {
        let root = Root::new();
        let (status, output, _) = root.launch(SPEC, "").env(name, "grpc").finish();
        assert!(status == Some(1) && output.contains(name), "{output}");
    }
}
