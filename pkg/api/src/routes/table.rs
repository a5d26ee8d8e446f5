//! The table of routes, from which both the router and the OpenAPI document are made.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use kwatt_openapi::{Operation, Table, any, delete, get, post, put};

use super::{
    control, emulate, faults, load, nodes, query, run_files, runs, site, telemetry, wrong_method,
};
use crate::bodies::LARGEST_UPLOAD;
use crate::guard::guard;
use crate::{App, dashboard};

type Routes = Table<Arc<App>>;
type Endpoint = kwatt_openapi::Endpoint<Arc<App>>;

const SHUTTING_DOWN: &str = "The simulation has stopped.";

pub(super) fn routes(app: &Arc<App>) -> Table {
    let parts = [of_nodes, of_the_site, of_runs, of_the_emulator, of_emulated_nodes];
    let routes = parts.into_iter().map(|part| part(&Layers(app)));
    routes.fold(Routes::default(), Routes::merge).with_state(app.clone())
}

/// What a replica serves even while it stands by.
pub(super) fn at_all_times() -> Table {
    dashboard::page().route("/healthz", any("getHealth", "Whether the process lives", site::health))
}

fn of_nodes(with: &Layers) -> Routes {
    let of_node = |label, endpoint: Endpoint| {
        with.counter(label, endpoint.refuses(400, "The path names no node."))
    };
    let control = post("control", "Sets a cap or a throttle", control::control)
        .described(|it| it.note("A call that is refused is answered 200 too: check `ok`."))
        .refuses(
            400,
            "The body is no JSON object, has a field of the wrong type, or is over 1 MiB.",
        )
        .refuses(409, "The node is emulated: its limits come from its files and tools.");
    let otlp = get("getOtlpTelemetry", "A node's readings as OTLP", telemetry::otlp);
    let any_format = get(
        "getTelemetry",
        "A node's readings as OTLP, or in the older format",
        telemetry::in_any_format,
    )
    .refuses(400, "The format is unknown.");
    let state = get("getState", "All of a node's state", telemetry::state);
    Routes::default()
        .route("/control/{*node}", of_node("control", with.guard(control)))
        .route("/otlp/telemetry/{*node}", of_node("otlp_telemetry", otlp))
        .route("/telemetry/{*node}", of_node("telemetry", any_format))
        .route("/state/{*node}", of_node("state", state))
}

fn of_the_site(with: &Layers) -> Routes {
    let nodes = get("getNodes", "All nodes, with their state and hardware", site::nodes);
    let jobs = get("getJobs", "The pods of the present or last run", site::jobs);
    let events = get("getEvents", "The latest control calls and telemetry reads", site::events);
    let energy = get("getEnergy", "IT energy since the start", site::energy);
    let timeseries = get("getTimeseries", "The present timeseries.csv", site::timeseries)
        .gives("text/csv")
        .refuses(404, "The server keeps no debug files.");
    let query = any("query", "A facility figure, as Prometheus would answer", query::query);
    let metrics = get("getMetrics", "Prometheus metrics", site::metrics).gives("text/plain");
    let readiness = any("getReadiness", "Whether the server is ready", site::readiness)
        .refuses(503, "Nodes and pods have not been listed yet.");
    Routes::default()
        .route("/debug/nodes", with.counter("debug_nodes", nodes))
        .route("/debug/jobs", with.counter("debug_jobs", jobs))
        .route("/debug/events", with.counter("debug_events", events))
        .route("/debug/energy", with.counter("debug_energy", energy))
        .route("/debug/timeseries", with.counter("debug_timeseries", timeseries))
        .route("/api/v1/query", query)
        .route("/metrics", metrics)
        .route("/readyz", readiness)
        .merge(dashboard::routes())
}

