//! What can be read of emulate mode as a whole, and of its nodes.

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use kwatt_emulate::Emulator;
use kwatt_live::{Absent, Stopped};
use kwatt_openapi::Json;
use kwatt_telemetry::{Exporters, Node, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;

use super::Shared;
use crate::App;
use crate::answer::{Answer, Refusal};

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Ticks {
    /// The last thousand, oldest first.
    ticks: Vec<Tick>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Tick {
    seq: u64,
    /// How long it took by the wall clock.
    seconds: f64,
    files_written: u64,
}

/// The emulator, if it emulates this node.
pub(super) fn emulator_of<'a>(app: &'a App, node: &str) -> Option<&'a Emulator> {
    app.emulator.as_ref().filter(|emulator| emulator.has(node))
}

/// The emulator's methods may wait for a tick or for the disk.
pub(crate) async fn ask<T: Send + 'static>(
    emulator: &Emulator,
    question: impl FnOnce(&Emulator) -> T + Send + 'static,
) -> Result<T, Stopped> {
    let emulator = emulator.clone();
    tokio::task::spawn_blocking(move || question(&emulator)).await.map_err(|_| Stopped)
}

/// A snapshot, and beside it its only node.
pub(super) async fn read_node(emulator: &Emulator, name: String) -> Answer<(Snapshot, Node)> {
    let mut snapshot = ask(emulator, move |emulator| emulator.snapshot_of(&name)).await?;
    let node = snapshot.nodes.pop().ok_or(Absent::Unknown)?;
    Ok((snapshot, node))
}

pub(super) async fn snapshot(State(app): Shared) -> Answer<Json<Snapshot>> {
    Ok(ask(emulator(&app)?, |emulator| Json::of(&emulator.snapshot())).await?)
}

pub(super) async fn ticks(State(app): Shared) -> Answer<Json<Ticks>> {
    let ticks = emulator(&app)?.ticks().recent.into_iter().map(|tick| Tick {
        seq: tick.seq,
        seconds: tick.took.as_secs_f64(),
        files_written: tick.files_written,
    });
    Ok(Json::of(&Ticks { ticks: ticks.collect() }))
}

pub(super) async fn exporter(State(app): Shared, Path(name): Path<String>) -> Answer {
    let emulator = emulator(&app)?;
    let unknown =
        || Refusal::new(StatusCode::NOT_FOUND, "SIM_EXPORTERS does not name this exporter");
    let page = ask(emulator, move |it| it.exporter_page(&name)).await?.ok_or_else(unknown)?;
    Ok(([(header::CONTENT_TYPE, Exporters::CONTENT_TYPE)], page).into_response())
}

fn emulator(app: &App) -> Answer<&Emulator> {
    app.emulator.as_ref().ok_or_else(super::not_found)
}
