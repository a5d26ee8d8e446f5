//! A power policy, carried out on live nodes.

use kwatt_engine::{Caps, EcoLevels, Limits, PowerPolicy, Tiering};
use kwatt_model::{NodeId, Text, Tier, Time};
use kwatt_physics::Onset;

use super::{Node, Origin, Pod, Site};

#[derive(Debug)]
pub(super) struct Tiers {
    policy: PowerPolicy,
    eco: EcoLevels,
    /// The managed nodes in the order of their names. `None` after nodes have come or gone.
    managed: Option<(Vec<Text>, Tiering)>,
    pub(super) next_decision: Option<Time>,
}

impl Site {
    /// From now on, `policy` sets the limits of the fake Nodes, and labels them. Emulated nodes
    /// are left to their agents.
    pub fn manage_power(&mut self, policy: PowerPolicy, eco: EcoLevels) {
        let tiers = Tiers { policy, eco, managed: None, next_decision: None };
        self.tiers = (policy != PowerPolicy::None).then_some(tiers);
        self.reconsider_tiers();
    }

    /// The nodes that a policy would manage begin with these caps, and no tier lifts them. Comes
    /// before any node is set.
    pub fn cap_nodes(&mut self, caps: Caps) {
        self.caps = caps;
    }

    pub(super) fn cap_newcomer(&mut self, name: &str) {
        let node = self.nodes.get_mut(name).filter(|node| is_managed(node));
        if let Some(node) = node.filter(|_| self.caps != Caps::default()) {
            let hardware = &node.host.hardware;
            let limits = Limits::unmanaged(hardware).capped(hardware, self.caps);
            node.impose(limits, Onset::Immediate, &mut self.world);
        }
    }

    /// The choice depends only on which nodes there are, not on the order in which they came.
    pub(super) fn reconsider_tiers(&mut self) {
        if let Some(tiers) = self.tiers.as_mut().filter(|_| self.is_ready) {
            (tiers.managed, tiers.next_decision) = (None, Some(self.world.now()));
        }
    }

    pub(super) fn decide_tiers(&mut self) {
        let Some(tiers) = &mut self.tiers else { return };
        let (names, tiering) = tiers.managed.get_or_insert_with(|| {
            let managed = self.nodes.iter().filter(|(_, node)| is_managed(node));
            let hardware = managed.clone().map(|(_, node)| &*node.host.hardware);
            (managed.map(|(name, _)| name.clone()).collect(), Tiering::new(tiers.policy, hardware))
        });
        let is_urgent = |pod: &Pod| pod.is_active() && pod.intent.is_performance();
        let demand = self.pods.iter().filter(|(_, resident)| is_urgent(&resident.pod)).count();
        tiering.decide(demand, |node| self.pods.on(&names[node.index()]).any(is_urgent));

        let mut is_draining = false;
        for (id, name) in (0..).map(NodeId).zip(names.iter()) {
            let (tier, Some(node)) = (tiering.tier(id), self.nodes.get_mut(name)) else { continue };
            is_draining |= tier == Tier::Draining;
            if node.enter(tier) {
                let hardware = &node.host.hardware;
                let limits = Limits::of_tier(hardware, tier, tiers.eco).capped(hardware, self.caps);
                node.impose(limits, Onset::Lagged, &mut self.world);
            }
            if node.missing_label().is_some() {
                self.orders.label.insert(name.clone());
            }
        }
        // A policy that decides only once must still see its draining nodes through.
        let for_drains = is_draining.then(|| kwatt_engine::QueueAware::default().interval);
        tiers.next_decision =
            tiers.policy.interval().or(for_drains).map(|interval| self.world.now() + interval);
    }
}

fn is_managed(node: &Node) -> bool {
    match node.origin {
        Origin::ApiServer => node.is_fake,
        Origin::Emulated => false,
        Origin::File | Origin::Request => true,
    }
}
