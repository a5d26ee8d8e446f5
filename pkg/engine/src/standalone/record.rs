//! What a standalone run tells the outside as it goes.

use kwatt_model::{Job, Time};
use kwatt_sched::Unfit;

use crate::{ClusterSnapshot, JobSnapshot};

/// Takes the results of a run as they come about. An error ends the run.
pub trait Observer {
    /// What can go wrong, such as a full disk.
    type Error;

    /// A job has left the run.
    fn job(&mut self, record: JobRecord<'_>) -> Result<(), Self::Error>;

    /// When to read the cluster next. Each sample must move this on.
    fn next_sample(&self) -> Option<Time>;

    /// The cluster at the time asked for, just before that instant's events.
    fn sample(&mut self, cluster: &ClusterSnapshot) -> Result<(), Self::Error>;
}

/// A job and what became of it.
#[derive(Debug, Clone, Copy)]
pub struct JobRecord<'a> {
    /// The job.
    pub job: &'a Job,
    /// How it left.
    pub fate: Fate<'a>,
    /// Where and when it ran, if it started.
    pub run: Option<&'a JobSnapshot>,
}

/// How a job left a run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate<'a> {
    /// It did all its work.
    Completed,
    /// It reached its time limit.
    Killed,
    /// Something outside the simulation ended it, for this reason.
    Cancelled(&'a str),
    /// It could never have started.
    Rejected(&'a Unfit),
    /// The run ended while it was running, waiting or yet to come.
    Unfinished,
    /// It was running or waiting, and would never have got any further.
    Stalled,
}
