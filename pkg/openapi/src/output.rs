//! The results that a handler may have.

use std::marker::PhantomData;

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Content, Operation};

/// An answer that can say what its status and content are.
pub trait Output {
    /// Adds that to the operation.
    fn describe(operation: &mut Operation);
}

/// An error type. Its status varies, so the table lists those with [`Operation::refuses`].
pub trait Failure {
    /// What it writes.
    const CONTENT: Content;
}

impl<T: Output, E: Failure> Output for Result<T, E> {
    fn describe(operation: &mut Operation) {
        operation.failure = Some(E::CONTENT);
        T::describe(operation);
    }
}

/// For what is not JSON. The table says what it is, with [`Operation::gives`].
impl Output for Response {
    fn describe(_: &mut Operation) {}
}

impl Output for &'static str {
    fn describe(operation: &mut Operation) {
        operation.gives(200, Content::TEXT);
    }
}

impl Output for NoContent {
    fn describe(operation: &mut Operation) {
        operation.gives(204, None);
    }
}

/// A `T` that has been written as a line of JSON.
///
/// It holds nothing of the `T`, so that of a `Page<'a>` also passes for a `Json<Page<'static>>`.
#[derive(Debug)]
pub struct Json<T>(Bytes, PhantomData<fn(T)>);

impl<T> Json<T> {
    /// Writes the document.
    pub fn of(document: &T) -> Self
    where
        T: Serialize,
    {
        let mut line = serde_json::to_vec(document).expect("documents have only text keys");
        line.push(b'\n');
        Self::written(line)
    }

    /// For a line that is already written.
    pub fn written(line: impl Into<Bytes>) -> Self {
        Self(line.into(), PhantomData)
    }

    /// The line, with its newline.
    pub fn into_line(self) -> Bytes {
        self.0
    }
}

impl<T> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}

impl<T: JsonSchema> Output for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.gives(200, Content::json::<T>());
    }
}

/// JSON with the status 201.
#[derive(Debug)]
pub struct Created<T>(pub Json<T>);

impl<T> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, self.0).into_response()
    }
}

impl<T: JsonSchema> Output for Created<T> {
    fn describe(operation: &mut Operation) {
        operation.gives(201, Content::json::<T>());
    }
}

/// One of two answers.
#[derive(Debug)]
pub enum Either<A, B> {
    /// The one.
    Left(A),
    /// The other.
    Right(B),
}

impl<A: IntoResponse, B: IntoResponse> IntoResponse for Either<A, B> {
    fn into_response(self) -> Response {
        match self {
            Self::Left(answer) => answer.into_response(),
            Self::Right(answer) => answer.into_response(),
        }
    }
}

impl<A: Output, B: Output> Output for Either<A, B> {
    fn describe(operation: &mut Operation) {
        A::describe(operation);
        B::describe(operation);
    }
}
