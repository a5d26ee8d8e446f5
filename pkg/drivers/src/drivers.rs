//! One node's drivers, as the model sees them.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use kwatt_model::{Span, Time};
use kwatt_physics::{Controls, Sensors};

use crate::files::Changes;
use crate::gpu::history::History;
use crate::settings::Settings;
use crate::{Blueprint, Device, Event, Fault};

/// The kernel and the GPU drivers of one node. Its files are reached as [`kwatt_tree::Files`].
#[derive(Debug)]
pub struct Drivers {
    pub(crate) blueprint: Arc<Blueprint>,
    pub(crate) node: String,
    pub(crate) settings: Settings,
    pub(crate) faults: BTreeSet<(Fault, Device)>,
    /// Where each zone's counter began.
    pub(crate) seeds: Vec<u64>,
    /// In the order of the blueprint's plan.
    pub(crate) totals: Vec<f64>,
    /// The last observation, with an entry for every package and GPU.
    pub(crate) sensors: Sensors,
    pub(crate) observed_at: Option<Time>,
    /// By GPU.
    pub(crate) histories: Vec<History>,
    pub(crate) changes: Changes,
    pub(crate) events: Vec<Event>,
    /// Whether the controls may differ from those that were last taken.
    pub(crate) is_touched: bool,
    taken: Option<Controls>,
}

impl Drivers {
    /// The drivers of the node with this name, as at power-on.
    pub fn new(blueprint: Arc<Blueprint>, node: &str) -> Self {
        let (sockets, gpus) = (blueprint.totals.packages.len(), blueprint.totals.gpus.len());
        let mut sensors = Sensors::default();
        sensors.packages.resize_with(sockets, Default::default);
        sensors.gpus.resize_with(gpus, Default::default);
        Self {
            node: node.to_owned(),
            settings: blueprint.power_on.clone(),
            faults: BTreeSet::new(),
            seeds: blueprint.zones.iter().map(|zone| zone.seed(node)).collect(),
            totals: vec![0.0; blueprint.totals.len()],
            sensors,
            observed_at: None,
            histories: vec![History::default(); gpus],
            changes: Changes::default(),
            events: Vec::new(),
            is_touched: true,
            taken: None,
            blueprint,
        }
    }

    /// What it has in common with the other nodes of its pool.
    pub fn blueprint(&self) -> &Arc<Blueprint> {
        &self.blueprint
    }

    /// Moves the counters and sensors on to `now`. The CPUs count as having been this busy since the
    /// last call. Sensors with other numbers of packages or GPUs than the node's are ignored.
    pub fn observe(&mut self, now: Time, sensors: &Sensors) {
        let shape = |sensors: &Sensors| (sensors.packages.len(), sensors.gpus.len());
        if shape(sensors) != shape(&self.sensors) {
            return;
        }
        let before = self.observed_at.unwrap_or(now);
        let now = now.max(before);
        self.accumulate(now - before, sensors);
        self.changes.note_observation(now - before > Span::ZERO);
        self.sensors.clone_from(sensors);
        self.observed_at = Some(now);
        self.observe_gpus(now);
    }

    /// What the settings and faults ask of the model.
    pub fn controls(&self) -> Controls {
        let (sockets, gpus) = (0..self.sensors.packages.len(), 0..self.sensors.gpus.len());
        Controls {
            packages: sockets.map(|socket| self.package_limits(socket)).collect(),
            policies: self.policy_controls(),
            gpus: gpus.filter_map(|gpu| self.gpu(gpu).ok()).map(|gpu| gpu.controls()).collect(),
            cooling_has_failed: self.has(Fault::CoolingFailed, Device::Host),
        }
    }

    /// The controls: at the first call, and whenever they have changed since the last.
    pub fn take_controls(&mut self) -> Option<Controls> {
        let controls = mem::take(&mut self.is_touched).then(|| self.controls())?;
        (self.taken.replace(controls) != self.taken).then(|| self.taken.clone())?
    }

    /// The writes and resets since the last call, oldest first.
    pub fn take_events(&mut self) -> Vec<Event> {
        mem::take(&mut self.events)
    }
}
