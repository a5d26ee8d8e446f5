//! Prometheus metrics. Every label value is the name of a node or pod, or comes from a fixed set.

mod emulate;
mod series;
mod site;

use std::time::Duration;

use axum::http::{Method, StatusCode};
use kwatt_emulate::{Emulator, Ticks};
use kwatt_live::{PodEnergy, SiteReport};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use emulate::TickMetrics;
use site::SiteMetrics;

const PREFIX: &str = "joulie_sim";
const BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

type Labels<const N: usize> = [(&'static str, String); N];

/// What is counted as requests come. All else is read from the site at each scrape.
#[derive(Debug)]
pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram>,
}

impl Metrics {
    pub(crate) fn new(emulator: Option<&Emulator>) -> Self {
        let mut registry = Registry::with_prefix(PREFIX);
        let requests = Family::default();
        let durations = Family::<_, _>::new_with_constructor(|| Histogram::new(BUCKETS));
        registry.register("requests", "HTTP requests", requests.clone());
        registry.register("request_duration_seconds", "Time taken to answer", durations.clone());
        emulator.into_iter().for_each(|emulator| emulator.register(&mut registry));
        Self { registry, requests, durations }
    }

    pub(crate) fn count(&self, route: &str, method: &Method, status: StatusCode, took: Duration) {
        let method = METHODS.into_iter().find(|known| method == known).unwrap_or("other");
        let labels = [("route", route.to_owned()), ("method", method.to_owned())];
        self.durations.get_or_create(&labels).observe(took.as_secs_f64());
        let [route, method] = labels;
        self.requests.get_or_create(&[route, method, ("status", status.as_str().into())]).inc();
    }

    /// In the classic text format.
    pub(crate) fn render(
        &self,
        site: SiteReport,
        pods: Vec<PodEnergy>,
        ticks: Option<Ticks>,
    ) -> String {
        let mut scraped = Registry::with_prefix(PREFIX);
        scraped.register_collector(Box::new(SiteMetrics(site, pods)));
        if let Some(ticks) = ticks {
            scraped.register_collector(Box::new(TickMetrics(ticks)));
        }
        let mut text = String::new();
        for registry in [&self.registry, &scraped] {
            prometheus_text::encode(&mut text, registry).expect("a string takes any text");
        }
        text
    }
}
