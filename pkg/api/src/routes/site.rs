//! What can be read of the site as a whole.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use kwatt_emulate::Emulator;
use kwatt_live::Site;
use kwatt_openapi::Json;
use prometheus_client::encoding::prometheus_text;

use super::Shared;
use crate::answer::{Answer, Refusal};
use crate::documents::debug::{self, Energy, Nodes};
use crate::documents::jobs::Jobs;
use crate::events::LatestEvents;

const MOST_POD_SERIES: usize = 10_000;

pub(super) async fn nodes(State(app): Shared) -> Answer<Json<Nodes<'static>>> {
    Ok(Json::of(&debug::nodes(&app.site.call(Site::report).await?)))
}

pub(super) async fn energy(State(app): Shared) -> Answer<Json<Energy<'static>>> {
    let site = app.site.call_and_save(Site::report).await?;
    Ok(Json::of(&debug::energy(&app.with_ledgers(site).await?)))
}

pub(super) async fn jobs(State(app): Shared) -> Answer<Json<Jobs<'static>>> {
    Ok(Json::of(&Jobs::of(app.site.call_and_save(Site::run_report).await?.as_ref())))
}

pub(super) async fn events(State(app): Shared) -> Json<LatestEvents> {
    Json::of(&app.events.document(app.settings.events_shown))
}

pub(super) async fn timeseries(State(app): Shared) -> Answer {
    let missing = || Refusal::new(StatusCode::NOT_FOUND, "timeseries.csv is not available");
    let file = &app.files.as_ref().ok_or_else(missing)?.timeseries;
    Ok(([(header::CONTENT_TYPE, "text/csv")], file.read().await.map_err(|_| missing())?)
        .into_response())
}

pub(super) async fn metrics(State(app): Shared) -> Answer {
    let read = |site: &mut Site| (site.report(), site.pod_energies(MOST_POD_SERIES));
    let (site, pods) = app.site.call_and_save(read).await?;
    let ticks = app.emulator.as_ref().map(Emulator::ticks);
    let text = app.metrics.render(app.with_ledgers(site).await?, pods, ticks);
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text).into_response())
}

pub(super) async fn readiness(State(app): Shared) -> Answer<&'static str> {
    let waiting = || Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "waiting for Nodes and pods");
    app.site.call(|site| site.is_ready()).await?.then_some("ok").ok_or_else(waiting)
}

pub(super) async fn health() -> &'static str {
    "ok"
}
