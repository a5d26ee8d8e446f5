//! A job's way from the trace to the scheduler.

use kwatt_model::{Job, JobKey, Time, WaitReason};
use kwatt_sched::{PlacerFailed, Unfit};

use super::{Simulation, State};
use crate::standalone::roster::{Entry, Phase};
use crate::{Change, Fate, Notice, Observer, RunError, WorldError};

impl<E, I, O> Simulation<'_, I, O>
where
    I: Iterator<Item = Result<Job, E>>,
    O: Observer,
    E: From<O::Error> + From<WorldError> + From<PlacerFailed> + From<RunError>,
{
    pub(super) fn admit(&mut self) -> Result<(), E> {
        while let Some(job) = self.upcoming.take_if(|job| job.submit <= self.state.now) {
            self.state.taken += 1;
            self.submit(job)?;
            if let Some(job) = self.trace.next() {
                self.upcoming = Some(job?);
            }
        }
        Ok(())
    }

    /// Inlined, since a job is too large to be handed from call to call.
    #[inline(always)]
    pub(super) fn submit(&mut self, job: Job) -> Result<(), E> {
        let key = self.state.roster.insert(job);
        self.receive(key)
    }

    fn receive(&mut self, key: JobKey) -> Result<(), E> {
        let State { now, roster, allowance, .. } = &mut self.state;
        let job = &roster[key].job;
        self.witness.tell(*now, key, job, Change::Submitted)?;
        let is_affordable = allowance.as_mut().is_none_or(|it| it.admits(key, job, self.hosts));
        // A gang must be turned away as a whole, and a warm start is a fact.
        if !is_affordable && job.gang().is_none() && !job.is_underway() {
            return self.see_off(key, Fate::Rejected(&Unfit::OverBudget), None);
        }
        if self.shift(key) { Ok(()) } else { self.enqueue(key) }
    }

    /// Puts a job off if that pays, and tells whether the scheduler is to hear of it only later.
    #[inline]
    fn shift(&mut self, key: JobKey) -> bool {
        let Some(shift) = &self.settings.shift else { return false };
        let Entry { job, story, phase, .. } = &mut self.state.roster[key];
        let known_until = self.gap.as_ref().map_or(Time::NEVER, |(_, gap)| gap.start);
        let best = shift.best_start(job.submit, job.estimate(), known_until);
        if best <= self.state.now || job.is_underway() {
            return false;
        }
        // Other jobs may depend on a Slurm job, so its scheduler must know of it meanwhile.
        if let Some(slurm) = job.submission.as_mut().filter(|_| self.scheduler.manual().is_none()) {
            if slurm.begin < Some(best) {
                (slurm.begin, *phase) = (Some(best), Phase::Postponed);
            }
            return false;
        }
        *phase = Phase::Shifted;
        story.waits.set(job.submit, Some(WaitReason::Shifted));
        self.state.alarms.set(key.0, best);
        self.witness.note_wait(key);
        true
    }

    pub(super) fn enqueue(&mut self, key: JobKey) -> Result<(), E> {
        let entry = &mut self.state.roster[key];
        if let Some(steering) = &mut self.steering {
            steering.notices.push(Notice::Submitted(key, Box::new(entry.job.clone())));
        }
        match self.scheduler.submit(self.state.now, key, &entry.job) {
            Ok(reason) => {
                let since =
                    entry.story.waits.current().map_or(entry.job.submit, |_| self.state.now);
                entry.wait(since, reason);
                self.witness.note_wait(key);
            }
            Err(rejection) => {
                for key in rejection.jobs {
                    self.dismiss(key, Fate::Rejected(&rejection.reason), None)?;
                }
            }
        }
        Ok(())
    }
}
