//! A refusal in plain text, which ends in a newline.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kwatt_live::{Absent, Stopped};
use kwatt_openapi::{Content, Failure};

pub(crate) type Answer<T = Response> = Result<T, Refusal>;

#[derive(Debug)]
pub(crate) struct Refusal(StatusCode, String);

impl Refusal {
    pub(crate) fn new(status: StatusCode, reason: impl ToString) -> Self {
        Self(status, reason.to_string())
    }

    pub(crate) fn bad_request(reason: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, reason)
    }
}

impl Failure for Refusal {
    const CONTENT: Content = Content::TEXT;
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1 + "\n").into_response()
    }
}

impl From<Absent> for Refusal {
    fn from(absent: Absent) -> Self {
        Self::new(StatusCode::NOT_FOUND, absent)
    }
}

impl From<Stopped> for Refusal {
    fn from(stopped: Stopped) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, stopped)
    }
}
