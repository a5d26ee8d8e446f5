//! `kwatt run --extender`, with the example of the docs and with small extenders of the tests' own.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use super::*;

const RUN: &str = "pods.jsonl --cluster small.yaml";

/// `docs/examples/extender.py`, for as long as this lives.
pub(crate) struct Example {
    process: Child,
    pub(crate) url: String,
}

impl Example {
    pub(crate) fn start() -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples/extender.py");
        let mut python = Command::new("python3");
        let process = python.args([script, "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut example = Self { process, url: String::new() };
        let mut lines = BufReader::new(example.process.stdout.take().unwrap()).lines();
        example.url = lines.next().unwrap().unwrap();
        example
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A status and a body, or `None` to keep the caller waiting.
type Answer = Option<(u16, String)>;

fn ok(reply: Value) -> Answer {
    Some((200, reply.to_string()))
}

fn absent() -> Answer {
    Some((404, "no such page".into()))
}

/// An extender on a thread of the tests, which notes what it is asked.
struct Mock {
    url: String,
    calls: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Mock {
    fn new(filter: fn(&Value) -> Answer, prioritize: fn(&Value) -> Answer) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/x", listener.local_addr().unwrap());
        let mock = Self { url, calls: Arc::default() };
        let calls = mock.calls.clone();
        thread::spawn(move || {
            let mut kept_waiting = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let (path, args) = read_request(&stream);
                let answer = if path == "/x/filter" { filter(&args) } else { prioritize(&args) };
                calls.lock().unwrap().push((path, args));
                match answer {
                    Some((status, body)) => {
                        let head = format!("HTTP/1.0 {status} -\r\nContent-Length: {}", body.len());
                        write!(stream, "{head}\r\n\r\n{body}").unwrap();
                    }
                    None => kept_waiting.push(stream),
                }
            }
        });
        mock
    }

    fn run(&self, desk: &Desk, flags: &str) -> Results {
        desk.run(&format!("{RUN} --extender {} {flags}", self.url))
    }

    /// The requests to a verb about a pod.
    fn asked(&self, verb: &str, pod: &str) -> Vec<Value> {
        let calls = self.calls.lock().unwrap();
        let about = calls.iter().filter(|(path, args)| path.ends_with(verb) && name(args) == pod);
        about.map(|(_, args)| args.clone()).collect()
    }
}

fn read_request(stream: &TcpStream) -> (String, Value) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let args = serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap();
    (head[0].split(' ').nth(1).unwrap().to_owned(), args)
}

fn name(args: &Value) -> &str {
    args["Pod"]["metadata"]["name"].as_str().unwrap()
}

fn pass_all(args: &Value) -> Answer {
    ok(json!({"NodeNames": args["NodeNames"]}))
}

#[test]
fn the_example_packs_pods_in_both_forms() {
    let (desk, example) = (Desk::new(), Example::start());
    let pod = |id: &str| format!(r#"{{"type":"job","jobId":"{id}"}}"#) + "\n";
    desk.write("pods.jsonl", &["a", "b", "c"].map(pod).concat());
    desk.write("small.yaml", &SMALL.replace("name: gpu", "name: ai"));
    let nodes = |flags: &str| desk.run(&format!("{RUN} {flags}")).by_job("node");
    assert_eq!(nodes("").iter().collect::<BTreeSet<_>>().len(), 3);
    assert_eq!(nodes(&format!("--extender {}", example.url)), ["cpu-0"; 3]);
    assert_eq!(nodes(&format!("--extender {}/ --extender-names-only", example.url)), ["ai-0"; 3]);
}

#[test]
fn an_extender_without_an_opinion_changes_nothing() {
    let desk = Desk::new();
    let plain = desk.run(&format!("{RUN} --power-policy static"));
    let indifferent = [
        Mock::new(pass_all, |_| absent()),
        Mock::new(|args| ok(json!({"nodes": args["Nodes"], "nodenames": []})), |_| ok(json!(null))),
        Mock::new(|_| absent(), |_| ok(json!([]))),
    ];
    for mock in indifferent {
        let run = mock.run(&desk, "--power-policy static");
        assert_eq!(run.files["jobs.csv"], plain.files["jobs.csv"]);
        assert!(run.files["summary.json"].contains(&mock.url));
    }
}

#[test]
fn the_filter_removes_nodes_and_the_scores_decide() {
    let mock = Mock::new(
        |args| {
            ok(json!({"NodeNames": args["NodeNames"], "FailedNodes": match name(args) {
                "prepare" => json!({"cpu-3": "no"}),
                _ => json!(null),
            }}))
        },
        |args| {
            let names = args["NodeNames"].as_array().unwrap().iter();
            let cpus = names.filter(|name| name.as_str().unwrap().starts_with("cpu"));
            ok(cpus.zip(1..).map(|(name, score)| json!({"host": name, "score": score})).collect())
        },
    );
    let run = mock.run(&Desk::new(), "");
    assert_eq!(run.by_job("node"), ["gpu-0", "cpu-2", "cpu-3", "gpu-0", "gpu-1"]);
    assert_eq!(mock.asked("filter", "train-1")[0]["NodeNames"], json!(["gpu-1"]));
    assert!(mock.asked("prioritize", "train-1").is_empty(), "a lone node needs no score");
}

#[test]
fn requests_look_like_those_of_kube_scheduler() {
    let (desk, mock) = (Desk::new(), Mock::new(pass_all, |_| absent()));
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [{
            "matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["b"]}],
            "matchFields": [],
        }],
    }}});
    let requests = json!({"cpu": "1500m", "memory": "3Gi", "nvidia.com/gpu": "1"});
    let selector = json!({"sim.joulie.io/pool": "gpu"});
    let pod = |id| {
        let template =
            json!({"requests": requests, "nodeSelector": selector, "affinity": affinity});
        json!({"type": "job", "jobId": id, "namespace": "team", "podTemplate": template})
    };
    desk.write("pods.jsonl", &format!("{}\n{}\n", pod("a"), pod("b")));
    mock.run(&desk, "--power-policy static");

    let args = &mock.asked("filter", "b")[0];
    let (metadata, spec) = (&args["Pod"]["metadata"], &args["Pod"]["spec"]);
    assert_eq!(metadata["namespace"], "team");
    assert_eq!(metadata["annotations"]["joulie.io/workload-class"], "standard");
    assert_eq!(spec["containers"][0]["resources"]["requests"], requests);
    assert_eq!((&spec["nodeSelector"], &spec["affinity"]), (&selector, &affinity));
    assert_eq!(args["NodeNames"], json!(["gpu-0", "gpu-1"]));
    let of_nodes = |pointer| [0, 1].map(|n| args["Nodes"]["items"][n].pointer(pointer).unwrap());
    assert_eq!(of_nodes("/metadata/labels/joulie.io~1power-profile"), ["performance", "eco"]);
    assert_eq!(of_nodes("/metadata/annotations/sim.joulie.io~1requested-cpu"), ["0", "1500m"]);
    assert_eq!(of_nodes("/status/allocatable/nvidia.com~1gpu"), ["4", "4"]);

    mock.run(&desk, "--extender-names-only");
    assert_eq!(mock.asked("filter", "b")[1].get("Nodes"), Some(&Value::Null));
}

