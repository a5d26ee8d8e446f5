use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use kwatt_live::{Clock, Origin, Site};
use kwatt_model::{Celsius, Cores, Node, Resources, Tier};
use kwatt_physics::{Facility, Hardware, Host};
use serde_json::{Value, json};
use tower::ServiceExt;

use super::*;

fn census(nodes: &[(&str, u32, Tier)]) -> Census {
    let usage = |&(name, requested, tier): &(&str, _, _)| {
        let (allocatable, requested) = (Cores::whole(10), Cores::whole(requested));
        (name.into(), Usage { allocatable, requested, tier })
    };
    nodes.iter().map(usage).collect()
}

fn scores(census: &Census, performance: bool, names: &[&str]) -> Vec<i64> {
    let names: Vec<Text> = names.iter().copied().map(Text::from).collect();
    let (scores, _) = judge::rank(census, Claim { cores: Cores::whole(1), performance }, &names);
    scores.iter().map(|it| it.score).collect()
}

#[test]
fn only_the_choice_of_the_standalone_placer_gets_ten() {
    let fast = Tier::Performance;
    let nodes = census(&[("a", 8, fast), ("b", 0, fast), ("c", 0, fast), ("e", 1, Tier::Eco)]);
    let names = ["a", "c", "b", "e", "real"];
    // Under a pressure of 26.7 they score 14, 70, 70 and 81.
    assert_eq!(scores(&nodes, false, &names), [1, 7, 7, 10, 5]);
    assert_eq!(scores(&nodes, true, &names), [2, 7, 10, 0, 5]);
    assert_eq!(scores(&nodes, true, &["e", "real"]), [0, 5]);
}

#[test]
fn performance_pods_lose_eco_and_draining_nodes() {
    let nodes =
        census(&[("p", 0, Tier::Performance), ("d", 0, Tier::Draining), ("e", 0, Tier::Eco)]);
    let open = |performance| {
        let pod = Claim { cores: Cores::ZERO, performance };
        ["p", "d", "e", "real"].map(|name| judge::is_open(&nodes, pod, name))
    };
    assert_eq!((open(true), open(false)), ([true, false, false, true], [true; 4]));
}

#[test]
fn a_pod_is_assumed_until_it_is_forgotten_or_overdue() {
    let start = Instant::now();
    let counted = |forgotten: &[String], seconds: u64| {
        let mut assumed = Assumed::default();
        assumed.expect("one", Cores::whole(1), "n".into(), start);
        assumed.expect("two", Cores::whole(2), "n".into(), start);
        assumed.forget(forgotten, start + Duration::from_secs(seconds));
        assumed.added_to(census(&[("n", 3, Tier::Eco)]))["n"].requested.floor()
    };
    assert_eq!([counted(&[], 0), counted(&["two".into()], 0), counted(&[], 60)], [6, 4, 3]);
}

/// The routes, over a site of the idle nodes `a`, `b` and `c`.
fn routes(is_ready: bool) -> Router {
    let clock = Clock::starting_now();
    let mut site = Site::new(clock.now(), Facility::default());
    for name in ["a", "b", "c"] {
        let cores = Cores::whole(16);
        let allocatable = Resources { cores, ..Resources::default() };
        let node = Node { name: name.into(), cores, allocatable, ..Node::default() };
        let hardware = Arc::new(Hardware::default());
        site.set_node(Host { node, hardware, inlet_offset: Celsius::ZERO }, Origin::File);
    }
    if is_ready {
        site.mark_ready();
    }
    super::routes(kwatt_live::start(site, clock).0).into_router()
}

async fn send(routes: &Router, verb: &str, body: String) -> (u16, String) {
    let request = Request::post(format!("/extender/{verb}")).body(Body::from(body)).unwrap();
    let (head, body) = routes.clone().oneshot(request).await.unwrap().into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    (head.status.as_u16(), String::from_utf8(body.into()).unwrap())
}

