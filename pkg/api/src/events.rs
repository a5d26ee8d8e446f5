//! The latest control calls and telemetry reads.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kwatt_live::{NodeReport, timestamp};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// How far the journal's reader may fall behind before it misses events.
const JOURNAL_BACKLOG: usize = 4_096;

/// Every event, for the file that keeps them.
pub(crate) type Journal = mpsc::Receiver<Arc<Event>>;

#[derive(Debug, Serialize)]
pub(crate) struct Event {
    timestamp: String,
    kind: &'static str,
    node: String,
    payload: Value,
}

#[derive(Debug)]
pub(crate) struct Events {
    capacity: usize,
    ring: Mutex<VecDeque<Arc<Event>>>,
    journal: mpsc::Sender<Arc<Event>>,
}

impl Events {
    pub(crate) fn new(capacity: usize) -> (Self, Journal) {
        let (journal, reader) = mpsc::channel(JOURNAL_BACKLOG);
        (Self { capacity, ring: Mutex::default(), journal }, reader)
    }

    pub(crate) fn record(&self, kind: &'static str, node: &NodeReport, payload: Value) {
        let (timestamp, node) = (timestamp(node.time).to_string(), node.name.to_string());
        let event = Arc::new(Event { timestamp, kind, node, payload });
        let mut ring = self.ring();
        // A slow or absent disk must not hold up a controller.
        let _ = self.journal.try_send(event.clone());
        ring.push_back(event);
        if ring.len() > self.capacity {
            ring.pop_front();
        }
    }

    /// The last `limit` events, oldest first.
    pub(crate) fn document(&self, limit: usize) -> Value {
        let ring = self.ring();
        let latest = ring.iter().skip(ring.len().saturating_sub(limit));
        let events: Vec<&Event> = latest.map(Arc::as_ref).collect();
        json!({"count": events.len(), "events": (!events.is_empty()).then_some(events)})
    }

    fn ring(&self) -> MutexGuard<'_, VecDeque<Arc<Event>>> {
        self.ring.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
