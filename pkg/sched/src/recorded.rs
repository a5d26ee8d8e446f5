//! The scheduler that decides nothing: each job starts when the trace says that it did.

mod floor;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use kwatt_model::slurm::Withdrawal;
use kwatt_model::{ByJob, Job, JobKey, Node, NodeId, Placement, Span, Tier, Time, WaitReason};
use serde::{Deserialize, Serialize};

use self::floor::{Floor, Request};
use crate::{Decision, Gate, PlacerFailed, Rejection, Scheduler, Start, Stop, Unfit};

/// Starts each job at its recorded start, whether or not there is room.
///
/// A job takes its recorded nodes, or else free ones. It counts cores and GPUs, and ignores memory,
/// tiers, labels and taints. A job without a recorded start waits until it is withdrawn.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReplayScheduler {
    floor: Floor,
    /// By time, then by arrival.
    agenda: BTreeMap<(Time, u64), (JobKey, Cue)>,
    running: ByJob<Placement>,
    arrivals: u64,
    overfilling_jobs: u64,
}

/// What is due to happen to a waiting job.
#[derive(Debug, Clone, Serialize, Deserialize)]
enum Cue {
    Start {
        request: Request,
        /// A job that takes no time is in nobody's way.
        takes_time: bool,
    },
    Leave(Withdrawal),
}

impl ReplayScheduler {
    /// A scheduler for these nodes, which are numbered from 0 in this order.
    pub fn new<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let (floor, agenda, running) = (Floor::new(nodes), BTreeMap::new(), ByJob::new());
        Self { floor, agenda, running, arrivals: 0, overfilling_jobs: 0 }
    }

    /// How many jobs have started where there was no room for them.
    pub fn overfilling_jobs(&self) -> u64 {
        self.overfilling_jobs
    }

    fn cue(&self, job: &Job) -> Result<(Time, Cue), Unfit> {
        let withdrawal = job.submission.as_ref().and_then(|submission| submission.withdrawal);
        match (job.recorded_start, withdrawal) {
            (Some(start), _) => {
                let takes_time = job.work.run_time() > Span::ZERO;
                Ok((start, Cue::Start { request: self.floor.request(job)?, takes_time }))
            }
            (None, Some(withdrawal)) => Ok((withdrawal.time(), Cue::Leave(withdrawal))),
            (None, None) => Err(Unfit::NoRecordedStart),
        }
    }

    fn start(&mut self, key: JobKey, request: &Request, takes_time: bool) -> Start {
        let placement = self.floor.place(request);
        if takes_time {
            let has_room = self.floor.take(&placement) && request.is_met_by(&placement);
            self.overfilling_jobs += u64::from(!has_room);
            self.running.insert(key, placement.clone());
        }
        Start::new(key, placement)
    }
}

impl Scheduler for ReplayScheduler {
    fn submit(&mut self, now: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection> {
        let (time, cue) = self.cue(job).map_err(|reason| Rejection { jobs: vec![key], reason })?;
        self.agenda.insert((time.max(now), self.arrivals), (key, cue));
        self.arrivals += 1;
        Ok(WaitReason::Scheduler)
    }

    fn release(&mut self, _: Time, key: JobKey) {
        if let Some(placement) = self.running.remove(key) {
            self.floor.give_back(&placement);
        }
    }

    fn set_tier(&mut self, _: NodeId, _: Tier) {}

    fn pass_through(
        &mut self,
        now: Time,
        _: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed> {
        while let Some(due) = self.agenda.first_entry().filter(|entry| entry.key().0 <= now) {
            decisions.push(match due.remove() {
                (key, Cue::Start { request, takes_time }) => {
                    Decision::Start(self.start(key, &request, takes_time))
                }
                (key, Cue::Leave(withdrawal)) => Decision::Stop(key, Stop::Withdrawn(withdrawal)),
            });
        }
        Ok(())
    }

    fn next_wakeup(&self) -> Option<Time> {
        self.agenda.keys().next().map(|(time, _)| *time)
    }
}
