//! The two shapes of an answer: JSON, or a refusal in plain text. Both end in a newline.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use kwatt_live::{Absent, Stopped};
use serde::Serialize;

pub(crate) type Answer<T = Response> = Result<T, Refusal>;

pub(crate) fn json(document: &impl Serialize) -> Response {
    encoded(json_line(document))
}

/// For JSON that is already written.
pub(crate) fn encoded(line: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], line).into_response()
}

pub(crate) fn json_line(document: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(document).expect("documents have only text keys");
    line.push(b'\n');
    line
}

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
