use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use flate2::read::GzDecoder;
use kwatt_formats::Variables;
use prometheus_client::encoding::prometheus_text;

use super::request::Failure;
use super::*;
use crate::testing::{rejected_write, simulator, snapshot};

const HANG_UP: &str = "";
const BUSY: &str = "503 Busy";

/// A request's head in lower case, and its body.
type Request = (String, Vec<u8>);

/// Gives its URL. An answer is a status, more headers on further lines, and after `|` a body.
fn receiver(answers: &[&'static str]) -> (String, mpsc::Receiver<Request>) {
    let (listener, url) = listen();
    let (answers, (sender, requests)) = (answers.to_vec(), mpsc::channel());
    thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            sender.send(read_request(&stream)).unwrap();
            if answer != HANG_UP {
                let (head, body) = answer.split_once('|').unwrap_or((answer, ""));
                let length = format!("Content-Length: {}", body.len());
                write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\n{length}\r\n\r\n{body}")
                    .unwrap();
            }
        }
    });
    (url, requests)
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    (head, body)
}

fn variables(url: &str, more: &[(&str, &str)]) -> Variables {
    let usual = [("OTEL_EXPORTER_OTLP_ENDPOINT", url), ("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")];
    usual.iter().chain(more).copied().collect()
}

/// Sends one document. Gives the outcome, and the seconds of the pauses that were asked for.
fn send(answers: &[&'static str]) -> (Result<(), Failure>, Vec<u64>) {
    let (url, requests) = receiver(answers);
    let endpoint = Endpoint::from_variables(&variables(&url, &[]), Signal::Logs).unwrap().unwrap();
    let mut pauses = Vec::new();
    let outcome = endpoint.send(b"{}", |wait| {
        pauses.push(wait.as_secs());
        true
    });
    assert_eq!(requests.try_iter().count(), answers.len());
    (outcome, pauses)
}

fn start(variables: &Variables, folder: &Path) -> (Pusher, Arc<AtomicU32>) {
    let settings = Settings::from_variables(variables, folder).unwrap();
    let snapshots = Arc::new(AtomicU32::new(0));
    let asked = snapshots.clone();
    let source = move || {
        asked.fetch_add(1, Ordering::Relaxed);
        Some(Arc::new(snapshot()))
    };
    (Pusher::start(settings, simulator(), source).unwrap(), snapshots)
}

/// Like `finish`, but with patience for a busy machine.
fn finish(pusher: &Pusher) {
    pusher.events.close();
    pusher.ended.lock().unwrap().recv().unwrap_err();
}

fn count(pusher: &Pusher, series: &str) -> u64 {
    let (mut registry, mut page) = (Registry::default(), String::new());
    pusher.register(&mut registry);
    prometheus_text::encode(&mut page, &registry).unwrap();
    page.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).expect(&page)
}

#[test]
fn passing_failures_get_five_attempts_with_doubling_pauses() {
    let (outcome, pauses) = send(&["429 Slow", "502 Gateway", HANG_UP, "504 Late", BUSY]);
    assert!(outcome.unwrap_err().to_string().contains("503"));
    assert_eq!(pauses, [1, 2, 4, 8]);
}

#[test]
fn retry_after_sets_the_pause_unless_that_outlasts_the_timeout() {
    let past = "503 Busy\r\nRetry-After: Sun, 06 Nov 1994 08:49:37 GMT";
    let (outcome, pauses) = send(&["429 Slow\r\nRetry-After: 30", past, "200 OK"]);
    assert_eq!((outcome.is_ok(), pauses), (true, vec![30, 0]));
    let (outcome, pauses) = send(&["503 Busy\r\nRetry-After: 18446744073709551615"]);
    assert_eq!((outcome.is_ok(), pauses), (false, vec![]));
}

#[test]
fn other_answers_are_final() {
    for (answer, is_success) in [
        ("400 Bad|no such metric", false),
        ("500 Broken", false),
        ("307 Moved\r\nLocation: /elsewhere", false),
        (r#"200 OK|{"partialSuccess": {"rejectedLogRecords": 1}}"#, false),
        (r#"200 OK|{"partialSuccess": {"rejectedLogRecords": "0"}}"#, true),
        ("202 Accepted|not JSON", true),
    ] {
        let (outcome, pauses) = send(&[answer]);
        assert_eq!((outcome.is_ok(), pauses), (is_success, vec![]), "{answer}");
    }
}

#[test]
fn the_last_metrics_are_sent_and_kept_at_the_end() {
    let (url, requests) = receiver(&[r#"200 OK|{"partialSuccess": {"rejectedDataPoints": "2"}}"#]);
    let more = [
        ("OTEL_METRIC_EXPORT_INTERVAL", "3600000"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "X-Team=a%20b"),
        ("SIM_OTEL_FILE_METRICS", "true"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let (pusher, snapshots) = start(&variables(&url, &more), folder.path());
    finish(&pusher);

    let (head, body) = requests.recv().unwrap();
    for part in ["post /v1/metrics ", "x-team: a b", "encoding: gzip", "type: application/json"] {
        assert!(head.contains(part), "{head}");
    }
    let sent = io::read_to_string(GzDecoder::new(body.as_slice())).unwrap();
    assert_eq!(sent, std::fs::read_to_string(folder.path().join("metrics.jsonl")).unwrap());
    assert_eq!(snapshots.load(Ordering::Relaxed), 1);
    let points = sent.matches("\"timeUnixNano\"").count() as u64;
    assert_eq!(count(&pusher, r#"otlp_requests_total{signal="metrics",result="partial"}"#), 1);
    assert_eq!(count(&pusher, r#"otlp_points_total{signal="metrics"}"#), points - 2);
    assert_eq!(count(&pusher, r#"otlp_dropped_points_total{signal="metrics"}"#), 2);
}

#[test]
fn without_an_endpoint_events_reach_their_file_and_no_snapshot_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let (pusher, snapshots) = start(&Variables::default(), &folder.path().join("new"));
    (0..3).for_each(|_| pusher.record(rejected_write("a", b"1")));
    finish(&pusher);
    let kept = std::fs::read_to_string(folder.path().join("new/events.jsonl")).unwrap();
    assert_eq!(kept.matches("joulie.sim.write.rejected").count(), 3);
    assert_eq!(count(&pusher, r#"events_total{event="joulie.sim.write.rejected"}"#), 3);
    assert_eq!(snapshots.load(Ordering::Relaxed), 0);
}

#[test]
fn a_receiver_that_hangs_loses_old_metrics_and_holds_up_neither_files_nor_the_end() {
    let ((_never_accepting, url), folder) = (listen(), tempfile::tempdir().unwrap());
    let variables = variables(&url, &[("OTEL_METRIC_EXPORT_INTERVAL", "5")]);
    let (pusher, _) = start(&variables, folder.path());
    let events = || std::fs::read_to_string(folder.path().join("events.jsonl")).unwrap_or_default();
    let dropped = || count(&pusher, r#"otlp_requests_total{signal="metrics",result="dropped"}"#);
    for round in 1..=2 {
        pusher.record(rejected_write("a", b"1"));
        while events().lines().count() < round || dropped() == 0 {
            thread::sleep(Duration::from_millis(10));
        }
    }
    pusher.finish();
    assert_eq!(count(&pusher, r#"otlp_requests_total{signal="logs",result="error"}"#), 0);
    assert!(count(&pusher, r#"otlp_dropped_points_total{signal="metrics"}"#) > 0);
}
