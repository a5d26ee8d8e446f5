//! A named node, which outlives changes to its hardware.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use kwatt_engine::{Limits, Meter, NodeSnapshot, World, WorldError};
use kwatt_model::{Behaviour, Labels, NodeId, Text, Tier, Time, keys};
use kwatt_physics::{Host, Limit, Onset, Refused};
use serde::{Deserialize, Serialize};

use super::{NodeReport, Pods};

/// The labels that runs are aimed by: a ClusterSpec's, the one customary with KWOK, and a pool's.
pub(super) const POOL_LABELS: [&str; 3] = [keys::CLUSTER, "type", keys::POOL];
const IN_THE_WORLD: &str = "a node of the site is in its world";

/// How a node came to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An API server lists it.
    ApiServer,
    /// A cluster file lists it.
    File,
    /// A cluster file lists it, and its drivers are emulated.
    Emulated,
    /// A request named it.
    Request,
}

/// A Node as an API server lists it.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    host: Host,
    is_fake: bool,
    tier_label: Option<Text>,
    pool_labels: Labels,
    profile: Text,
}

impl Listing {
    /// A Node of this hardware, with this metadata.
    pub fn new(mut host: Host, labels: &Labels, annotations: &Labels) -> Self {
        // A whole list of these is held at once.
        host.node.labels.clear();
        let label = |key: &str| Some((key.to_owned(), labels.get(key)?.clone()));
        Self {
            host,
            is_fake: annotations.get(keys::FAKE_NODE).is_some_and(|value| value == keys::FAKE),
            tier_label: labels.get(Tier::LABEL).map(Text::from),
            pool_labels: POOL_LABELS.into_iter().filter_map(label).collect(),
            profile: annotations.get(keys::PROFILE).map(Text::from).unwrap_or_default(),
        }
    }

    /// Gives the hardware, and a way to note the rest on the node that has it.
    pub(super) fn split(self) -> (Host, impl FnOnce(&mut Node)) {
        let Self { host, is_fake, tier_label, pool_labels, profile } = self;
        (host, move |node: &mut Node| {
            (node.is_fake, node.tier_label, node.pool_labels) = (is_fake, tier_label, pool_labels);
            node.listed_profile = Some(profile);
        })
    }
}

/// What controllers have asked of a node. It is kept with the node, so that it goes with the node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ControlLog {
    /// The last action, as it was sent, and its result.
    pub last: Option<(Text, Text)>,
    /// When that was, or else when the node was added.
    pub updated: Time,
    /// How many calls there were, by kind of action and then by result.
    pub counts: BTreeMap<Text, BTreeMap<Text, u64>>,
}

/// What a node keeps over a restart.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedNode {
    pub(super) meter: Meter,
    pub(super) limits: Vec<Limit>,
    #[serde(default)]
    was_eco: Option<bool>,
    controls: ControlLog,
    /// Nothing lists such a node, so the site has to make it again.
    #[serde(default)]
    pub(super) is_on_demand: bool,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) id: NodeId,
    pub(super) host: Host,
    pub(super) origin: Origin,
    pub(super) is_fake: bool,
    /// What the power policy has made of it.
    pub(super) tier: Option<Tier>,
    pub(super) tier_label: Option<Text>,
    /// Those of [`POOL_LABELS`] that it has.
    pub(super) pool_labels: Labels,
    /// The profile that its Node states, which may be empty, for as long as that is listed.
    pub(super) listed_profile: Option<Text>,
    pub(super) base_load: Option<Behaviour>,
    pub(super) load_override: Option<Behaviour>,
    /// The last limit of each kind that a controller has asked for. Those of the policy and of the
    /// fixed caps are worked out anew for other hardware, and after a restart.
    limits: Vec<Limit>,
    /// Whether its last tier was eco. Unlike `tier`, this lasts as long as `limits`.
    was_eco: Option<bool>,
    controls: ControlLog,
    /// What it used with other hardware, or before a restart.
    former_use: Meter,
    former_classes: BTreeSet<String>,
}

