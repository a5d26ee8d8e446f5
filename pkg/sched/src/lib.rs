//! Queue order, backfilling and placement: which waiting job starts next, and on which nodes.
//!
//! A [`Scheduler`] is told of arrivals, ends and tier changes, and answers with starts.
//! [`BatchScheduler`] serves jobs that ask for nodes or cores, and [`PodScheduler`] serves pods,
//! by itself or [`Consulting`] an outside [`Placer`]. [`SlurmScheduler`] serves the batch jobs of a
//! Slurm site, [`ReplayScheduler`] keeps the starts that a trace records, and [`ManualScheduler`]
//! does as it is told.
//!
//! This crate has no I/O, no clock and no physics. It plans with estimates, and learns how long a
//! job really ran only when the job is released.

mod batch;
mod bits;
mod blame;
mod decision;
mod ends;
mod gate;
mod manual;
mod number_set;
mod pod;
mod readiness;
mod recorded;
mod rejection;
#[cfg(test)]
mod replay;
mod rules;
mod slurm;
mod timeline;
mod tree;

use kwatt_model::slurm::ShareRow;
use kwatt_model::{Job, JobKey, NodeId, Tier, Time, WaitReason};

pub use batch::BatchScheduler;
pub use decision::{Decision, Start, Stop};
pub use ends::{Ends, Shadow};
pub use gate::{Denial, Gate, Open};
pub use manual::{ManualScheduler, Misplaced};
pub use pod::{
    Claim, Consulting, Offer, Placer, PlacerFailed, PodScheduler, Pressure, Tiers, Usage,
};
pub use readiness::Readiness;
pub use recorded::ReplayScheduler;
pub use rejection::{Rejection, Unfit};
pub use rules::{Backfill, Priority, Rules};
pub use slurm::SlurmScheduler;

/// Decides when and where jobs run.
///
/// Within one instant, call [`release`](Self::release), [`submit`](Self::submit) and
/// [`set_tier`](Self::set_tier) for everything that happened, and then [`pass`](Self::pass). Time
/// never goes back, and never past [`next_wakeup`](Self::next_wakeup) without a pass.
pub trait Scheduler {
    /// Queues a job at `now`, and tells why it waits until a pass says otherwise. Jobs are
    /// submitted in order of arrival.
    ///
    /// # Errors
    ///
    /// If the job could never start. The keys in the rejection may be reused at once.
    fn submit(&mut self, now: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection>;

    /// Frees what a job holds whose work ran out at `now`. Its key may be reused at once.
    fn release(&mut self, now: Time, key: JobKey);

    /// Moves a node to another tier. Every node begins in [`Tier::Performance`].
    fn set_tier(&mut self, node: NodeId, tier: Tier);

    /// Tells how soon a node could begin a job. Nodes that are on are preferred, and a job that is
    /// given another is planned to end that much later.
    fn set_readiness(&mut self, _now: Time, _node: NodeId, _readiness: Readiness) {}

    /// Closes a node to new jobs, or opens it again. Batch jobs meet the outages of a site instead.
    fn set_open(&mut self, _node: NodeId, _is_open: bool) {}

    /// Has the next pass look again at the jobs that a [`Gate`] has denied.
    fn reconsider(&mut self, _now: Time) {}

    /// Appends what happens at `now`, in the order in which to carry it out. Extra passes leave the
    /// schedule as it is.
    ///
    /// # Errors
    ///
    /// If an outside placer fails. The scheduler is of no further use then.
    fn pass(&mut self, now: Time, decisions: &mut Vec<Decision>) -> Result<(), PlacerFailed> {
        self.pass_through(now, &mut Open, decisions)
    }

    /// A [`pass`](Self::pass) in which a job starts only if the `gate` lets it.
    ///
    /// # Errors
    ///
    /// Likewise.
    fn pass_through(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed>;

    /// When a pass is due even if nothing else happens. `None` if time alone changes nothing.
    fn next_wakeup(&self) -> Option<Time> {
        None
    }

    /// The priority of a waiting job, where the queue is ordered by one.
    fn priority(&self, _key: JobKey) -> Option<u32> {
        None
    }

    /// Usage and fair share at `now`, down the tree of accounts. Empty where none is kept.
    fn shares(&self, _now: Time) -> Vec<ShareRow> {
        Vec::new()
    }
}
