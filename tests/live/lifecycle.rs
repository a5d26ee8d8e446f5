//! How the server starts, what it does without a cluster, and how it ends.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Launch, wait_until};

#[test]
fn with_no_cluster_and_no_file_a_request_makes_its_node() {
    let launch = Launch::kwatt("").env("SIM_BASE_IDLE_W", "55");
    let kwatt = launch.env("SIM_WORKLOAD_TRACE_PATH", "trace.jsonl").serve();
    assert_eq!(kwatt.state("any.name-1")["totalAvgPowerWatts"], 55.0);
    assert_eq!(kwatt.read("/debug/nodes")["nodes"][0]["seenByApi"], false);
    for warning in ["no KUBECONFIG", "ignoring SIM_WORKLOAD_TRACE_PATH"] {
        assert!(kwatt.process.log().contains(warning), "{warning}");
    }
}

#[test]
fn a_silent_api_server_leaves_it_alive_but_not_ready() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = json!({"server": format!("http://{}", silent.local_addr().unwrap())});
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": cluster}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    let launch = || {
        Launch::kwatt("serve").file("config", &kubeconfig.to_string()).env("KUBECONFIG", "config")
    };
    let probes = ["/healthz", "/readyz", "/state/n1"];

    let mut watching = launch().serve();
    assert_eq!(probes.map(|path| watching.get(path).status), [200, 503, 404]);
    watching.process.signal(Signal::INT);
    assert!(watching.process.wait().success());

    let not_watching = launch().env("SIM_K8S_POD_WATCH", "false").serve();
    assert_eq!(probes.map(|path| not_watching.get(path).status), [200; 3]);
}

#[test]
fn sigterm_finishes_an_open_request_and_flushes_the_files() {
    let launch = Launch::kwatt("serve --offline").env("SIM_DEBUG_SNAPSHOT_INTERVAL", "1h");
    let mut kwatt = launch.env("SIM_WORKLOAD_TICK", "1h").serve();
    let body = r#"{"action": "dvfs.set_throttle_pct", "throttlePct": 40}"#;
    let mut client = TcpStream::connect(&kwatt.address).unwrap();
    let head = "POST /control/n1 HTTP/1.1\r\nHost: kwatt\r\nExpect: 100-continue";
    write!(client, "{head}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    // This comes once the handler is waiting for the body.
    client.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();

    kwatt.process.signal(Signal::TERM);
    wait_until("the signal to arrive", || kwatt.process.log().contains("shutting down"));
    client.write_all(body.as_bytes()).unwrap();
    let answer = std::io::read_to_string(client).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert!(kwatt.process.wait().success());

    let text = |name| fs::read_to_string(kwatt.debug_file(name)).unwrap();
    let document = |name| serde_json::from_str::<Value>(&text(name)).unwrap();
    assert_eq!(document("nodes.json")["nodes"][0]["state"]["targetThrottlePct"], 40);
    assert_eq!(document("events.json")["events"], json!([document("events.ndjson")]));
    assert_eq!(document("jobs.json")["count"], 0);
    assert!(document("energy.json")["byNodeJoules"]["n1"].is_number());
    assert_eq!(text("timeseries.csv").lines().last().unwrap().split(',').nth(11), Some("1"));
}

#[test]
fn a_debug_folder_that_cannot_be_made_is_only_a_warning() {
    let kwatt = Launch::kwatt("serve --offline").file("debug", "a file is in the way").serve();
    assert_eq!(kwatt.get("/telemetry/n1").status, 200);
    assert_eq!(kwatt.get("/debug/timeseries").status, 404);
    assert!(kwatt.process.log().contains("no debug files"));
}

#[test]
fn a_token_need_not_be_ascii() {
    let kwatt = Launch::kwatt("serve --offline").env("SIM_API_TOKEN", "sésame").serve();
    let mut client = TcpStream::connect(&kwatt.address).unwrap();
    let head = "POST /control/n1 HTTP/1.1\r\nHost: kwatt\r\nConnection: close\r\nContent-Length: 2";
    write!(client, "{head}\r\nAuthorization: Bearer sésame\r\n\r\n{{}}").unwrap();
    let answer = std::io::read_to_string(client).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}