async fn ask(routes: &Router, verb: &str, args: Value) -> Value {
    let (status, body) = send(routes, verb, args.to_string()).await;
    assert_eq!(status, 200, "{body}");
    serde_json::from_str(&body).unwrap()
}

fn pod(uid: Option<&str>, cpu: &str) -> Value {
    let container = json!({"name": "work", "resources": {"requests": {"cpu": cpu}}});
    json!({"metadata": {"uid": uid}, "spec": {"containers": [container]}})
}

#[tokio::test]
async fn both_forms_are_answered_in_kind_whatever_the_case_of_their_keys() {
    let (routes, pod) = (routes(true), pod(None, "4"));
    let node = |name| json!({"metadata": {"name": name, "labels": {"kept": "yes"}}});
    let list = json!({"metadata": {}, "items": [node("b"), node("a"), node("real")]});
    let names = json!(["b", "a", "real"]);
    let by_object = json!({"pod": pod, "NODES": list, "nodenames": null});
    let by_name = json!({"Pod": pod, "Nodes": null, "NodeNames": names});
    for (args, objects) in [(by_object, list), (by_name, Value::Null)] {
        let filtered = ask(&routes, "filter", args.clone()).await;
        assert_eq!((&filtered["Nodes"], &filtered["NodeNames"]), (&objects, &names));
        let scores = [("b", 6), ("a", 10), ("real", 5)];
        let scores = scores.map(|(host, score)| json!({"Host": host, "Score": score}));
        assert_eq!(ask(&routes, "prioritize", args).await, json!(scores));
    }
}

#[tokio::test(start_paused = true)]
async fn a_burst_spreads_before_any_binding_is_seen() {
    let routes = routes(true);
    ask(&routes, "filter", json!({"Pod": pod(Some("lone"), "8"), "NodeNames": ["a"]})).await;
    for (uid, winner) in [("one", "b"), ("two", "c"), ("two", "c"), ("three", "b")] {
        let args = json!({"Pod": pod(Some(uid), "4"), "NodeNames": ["a", "b", "c"]});
        let scores = ask(&routes, "prioritize", args).await;
        let best = scores.as_array().unwrap().iter().find(|it| it["Score"] == 10).unwrap();
        assert_eq!(best["Host"], winner, "{uid}");
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_answered_is_told_why() {
    let (ready, waiting) = (routes(true), routes(false));
    let bodies = [
        (json!([]), "expected a JSON object"),
        (json!({"NodeNames": []}), "Pod is missing"),
        (json!({"Pod": {}}), "Nodes and NodeNames are both missing"),
        (json!({"Pod": 1, "NodeNames": []}), "Pod is no Pod"),
        (json!({"Pod": {}, "NodeNames": [1]}), "expected a list of names"),
        (json!({"Pod": {}, "Nodes": {"items": [{"metadata": {}}]}}), "name is missing"),
        (json!({"Pod": pod(None, "many"), "NodeNames": []}), r#"cpu is "many""#),
        (
            json!({"Pod": {"spec": {"volumes": vec![json!({}); 30_000]}}, "NodeNames": []}),
            "Pod has over",
        ),
        (json!({"Pod": {"kind": "\",".repeat(60_000)}, "NodeNames": []}), "Pod is no Pod"),
    ];
    for (body, why) in bodies {
        let (status, answer) = send(&ready, "filter", body.to_string()).await;
        assert!(status == 400 && answer.contains(why), "{status} {answer}");
    }
    let crowd = format!(r#"{{"Pod": {{}}, "NodeNames": [{}""]}}"#, r#""","#.repeat(4_000_000));
    assert!(send(&ready, "filter", crowd).await.1.contains("over 4000000 values"));
    let too_large = send(&ready, "prioritize", " ".repeat(wire::LARGEST_BODY + 1)).await;
    assert_eq!(too_large, (413, "the body is over 64 MiB\n".into()));
    let good = json!({"Pod": {}, "NodeNames": []}).to_string();
    assert_eq!(send(&waiting, "filter", good).await.0, 503);
}
