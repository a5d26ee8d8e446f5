//! The scheduler for jobs that ask for a number of nodes or of cores.
//!
//! Whether a job starts is decided by counting alone. The [`Pool`] then finds it nodes.

mod pool;
mod queue;
#[cfg(test)]
mod reference;
mod round;
#[cfg(test)]
mod tests;

use kwatt_model::{ByJob, Demand, Job, JobKey, Node, NodeId, Placement, Tier, Time, WaitReason};
use serde::{Deserialize, Serialize};

use self::pool::{Pool, Unit};
use self::queue::{Queue, Waiting};
use self::round::Round;
use crate::blame::Blame;
use crate::readiness::Wakefulness;
use crate::{
    Backfill, Decision, Ends, Gate, PlacerFailed, Readiness, Rejection, Rules, Scheduler, Unfit,
};

/// Schedules jobs that ask for whole nodes, or for cores on shared nodes.
///
/// The first job that it accepts decides which of the two it hands out. It ignores tiers, labels
/// and taints.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BatchScheduler {
    rules: Rules,
    pool: Pool,
    wake: Wakefulness,
    queue: Queue,
    /// Under first fit, the jobs that have come since the last pass.
    newcomers: Vec<Waiting>,
    /// Waiting jobs that the last pass found no power for.
    denied: Vec<Waiting>,
    running: ByJob<Held>,
    /// Empty under a rule that reserves nothing.
    ends: Ends,
    blame: Blame,
    arrivals: u64,
    changed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Held {
    placement: Placement,
    size: u64,
    end: Time,
}

impl BatchScheduler {
    /// A scheduler for these nodes, which are numbered from 0 in this order.
    pub fn new<'a>(nodes: impl IntoIterator<Item = &'a Node>, rules: Rules) -> Self {
        let pool = Pool::new(nodes);
        Self {
            rules,
            wake: Wakefulness::all_on(pool.nodes()),
            pool,
            newcomers: Vec::new(),
            denied: Vec::new(),
            queue: Queue::default(),
            running: ByJob::new(),
            ends: Ends::default(),
            blame: Blame::new(rules.backfill),
            arrivals: 0,
            changed: false,
        }
    }

    /// The size of a demand that the cluster can meet.
    fn admit(&mut self, demand: &Demand) -> Result<u64, Unfit> {
        let (unit, asked) = match *demand {
            Demand::Nodes(nodes) => (Unit::Node, u64::from(nodes)),
            Demand::Cores(cores) => (Unit::Core, u64::from(cores)),
            Demand::Tasks(_) => {
                return Err(Unfit::WrongKind { asked: "tasks", scheduled: "nodes or cores" });
            }
            Demand::Pod(_) => {
                return Err(Unfit::WrongKind { asked: "a pod", scheduled: "batch jobs" });
            }
        };
        if unit != self.pool.unit() {
            if self.arrivals > 0 {
                let scheduled = self.pool.unit().demand();
                return Err(Unfit::WrongKind { asked: unit.demand(), scheduled });
            }
            self.pool = self.pool.counted_in(unit);
        }
        let (unit, available) = (unit.name(), self.pool.capacity());
        match asked {
            0 => Err(Unfit::Empty { unit }),
            _ if asked > available => Err(Unfit::TooWide { unit, asked, available }),
            _ => Ok(asked),
        }
    }
}

impl Scheduler for BatchScheduler {
    fn submit(&mut self, _: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection> {
        let size =
            self.admit(&job.demand).map_err(|reason| Rejection { jobs: vec![key], reason })?;
        let estimate = job.estimate();
        let ticket = self.rules.priority.ticket(key, estimate, self.arrivals);
        let waiting = Waiting { ticket, size, estimate };
        self.queue.insert(waiting);
        if self.rules.backfill == Backfill::FirstFit {
            self.newcomers.push(waiting);
        }
        self.arrivals += 1;
        self.changed = true;
        Ok(self.blame.on_arrival())
    }

    fn release(&mut self, _: Time, key: JobKey) {
        let Some(held) = self.running.remove(key) else { return };
        self.pool.give_back(&held.placement);
        self.ends.remove(held.end, held.size);
        self.changed = true;
    }

    fn set_tier(&mut self, _: NodeId, _: Tier) {}

    fn set_readiness(&mut self, _: Time, node: NodeId, readiness: Readiness) {
        self.wake.set(node, readiness);
        self.pool.set_on(node, readiness == Readiness::On);
        self.changed |= readiness == Readiness::On;
    }

    fn reconsider(&mut self, _: Time) {
        self.changed = true;
    }

    fn pass_through(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed> {
        if std::mem::take(&mut self.changed) {
            Round { scheduler: self, now, gate, decisions, denied: Default::default() }.run();
        }
        Ok(())
    }
}
