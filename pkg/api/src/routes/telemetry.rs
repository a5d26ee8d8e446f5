//! A node's readings, in either format.

use axum::extract::State;
use jiff::Timestamp;
use kwatt_live::NodeReport;
use kwatt_openapi::Either::{self, Left, Right};
use kwatt_openapi::{Json, Parameters};
use kwatt_telemetry::Node;
use kwatt_telemetry::hardware::node_metrics;
use kwatt_telemetry::otlp::MetricsData;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::emulate::{emulator_of, read_node};
use super::{NodeName, Shared};
use crate::App;
use crate::answer::{Answer, Refusal};
use crate::documents::emulated::{self, EmulatedTelemetry};
use crate::documents::legacy::{self, LegacyTelemetry};
use crate::documents::otlp::export;
use crate::documents::state::NodeState;
use crate::events::Payload;

type Legacy = Either<Json<LegacyTelemetry<'static>>, Json<EmulatedTelemetry<'static>>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Format {
    /// Empty is `otlp`.
    #[schemars(extend("enum" = ["otlp", "legacy", ""]))]
    format: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum StateOfNode<'a> {
    Modelled { node: &'a str, state: &'a NodeState<'a> },
    Emulated { node: &'a str, emulated: bool, snapshot: &'a Node },
}

pub(super) async fn state(
    State(app): Shared,
    name: NodeName,
) -> Answer<Json<StateOfNode<'static>>> {
    if let Some(emulator) = emulator_of(&app, &name.0) {
        let (_, snapshot) = &read_node(emulator, name.0).await?;
        return Ok(Json::of(&StateOfNode::Emulated {
            node: &snapshot.name,
            emulated: true,
            snapshot,
        }));
    }
    let node = name.read(&app).await?;
    Ok(Json::of(&StateOfNode::Modelled { node: &node.name, state: &NodeState::of(&node) }))
}

pub(super) async fn in_any_format(
    app: Shared,
    name: NodeName,
    Parameters(Format { format }): Parameters<Format>,
) -> Answer<Either<Json<MetricsData>, Legacy>> {
    match format.as_str() {
        "" | "otlp" => otlp(app, name).await.map(Left),
        "legacy" => legacy(&app, name).await.map(Right),
        _ => Err(Refusal::bad_request("unknown format, expected otlp or legacy")),
    }
}

pub(super) async fn otlp(State(app): Shared, name: NodeName) -> Answer<Json<MetricsData>> {
    if let Some(emulator) = emulator_of(&app, &name.0) {
        let (snapshot, node) = read_node(emulator, name.0).await?;
        return Ok(Json::written(node_metrics(&app.settings.resource, &snapshot, &node).line));
    }
    let node = read(&app, name).await?;
    Ok(Json::written(export(&node, &app.settings.resource, Timestamp::now()).line))
}

async fn legacy(app: &App, name: NodeName) -> Answer<Legacy> {
    if let Some(emulator) = emulator_of(app, &name.0) {
        let (snapshot, node) = read_node(emulator, name.0).await?;
        return Ok(Right(Json::of(&emulated::telemetry(&snapshot, &node))));
    }
    Ok(Left(Json::of(&legacy::telemetry(&read(app, name).await?))))
}

async fn read(app: &App, name: NodeName) -> Answer<NodeReport> {
    let node = name.read(app).await?;
    app.events.record(&node, Payload::telemetry(&node));
    Ok(node)
}
