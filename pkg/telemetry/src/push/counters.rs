//! How exporting goes, for `/metrics`.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use super::Signal;

type Counts<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

/// What became of a document, after any retries.
#[derive(Debug, Clone, Copy)]
pub(super) enum Fate {
    Success,
    /// The receiver rejected some of its items.
    Partial,
    Error,
    /// It was never sent, because newer ones took its place.
    Dropped,
}

impl Fate {
    fn labels(self, signal: Signal) -> [(&'static str, &'static str); 2] {
        let result = match self {
            Self::Success => "success",
            Self::Partial => "partial",
            Self::Error => "error",
            Self::Dropped => "dropped",
        };
        [("signal", signal.name()), ("result", result)]
    }
}

/// Clones count together.
#[derive(Debug, Clone, Default)]
pub(super) struct Counters {
    requests: Counts<2>,
    delivered: Counts<1>,
    lost: Counts<1>,
    events: Counts<1>,
}

impl Counters {
    /// Series begin at zero, so that a rate shows the first failure too.
    pub(super) fn new() -> Self {
        let counters = Self::default();
        for signal in [Signal::Metrics, Signal::Logs] {
            for fate in [Fate::Success, Fate::Partial, Fate::Error, Fate::Dropped] {
                counters.requests.get_or_create(&fate.labels(signal)).inc_by(0);
            }
            counters.note_delivered(signal, 0);
            counters.note_lost(signal, 0);
        }
        counters
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register("otlp_requests", "OTLP exports by result", self.requests.clone());
        let help = "Data points and log records that the receiver took";
        registry.register("otlp_points", help, self.delivered.clone());
        let help = "Data points and log records that were impossible, rejected or not delivered";
        registry.register("otlp_dropped_points", help, self.lost.clone());
        registry.register("events", "Hardware events", self.events.clone());
    }

    pub(super) fn note_request(&self, signal: Signal, fate: Fate, delivered: u64, lost: u64) {
        self.note_delivered(signal, delivered);
        self.note_lost(signal, lost);
        self.requests.get_or_create(&fate.labels(signal)).inc();
    }

    pub(super) fn note_lost(&self, signal: Signal, items: u64) {
        self.lost.get_or_create(&[("signal", signal.name())]).inc_by(items);
    }

    pub(super) fn note_event(&self, name: &'static str) {
        self.events.get_or_create(&[("event", name)]).inc();
    }

    fn note_delivered(&self, signal: Signal, items: u64) {
        self.delivered.get_or_create(&[("signal", signal.name())]).inc_by(items);
    }
}