#[test]
fn a_refused_pod_is_asked_about_again_and_named_if_it_never_starts() {
    let mock = Mock::new(
        |args| if name(args) == "solve" { ok(json!({"NodeNames": null})) } else { pass_all(args) },
        |_| absent(),
    );
    let run = mock.run(&Desk::new(), "");
    assert!(mock.asked("filter", "solve").len() > 1);
    assert_eq!([run.figure("/jobs/completed"), run.figure("/jobs/unfinished")], [4.0, 1.0]);
    assert!(run.stderr.contains(r#"job "solve" stalled"#), "{}", run.stderr);
}

#[test]
fn a_faulty_extender_ends_the_run_and_leaves_earlier_results_whole() {
    let desk = Desk::new();
    let earlier = desk.run(RUN).files;
    let fails = |mock: Mock, flags: &str, why: &str| {
        let output = desk.kwatt(&format!("run {RUN} --out out --extender {} {flags}", mock.url));
        let stderr = text(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{stderr}");
        assert!(stderr.contains(&mock.url) && stderr.contains(why), "{why} is not in {stderr}");
        assert_eq!(files_in(&desk.path("out")), earlier);
    };
    let filtering = |filter| Mock::new(filter, |_| absent());
    let late = |args: &Value| {
        if name(args) == "evaluate" { Some((500, "oops".into())) } else { pass_all(args) }
    };
    fails(
        filtering(late),
        "",
        r#"filter for pod "evaluate": it answered with status 500 and "oops""#,
    );
    fails(filtering(|_| None), "--extender-timeout 200ms", "no answer within 0.2");
    fails(filtering(|_| ok(json!({"Error": "no data"}))), "", r#"reports the error "no data""#);
    fails(filtering(|_| Some((200, "<html>".into()))), "", "expected a JSON object");
    fails(filtering(|_| ok(json!({"node_names": []}))), "", "expected NodeNames");
    fails(filtering(|_| absent()), "", "neither filter nor prioritize");

    let stranger = r#"the node "ghost", which was not offered"#;
    fails(filtering(|_| ok(json!({"NodeNames": ["ghost"]}))), "", stranger);
    fails(Mock::new(pass_all, |_| ok(json!([{"Host": "ghost", "Score": 1}]))), "", stranger);
    let fraction = Mock::new(pass_all, |_| ok(json!([{"Host": "cpu-0", "Score": 1.5}])));
    fails(fraction, "", r#"Score is "1.5", expected an integer"#);
}

#[test]
fn an_extender_needs_pods_and_a_plain_url() {
    let (desk, mock) = (Desk::new(), Mock::new(pass_all, |_| absent()));
    let outcome = |line: String| {
        let output = desk.kwatt(&format!("run {line} --out out"));
        (output.status.code().unwrap(), text(&output.stderr))
    };
    let (status, stderr) = outcome(format!("log.swf --extender {}", mock.url));
    assert!(status == 1 && stderr.contains("this trace holds batch jobs"), "{stderr}");
    for url in [mock.url.replace("http://", ""), mock.url.replace("http", "https")] {
        let (status, stderr) = outcome(format!("{RUN} --extender {url}"));
        assert!(status == 2 && stderr.contains("expected a URL such as"), "{stderr}");
    }
}
