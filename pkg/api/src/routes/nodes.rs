//! What the load and fault routes share: an emulated node, and a typed body.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use kwatt_emulate::Emulator;
use kwatt_live::Absent;
use kwatt_openapi::{Content, Input, Operation, why_unread};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::NodeName;
use super::problem::{Answer, Problem};
use crate::App;
use crate::bodies::LARGEST_BODY;

/// The node that the path names.
pub(super) struct EmulatedNode {
    pub(super) name: String,
    pub(super) emulator: Emulator,
}

impl FromRequestParts<Arc<App>> for EmulatedNode {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Answer<Self> {
        let refuse =
            || Problem::new(StatusCode::PRECONDITION_FAILED, "this route needs emulate mode");
        let emulator = app.emulator.clone().ok_or_else(refuse)?;
        let name = Path::<String>::from_request_parts(parts, app).await;
        let Path(name) = name.map_err(|_not_text| Absent::Unknown)?;
        if emulator.has(&name) {
            return Ok(Self { name, emulator });
        }
        app.site.call(move |site| site.node(&name).map(drop)).await??;
        Err(Problem::new(
            StatusCode::CONFLICT,
            "the node is not in the cluster spec, so it is not emulated",
        ))
    }
}

impl Input for EmulatedNode {
    fn describe(operation: &mut Operation) {
        NodeName::describe(operation);
        operation
            .refuses(409, "The node is not in the cluster spec, so it is not emulated.")
            .refuses(412, "The server is not in emulate mode. Any method is answered so.");
    }
}

impl From<Absent> for Problem {
    fn from(absent: Absent) -> Self {
        Self::new(StatusCode::NOT_FOUND, absent)
    }
}

/// A JSON object of any content type. A refusal names the field that is at fault.
pub(super) struct Body<T>(pub(super) T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let body = Bytes::from_request(request, state).await;
        let body = body.map_err(|it| Problem::bad_request(why_unread(&it, LARGEST_BODY, None)))?;
        let invalid = |error: &dyn ToString| {
            Problem::bad_request(format!("invalid request: {}", error.to_string()))
        };
        let fields: serde_json::Map<_, _> =
            serde_json::from_slice(&body).map_err(|it| invalid(&it))?;
        serde_path_to_error::deserialize(fields).map(Self).map_err(|it| invalid(&it))
    }
}

impl<T: JsonSchema> Input for Body<T> {
    fn describe(operation: &mut Operation) {
        operation
            .takes(Content::json::<T>())
            .refuses(400, "A field is bad, or the body is over 1 MiB.");
    }
}

pub(super) async fn wrong_method(_: EmulatedNode) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method not allowed")
}
