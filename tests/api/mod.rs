//! What is made for other people's tools: the OpenAPI document and the Grafana dashboard.

mod grafana;
mod openapi;

use serde_json::json;

use crate::harness::{Lab, Prometheus, wait_until};

const TOKEN: &str = "sesame";
const UNEMULATED_NODE: &str = "apiVersion: v1
kind: Node
metadata: {name: other, annotations: {kwok.x-k8s.io/node: fake}}";

/// Only here does every route answer and every metric exist: there are emulated nodes, another
/// node, and a run.
#[test]
fn schemathesis_and_grafanas_queries_hold_on_a_cluster_with_everything() {
    let pod = json!({"requests": {"cpu": 1}});
    let job = json!({"type": "job", "jobId": "a", "podTemplate": pod, "work": {"cpuUnits": 0.1}});
    let lab = Lab::up(
        "--emulate --cluster=spec.yaml",
        &[("spec.yaml", include_str!("../live/cluster.yaml")), ("trace.jsonl", &job.to_string())],
        &[
            ("SIM_API_TOKEN", TOKEN),
            ("SIM_EXPORTERS", "dcgm-4.8.4"),
            ("SIM_RUN_ID", "boot"),
            ("SIM_WORKLOAD_TRACE_PATH", "trace.jsonl"),
        ],
    );
    let mut prometheus = Prometheus::scraping(lab.url().trim_start_matches("http://"));
    wait_until("the run to end", || lab.get("/sim/v1/runs/current").body.contains("\"finished\""));
    lab.apply(UNEMULATED_NODE);
    wait_until("the other node", || lab.get("/state/other").status == 200);

    openapi::schemathesis_finds_nothing(&lab.url(), TOKEN);
    grafana::every_query_has_data(&mut prometheus);
}
