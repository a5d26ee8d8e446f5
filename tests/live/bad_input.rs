//! Requests and settings that are refused.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::harness::Launch;

#[test]
fn a_refused_request_makes_no_node_and_no_label() {
    let kwatt = Launch::kwatt("serve --offline").serve();
    let too_large = json!({"action": "x".repeat(1 << 20)}).to_string();
    let bodies = [
        "",
        "{",
        "[]",
        "{} {}",
        r#"{"action": 1}"#,
        r#"{"capWatts": "5"}"#,
        r#"{"capWatts": 1e999}"#,
        r#"{"throttlePct": 1.5}"#,
    ];
    for body in bodies {
        let reply = kwatt.send("POST", "/control/ghost", body);
        assert_eq!((reply.status, reply.body.as_str()), (400, "invalid json\n"));
    }
    let reply = kwatt.send("POST", "/control/ghost", &too_large);
    assert_eq!((reply.status, &*reply.body), (400, "invalid json: the body is over 1 MiB\n"));
    let cases = [
        ("POST", "/control/", 400, "missing node"),
        ("GET", "/state/", 400, "missing node"),
        ("GET", "/telemetry/ghost?format=xml", 400, "unknown format"),
        ("GET", "/control/ghost", 405, "method not allowed"),
        ("GHOST", "/state/ghost", 405, "method not allowed"),
        ("POST", "/debug/nodes", 405, "method not allowed"),
        ("POST", "/metrics", 405, "method not allowed"),
        ("GET", "/state/ghost/1", 404, "unknown node"),
        ("GET", "/otlp/telemetry/Ghost", 404, "unknown node"),
        ("GET", "/state/ghost%FF", 404, "unknown node"),
        ("GET", "/debug/emulate", 404, "404 page not found"),
    ];
    for (method, path, status, text) in cases {
        let reply = kwatt.send(method, path, "");
        assert_eq!(reply.status, status, "{path}");
        assert!(reply.body.starts_with(text) && reply.body.ends_with('\n'), "{reply:?}");
        assert!(reply.content_type.starts_with("text/plain"), "{reply:?}");
    }
    let reply = kwatt.get("/api/v1/query");
    let error = json!({"status": "error", "error": "missing query parameter"});
    assert_eq!((reply.status, reply.json()), (400, error));

    assert_eq!(kwatt.read("/debug/nodes")["count"], 0);
    assert_eq!(kwatt.read("/debug/events")["count"], 0);
    assert!(!kwatt.get("/metrics").body.to_lowercase().contains("ghost"));
    let odd_method = r#"requests_total{route="state",method="other",status="405"}"#;
    assert_eq!(kwatt.metric(odd_method), Some(1.0));
}

#[test]
fn large_bodies_share_their_room_and_hold_up_no_cap() {
    let kwatt = Launch::kwatt("serve --offline").serve();
    // The server asks for a body once it has room for it, so none need be sent.
    let offer = |length: &str| {
        let mut client = TcpStream::connect(&kwatt.address).unwrap();
        let head = "POST /extender/filter HTTP/1.1\r\nHost: kwatt\r\nExpect: 100-continue";
        write!(client, "{head}\r\n{length}\r\n\r\n").unwrap();
        let mut status = String::new();
        BufReader::new(&client).read_line(&mut status).unwrap();
        (client, status)
    };
    let in_chunks = |size: usize| {
        let mut client = TcpStream::connect(&kwatt.address).unwrap();
        let head = "POST /control/n1 HTTP/1.1\r\nHost: kwatt\r\nTransfer-Encoding: chunked";
        let blanks = " ".repeat(size);
        write!(client, "{head}\r\n\r\n1\r\n{{\r\n{size:x}\r\n{blanks}\r\n1\r\n}}\r\n0\r\n\r\n")
            .unwrap();
        BufReader::new(&client).lines().next().unwrap().unwrap()
    };
    let largest = "Content-Length: 67108864";
    let open = [largest; 4].map(offer);
    assert!(open.iter().all(|(_, status)| status.contains(" 100 ")), "{open:?}");
    assert!(offer("Content-Length: 65537").1.contains(" 503 "));
    assert_eq!(kwatt.send("POST", "/control/n1", "{}").status, 200);
    assert!(in_chunks(65_534).contains(" 200 "));
    assert!(in_chunks(65_535).contains(" 503 "));

    drop(open);
    assert!(in_chunks(200_000).contains(" 200 "));
    assert!(offer(largest).1.contains(" 100 "));
}

#[test]
fn with_a_cluster_file_an_unknown_node_is_not_made() {
    let launch = Launch::kwatt("serve --offline --cluster c.yaml");
    let kwatt = launch.file("c.yaml", include_str!("cluster.yaml")).serve();
    assert_eq!(kwatt.get("/telemetry/cpu-1").status, 404);
    assert_eq!(kwatt.send("POST", "/control/cpu-1", "{}").status, 404);
    assert_eq!(kwatt.read("/debug/nodes")["count"], 2);
}

#[test]
fn a_bad_setting_is_named_and_stops_the_start() {
    let refused = |launch: Launch, name: &str| {
        let (status, log, folder) = launch.finish();
        assert!(status == Some(1) && log.contains(name), "{name}: {status:?} {log}");
        assert!(!folder.path().join("debug").exists());
    };
    for (name, value) in [
        ("SIM_ADDR", "nowhere"),
        ("SIM_EMULATE", "true"),
        ("SIM_EVENT_BUFFER", "many"),
        ("SIM_K8S_POD_WATCH", "maybe"),
        ("SIM_NODE_SELECTOR", "a in ("),
        ("SIM_PHYSICS_TICK", "0"),
        ("SIM_POLL_INTERVAL", "often"),
        ("SIM_WORKLOAD_MODEL", "v2"),
        ("SIM_WORKLOAD_TICK", "-1s"),
        ("KUBECONFIG", "missing"),
        ("KUBECONFIG", "garbled"),
    ] {
        refused(Launch::kwatt("serve").file("garbled", "clusters: [").env(name, value), name);
    }
    refused(Launch::kwatt("serve --offline --cluster absent.yaml"), "absent.yaml");
    let first = Launch::kwatt("serve --offline").serve();
    refused(Launch::kwatt(&format!("serve --offline --addr {}", first.address)), &first.address);
}
