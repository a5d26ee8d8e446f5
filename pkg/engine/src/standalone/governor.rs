//! Carries out the power policy and the fixed caps during a standalone run.

use kwatt_model::{Job, NodeId, Placement, Tier, Time};
use kwatt_physics::{Host, Onset};
use kwatt_sched::Scheduler;

use super::Settings;
use crate::{Limits, PowerPolicy, Tiering, World, WorldError};

pub(super) struct Governor<'a> {
    hosts: &'a [Host],
    settings: &'a Settings,
    tiering: Tiering,
    next_decision: Option<Time>,
    /// Performance jobs that are running or waiting.
    demand: usize,
    /// Running performance jobs, by node.
    performance_jobs: Vec<u32>,
}

impl<'a> Governor<'a> {
    /// Sets the fixed caps, which hold from the first instant, and makes the first decision.
    pub(super) fn new(
        hosts: &'a [Host],
        settings: &'a Settings,
        world: &mut World,
        scheduler: &mut dyn Scheduler,
    ) -> Result<Self, WorldError> {
        let mut governor = Self {
            hosts,
            settings,
            tiering: Tiering::new(settings.policy, hosts.iter().map(|host| &*host.hardware)),
            next_decision: settings.policy.interval().map(|interval| settings.start + interval),
            demand: 0,
            performance_jobs: vec![0; hosts.len()],
        };
        governor.tiering.decide(0, |_| false);
        for (node, host) in (0..).map(NodeId).zip(hosts) {
            governor.set_limits(
                node,
                Limits::unmanaged(&host.hardware),
                Onset::Immediate,
                world,
            )?;
            if settings.policy != PowerPolicy::None {
                scheduler.set_tier(node, governor.tiering.tier(node));
                governor.limit_to_tier(node, world)?;
            }
        }
        Ok(governor)
    }

    #[inline]
    pub(super) fn next_decision(&self) -> Option<Time> {
        self.next_decision
    }

    /// `has_arrived` is false while the only jobs present have been admitted ahead of time.
    #[inline]
    pub(super) fn decide_if_due(
        &mut self,
        has_arrived: bool,
        world: &mut World,
        scheduler: &mut dyn Scheduler,
    ) -> Result<(), WorldError> {
        let Some(due) = self.next_decision.filter(|due| *due <= world.now()) else { return Ok(()) };
        self.next_decision = self.settings.policy.interval().map(|interval| due + interval);
        let demand = if has_arrived { self.demand } else { 0 };
        for (node, old) in
            self.tiering.decide(demand, |node| self.performance_jobs[node.index()] > 0)
        {
            let tier = self.tiering.tier(node);
            scheduler.set_tier(node, tier);
            if old == Tier::Eco || tier == Tier::Eco {
                self.limit_to_tier(node, world)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn note_arrival(&mut self, job: &Job) {
        self.demand += usize::from(job.intent.is_performance());
    }

    #[inline]
    pub(super) fn note_start(&mut self, job: &Job, placement: &Placement) {
        if job.intent.is_performance() {
            placement.nodes().for_each(|node| self.performance_jobs[node.index()] += 1);
        }
    }

    #[inline]
    pub(super) fn note_departure(&mut self, job: &Job, placement: Option<&Placement>) {
        if job.intent.is_performance() {
            self.demand -= 1;
            for node in placement.into_iter().flat_map(Placement::nodes) {
                self.performance_jobs[node.index()] -= 1;
            }
        }
    }

    fn limit_to_tier(&self, node: NodeId, world: &mut World) -> Result<(), WorldError> {
        let hardware = &self.hosts[node.index()].hardware;
        let limits = Limits::of_tier(hardware, self.tiering.tier(node), self.settings.eco);
        self.set_limits(node, limits, Onset::Lagged, world)
    }

    fn set_limits(
        &self,
        node: NodeId,
        limits: Limits,
        cpu_cap_onset: Onset,
        world: &mut World,
    ) -> Result<(), WorldError> {
        let hardware = &self.hosts[node.index()].hardware;
        let limits = limits.capped(hardware, self.settings.caps);
        limits
            .each(hardware, cpu_cap_onset)
            .try_for_each(|(limit, onset)| world.set_limit(node, limit, onset))
    }
}
