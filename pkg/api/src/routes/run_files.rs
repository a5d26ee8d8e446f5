//! What a client without access to the server's disk or flags needs to know of a run.

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use kwatt_live::RunError;
use serde_json::json;

use super::Shared;
use super::problem::{Answer, Problem};
use super::runs::runs_of;
use crate::answer::json;

pub(super) async fn file(
    State(app): Shared,
    path: Result<Path<(String, String)>, PathRejection>,
) -> Answer {
    let runs = runs_of(&app)?;
    let Path((id, name)) = path.map_err(Problem::bad_request)?;
    let bytes = runs.file(&id, &name).await.map_err(|error| match error {
        RunError::NotFound => Problem::new(StatusCode::NOT_FOUND, "no such run or file"),
        error => error.into(),
    })?;
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], bytes).into_response())
}

pub(super) async fn settings(State(app): Shared) -> Answer {
    let (policy, speed) = runs_of(&app)?.conditions();
    Ok(json(&json!({"powerPolicy": policy, "speed": speed})))
}
