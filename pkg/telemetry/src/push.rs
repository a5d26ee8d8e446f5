//! Metrics and events on their way to an OTLP receiver and to files.
//!
//! ```text
//! record ──► queue ──► encoding thread ──► events.jsonl
//!                            └──► queue ──► sending thread ──► receiver
//! ```
//!
//! Metrics go the same way, from a timer. Every queue is bounded and drops its oldest items, so a
//! receiver that hangs holds up only its sending thread.

mod counters;
mod endpoint;
mod outlet;
mod queue;
mod request;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use jiff::Timestamp;
use kwatt_formats::epoch::time_of;
use prometheus_client::registry::Registry;

use crate::otlp::{LogsData, Resource, Scope};
use crate::{Event, Settings, Snapshot, hardware};
use counters::Counters;
pub(crate) use endpoint::Endpoint;
use outlet::Outlet;
use queue::Queue;

/// Enough for one write to each CPU of several hundred nodes at once.
const MOST_WAITING_EVENTS: usize = 1 << 16;
const EVENTS_PER_DOCUMENT: usize = 2_048;
/// How long events gather after a document, so that a stream of them makes few requests.
const GATHERING: Duration = Duration::from_millis(200);
/// How long the last metrics and events may take.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signal {
    Metrics,
    Logs,
}

impl Signal {
    fn name(self) -> &'static str {
        match self {
            Self::Metrics => "metrics",
            Self::Logs => "logs",
        }
    }
}

/// Exports in the background. Dropping it ends that without waiting.
#[derive(Debug)]
pub struct Pusher {
    events: Arc<Queue<Event>>,
    counters: Counters,
    /// Disconnects when the last thread has ended.
    ended: Mutex<mpsc::Receiver<Infallible>>,
}

impl Pusher {
    /// Starts the threads that `settings` need. `own` is the simulator, [in its
    /// cluster](Resource::in_cluster). `snapshot` is called on a plain thread, only when metrics are
    /// due. It may block, and gives `None` if it has nothing.
    pub fn start(
        settings: Settings,
        own: Resource,
        snapshot: impl FnMut() -> Option<Arc<Snapshot>> + Send + 'static,
    ) -> io::Result<Self> {
        let (alive, ended) = mpsc::channel();
        let crew = Crew(alive);
        let pusher = Self {
            events: Arc::new(Queue::new(MOST_WAITING_EVENTS, |_| 1)),
            counters: Counters::new(),
            ended: Mutex::new(ended),
        };
        let open = |signal, to| Outlet::open(signal, to, &pusher.counters, &crew);
        if let Some(outlet) = open(Signal::Metrics, settings.metrics)? {
            let (events, own) = (pusher.events.clone(), own.clone());
            let pause = move |wait| events.stays_open_for(wait);
            crew.spawn(move || export_metrics(outlet, &own, settings.interval, pause, snapshot))?;
        }
        let (outlet, events) = (open(Signal::Logs, settings.events)?, pusher.events.clone());
        crew.spawn(move || export_events(outlet, &own, &events))?;
        Ok(pusher)
    }

    /// Takes an event, without waiting for any file or receiver.
    pub fn record(&self, event: Event) {
        self.counters.note_event(event.kind.name());
        let lost = self.events.put([event]).len();
        if lost > 0 {
            self.counters.note_lost(Signal::Logs, lost as u64);
        }
    }

    /// Adds `otlp_*` and `events` to a registry, whose prefix they take.
    pub fn register(&self, registry: &mut Registry) {
        self.counters.register(registry);
    }

    /// Exports the waiting events and one more snapshot, and blocks for a few seconds at most.
    pub fn finish(&self) {
        self.events.close();
        let ended = self.ended.lock().map(|ended| ended.recv_timeout(GRACE));
        if let Ok(Err(mpsc::RecvTimeoutError::Timeout)) = ended {
            tracing::warn!("giving up on the last OTLP export after {GRACE:?}");
        }
    }
}

impl Drop for Pusher {
    fn drop(&mut self) {
        self.events.close();
    }
}

/// Starts threads whose end can be awaited with a time limit.
struct Crew(mpsc::Sender<Infallible>);

impl Crew {
    fn spawn(&self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let alive = self.0.clone();
        let thread = thread::Builder::new().name("otlp".into()).spawn(move || {
            work();
            drop(alive);
        });
        thread.map(drop)
    }
}

/// `pause` waits, and says whether to go on after the next export.
fn export_metrics(
    mut outlet: Outlet,
    own: &Resource,
    interval: Duration,
    pause: impl Fn(Duration) -> bool,
    mut snapshot: impl FnMut() -> Option<Arc<Snapshot>>,
) {
    let (mut due, mut goes_on) = (Instant::now(), true);
    while goes_on {
        due = Instant::now().max(due + interval);
        goes_on = pause(due.saturating_duration_since(Instant::now()));
        if let Some(snapshot) = snapshot() {
            outlet.deliver(hardware::all_metrics(own, &snapshot, time_of(Timestamp::now())));
        }
    }
}

fn export_events(mut outlet: Option<Outlet>, own: &Resource, queue: &Queue<Event>) {
    while let Some(events) = queue.take_all() {
        if let Some(outlet) = &mut outlet {
            for events in events.chunks(EVENTS_PER_DOCUMENT) {
                let mut data = LogsData::default();
                hardware::add_events(&mut data, own, Scope::HARDWARE, events);
                outlet.deliver(vec![data.finish()]);
            }
        }
        queue.stays_open_for(GATHERING);
    }
}
