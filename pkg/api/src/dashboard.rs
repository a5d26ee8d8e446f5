//! The dashboard: an embedded page, and the one document that it asks for each second.
//!
//! Reading that document saves no state, records no event and makes no node.

mod history;
mod jobs;
mod nodes;
mod page;
mod view;

use std::sync::Arc;

use kwatt_openapi::{Table, get};

use crate::App;
pub(crate) use history::History;

pub(crate) fn routes() -> Table<Arc<App>> {
    let view = get("getDashboardView", "What the dashboard shows", view::view);
    Table::default().route("/dashboard/view", view)
}

/// A replica that stands by serves this much, so that the page can say so and wait.
pub(crate) fn page() -> Table {
    let file = get("getDashboardFile", "One of the dashboard's files", page::file)
        .described(|it| it.path_parameter("name", "The file's name.", "main.js"))
        .gives("image/svg+xml")
        .gives("text/css")
        .gives("text/javascript")
        .refuses(404, "The dashboard has no such file.");
    Table::default()
        .route("/", get("getDashboard", "The dashboard", page::index).gives("text/html"))
        .route("/dashboard/files/{name}", file)
}
