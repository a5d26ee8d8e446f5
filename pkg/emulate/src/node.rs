//! One emulated node: its drivers, its tree and its ledger.

mod describe;
mod events;
mod open;

use std::collections::BTreeMap;
use std::mem;
use std::time::Instant;

use kwatt_drivers::Drivers;
use kwatt_live::{Handle, Stopped};
use kwatt_model::{Celsius, Text, Time, Watts};
use kwatt_physics::{Onset, Sensors};
use kwatt_telemetry::{Event, EventKind, Governor};
use kwatt_tree::{Root, Tree, TreeError};

use crate::journal::Account;
use crate::ledger::{self, NodeLedger};
pub(crate) use open::Opening;

/// Where the spec puts a node. Empty text stands for "none".
#[derive(Debug)]
pub(crate) struct Place {
    pub(crate) pool: Text,
    pub(crate) rack: Text,
    pub(crate) zone: Text,
    pub(crate) inlet_offset: Celsius,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) name: Text,
    pub(crate) place: Place,
    pub(crate) drivers: Drivers,
    /// There is none with FUSE.
    tree: Option<Tree>,
    /// When its ledger began.
    start_time: Time,
    /// How many entries its tree lacked, if it had one before.
    resumed: Option<u32>,
    /// The last reading, by the site's clock and by the wall's.
    pub(crate) observed: (Time, Option<Instant>),
    pub(crate) power: Watts,
    platform: Watts,
    inlet: Celsius,
    /// What is wrong with its Node in Kubernetes.
    mismatch: Option<EventKind>,
    /// Those that the next tick will hand on.
    pending_events: Vec<Event>,
    last_events: Vec<Event>,
    /// By component, the present one last.
    governors: BTreeMap<Text, Vec<Governor>>,
    /// The first failure since the last tick.
    failure: Option<TreeError>,
    last_failure: Text,
}

impl Node {
    pub(crate) fn account(&self) -> Account {
        let totals = self.drivers.totals().into();
        Account { name: self.name.clone(), since: self.start_time, totals }
    }

    /// Applies what agents have written to its plain files.
    pub(crate) fn collect(&mut self, now: Instant) {
        if let Some(tree) = &mut self.tree {
            // The drivers tell of each write in an event.
            tree.collect(&mut self.drivers, now);
        }
    }

    /// Takes a reading, unless another thread has brought a later one.
    pub(crate) fn observe(&mut self, time: Time, asked_at: Instant, sensors: &Sensors) {
        if time < self.observed.0 {
            return;
        }
        self.observed = (time, Some(asked_at));
        self.drivers.observe(time, sensors);
        let packages = sensors.packages.iter().map(|package| package.reading.power);
        let devices: Watts = packages.chain(sensors.gpus.iter().map(|gpu| gpu.reading.power)).sum();
        (self.power, self.platform, self.inlet) =
            (devices + sensors.platform, sensors.platform, sensors.inlet);
    }

    /// Follows anything that may have changed a setting. Since the node is locked meanwhile, its
    /// controls reach the site in order.
    pub(crate) fn follow_up(&mut self, site: &Handle, root: &Root) -> Result<(), Stopped> {
        // Plain files keep their own settings over a kill.
        if self.take_driver_events() && self.tree.is_none() {
            self.write_ledger(root);
        }
        let Some(controls) = self.drivers.take_controls() else { return Ok(()) };
        let name = self.name.clone();
        site.blocking_send(move |site| {
            site.set_controls(&name, &controls, Onset::Lagged).expect("an emulated node stays");
        })
    }

    /// Writes its plain files and its ledger, and gives their number. The ledger comes last, as it
    /// vouches for the settings in those files.
    pub(crate) fn publish(&mut self, root: &Root) -> u64 {
        let published = self.tree.as_mut().map(|tree| tree.publish(&mut self.drivers));
        let published = published.unwrap_or_default();
        self.failure = self.failure.take().or(published.error);
        published.restored.into_iter().for_each(|file| self.note_restored(file));
        self.write_ledger(root);
        1 + published.written.len() as u64
    }

    /// Ends a tick. Adds the events since the last to `events`, and says whether all went well.
    pub(crate) fn end_tick(&mut self, events: &mut Vec<Event>) -> bool {
        self.last_events = mem::take(&mut self.pending_events);
        if !self.last_events.is_empty() {
            events.extend_from_slice(&self.last_events);
            self.note_governors();
        }
        let failure = self.failure.take().map(|error| Text::from(error.to_string()));
        if let Some(failure) = failure.as_ref().filter(|_| self.last_failure.is_empty()) {
            tracing::warn!("node {}: {failure}", self.name);
        }
        self.last_failure = failure.unwrap_or_default();
        self.last_failure.is_empty()
    }

    pub(crate) fn ledger(&self) -> NodeLedger {
        NodeLedger::new(self.name.clone(), self.start_time, self.tree.is_none(), &self.drivers)
    }

    fn write_ledger(&mut self, root: &Root) {
        let outcome = ledger::write(root, &ledger_path(&self.name), &self.ledger());
        self.failure = self.failure.take().or(outcome.err());
    }
}

fn ledger_path(node: &str) -> String {
    format!("{node}/state/ledger.json")
}