fn of_runs(with: &Layers) -> Routes {
    const NO_RUN: &str = "There has been no run.";
    const NOT_LEADING: &str = "This replica does not lead, or cannot reach the API server.";
    let of_run = |label, endpoint: Endpoint| {
        let endpoint = endpoint
            .described(|it| {
                it.path_parameter("id", "A run's name, which must suit a folder.", "first")
            })
            .refuses(412, "The server has no API server. Any method is answered so.")
            .refuses(503, SHUTTING_DOWN);
        with.bare_counter(label, endpoint.wrapped(|route| route.fallback(runs::wrong_method)))
    };
    let in_new_folder = |endpoint: Endpoint| {
        with.guard(endpoint)
            .refuses(409, "A run is active, or one of this name has left results.")
            .refuses(500, "The run's folder cannot be written.")
    };
    let start = post("startRun", "Starts a run", runs::start)
        .refuses(400, "The name, an option or the trace is bad, or the body is over 1 MiB.")
        .refuses(503, NOT_LEADING);
    let upload = put("uploadTrace", "Keeps a trace for a run that is yet to start", runs::upload)
        .refuses(400, "The name is bad, or the trace is over 64 MiB.")
        .wrapped(|route| route.layer(DefaultBodyLimit::max(LARGEST_UPLOAD)));
    let current = get("getRun", "The present or last run", runs::current).refuses(404, NO_RUN);
    let finish = post("finishRun", "Ends the run, and waits for its result files", runs::finish)
        .refuses(400, "`cleanup` is neither true nor false.")
        .refuses(404, NO_RUN)
        .refuses(503, NOT_LEADING);
    let file = get("getRunFile", "A result file of a run", run_files::file)
        .described(|it| {
            it.path_parameter("name", "The file's name in the run's folder.", "jobs.csv")
        })
        .gives("text/plain")
        .refuses(400, "The run's name is bad, or the file's is missing.")
        .refuses(404, "There is no such run or file.");
    let settings = get("getSettings", "What holds for all runs", run_files::settings);
    Routes::default()
        .route("/sim/v1/settings", of_run("settings", settings))
        .route("/sim/v1/runs/{id}/files/{*name}", of_run("runs_file", file))
        .route("/sim/v1/runs", of_run("runs", in_new_folder(start)))
        .route("/sim/v1/runs/{id}/trace", of_run("runs_trace", in_new_folder(upload)))
        .route("/sim/v1/runs/current", of_run("runs_current", current))
        .route("/sim/v1/runs/current/finish", of_run("runs_finish", with.guard(finish)))
}

fn of_the_emulator(with: &Layers) -> Routes {
    let emulating = |endpoint: Endpoint| {
        endpoint
            .refuses(404, "The server is not in emulate mode. Any method is answered so.")
            .served_if(with.0.emulator.is_some())
    };
    let snapshot = get("getSnapshot", "All emulated hardware", emulate::snapshot);
    let ticks = get("getTicks", "The emulator's last ticks", emulate::ticks);
    let exporter = get("getExporterPage", "The page of an imitated exporter", emulate::exporter)
        .described(|it| it.path_parameter("name", "One of `SIM_EXPORTERS`.", "dcgm-4.8.4"))
        .gives("text/plain")
        .refuses(404, "`SIM_EXPORTERS` does not name this exporter.");
    Routes::default()
        .route("/debug/emulate", emulating(with.counter("debug_emulate", snapshot)))
        .route("/debug/emulate/ticks", emulating(with.counter("debug_emulate_ticks", ticks)))
        .route("/exporters/{name}/metrics", emulating(exporter))
}

fn of_emulated_nodes(with: &Layers) -> Routes {
    let of_node = |label, read: Endpoint, change| {
        let endpoint = read.or(with.guard(change)).refuses(503, SHUTTING_DOWN);
        with.bare_counter(label, endpoint.wrapped(|route| route.fallback(nodes::wrong_method)))
    };
    let load = get("getLoad", "The load of an emulated node", load::get);
    let set_load = put("setLoad", "Sets the load of an emulated node", load::set)
        .or(post("postLoad", "Sets that load, as PUT does", load::set))
        .or(delete("resetLoad", "Goes back to the spec's load", load::reset));
    let faults = get("getFaults", "The faults of an emulated node", faults::list);
    let set_faults = post("injectFault", "Begins a fault", faults::inject)
        .refuses(400, "The node has no device that can fail in this way.")
        .or(delete("clearFaults", "Ends all faults of a node", faults::clear));
    Routes::default()
        .route("/sim/v1/nodes/{node}/load", of_node("nodes_load", load, set_load))
        .route("/sim/v1/nodes/{node}/faults", of_node("nodes_faults", faults, set_faults))
}

/// What a route can be wrapped in.
struct Layers<'a>(&'a Arc<App>);

impl Layers<'_> {
    /// Asks for the token, if there is one.
    fn guard(&self, endpoint: Endpoint) -> Endpoint {
        let guard = from_fn_with_state(self.0.clone(), guard);
        endpoint.wrapped(|route| route.route_layer(guard)).described(Operation::guarded)
    }

    /// Counts requests under this label, those with a wrong method included.
    fn counter(&self, label: &'static str, endpoint: Endpoint) -> Endpoint {
        self.bare_counter(label, endpoint.wrapped(|route| route.fallback(wrong_method)))
    }

    /// The same, for an endpoint that has its own answer to a wrong method.
    fn bare_counter(&self, label: &'static str, endpoint: Endpoint) -> Endpoint {
        endpoint.wrapped(|route| route.layer(from_fn_with_state((self.0.clone(), label), count)))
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
