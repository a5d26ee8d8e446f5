//! The result files of the v1 engine, as OTLP/JSON documents.

mod logs;
mod metrics;

use std::collections::BTreeMap;

use kwatt_model::{Joules, Span, Text, Time};
use kwatt_physics::Parts;
use serde_json::{Value, json};

use crate::{Plan, Progress};

const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/1.44.0";
const SCOPE: &str = "github.com/matbun/joulie/simulator/pkg/workload";
const CLASS: &str = "joulie.workload.class";
const NODE: &str = "k8s.node.name";
const PROFILE: &str = "joulie.sim.profile";

/// A run at one instant.
#[derive(Debug, Clone, Copy)]
pub struct Export<'a> {
    /// Its plan.
    pub plan: &'a Plan,
    /// Its progress.
    pub progress: &'a Progress,
    /// When it started, counted from the Unix epoch.
    pub started: Time,
    /// How long it has run.
    pub elapsed: Span,
    /// By name, each node's profile, and its energy since the run started.
    pub nodes: &'a BTreeMap<Text, (Text, Parts<Joules>)>,
}

impl Export<'_> {
    /// One resource with one scope, which holds `items`. `signal` is `Logs` or `Metrics`.
    fn document(&self, signal: &str, key: &str, items: Vec<Value>) -> Value {
        let attributes = [
            text("service.name", "joulie-simulator"),
            text("service.namespace", "joulie"),
            text("service.version", env!("CARGO_PKG_VERSION")),
            text("joulie.sim.run.id", &self.plan.id),
        ];
        json!({format!("resource{signal}"): [{
            "schemaUrl": SCHEMA_URL,
            "resource": {"attributes": attributes},
            format!("scope{signal}"): [{"schemaUrl": SCHEMA_URL, "scope": {"name": SCOPE}, key: items}],
        }]})
    }

    fn nanos(&self, elapsed: Span) -> String {
        (i128::from((self.started + elapsed).offset().as_micros()) * 1_000).to_string()
    }

    fn profile_of(&self, node: &str) -> &str {
        self.nodes.get(node).map_or("", |(profile, _)| profile)
    }
}

fn text(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}
