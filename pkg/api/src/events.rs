//! The latest control calls and telemetry reads.

mod payloads;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kwatt_formats::epoch::timestamp;
use kwatt_live::NodeReport;
use kwatt_telemetry::calendar::Date;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::mpsc;

pub(crate) use payloads::Payload;

/// How far the journal's reader may fall behind before it misses events.
const JOURNAL_BACKLOG: usize = 4_096;

/// Every event, for the file that keeps them.
pub(crate) type Journal = mpsc::Receiver<Arc<Event>>;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Event {
    #[schemars(with = "Date")]
    timestamp: String,
    node: String,
    #[serde(flatten)]
    payload: Payload,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct LatestEvents {
    count: usize,
    /// Oldest first, or null if there are none.
    events: Option<Vec<Arc<Event>>>,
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

    pub(crate) fn record(&self, node: &NodeReport, payload: Payload) {
        let (timestamp, node) = (timestamp(node.time).to_string(), node.name.to_string());
        let event = Arc::new(Event { timestamp, node, payload });
        let mut ring = self.ring();
        // A slow or absent disk must not hold up a controller.
        let _ = self.journal.try_send(event.clone());
        ring.push_back(event);
        if ring.len() > self.capacity {
            ring.pop_front();
        }
    }

    /// The last `limit` events, oldest first.
    pub(crate) fn document(&self, limit: usize) -> LatestEvents {
        let ring = self.ring();
        let latest = ring.iter().skip(ring.len().saturating_sub(limit));
        let events: Vec<_> = latest.cloned().collect();
        LatestEvents { count: events.len(), events: (!events.is_empty()).then_some(events) }
    }

    fn ring(&self) -> MutexGuard<'_, VecDeque<Arc<Event>>> {
        self.ring.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
