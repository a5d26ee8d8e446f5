//! The file and the receiver of one signal.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::counters::{Counters, Fate};
use super::queue::Queue;
use super::{Crew, Endpoint, Signal};
use crate::otlp::Document;
use crate::settings::Destinations;
use crate::{RollingFile, Trouble};

const LARGEST_FILE: u64 = 64 << 20;
const MOST_WAITING_LOG_BYTES: usize = 16 << 20;

/// Dropping it lets its sending thread end, once that has tried what is left.
pub(super) struct Outlet {
    signal: Signal,
    file: Option<(RollingFile, Trouble)>,
    outbox: Option<Arc<Queue<Document>>>,
    counters: Counters,
}

impl Outlet {
    /// Gives `None` if the signal goes nowhere.
    pub(super) fn open(
        signal: Signal,
        to: Destinations,
        counters: &Counters,
        crew: &Crew,
    ) -> io::Result<Option<Self>> {
        let file = to.file.map(|path| {
            let trouble = Trouble::with(format!("write {}", path.display()));
            (RollingFile::new(path, "", LARGEST_FILE), trouble)
        });
        let mut outlet = Self { signal, file, outbox: None, counters: counters.clone() };
        if let Some(endpoint) = to.endpoint {
            let capacity = match signal {
                // An export says all that the one before it does.
                Signal::Metrics => 0,
                Signal::Logs => MOST_WAITING_LOG_BYTES,
            };
            let outbox = Arc::new(Queue::new(capacity, |it: &Document| it.line.capacity()));
            outlet.outbox = Some(outbox.clone());
            let counters = counters.clone();
            crew.spawn(move || send_all(&outbox, &endpoint, &counters))?;
        }
        Ok((outlet.file.is_some() || outlet.outbox.is_some()).then_some(outlet))
    }

    pub(super) fn deliver(&mut self, documents: Vec<Document>) {
        for document in &documents {
            self.counters.note_lost(self.signal, document.dropped);
            if let Some((file, trouble)) = &mut self.file {
                trouble.note(file.append(&document.line));
            }
        }
        let Some(outbox) = &self.outbox else { return };
        for unsent in outbox.put(documents) {
            self.counters.note_request(self.signal, Fate::Dropped, 0, unsent.items);
        }
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        if let Some(outbox) = &self.outbox {
            outbox.close();
        }
    }
}

fn send_all(outbox: &Queue<Document>, endpoint: &Endpoint, counters: &Counters) {
    let mut trouble = Trouble::with(format!("push OTLP {endpoint}"));
    // Closing cuts a pause short for one last attempt, and allows none after that.
    let pause = |wait| {
        let was_open = outbox.stays_open_for(Duration::ZERO);
        outbox.stays_open_for(wait);
        was_open
    };
    while let Some(documents) = outbox.take_all() {
        for Document { line, items, .. } in documents {
            let outcome = endpoint.send(&line, pause);
            let (fate, lost) = match &outcome {
                Ok(()) => (Fate::Success, 0),
                Err(failure) => failure
                    .rejected()
                    .map_or((Fate::Error, items), |count| (Fate::Partial, count.min(items))),
            };
            trouble.note(outcome);
            counters.note_request(endpoint.signal, fate, items - lost, lost);
        }
    }
}
