//! The dashboard: an embedded page, and the one document that it asks for each second.
//!
//! Reading that document saves no state, records no event and makes no node.

mod history;
mod jobs;
mod nodes;
mod page;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::App;
pub(crate) use history::History;

pub(crate) fn routes() -> Router<Arc<App>> {
    page().route("/dashboard/view", get(view::view))
}

/// A replica that stands by serves this much, so that the page can say so and wait.
pub(crate) fn page<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().route("/", get(page::index)).route("/dashboard/files/{name}", get(page::file))
}
