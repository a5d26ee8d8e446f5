//! The table of routes, and the handlers that are only a line or two.

mod control;
mod emulate;
mod faults;
mod load;
mod nodes;
mod problem;
mod query;
mod run_files;
mod runs;
mod telemetry;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get, post, put};
use kwatt_emulate::Emulator;
use kwatt_live::{Absent, NodeReport, Site};
use prometheus_client::encoding::prometheus_text;
use serde_json::json;

use crate::App;
use crate::answer::{Answer, Refusal, json};
use crate::documents::debug;
use crate::documents::jobs::Jobs;
use crate::documents::state::NodeState;
use crate::guard::guard;
pub(crate) use emulate::ask;

const LARGEST_BODY: usize = 1 << 20;
const MOST_POD_SERIES: usize = 10_000;

type Shared = State<Arc<App>>;
type Parameters = Query<HashMap<String, String>>;

pub(crate) fn router(app: Arc<App>) -> Router {
    let counted = |label: &'static str, route: MethodRouter<Arc<App>>| {
        let count = middleware::from_fn_with_state((app.clone(), label), count);
        route.fallback(wrong_method).layer(count)
    };
    let guarded = |route: MethodRouter<Arc<App>>| {
        route.route_layer(middleware::from_fn_with_state(app.clone(), guard))
    };
    let of_runs = |label: &'static str, route: MethodRouter<Arc<App>>| {
        route
            .fallback(runs::wrong_method)
            .layer(middleware::from_fn_with_state((app.clone(), label), count))
    };
    let of_nodes = |label: &'static str, read: MethodRouter<Arc<App>>, change| {
        let count = middleware::from_fn_with_state((app.clone(), label), count);
        read.merge(guarded(change)).fallback(nodes::wrong_method).layer(count)
    };
    let set_load = put(load::set).post(load::set).delete(load::reset);
    let set_faults = post(faults::inject).delete(faults::clear);
    let upload = put(runs::upload).layer(DefaultBodyLimit::max(runs::LARGEST_UPLOAD));
    let node_routes = [
        ("/control/", counted("control", guarded(post(control::control)))),
        ("/otlp/telemetry/", counted("otlp_telemetry", get(telemetry::otlp))),
        ("/telemetry/", counted("telemetry", get(telemetry::in_any_format))),
        ("/state/", counted("state", get(state))),
    ];
    let mut router = node_routes.into_iter().fold(Router::new(), |router, (prefix, route)| {
        router.route(prefix, route.clone()).route(&format!("{prefix}{{*node}}"), route)
    });
    if app.emulator.is_some() {
        router = router
            .route("/debug/emulate", counted("debug_emulate", get(emulate::snapshot)))
            .route("/debug/emulate/ticks", counted("debug_emulate_ticks", get(emulate::ticks)))
            .route("/exporters/{name}/metrics", get(emulate::exporter).fallback(wrong_method));
    }
    router
        .route("/debug/nodes", counted("debug_nodes", get(all_nodes)))
        .route("/debug/jobs", counted("debug_jobs", get(jobs)))
        .route("/debug/events", counted("debug_events", get(events)))
        .route("/debug/energy", counted("debug_energy", get(energy)))
        .route("/debug/timeseries", counted("debug_timeseries", get(timeseries)))
        .route("/api/v1/query", any(query::query))
        .route("/metrics", get(metrics).fallback(wrong_method))
        .route("/healthz", any("ok"))
        .route("/readyz", any(readiness))
        .merge(crate::dashboard::routes())
        .route("/sim/v1/runs", of_runs("runs", guarded(post(runs::start))))
        .route("/sim/v1/runs/{id}/trace", of_runs("runs_trace", guarded(upload)))
        .route("/sim/v1/runs/{id}/files/{*name}", of_runs("runs_file", get(run_files::file)))
        .route("/sim/v1/settings", of_runs("settings", get(run_files::settings)))
        .route("/sim/v1/runs/current", of_runs("runs_current", get(runs::current)))
        .route("/sim/v1/runs/current/finish", of_runs("runs_finish", guarded(post(runs::finish))))
        .route("/sim/v1/nodes/{node}/load", of_nodes("nodes_load", get(load::get), set_load))
        .route(
            "/sim/v1/nodes/{node}/faults",
            of_nodes("nodes_faults", get(faults::list), set_faults),
        )
        .fallback(async || not_found())
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .with_state(app)
}

pub(crate) fn standing_by() -> Router {
    let waiting = async || {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "starting, or waiting for another replica to stop",
        )
    };
    crate::dashboard::page().route("/healthz", any("ok")).fallback(waiting)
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

impl NodeName {
    async fn read(self, app: &App) -> Answer<NodeReport> {
        Ok(app.site.call(move |site| site.node(&self.0).map(|node| node.report())).await??)
    }
}

async fn count(
    State((app, route)): State<(Arc<App>, &'static str)>,
    request: Request,
    next: Next,
) -> Response {
    let (method, began) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    app.metrics.count(route, &method, response.status(), began.elapsed());
    response
}

fn not_found() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "404 page not found")
}

async fn wrong_method() -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "method not allowed")
}

async fn state(State(app): Shared, name: NodeName) -> Answer {
    if let Some(emulator) = emulate::emulator_of(&app, &name.0) {
        let (_, node) = emulate::read_node(emulator, name.0).await?;
        return Ok(json(&json!({"node": node.name, "emulated": true, "snapshot": node})));
    }
    let node = name.read(&app).await?;
    Ok(json(&json!({"node": node.name.as_str(), "state": NodeState::of(&node)})))
}

async fn all_nodes(State(app): Shared) -> Answer {
    Ok(json(&debug::nodes(&app.site.call(Site::report).await?)))
}

async fn energy(State(app): Shared) -> Answer {
    let site = app.site.call_and_save(Site::report).await?;
    Ok(json(&debug::energy(&app.with_ledgers(site).await?)))
}

async fn jobs(State(app): Shared) -> Answer {
    Ok(json(&Jobs::of(app.site.call_and_save(Site::run_report).await?.as_ref())))
}

async fn events(State(app): Shared) -> Response {
    json(&app.events.document(app.settings.events_shown))
}

async fn timeseries(State(app): Shared) -> Answer<impl IntoResponse> {
    let missing = || Refusal::new(StatusCode::NOT_FOUND, "timeseries.csv is not available");
    let file = &app.files.as_ref().ok_or_else(missing)?.timeseries;
    Ok(([(header::CONTENT_TYPE, "text/csv")], file.read().await.map_err(|_| missing())?))
}

async fn metrics(State(app): Shared) -> Answer<impl IntoResponse> {
    let read = |site: &mut Site| (site.report(), site.pod_energies(MOST_POD_SERIES));
    let (site, pods) = app.site.call_and_save(read).await?;
    let ticks = app.emulator.as_ref().map(Emulator::ticks);
    let text = app.metrics.render(app.with_ledgers(site).await?, pods, ticks);
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
}

async fn readiness(State(app): Shared) -> Answer<&'static str> {
    let waiting = || Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "waiting for Nodes and pods");
    app.site.call(|site| site.is_ready()).await?.then_some("ok").ok_or_else(waiting)
}
