//! The run API.

use std::path::PathBuf;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use kwatt_live::{RunError, RunOptions, RunRequest, Runs, TraceSource};
use kwatt_model::keys;
use serde::Deserialize;
use serde_json::json;

use super::problem::{Answer, Problem};
use super::{Parameters, Shared};
use crate::App;
use crate::answer::json;

pub(super) const LARGEST_UPLOAD: usize = 64 << 20;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Start {
    run_id: String,
    trace: Option<PathBuf>,
    trace_inline: Option<String>,
    cluster_name: Option<String>,
    options: Option<RunOptions>,
}

impl From<RunError> for Problem {
    fn from(error: RunError) -> Self {
        let (status, line) = match &error {
            RunError::Invalid(invalid) => (StatusCode::BAD_REQUEST, invalid.line()),
            RunError::Busy | RunError::Exists => (StatusCode::CONFLICT, None),
            RunError::NotFound => (StatusCode::NOT_FOUND, None),
            RunError::Unavailable | RunError::Stopped(_) => (StatusCode::SERVICE_UNAVAILABLE, None),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        Self { line, ..Self::new(status, error) }
    }
}

pub(super) async fn start(State(app): Shared, body: Result<Bytes, BytesRejection>) -> Answer {
    let runs = runs_of(&app)?;
    let body = body.map_err(|_| {
        Problem::bad_request("the body is over 1 MiB; upload a large trace with PUT")
    })?;
    let Start { run_id, trace, trace_inline, cluster_name, options } =
        serde_json::from_slice(&body)
            .map_err(|error| Problem::bad_request(format!("invalid request: {error}")))?;
    let trace = match (trace.filter(|path| !path.as_os_str().is_empty()), trace_inline) {
        (None, None) => TraceSource::Default,
        (Some(path), None) => TraceSource::Path(path),
        (None, Some(text)) => TraceSource::Upload(text.into()),
        (Some(_), Some(_)) => {
            return Err(Problem::bad_request("trace and traceInline are both given, expected one"));
        }
    };
    let mut options = options.unwrap_or_default();
    if let Some(name) = cluster_name.filter(|name| !name.is_empty()) {
        options.node_selector.get_or_insert([(keys::CLUSTER.into(), name)].into());
    }
    let run = runs.start(RunRequest { id: run_id, trace, options }).await?;
    let started = json!({"runId": run.run_id, "jobs": run.jobs.total, "groups": run.groups, "startedAt": run.started_at});
    Ok((StatusCode::CREATED, json(&started)).into_response())
}

pub(super) async fn upload(
    State(app): Shared,
    id: Result<Path<String>, PathRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Answer {
    let runs = runs_of(&app)?;
    let too_large = |_| {
        Problem::bad_request(format!("the trace is over {} MiB; gzip it", LARGEST_UPLOAD >> 20))
    };
    runs.store_trace(&id.map_err(Problem::bad_request)?, body.map_err(too_large)?.into()).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn current(State(app): Shared) -> Answer {
    Ok(json(&runs_of(&app)?.status(None).await?))
}

pub(super) async fn finish(State(app): Shared, Query(parameters): Parameters) -> Answer {
    let runs = runs_of(&app)?;
    let cleans_up = match parameters.get("cleanup").map(|text| text.to_lowercase()).as_deref() {
        None | Some("" | "false" | "f" | "0") => false,
        Some("true" | "t" | "1") => true,
        Some(_) => return Err(Problem::bad_request("cleanup is neither true nor false")),
    };
    let status = runs.finish(None).await?;
    if cleans_up {
        runs.clean_up(&status.run_id).await?;
    }
    Ok(json(&status))
}

pub(super) async fn wrong_method(State(app): Shared) -> Answer {
    runs_of(&app)?;
    Err(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method not allowed"))
}

pub(super) fn runs_of(app: &App) -> Result<&Runs, Problem> {
    app.runs
        .as_ref()
        .ok_or_else(|| Problem::new(StatusCode::PRECONDITION_FAILED, "runs need an API server"))
}
