//! What all threads share, and the steps that keep the nodes and the site in line.
//!
//! Locks are taken in this order: the room, one node, the journal. The site's task takes none.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kwatt_live::{Handle, Site, Stopped};
use kwatt_model::Text;
use kwatt_physics::Sensors;
use kwatt_telemetry::{Exporters, Pusher, Snapshot};
use kwatt_tree::Root;

use crate::journal::Journal;
use crate::node::Node;
use crate::room::Room;
use crate::{Tick, Ticks, lock, workers};

/// With FUSE, a reading serves for this long.
const FRESH: Duration = Duration::from_millis(1);
/// With FUSE, the facility's ledger is written once in so many ticks.
const TICKS_PER_LEDGER: u64 = 10;

#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) site: Handle,
    pub(crate) root: Root,
    /// The folder in which programs find the nodes.
    pub(crate) views: PathBuf,
    pub(crate) cluster: Text,
    pub(crate) uses_fuse: bool,
    pub(crate) has_api_server: bool,
    pub(crate) interval: Duration,
    pub(crate) workers: NonZeroUsize,
    /// Sorted. The nodes, and their accounts in the journal, are in the same order.
    pub(crate) names: Arc<[Text]>,
    pub(crate) nodes: Vec<Mutex<Node>>,
    /// A tick holds it throughout, so that no snapshot shows half of one.
    pub(crate) room: Mutex<Room>,
    pub(crate) journal: Mutex<Journal>,
    pub(crate) exporters: Mutex<Exporters>,
    /// The number of the last tick that has ended.
    pub(crate) seq: AtomicU64,
    pub(crate) ticks: Mutex<Ticks>,
}

impl Shared {
    pub(crate) fn seq(&self) -> u64 {
        self.seq.load(Ordering::Relaxed)
    }

    /// The last one leaves every ledger up to date.
    pub(crate) fn tick(&self, pusher: &Pusher, is_last: bool) -> Result<(), Stopped> {
        let began = Instant::now();
        let mut room = lock(&self.room);
        let seq = self.seq() + 1;
        if !self.uses_fuse {
            let collect = |node: &mut Node| {
                node.collect(began);
                node.follow_up(&self.site, &self.root)
            };
            self.for_each_node(collect).into_iter().collect::<Result<(), _>>()?;
        }
        self.observe_all(&mut room)?;
        let mut files_written = 0;
        if !self.uses_fuse || is_last {
            files_written = self.for_each_node(|node| node.publish(&self.root)).into_iter().sum();
        }
        if !self.uses_fuse || is_last || seq.is_multiple_of(TICKS_PER_LEDGER) {
            room.write_ledger(&self.root);
        }

        let mut events = Vec::new();
        let has_failed = |(node, _): &(&Mutex<Node>, _)| !lock(node).end_tick(&mut events);
        let failed: Vec<_> = self.nodes.iter().zip(&*self.names).filter(has_failed).collect();
        if !events.is_empty() {
            events.iter().for_each(|event| pusher.record(event.clone()));
            self.site.blocking_send(|site| site.note_hardware_events(events))?;
        }
        self.seq.store(seq, Ordering::Relaxed);
        if !lock(&self.exporters).is_empty() {
            let snapshot = Arc::new(self.describe(&room));
            lock(&self.exporters).observe(snapshot);
        }
        let mut ticks = lock(&self.ticks);
        for (_, name) in failed {
            *ticks.errors.entry(name.clone()).or_default() += 1;
        }
        ticks.count(Tick { seq, took: began.elapsed(), files_written }, self.interval);
        Ok(())
    }

    /// As of the last tick with plain files, and as of now with FUSE: either way, what files show.
    pub(crate) fn snapshot(&self) -> Snapshot {
        let mut room = lock(&self.room);
        if self.uses_fuse {
            // A site that has stopped leaves the last reading in place.
            let _ = self.observe_all(&mut room);
        }
        self.describe(&room)
    }

    /// With FUSE, gives a node a reading of its own unless it has a fresh one.
    pub(crate) fn refresh(&self, index: usize, node: &mut Node) {
        let now = Instant::now();
        if !self.uses_fuse || node.observed.1.is_some_and(|then| now - then < FRESH) {
            return;
        }
        let name = node.name.clone();
        if let Ok((time, sensors)) =
            self.site.blocking_call(move |it| (it.now(), sensors(it, &name)))
        {
            node.observe(time, now, &sensors);
            let _ = self.follow_observation(index, node);
        }
    }

    /// Comes between taking totals from a node and showing them to anyone.
    pub(crate) fn flush(&self) {
        lock(&self.journal).flush();
    }

    fn observe_all(&self, room: &mut Room) -> Result<(), Stopped> {
        let (asked_at, names, has_api_server) =
            (Instant::now(), self.names.clone(), self.has_api_server);
        let (cluster, readings) = self.site.blocking_call(move |site| {
            let knows_nodes = has_api_server && site.is_ready();
            let read = |name: &Text| {
                (sensors(site, name), knows_nodes.then(|| site.listed_profile(name).cloned()))
            };
            let readings: Vec<_> = names.iter().map(read).collect();
            (site.cluster(), readings)
        })?;
        let mut hosts = Vec::with_capacity(readings.len());
        for (index, (sensors, listing)) in readings.into_iter().enumerate() {
            let mut node = lock(&self.nodes[index]);
            node.observe(cluster.time, asked_at, &sensors);
            listing.into_iter().for_each(|stated| node.note_listing(stated));
            self.follow_observation(index, &mut node)?;
            hosts.push((node.power, node.drivers.host_energy()));
        }
        room.observe(cluster, &hosts);
        let mut journal = lock(&self.journal);
        for (index, account) in (self.nodes.len()..).zip(room.accounts()) {
            journal.note(index, &account.totals);
        }
        journal.flush();
        Ok(())
    }

    /// A reading moves the totals, and makes an idle GPU without persistence forget its limit.
    fn follow_observation(&self, index: usize, node: &mut Node) -> Result<(), Stopped> {
        lock(&self.journal).note(index, node.drivers.totals());
        node.follow_up(&self.site, &self.root)
    }

    fn describe(&self, room: &Room) -> Snapshot {
        let seq = self.seq();
        let nodes = self.nodes.iter().map(|it| lock(it).describe(&self.views, seq == 1)).collect();
        self.flush();
        let (cluster, facility) = (self.cluster.clone(), room.describe());
        Snapshot { seq, cluster, time: room.time(), nodes, facility }
    }

    fn for_each_node<T: Send>(&self, work: impl Fn(&mut Node) -> T + Sync) -> Vec<T> {
        workers::map(self.workers, &self.nodes, |node| work(&mut lock(node)))
    }
}

fn sensors(site: &mut Site, node: &str) -> Sensors {
    site.sensors(node).expect("an emulated node stays")
}
