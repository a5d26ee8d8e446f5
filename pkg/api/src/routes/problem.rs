//! The errors of the routes under `/sim/v1`, which are JSON.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kwatt_live::Stopped;
use serde_json::json;

use crate::answer::json;

pub(super) type Answer<T = Response> = Result<T, Problem>;

#[derive(Debug)]
pub(super) struct Problem {
    pub(super) status: StatusCode,
    pub(super) error: String,
    pub(super) line: Option<u64>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, error: impl ToString) -> Self {
        Self { status, error: error.to_string(), line: None }
    }

    pub(super) fn bad_request(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }
}

impl From<Stopped> for Problem {
    fn from(stopped: Stopped) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, stopped)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body = json!({"error": self.error});
        self.line.into_iter().for_each(|line| body["line"] = json!(line));
        (self.status, json(&body)).into_response()
    }
}
