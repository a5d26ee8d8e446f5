//! Paths and their endpoints.

use axum::Router;
use axum::body::Bytes;
use serde_json::{Map, Value};

use crate::{About, Endpoint, Json, Operation, document, get};

/// Routes, each of which is both served and described.
#[derive(Debug)]
#[must_use]
pub struct Table<S = ()> {
    router: Router<S>,
    operations: Vec<(&'static str, Operation)>,
}

impl<S: Clone + Send + Sync + 'static> Default for Table<S> {
    fn default() -> Self {
        Self { router: Router::new(), operations: Vec::new() }
    }
}

impl<S: Clone + Send + Sync + 'static> Table<S> {
    /// Adds a path in axum's syntax, but a `{*rest}` may be empty.
    pub fn route(mut self, path: &'static str, endpoint: Endpoint<S>) -> Self {
        self.operations.extend(endpoint.operations.into_iter().map(|it| (path, it)));
        if endpoint.is_served {
            if let Some((prefix, _)) = path.split_once("{*") {
                self.router = self.router.route(prefix, endpoint.router.clone());
            }
            self.router = self.router.route(path, endpoint.router);
        }
        self
    }

    /// With the routes of `other` too.
    pub fn merge(mut self, other: Self) -> Self {
        self.operations.extend(other.operations);
        Self { router: self.router.merge(other.router), ..self }
    }

    /// Says more about each of its routes so far.
    pub fn described(mut self, describe: impl Fn(&mut Operation) -> &mut Operation) -> Self {
        for (_, operation) in &mut self.operations {
            describe(operation);
        }
        self
    }

    /// Gives the handlers their state.
    pub fn with_state(self, state: S) -> Table {
        Table { router: self.router.with_state(state), operations: self.operations }
    }
}

impl Table {
    /// The router alone.
    pub fn into_router(self) -> Router {
        self.router
    }

    /// The router, which also serves the document at `/openapi.json`. `describe` says more about
    /// that route.
    pub fn into_documented_router(
        self,
        about: &About,
        describe: impl Fn(&mut Operation) -> &mut Operation,
    ) -> Router {
        let serving = |line: Bytes| {
            let handler = move || async { Json::<Map<String, Value>>::written(line) };
            Self::default()
                .route("/openapi.json", get("getOpenApi", "All routes, as OpenAPI", handler))
        };
        let mut operations = self.operations;
        operations.extend(serving(Bytes::new()).described(describe).operations);
        let line = Json::of(&document::write(about, operations)).into_line();
        self.router.merge(serving(line).router)
    }
}
