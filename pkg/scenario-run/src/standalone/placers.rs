//! Who chooses a pod's node when kwatt's own extender does not.

use std::collections::HashMap;

use kwatt_model::{Demand, Intent, Job, Resources, Text};
use kwatt_physics::Host;
use kwatt_sched::{Offer, Placer, PlacerFailed};
use kwatt_workload::Plan;

/// What a kube-scheduler without an extender mostly goes by: the node that keeps the largest share
/// of its cores and memory free. It knows nothing of power. Of equals it takes the first.
pub(super) struct Spread<'a>(pub(super) &'a [Host]);

impl Placer for Spread<'_> {
    fn rate(&mut self, pod: &Job, offers: &[Offer]) -> Result<Vec<Option<i64>>, PlacerFailed> {
        let request = match &pod.demand {
            Demand::Pod(request) => request.resources,
            _ => Resources::default(),
        };
        let score = |offer: &Offer| {
            let (all, mut left) = (self.0[offer.node.index()].node.allocatable, offer.free);
            left -= request;
            let cores = left.cores.as_f64() / all.cores.as_f64();
            let memory = left.memory.get() as f64 / all.memory.get().max(1) as f64;
            let thousandths = (500.0 * (cores + memory)) as i64;
            Some(thousandths * self.0.len() as i64 - offer.node.index() as i64)
        };
        Ok(offers.iter().map(score).collect())
    }
}

/// Tells a placer the class that a pod shows. The scheduler in front of it is not told, since it
/// would keep performance pods off eco nodes by itself, and so hide an extender that does not.
pub(super) struct Informed<P> {
    placer: P,
    classes: HashMap<Text, Intent>,
}

impl<P> Informed<P> {
    pub(super) fn new(placer: P, plan: &Plan) -> Self {
        let pods = (0..plan.pods.len()).map(|pod| plan.as_scheduled(pod));
        Self { placer, classes: pods.map(|pod| (pod.id, pod.intent)).collect() }
    }
}

impl<P: Placer> Placer for Informed<P> {
    fn rate(&mut self, pod: &Job, offers: &[Offer]) -> Result<Vec<Option<i64>>, PlacerFailed> {
        self.placer.rate(&Job { intent: self.classes[&pod.id].clone(), ..pod.clone() }, offers)
    }
}
