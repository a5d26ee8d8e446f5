//! Lets someone outside choose among the nodes that a pod may use.

use std::error::Error;

use kwatt_model::{ByJob, Job, JobKey, NodeId, Resources, Tier, Time, WaitReason};

use super::cluster::Cluster;
use super::filter::Filter;
use super::plan::Plan;
use super::queue::Pod;
use super::score::Claim;
use super::{Blocked, PodScheduler};
use crate::{Decision, Gate, Readiness, Rejection, Scheduler};

/// A node that passes a pod's filter and has room for it now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// Its number.
    pub node: NodeId,
    /// Its present tier.
    pub tier: Tier,
    /// What its pods leave of what is allocatable.
    pub free: Resources,
}

/// Has a say in where each pod goes.
pub trait Placer {
    /// A score for each of `offers`, in their order, or `None` for a node that the pod must not
    /// have. There is at least one offer. The highest score wins, and kwatt's own breaks ties.
    fn rate(&mut self, pod: &Job, offers: &[Offer]) -> Result<Vec<Option<i64>>, PlacerFailed>;
}

/// A [`Placer`] could not answer.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct PlacerFailed(pub Box<dyn Error + Send + Sync>);

/// A [`PodScheduler`] that consults a [`Placer`].
///
/// A pod that is refused every node waits, reserves nothing, and is offered again after any change.
pub struct Consulting<'a> {
    scheduler: PodScheduler,
    placer: &'a mut dyn Placer,
    /// The job that was last submitted under each key.
    jobs: ByJob<Job>,
}

impl<'a> Consulting<'a> {
    /// Puts `placer` between `scheduler`'s filter and its score.
    pub fn new(scheduler: PodScheduler, placer: &'a mut dyn Placer) -> Self {
        Self { scheduler, placer, jobs: ByJob::new() }
    }
}

impl Scheduler for Consulting<'_> {
    fn submit(&mut self, now: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection> {
        self.jobs.insert(key, job.clone());
        self.scheduler.submit(now, key, job)
    }

    fn release(&mut self, now: Time, key: JobKey) {
        self.scheduler.release(now, key);
    }

    fn set_tier(&mut self, node: NodeId, tier: Tier) {
        self.scheduler.set_tier(node, tier);
    }

    fn set_readiness(&mut self, now: Time, node: NodeId, readiness: Readiness) {
        self.scheduler.set_readiness(now, node, readiness);
    }

    fn set_open(&mut self, node: NodeId, is_open: bool) {
        self.scheduler.set_open(node, is_open);
    }

    fn reconsider(&mut self, now: Time) {
        self.scheduler.reconsider(now);
    }

    fn pass_through(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed> {
        let mut failure = None;
        let mut choose = |pod: &Pod, filter: &Filter, cluster: &Cluster, plan: &Plan| {
            let job =
                self.jobs.get(pod.key).filter(|_| failure.is_none()).ok_or(Blocked::Refused)?;
            consult(self.placer, job, pod, filter, cluster, plan).unwrap_or_else(|error| {
                failure = Some(error);
                Err(Blocked::Refused)
            })
        };
        self.scheduler.pass_by(now, gate, decisions, &mut choose);
        failure.map_or(Ok(()), Err)
    }
}

fn consult(
    placer: &mut dyn Placer,
    job: &Job,
    &Pod { need, .. }: &Pod,
    filter: &Filter,
    cluster: &Cluster,
    plan: &Plan,
) -> Result<Result<NodeId, Blocked>, PlacerFailed> {
    let offers: Vec<Offer> = cluster
        .nodes()
        .map(|node| Offer { node, tier: cluster.tier(node), free: cluster.free(node) })
        .filter(|offer| cluster.admits(offer.node, filter) && need.request.fits_in(offer.free))
        .filter(|offer| plan.allows(offer.node, need))
        .collect();
    if offers.is_empty() {
        return Ok(Err(Blocked::NoRoom));
    }
    let ratings = placer.rate(job, &offers)?;

    let claim = Claim { cores: need.request.cores, performance: filter.performance };
    let pressure = cluster.pressure();
    let rated = offers.iter().zip(ratings).filter_map(|(&Offer { node, .. }, rating)| {
        Some((rating?, claim.score(cluster.usage(node), pressure), node))
    });
    let best = rated.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(b.2.cmp(&a.2)));
    Ok(best.map(|(.., node)| node).ok_or(Blocked::Refused))
}
