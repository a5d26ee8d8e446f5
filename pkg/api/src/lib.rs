//! The HTTP routes, Prometheus metrics and debug files of live mode.
//!
//! A handler sends one command to the site, and turns the report that comes back into a document.
//! This crate knows nothing of Kubernetes, and works out no power or energy of its own.

mod answer;
mod bodies;
mod connections;
mod dashboard;
mod documents;
mod events;
mod files;
mod guard;
mod metrics;
mod routes;
mod settings;

use std::sync::Arc;

use kwatt_emulate::Emulator;
use kwatt_live::{Handle, Runs, SiteReport, Stopped};
use kwatt_openapi::Table;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use events::Events;
use files::Files;
pub use guard::token_from;
use metrics::Metrics;
pub use settings::{Settings, debug_folder};

/// What all handlers share.
#[derive(Debug)]
struct App {
    site: Handle,
    runs: Option<Runs>,
    emulator: Option<Emulator>,
    settings: Settings,
    events: Events,
    metrics: Metrics,
    files: Option<Files>,
    history: dashboard::History,
}

impl App {
    /// In emulate mode, energy is told by the emulator's ledgers, which outlast any restart.
    async fn with_ledgers(&self, report: SiteReport) -> Result<SiteReport, Stopped> {
        match &self.emulator {
            Some(emulator) => routes::ask(emulator, |it| it.with_ledgers(report)).await,
            None => Ok(report),
        }
    }
}

/// What a server answers for.
#[derive(Debug)]
pub struct Served {
    /// The site.
    pub site: Handle,
    /// Its runs, if it has an API server to play them on.
    pub runs: Option<Runs>,
    /// Its emulator, in emulate mode.
    pub emulator: Option<Emulator>,
    /// Routes from elsewhere, none of which changes anything.
    pub more_routes: Table,
}

/// Serves until `shutdown` completes. Then it lets open requests finish, and brings the debug files
/// up to date.
pub async fn serve(
    listener: TcpListener,
    served: Served,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) {
    let Served { site, runs, emulator, more_routes } = served;
    let files = Files::create(&settings.debug_folder).await;
    let (events, journal) = Events::new(settings.event_buffer);
    let metrics = Metrics::new(emulator.as_ref());
    let history = dashboard::History::default();
    let app = Arc::new(App { site, runs, emulator, settings, events, metrics, files, history });
    let drained = CancellationToken::new();
    let answer = async {
        let router = routes::router(&app, more_routes);
        let ((), open) = connections::accept(&listener, router, shutdown).await;
        drop(listener);
        connections::drain(open).await;
        drained.cancel();
    };
    tokio::join!(
        answer,
        files::keep(&app, journal, &drained),
        app.history.keep(&app.site, &drained)
    );
}

/// Until `turn` completes, answers only that the process lives and is not ready.
pub async fn stand_by<T>(listener: &TcpListener, turn: impl Future<Output = T>) -> T {
    let (turn, open) = connections::accept(listener, routes::standing_by(), turn).await;
    tokio::spawn(connections::hear_out(open));
    turn
}
