//! The HTTP routes, Prometheus metrics and debug files of live mode.
//!
//! A handler sends one command to the site, and turns the report that comes back into a document.
//! This crate knows nothing of Kubernetes, and works out no power or energy of its own.

mod answer;
mod connections;
mod documents;
mod events;
mod files;
mod metrics;
mod routes;
mod settings;

use std::sync::Arc;

use kwatt_live::Handle;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use events::Events;
use files::Files;
use metrics::Metrics;
pub use settings::Settings;

/// What all handlers share.
#[derive(Debug)]
struct App {
    site: Handle,
    settings: Settings,
    events: Events,
    metrics: Metrics,
    files: Option<Files>,
}

/// Serves `site` until `shutdown` completes. Then it lets open requests finish, and brings the
/// debug files up to date.
pub async fn serve(
    listener: TcpListener,
    site: Handle,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) {
    let files = Files::create(&settings.debug_folder).await;
    let (events, journal) = Events::new(settings.event_buffer);
    let app = Arc::new(App { site, settings, events, metrics: Metrics::new(), files });
    let drained = CancellationToken::new();
    let answer = async {
        connections::accept(listener, routes::router(app.clone()), shutdown).await;
        drained.cancel();
    };
    tokio::join!(answer, files::keep(&app, journal, &drained));
}