impl Node {
    pub(super) fn new(
        host: Host,
        origin: Origin,
        saved: Option<SavedNode>,
        world: &mut World,
    ) -> Self {
        let controls = ControlLog { updated: world.now(), ..ControlLog::default() };
        let SavedNode { meter, limits, was_eco, controls, .. } =
            saved.unwrap_or(SavedNode { controls, ..SavedNode::default() });
        let mut node = Self {
            id: world.add_node(&host),
            host,
            origin,
            is_fake: false,
            tier: None,
            tier_label: None,
            pool_labels: Labels::new(),
            listed_profile: None,
            base_load: None,
            load_override: None,
            limits,
            was_eco,
            controls,
            former_use: meter,
            former_classes: BTreeSet::new(),
        };
        node.reapply_limits(world);
        node
    }

    /// Takes the place of this node, which has been removed with `meter`, on other hardware.
    pub(super) fn refit(&mut self, host: Host, meter: Meter, world: &mut World) {
        self.former_classes.insert(self.host.hardware.identity.class.clone());
        self.former_classes.remove(&host.hardware.identity.class);
        (self.id, self.host, self.former_use, self.tier) =
            (world.add_node(&host), host, meter, None);
        self.reapply_limits(world);
    }

    /// A limit that the hardware refuses is forgotten.
    fn reapply_limits(&mut self, world: &mut World) {
        self.limits.retain(|limit| world.set_limit(self.id, *limit, Onset::Immediate).is_ok());
    }

    pub(super) fn is_emulated(&self) -> bool {
        self.origin == Origin::Emulated
    }

    /// Forgets what the API server has said of it.
    pub(super) fn unlist(&mut self) {
        (self.is_fake, self.tier_label, self.listed_profile) = (false, None, None);
        self.pool_labels.clear();
    }

    pub(super) fn remove(&self, world: &mut World) {
        world.remove_node(self.id).expect(IN_THE_WORLD);
    }

    pub(super) fn settle(&self, world: &mut World) {
        world.settle(self.id).expect(IN_THE_WORLD);
    }

    /// Sets the limits that hold wherever no controller has set another.
    pub(super) fn impose(&mut self, limits: Limits, onset: Onset, world: &mut World) {
        for (limit, onset) in limits.each(&self.host.hardware, onset) {
            world.set_limit(self.id, limit, onset).expect("these limits fit their hardware");
        }
        self.reapply_limits(world);
    }

    /// Says whether that calls for other limits. A change to or from eco ends those of controllers.
    pub(super) fn enter(&mut self, tier: Tier) -> bool {
        let is_eco = tier == Tier::Eco;
        let has_changed = self.was_eco.replace(is_eco) != Some(is_eco);
        if has_changed {
            self.limits.clear();
        }
        self.tier.replace(tier).is_none() || has_changed
    }

    /// The power-profile label that a fake Node should have, and has not.
    pub(super) fn missing_label(&self) -> Option<&'static str> {
        let wanted = self.tier.filter(|_| self.is_fake)?.label_value();
        (self.tier_label.as_deref() != Some(wanted)).then_some(wanted)
    }

    pub(super) fn meter(&self, world: &World) -> Meter {
        self.snapshot(world).meter
    }

    pub(super) fn save(&self, world: &World) -> SavedNode {
        SavedNode {
            meter: self.meter(world),
            limits: self.limits.clone(),
            was_eco: self.was_eco,
            controls: self.controls.clone(),
            is_on_demand: self.origin == Origin::Request,
        }
    }

    pub(super) fn report(&self, pods: &Pods, world: &World) -> NodeReport {
        let name = Text::from(&self.host.node.name);
        NodeReport {
            time: world.now(),
            origin: self.origin,
            is_listed: self.listed_profile.is_some(),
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
        snapshot.meter += self.former_use;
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
        (log.last, log.updated) = (Some((action, result.into())), self.world.now());
        *log.counts.entry(kind.into()).or_default().entry(result.into()).or_default() += 1;
    }
}
