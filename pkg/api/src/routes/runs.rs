//! The run API.

use std::path::PathBuf;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::NoContent;
use kwatt_live::{RunError, RunOptions, RunRequest, RunStatus, Runs, TraceSource};
use kwatt_model::keys;
use kwatt_openapi::{Created, Json, Parameters, Unread, why_unread};
use kwatt_telemetry::calendar::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shared;
use super::problem::{Answer, Problem};
use crate::App;
use crate::bodies::{LARGEST_BODY, LARGEST_UPLOAD};

const EXAMPLE_TRACE: &str = r#"{"type": "job", "jobId": "a", "podTemplate": {"requests": {"cpu": 1}}, "work": {"cpuUnits": 60}}"#;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "RunRequest")]
#[schemars(example = serde_json::json!({"runId": "first", "traceInline": EXAMPLE_TRACE}))]
pub(super) struct Start {
    /// The name of the run and of its folder: no `.` or `..`, and at most 200 bytes.
    #[schemars(pattern(r"^[^/\\\x00-\x1f\x7f-\x9f]+$"))]
    run_id: String,
    /// A file or folder inside the folder of all runs. By default, the trace that was uploaded.
    trace: Option<PathBuf>,
    /// The text of a trace, in place of `trace`.
    trace_inline: Option<String>,
    /// Aims the run at the Nodes of this ClusterSpec, unless it has a `nodeSelector`.
    cluster_name: Option<String>,
    options: Option<RunOptions>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Started {
    run_id: String,
    jobs: u32,
    /// How many Jobs or bare pods the run creates in all.
    groups: usize,
    #[schemars(with = "Date")]
    started_at: String,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Finish {
    /// If `true`, the run's Jobs and pods are deleted too.
    #[schemars(pattern("^([Tt]([Rr][Uu][Ee])?|[Ff]([Aa][Ll][Ss][Ee])?|[01])?$"), example = "true")]
    cleanup: String,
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

pub(super) async fn start(
    State(app): Shared,
    body: Result<Unread<Start>, BytesRejection>,
) -> Answer<Created<Started>> {
    let runs = runs_of(&app)?;
    let remedy = Some("upload a large trace with PUT");
    let body = body.map_err(|it| Problem::bad_request(why_unread(&it, LARGEST_BODY, remedy)))?;
    let Start { run_id, trace, trace_inline, cluster_name, options } =
        serde_json::from_slice(&body.bytes)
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
    let RunStatus { run_id, jobs, groups, started_at, .. } = run;
    Ok(Created(Json::of(&Started { run_id, jobs: jobs.total, groups, started_at })))
}

pub(super) async fn upload(
    State(app): Shared,
    id: Result<Path<String>, PathRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Answer<NoContent> {
    let runs = runs_of(&app)?;
    let unread = |it| Problem::bad_request(why_unread(&it, LARGEST_UPLOAD, Some("gzip it")));
    runs.store_trace(&id.map_err(Problem::bad_request)?, body.map_err(unread)?.into()).await?;
    Ok(NoContent)
}

pub(super) async fn current(State(app): Shared) -> Answer<Json<RunStatus>> {
    Ok(Json::of(&runs_of(&app)?.status(None).await?))
}

pub(super) async fn finish(
    State(app): Shared,
    Parameters(Finish { cleanup }): Parameters<Finish>,
) -> Answer<Json<RunStatus>> {
    let runs = runs_of(&app)?;
    let cleans_up = match cleanup.to_lowercase().as_str() {
        "" | "false" | "f" | "0" => false,
        "true" | "t" | "1" => true,
        _ => return Err(Problem::bad_request("cleanup is neither true nor false")),
    };
    let status = runs.finish(None).await?;
    if cleans_up {
        runs.clean_up(&status.run_id).await?;
    }
    Ok(Json::of(&status))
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
