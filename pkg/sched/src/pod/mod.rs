//! The scheduler for pods: filter the nodes, score those that are left, and take the best.

mod admission;
mod arrivals;
mod cluster;
mod devices;
mod filter;
mod outlook;
mod placer;
mod plan;
mod queue;
#[cfg(test)]
mod reference;
mod room;
mod score;
mod sweep;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use kwatt_model::{ByJob, Job, JobKey, Node, NodeId, Resources, Tier, Time, WaitReason};
use serde::{Deserialize, Serialize};

use self::admission::Admission;
use self::cluster::{Cluster, Depth};
use self::filter::{Filter, Filters};
use self::outlook::Outlook;
pub use self::placer::{Consulting, Offer, Placer, PlacerFailed};
use self::plan::{Plan, Seats};
use self::queue::{Entry, Pod, Queue, Shape};
pub use self::score::{Claim, Pressure, Usage};
use crate::blame::Blame;
use crate::readiness::Wakefulness;
use crate::rules::Ticket;
use crate::{Decision, Gate, Open, Readiness, Rejection, Rules, Scheduler};

/// Whether nodes change tier during a run, which decides what can never fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tiers {
    /// They are set before the first job arrives. A pod that they leave no node is rejected.
    Fixed,
    /// They may change at any time. A pod waits if some node would take it in some tier.
    Changing,
}

/// Schedules pods, alone or in gangs, on shared nodes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PodScheduler {
    rules: Rules,
    filters: Filters,
    admission: Admission,
    cluster: Cluster,
    wake: Arc<Wakefulness>,
    /// The entries that have come since the last pass. Most start without ever joining the queue.
    arrived: Vec<(Ticket, Entry)>,
    queue: Queue,
    /// What each running pod holds.
    running: ByJob<(NodeId, Resources)>,
    outlook: Outlook,
    blame: Blame,
    /// The gangs that have become whole since the last pass.
    gathered: Vec<Ticket>,
    /// Under first fit, the entries that have come since then.
    newcomers: Vec<(Ticket, Shape)>,
    /// The entries that the last sweep found no power for.
    denied: Vec<(Ticket, Shape)>,
    arrivals: u64,
    changed: bool,
}

/// Why an entry does not start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Blocked {
    NoRoom,
    /// There is room, but an outside placer allows none of it.
    Refused,
}

/// Picks a pod's node among those that pass its filter, have room, and that the plan allows.
trait Choose: FnMut(&Pod, &Filter, &Cluster, &Plan) -> Result<NodeId, Blocked> {}

impl<F: FnMut(&Pod, &Filter, &Cluster, &Plan) -> Result<NodeId, Blocked>> Choose for F {}

fn by_score(pod: &Pod, filter: &Filter, cluster: &Cluster, plan: &Plan) -> Result<NodeId, Blocked> {
    let depths = [Depth::On, Depth::Booting, Depth::Asleep];
    let best =
        |depth| cluster.best(filter, pod.need.request, depth, |it| plan.allows(it, pod.need));
    depths
        .into_iter()
        .take(if plan.is_all_on() { 1 } else { 3 })
        .find_map(best)
        .ok_or(Blocked::NoRoom)
}

impl PodScheduler {
    /// A scheduler for these nodes, which are numbered from 0 in this order.
    pub fn new<'a>(nodes: impl IntoIterator<Item = &'a Node>, rules: Rules, tiers: Tiers) -> Self {
        let nodes: Vec<Node> = nodes.into_iter().cloned().collect();
        let cluster = Cluster::new(&nodes);
        Self {
            rules,
            wake: Wakefulness::all_on(nodes.len()).into(),
            filters: Filters::new(nodes),
            admission: Admission::new(cluster.clone(), tiers),
            outlook: if rules.backfill.reserves() {
                Outlook::of(&cluster)
            } else {
                Outlook::default()
            },
            cluster,
            arrived: Vec::new(),
            queue: Queue::default(),
            running: ByJob::new(),
            blame: Blame::new(rules.backfill),
            gathered: Vec::new(),
            newcomers: Vec::new(),
            denied: Vec::new(),
            arrivals: 0,
            changed: false,
        }
    }

    /// Notes that a node may take pods that it did not take before.
    fn reopen(&mut self, node: NodeId) {
        let (cluster, filters) = (&self.cluster, &self.filters);
        let free = cluster.free(node);
        self.queue.wake(|shape, least| {
            least.request.fits_in(free) && cluster.admits(node, &filters[shape.filter])
        });
        self.changed = true;
    }
}

/// Gives each pod in turn the node that `choose` picks, or leaves everything as it was.
fn place(
    entry: &[Pod],
    cluster: &mut Cluster,
    filters: &Filters,
    (plan, outlook): (&mut Plan, &Outlook),
    choose: &mut impl Choose,
) -> Result<Seats, Blocked> {
    let mut blocked = Blocked::NoRoom;
    let best = |plan: &Plan, pod: &Pod| {
        let node =
            choose(pod, &filters[pod.filter], cluster, plan).map_err(|why| blocked = why).ok()?;
        cluster.take(node, pod.key, pod.need.request);
        Some(node)
    };
    plan.seat(entry, plan.now(), outlook, best).map_err(|taken| {
        for (pod, node) in entry.iter().zip(taken) {
            cluster.give_back(node, pod.key, pod.need.request);
        }
        blocked
    })
}

impl Scheduler for PodScheduler {
    fn submit(&mut self, _: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection> {
        let Some(entry) = self.admission.admit(key, job, &mut self.filters)? else {
            return Ok(WaitReason::Dependency);
        };
        let longest = entry.iter().map(|pod| pod.need.estimate).max().unwrap_or_default();
        let ticket = self.rules.priority.ticket(key, longest, self.arrivals);
        self.arrived.push((ticket, entry));
        self.arrivals += 1;
        self.changed = true;
        Ok(self.blame.on_arrival())
    }

    fn release(&mut self, _: Time, key: JobKey) {
        let Some((node, request)) = self.running.remove(key) else { return };
        self.cluster.give_back(node, key, request);
        self.outlook.note_end(node, key);
        self.reopen(node);
    }

    fn set_tier(&mut self, node: NodeId, tier: Tier) {
        if self.cluster.tier(node) != tier {
            self.cluster.set_tier(node, tier);
            self.outlook.note_tier(node);
            self.admission.set_tier(node, tier);
            self.reopen(node);
        }
    }

    fn set_readiness(&mut self, _: Time, node: NodeId, readiness: Readiness) {
        Arc::make_mut(&mut self.wake).set(node, readiness);
        self.cluster.set_readiness(node, readiness);
        self.changed |= readiness == Readiness::On;
    }

    fn set_open(&mut self, node: NodeId, is_open: bool) {
        self.cluster.set_open(node, is_open);
        self.reopen(node);
    }

    fn reconsider(&mut self, _: Time) {
        self.changed = true;
    }

    fn pass(&mut self, now: Time, decisions: &mut Vec<Decision>) -> Result<(), PlacerFailed> {
        self.start_arrivals(now, decisions);
        if self.changed { self.pass_through(now, &mut Open, decisions) } else { Ok(()) }
    }

    fn pass_through(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed> {
        self.pass_by(now, gate, decisions, &mut by_score);
        Ok(())
    }
}
