//! The errors of the routes under `/sim/v1`, which are JSON.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kwatt_live::Stopped;
use kwatt_openapi::{Content, Failure, Json};
use schemars::JsonSchema;
use serde::Serialize;

pub(super) type Answer<T = Response> = Result<T, Problem>;

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Problem {
    #[serde(skip)]
    pub(super) status: StatusCode,
    pub(super) error: String,
    /// The line of the trace that is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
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

impl Failure for Problem {
    const CONTENT: Content = Content::json::<Self>();
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json::of(&self)).into_response()
    }
}
