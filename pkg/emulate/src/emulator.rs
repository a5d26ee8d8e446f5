//! The way to the nodes of a running emulation.

use std::sync::Arc;

use kwatt_drivers::{Device, Drivers, Fault, Inapplicable};
use kwatt_live::{Absent, SiteReport, Stopped};
use kwatt_telemetry::{Pusher, Snapshot};
use prometheus_client::registry::Registry;

use crate::tick::Shared;
use crate::{Ticks, lock};

/// Why a node's faults were not changed.
#[derive(Debug, thiserror::Error)]
pub enum FaultError {
    /// No emulated node has the name.
    #[error(transparent)]
    Absent(#[from] Absent),
    /// The node cannot fail in this way.
    #[error(transparent)]
    Inapplicable(#[from] Inapplicable),
    /// The process is shutting down.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// Reads the emulated nodes, and makes them fail. What it shows has been stored, so it never falls.
///
/// Only [`has`](Self::has), [`ticks`](Self::ticks) and [`register`](Self::register) may be called
/// from an async task. The others may wait for a tick.
#[derive(Debug, Clone)]
pub struct Emulator {
    pub(crate) shared: Arc<Shared>,
    pub(crate) pusher: Arc<Pusher>,
}

impl Emulator {
    /// Whether it emulates this node.
    pub fn has(&self, node: &str) -> bool {
        self.index_of(node).is_ok()
    }

    /// What its ticks have cost.
    pub fn ticks(&self) -> Ticks {
        lock(&self.shared.ticks).clone()
    }

    /// Adds the counts of events and of OTLP exports to a registry.
    pub fn register(&self, registry: &mut Registry) {
        self.pusher.register(registry);
    }

    /// The facility and all nodes, as their files show them.
    pub fn snapshot(&self) -> Snapshot {
        self.shared.snapshot()
    }

    /// The same for one node, or for none if it is unknown, and with an empty facility.
    pub fn snapshot_of(&self, node: &str) -> Snapshot {
        let Ok(index) = self.index_of(node) else { return Snapshot::default() };
        let (shared, seq) = (&self.shared, self.shared.seq());
        let mut node = lock(&shared.nodes[index]);
        shared.refresh(index, &mut node);
        shared.flush();
        let (cluster, nodes) =
            (shared.cluster.clone(), vec![node.describe(&shared.views, seq == 1)]);
        Snapshot { seq, cluster, time: node.observed.0, nodes, ..Snapshot::default() }
    }

    /// `report`, with the ledgers' energies for the cluster and for each emulated node, and with
    /// what the governors of those have made of their load.
    pub fn with_ledgers(&self, mut report: SiteReport) -> SiteReport {
        let room = lock(&self.shared.room);
        (report.cluster.energy.parts, report.cluster.facility_energy) = room.energy();
        for node in &mut report.nodes {
            if let Ok(index) = self.index_of(&node.name) {
                lock(&self.shared.nodes[index]).amend(&mut node.snapshot);
            }
        }
        self.shared.flush();
        report
    }

    /// The Prometheus text of an exporter, if it is served.
    pub fn exporter_page(&self, name: &str) -> Option<String> {
        lock(&self.shared.exporters).page(name)
    }

    /// What has failed on a node.
    pub fn faults(&self, node: &str) -> Result<Vec<(Fault, Device)>, FaultError> {
        self.change_faults(node, |_| Ok(()))
    }

    /// Makes `device` fail, or else all that can fail in this way. Gives all the node's faults.
    pub fn inject_fault(
        &self,
        node: &str,
        fault: Fault,
        device: Option<Device>,
    ) -> Result<Vec<(Fault, Device)>, FaultError> {
        self.change_faults(node, |drivers| drivers.set_fault(fault, device))
    }

    /// Mends a node, and gives the faults that are left: none.
    pub fn clear_faults(&self, node: &str) -> Result<Vec<(Fault, Device)>, FaultError> {
        self.change_faults(node, |drivers| {
            drivers.clear_faults();
            Ok(())
        })
    }

    fn change_faults(
        &self,
        node: &str,
        change: impl FnOnce(&mut Drivers) -> Result<(), Inapplicable>,
    ) -> Result<Vec<(Fault, Device)>, FaultError> {
        let (shared, index) = (&self.shared, self.index_of(node)?);
        let mut node = lock(&shared.nodes[index]);
        shared.refresh(index, &mut node);
        let before: Vec<_> = node.drivers.faults().collect();
        change(&mut node.drivers)?;
        node.note_faults(&before);
        node.follow_up(&shared.site, &shared.root)?;
        Ok(node.drivers.faults().collect())
    }

    fn index_of(&self, node: &str) -> Result<usize, Absent> {
        self.shared
            .names
            .binary_search_by(|name| name.as_str().cmp(node))
            .map_err(|_| Absent::Unknown)
    }
}
