//! Does at once what a control plane does with a site's orders. Like kube-scheduler it places pods
//! one by one, so two gangs can each hold what the other lacks.

use std::collections::HashMap;

use kwatt_live::{Listing, Order, Pod, PodLoad, Site};
use kwatt_model::{Intent, JobKey, Labels, NodeId, Text, Tier, Time, keys};
use kwatt_physics::Host;
use kwatt_sched::{Decision, PlacerFailed, Scheduler, Start};
use kwatt_workload::{Answer, Plan, PodPhase};

pub(super) struct StandIn<'a> {
    /// In the order of their names.
    hosts: &'a [Host],
    plan: &'a Plan,
    scheduler: &'a mut dyn Scheduler,
    /// Whether the scheduler is told the classes of pods.
    knows_classes: bool,
    /// Each pod that waits for a node, and its name. A key is the pod's place in the plan.
    waiting: HashMap<JobKey, (Text, Pod)>,
    running: HashMap<Text, JobKey>,
}

/// A host as a fake Node, perhaps with another power-profile label.
pub(super) fn listing(host: &Host, tier_label: Option<&str>) -> Listing {
    let mut labels = host.node.labels.clone();
    labels.extend(tier_label.map(|value| (Tier::LABEL.into(), value.into())));
    Listing::new(
        host.clone(),
        &labels,
        &Labels::from([(keys::FAKE_NODE.into(), keys::FAKE.into())]),
    )
}

impl<'a> StandIn<'a> {
    pub(super) fn new(
        hosts: &'a [Host],
        plan: &'a Plan,
        scheduler: &'a mut dyn Scheduler,
        knows_classes: bool,
    ) -> Self {
        let (waiting, running) = Default::default();
        Self { hosts, plan, scheduler, knows_classes, waiting, running }
    }

    /// Carries out orders and places pods, until nothing is left to do at this instant.
    pub(super) fn serve(&mut self, site: &mut Site, now: Time) -> Result<(), PlacerFailed> {
        loop {
            let orders = site.take_orders(usize::MAX);
            if orders.is_empty() {
                return Ok(());
            }
            for order in orders {
                self.carry_out(&order, site, now);
                site.answer(order, Answer::Done);
            }
            self.place(site, now)?;
        }
    }

    fn carry_out(&mut self, order: &Order, site: &mut Site, now: Time) {
        match order {
            Order::Create { group, .. } => self.create(*group, site, now),
            Order::Complete { pod, .. } => {
                site.remove_pod(pod);
                if let Some(key) = self.running.remove(pod) {
                    self.scheduler.release(now, key);
                }
            }
            Order::Label { node, value } => {
                let found = self.hosts.binary_search_by(|host| host.node.name.as_str().cmp(node));
                if let Ok(index) = found {
                    site.set_listed_node(listing(&self.hosts[index], Some(value)));
                }
            }
            Order::CleanUp { .. } => {}
        }
    }

    fn create(&mut self, number: usize, site: &mut Site, now: Time) {
        let group = &self.plan.groups[number];
        for (index, &place) in group.pods.iter().enumerate() {
            let (mut job, resources) =
                (self.plan.as_scheduled(place), self.plan.pods[place].resources);
            let name = Text::from(format!("{}/{}-{index}", group.namespace, group.name));
            let pod = Pod {
                uid: job.id.clone(),
                node: Text::default(),
                phase: PodPhase::Unschedulable,
                intent: job.intent.clone(),
                load: PodLoad {
                    cores: resources.cores,
                    gpus: resources.gpus,
                    behaviour: job.behaviour,
                },
                duration: None,
                is_marked_complete: false,
                tag: Some(self.plan.tag(number, index)),
            };
            site.set_pod(name.clone(), pod.clone());
            if !self.knows_classes {
                job.intent = Intent::STANDARD;
            }
            // A pod that can never fit stays unschedulable, as it would in Kubernetes.
            let key = JobKey(place as u32);
            if self.scheduler.submit(now, key, &job).is_ok() {
                self.waiting.insert(key, (name, pod));
            }
        }
    }

    fn place(&mut self, site: &mut Site, now: Time) -> Result<(), PlacerFailed> {
        for (id, node) in (0..).map(NodeId).zip(site.occupancy()) {
            self.scheduler.set_tier(id, node.tier);
        }
        let mut decisions = Vec::new();
        self.scheduler.pass(now, &mut decisions)?;
        for decision in decisions {
            if let Decision::Start(Start { job, placement, .. }) = decision
                && let Some(node) = placement.nodes().next()
                && let Some((name, pod)) = self.waiting.remove(&job)
            {
                let node = self.hosts[node.index()].node.name.as_str().into();
                self.running.insert(name.clone(), job);
                site.set_pod(name, Pod { node, phase: PodPhase::Running, ..pod });
            }
        }
        Ok(())
    }
}
