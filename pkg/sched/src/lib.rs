//! Queue order, backfilling and placement: which waiting job starts next, and on which nodes.
//!
//! A [`Scheduler`] is told of arrivals, ends and tier changes, and answers with starts.
//! [`BatchScheduler`] serves jobs that ask for nodes or cores, and [`PodScheduler`] serves pods,
//! by itself or [`Consulting`] an outside [`Placer`].
//!
//! This crate has no I/O, no clock and no physics. It plans with estimates, and learns how long a
//! job really ran only when the job is released.

mod batch;
mod by_job;
mod pod;
mod rejection;
#[cfg(test)]
mod replay;
mod rules;
mod timeline;
mod tree;

use kwatt_model::{Job, JobKey, NodeId, Placement, Tier, Time};

pub use batch::BatchScheduler;
pub use pod::{
    Claim, Consulting, Offer, Placer, PlacerFailed, PodScheduler, Pressure, Tiers, Usage,
};
pub use rejection::{Rejection, Unfit};
pub use rules::{Backfill, Priority, Rules};

/// A job that starts now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Start {
    /// The key that it was submitted under.
    pub job: JobKey,
    /// What it holds until it is released.
    pub placement: Placement,
}

/// Decides when and where jobs run.
///
/// Within one instant, call [`release`](Self::release), [`submit`](Self::submit) and
/// [`set_tier`](Self::set_tier) for everything that happened, and then [`pass`](Self::pass).
pub trait Scheduler {
    /// Queues a job. Jobs are submitted in order of arrival.
    ///
    /// # Errors
    ///
    /// If the job could never start. The keys in the rejection may be reused at once.
    fn submit(&mut self, key: JobKey, job: &Job) -> Result<(), Rejection>;

    /// Frees what a running job holds. Its key may be reused at once.
    fn release(&mut self, key: JobKey);

    /// Moves a node to another tier. Every node begins in [`Tier::Performance`].
    fn set_tier(&mut self, node: NodeId, tier: Tier);

    /// Appends every job that starts at `now`, which never goes back.
    ///
    /// Time alone starts nothing: a pass acts only if something has changed since the last one, so
    /// extra passes leave the schedule as it is.
    ///
    /// # Errors
    ///
    /// If an outside placer fails. The scheduler is of no further use then.
    fn pass(&mut self, now: Time, starts: &mut Vec<Start>) -> Result<(), PlacerFailed>;
}
