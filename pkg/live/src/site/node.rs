//! A named node, which outlives changes to its hardware.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use kwatt_engine::{Ledger, NodeSnapshot, World, WorldError};
use kwatt_model::{NodeId, Text, Time};
use kwatt_physics::{Host, Limit, Onset, Refused};

use super::{NodeReport, Pods};

const IN_THE_WORLD: &str = "a node of the site is in its world";

/// How a node came to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An API server lists it.
    ApiServer,
    /// A cluster file lists it.
    File,
    /// A request named it.
    Request,
}

/// What controllers have asked of a node. It is kept with the node, so that it goes with the node.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ControlLog {
    /// The last action, as it was sent, and its result.
    pub last: Option<(Text, &'static str)>,
    /// When that was, or else when the node was added.
    pub updated: Time,
    /// How many calls there were of each kind of action with each result.
    pub counts: BTreeMap<(&'static str, &'static str), u64>,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) id: NodeId,
    pub(super) host: Host,
    origin: Origin,
    /// The last limit of each kind, as it was asked for.
    limits: Vec<Limit>,
    controls: ControlLog,
    /// What it used with the hardware that it had before.
    former_energy: Ledger,
    former_classes: BTreeSet<String>,
}

impl Node {
    pub(super) fn new(host: Host, origin: Origin, world: &mut World) -> Self {
        Self {
            id: world.add_node(&host),
            host,
            origin,
            limits: Vec::new(),
            controls: ControlLog { updated: world.now(), ..ControlLog::default() },
            former_energy: Ledger::default(),
            former_classes: BTreeSet::new(),
        }
    }

    /// Swaps the hardware. A limit that the new hardware refuses is forgotten.
    pub(super) fn refit(&mut self, host: Host, world: &mut World) {
        self.former_energy = self.snapshot(world).energy;
        self.former_classes.insert(self.host.hardware.identity.class.clone());
        self.former_classes.remove(&host.hardware.identity.class);
        self.remove(world);
        (self.id, self.host) = (world.add_node(&host), host);
        self.limits.retain(|limit| world.set_limit(self.id, *limit, Onset::Immediate).is_ok());
    }

    pub(super) fn remove(&self, world: &mut World) {
        world.remove_node(self.id).expect(IN_THE_WORLD);
    }

    pub(super) fn settle(&self, world: &mut World) {
        world.settle(self.id).expect(IN_THE_WORLD);
    }

    pub(super) fn report(&self, pods: &Pods, world: &World) -> NodeReport {
        let name = Text::from(&self.host.node.name);
        NodeReport {
            time: world.now(),
            origin: self.origin,
            cores: self.host.node.cores,
            snapshot: self.snapshot(world),
            pods: pods.count_on(&name),
            controls: self.controls.clone(),
            former_classes: self.former_classes.clone(),
            name,
        }
    }

    fn snapshot(&self, world: &World) -> NodeSnapshot {
        let mut snapshot = world.node(self.id).expect(IN_THE_WORLD);
        snapshot.energy += self.former_energy;
        snapshot
    }
}

/// One node of a [`Site`](super::Site), to read or to control.
#[derive(Debug)]
pub struct NodeMut<'a> {
    pub(super) node: &'a mut Node,
    pub(super) pods: &'a Pods,
    pub(super) world: &'a mut World,
}

impl NodeMut<'_> {
    /// The node now.
    pub fn report(&self) -> NodeReport {
        self.node.report(self.pods, self.world)
    }

    /// Sets a limit, which takes hold with the hardware's lag.
    pub fn set_limit(&mut self, limit: Limit) -> Result<(), Refused> {
        match self.world.set_limit(self.node.id, limit, Onset::Lagged) {
            Err(WorldError::Refused(refused)) => return Err(refused),
            outcome => outcome.expect(IN_THE_WORLD),
        }
        self.node.limits.retain(|old| mem::discriminant(old) != mem::discriminant(&limit));
        self.node.limits.push(limit);
        Ok(())
    }

    /// Notes a control call. `kind` and `result` come from fixed sets, so the log cannot grow.
    pub fn log_control(&mut self, action: Text, kind: &'static str, result: &'static str) {
        let log = &mut self.node.controls;
        (log.last, log.updated) = (Some((action, result)), self.world.now());
        *log.counts.entry((kind, result)).or_default() += 1;
    }
}
