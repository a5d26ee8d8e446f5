//! What a client without access to the server's disk or flags needs to know of a run.

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use kwatt_live::RunError;
use kwatt_openapi::Json;
use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::io::ReaderStream;

use super::Shared;
use super::problem::{Answer, Problem};
use super::runs::runs_of;

/// A log may have a gigabyte, so a file is sent in pieces of this size.
const PIECE: usize = 64 << 10;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunSettings {
    /// `none`, `static` or `queue-aware`.
    power_policy: &'static str,
    /// Simulated seconds to each real one.
    speed: f64,
}

pub(super) async fn file(
    State(app): Shared,
    path: Result<Path<(String, String)>, PathRejection>,
) -> Answer {
    let runs = runs_of(&app)?;
    let Path((id, name)) = path.map_err(Problem::bad_request)?;
    let file = runs.file(&id, &name).await.map_err(|error| match error {
        RunError::NotFound => Problem::new(StatusCode::NOT_FOUND, "no such run or file"),
        error => error.into(),
    })?;
    let body = Body::from_stream(ReaderStream::with_capacity(file, PIECE));
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], body).into_response())
}

pub(super) async fn settings(State(app): Shared) -> Answer<Json<RunSettings>> {
    let (power_policy, speed) = runs_of(&app)?.conditions();
    Ok(Json::of(&RunSettings { power_policy, speed }))
}
