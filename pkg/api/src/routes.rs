//! The router, and what its routes share.

mod control;
mod emulate;
mod faults;
mod load;
mod nodes;
mod problem;
mod query;
mod run_files;
mod runs;
mod site;
mod table;
mod telemetry;

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::map_response;
use axum::response::Response;
use kwatt_live::{Absent, NodeReport};
use kwatt_openapi::{About, Content, Input, Operation, Table};

use crate::answer::{Answer, Refusal};
use crate::{App, bodies};
pub(crate) use emulate::ask;

const DESCRIPTION: &str = "The routes of `kwatt serve`, in all its modes. \
    The content type of a request is ignored.";

type Shared = State<Arc<App>>;

pub(crate) fn router(app: &Arc<App>, more_routes: Table) -> Router {
    let about = About {
        title: "kwatt",
        version: env!("CARGO_PKG_VERSION"),
        description: DESCRIPTION,
        has_token: app.settings.token.is_some(),
    };
    let router = (table::routes(app).merge(more_routes).described(unless_unavailable))
        .merge(table::at_all_times())
        .into_documented_router(&about, unless_unavailable)
        .method_not_allowed_fallback(wrong_method)
        .fallback(async || not_found());
    bodies::bounded(router)
}

pub(crate) fn standing_by() -> Router {
    let waiting = async || {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "starting, or waiting for another replica to stop",
        )
    };
    // A connection that was kept would go on hearing this after the turn.
    let last = async |answer: Response| ([(header::CONNECTION, "close")], answer);
    table::at_all_times().into_router().fallback(waiting).layer(map_response(last))
}

fn unless_unavailable(operation: &mut Operation) -> &mut Operation {
    let cause = "The server is starting, stopping or standing by, or has no room for a large body.";
    operation.answers(503, Content::TEXT, cause)
}

/// The rest of the path after a route's prefix.
struct NodeName(String);

impl<S: Send + Sync> FromRequestParts<S> for NodeName {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        match Option::<Path<String>>::from_request_parts(parts, state).await {
            Ok(Some(Path(name))) => Ok(Self(name)),
            Ok(None) => Err(Refusal::bad_request("missing node")),
            Err(_not_text) => Err(Absent::Unknown.into()),
        }
    }
}

impl Input for NodeName {
    fn describe(operation: &mut Operation) {
        operation
            .path_parameter("node", "A node's name.", "cpu-0")
            .refuses(404, "There is no such node.");
    }
}

impl NodeName {
    async fn read(self, app: &App) -> Answer<NodeReport> {
        Ok(app.site.call(move |site| site.node(&self.0).map(|node| node.report())).await??)
    }
}

fn not_found() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "404 page not found")
}

async fn wrong_method() -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "method not allowed")
}
