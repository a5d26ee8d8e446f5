//! The arguments that a handler may have.

use std::collections::HashMap;
use std::marker::PhantomData;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, MapDeserializer};

use crate::{Content, Operation};

/// An extractor that can say what it reads, and when it refuses a request.
pub trait Input {
    /// Adds that to the operation.
    fn describe(_operation: &mut Operation) {}
}

impl<S> Input for State<S> {}

impl Input for HeaderMap {}

/// The path's own text names its parameters.
impl<T> Input for Path<T> {}

impl<T: Input, E> Input for Result<T, E> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl Input for Bytes {
    fn describe(operation: &mut Operation) {
        operation.takes(Content::of("application/octet-stream"));
    }
}

/// A URL's query, as a struct of strings with defaults, which any query fits. Of a key that is
/// given twice, the last counts.
#[derive(Debug)]
pub struct Parameters<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let Query(pairs) = Query::<HashMap<String, String>>::try_from_uri(&parts.uri)
            .map_err(|_| StatusCode::BAD_REQUEST)?;
        let pairs = MapDeserializer::<_, Error>::new(pairs.into_iter());
        T::deserialize(pairs).map(Self).map_err(|_| StatusCode::BAD_REQUEST)
    }
}

impl<T: JsonSchema> Input for Parameters<T> {
    fn describe(operation: &mut Operation) {
        operation.query = Some(T::json_schema);
    }
}

/// A body that should be a `T` as JSON, for a handler that reads it in a way of its own.
#[derive(Debug)]
pub struct Unread<T> {
    /// As they came.
    pub bytes: Bytes,
    meant: PhantomData<fn(T)>,
}

impl<S: Send + Sync, T> FromRequest<S> for Unread<T> {
    type Rejection = BytesRejection;

    async fn from_request(request: Request, state: &S) -> Result<Self, BytesRejection> {
        Ok(Self { bytes: Bytes::from_request(request, state).await?, meant: PhantomData })
    }
}

impl<T: JsonSchema> Input for Unread<T> {
    fn describe(operation: &mut Operation) {
        operation.takes(Content::json::<T>());
    }
}

/// Why a route with this `limit` has not got its body. The `remedy` is for one that is too large.
pub fn why_unread(rejection: &BytesRejection, limit: usize, remedy: Option<&str>) -> String {
    if rejection.status() != StatusCode::PAYLOAD_TOO_LARGE {
        return "the body is cut short".into();
    }
    let remedy = remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
    format!("the body is over {} MiB{remedy}", limit >> 20)
}
