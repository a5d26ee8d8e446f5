//! A node's readings, in either format.

use axum::extract::{Query, State};
use jiff::Timestamp;
use kwatt_live::NodeReport;
use kwatt_telemetry::hardware::node_metrics;

use super::emulate::{emulator_of, read_node};
use super::{NodeName, Parameters, Shared};
use crate::App;
use crate::answer::{Answer, Refusal, encoded, json};
use crate::documents::{self, emulated, legacy};

pub(super) async fn in_any_format(
    app: Shared,
    name: NodeName,
    Query(parameters): Parameters,
) -> Answer {
    match parameters.get("format").map_or("", String::as_str) {
        "" | "otlp" => otlp(app, name).await,
        "legacy" => legacy(&app, name).await,
        _ => Err(Refusal::bad_request("unknown format, expected otlp or legacy")),
    }
}

pub(super) async fn otlp(State(app): Shared, name: NodeName) -> Answer {
    if let Some(emulator) = emulator_of(&app, &name.0) {
        let (snapshot, node) = read_node(emulator, name.0).await?;
        return Ok(encoded(node_metrics(&app.settings.resource, &snapshot, &node).line));
    }
    let node = read(&app, name).await?;
    Ok(encoded(documents::otlp::export(&node, &app.settings.resource, Timestamp::now()).line))
}

async fn legacy(app: &App, name: NodeName) -> Answer {
    if let Some(emulator) = emulator_of(app, &name.0) {
        let (snapshot, node) = read_node(emulator, name.0).await?;
        return Ok(json(&emulated::telemetry(&snapshot, &node)));
    }
    Ok(json(&legacy::telemetry(&read(app, name).await?)))
}

async fn read(app: &App, name: NodeName) -> Answer<NodeReport> {
    let node = name.read(app).await?;
    app.events.record("telemetry", &node, legacy::telemetry_event(&node));
    Ok(node)
}
