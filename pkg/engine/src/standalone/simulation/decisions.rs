//! Carries out what the scheduler decides.

use std::collections::BTreeMap;

use kwatt_model::slurm::Withdrawal;
use kwatt_model::{Demand, Job, JobKey, NodeId, Placement, Span, Time, WaitReason, Watts};
use kwatt_sched::{Decision, PlacerFailed, Start, Stop, Unfit};

use super::{Simulation, State};
use crate::standalone::remnant::remnant;
use crate::standalone::roster::{Entry, Phase};
use crate::{
    Change, Fate, JobSnapshot, Load, Notice, Observer, RunError, Setback, SetbackKind, WorldError,
};

impl<E, I, O> Simulation<'_, I, O>
where
    I: Iterator<Item = Result<Job, E>>,
    O: Observer,
    E: From<O::Error> + From<WorldError> + From<PlacerFailed> + From<RunError>,
{
    /// Lets the scheduler decide, and again whenever that gives rise to new jobs or frees power.
    pub(super) fn schedule(&mut self) -> Result<(), E> {
        let mut decisions = std::mem::take(&mut self.decisions);
        loop {
            let mut remnants = Vec::new();
            self.pass(&mut decisions)?;
            let gangs = self.gangs_on_at(&decisions);
            for decision in decisions.drain(..) {
                match decision {
                    Decision::Start(start) => self.start(start, &gangs)?,
                    Decision::Wait(key, reason) => self.wait(key, reason),
                    Decision::Stop(key, why) => self.stop(key, why)?,
                    Decision::Move(start) => self.replace_nodes(start)?,
                    Decision::Shrink { rest, lost } => remnants.extend(self.shrink(rest, lost)?),
                }
            }
            if remnants.is_empty() && !self.state.allowance.as_ref().is_some_and(|it| it.has_eased)
            {
                break;
            }
            // Only now are the keys of all stopped jobs free on both sides.
            remnants.into_iter().try_for_each(|job| self.submit(job))?;
        }
        self.decisions = decisions;
        Ok(self.witness.tell_waits(self.state.now, &self.state.roster)?)
    }

    #[inline]
    fn pass(&mut self, decisions: &mut Vec<Decision>) -> Result<(), PlacerFailed> {
        let has_timers = self.steering.as_ref().is_some_and(|it| it.next() != Time::NEVER);
        let Some(mut doorman) = self.state.doorman(self.hosts, has_timers) else {
            return self.scheduler.pass(self.state.now, decisions);
        };
        if std::mem::take(&mut doorman.allowance.has_eased) {
            self.scheduler.reconsider(doorman.now);
        }
        self.scheduler.pass_through(doorman.now, &mut doorman, decisions)
    }

    /// When all nodes are on of each gang that is given one that is not.
    #[inline]
    fn gangs_on_at(&self, decisions: &[Decision]) -> BTreeMap<u64, Time> {
        let State { now, roster, switchboard, .. } = &self.state;
        let mut gangs = BTreeMap::new();
        let Some(switchboard) = switchboard else { return gangs };
        for decision in decisions {
            if let Decision::Start(Start { job, placement, .. }) = decision
                && let Some(gang) = roster[*job].job.gang()
                && let Some(time) = switchboard.on_at(*now, placement)
            {
                let latest = gangs.entry(gang.id).or_insert(time);
                *latest = time.max(*latest);
            }
        }
        gangs
    }

    fn start(&mut self, start: Start, gangs: &BTreeMap<u64, Time>) -> Result<(), E> {
        let Start { job: key, placement, partition } = start;
        if let Some(partition) = partition {
            self.state.roster[key].job.owner.partition = partition;
        }
        let State { now, roster, switchboard, .. } = &self.state;
        let on_at = switchboard.as_ref().and_then(|switchboard| {
            let of_gang = roster[key].job.gang().and_then(|gang| gangs.get(&gang.id).copied());
            switchboard.on_at(*now, &placement).max(of_gang)
        });
        self.hold(key, &placement)?;
        let Some(on_at) = on_at else { return self.begin(key, placement) };
        self.state.roster[key].phase = Phase::Booting(Box::new(placement));
        self.state.alarms.set(key.0, on_at);
        self.wait(key, WaitReason::Boot);
        Ok(())
    }

    /// Runs a job on nodes that it holds, and that are on.
    #[inline]
    pub(super) fn begin(&mut self, key: JobKey, placement: Placement) -> Result<(), E> {
        self.notify(|| Notice::Started(key));
        let entry = &mut self.state.roster[key];
        entry.story.waits.set(self.state.now, None);
        (entry.watts, entry.phase) = (entry.job.draw.watts(), Phase::Plain);
        if let Some(limit) = entry.job.limit.filter(|_| entry.job.has_hard_limit) {
            self.state.alarms.set(key.0, self.state.now + limit);
        }
        let mut work = entry.job.work;
        if !matches!(entry.job.demand, Demand::Pod(_)) && placement.gpus() == 0 {
            // A batch job has GPU work only if its nodes turn out to have GPUs.
            work.gpu = Span::ZERO;
        }
        self.note_taken(key, &placement)?;
        let load = self.load(key);
        let State { world, roster, .. } = &mut self.state;
        world.start_job(key, work, load, placement)?;
        if let Some(stages) = &roster[key].job.stages {
            world.stage_job(key, stages.clone(), load.behaviour.cpu_utilization);
        }
        Ok(())
    }

    fn wait(&mut self, key: JobKey, reason: WaitReason) {
        let entry = &mut self.state.roster[key];
        // What is found in a job's way at the start stands for its waiting before the run, too.
        let is_first = self.state.now == self.settings.start && entry.lost_run.is_none();
        entry.wait(if is_first { entry.job.submit } else { self.state.now }, reason);
        self.witness.note_wait(key);
    }

    fn stop(&mut self, key: JobKey, why: Stop) -> Result<(), E> {
        let stopped = self.state.world.stop_job(key);
        let run = stopped.as_ref();
        if let (Stop::Preempted { by } | Stop::Requeued { by }, Some(run)) = (&why, run) {
            let (by, started, lost) = (by.clone(), run.started, run.energy.total());
            self.note_setback(key, SetbackKind::Preempted { by, started, lost });
        }
        match why {
            Stop::Withdrawn(Withdrawal::Cancelled(_)) => {
                self.dismiss(key, Fate::CANCELLED_BY_USER, run)
            }
            Stop::Withdrawn(Withdrawal::EndOfRecord(_)) => self.dismiss(key, Fate::Unfinished, run),
            Stop::Preempted { by } => {
                self.dismiss(key, Fate::Cancelled(&format!("it was preempted by job {by}")), run)
            }
            Stop::OverBudget => self.dismiss(key, Fate::Rejected(&Unfit::OverBudget), run),
            Stop::Requeued { .. } => self.requeue(key, stopped),
        }
    }

    fn requeue(&mut self, key: JobKey, run: Option<JobSnapshot>) -> Result<(), E> {
        self.vacate(key, run.as_ref())?;
        self.notify(|| Notice::Requeued(key));
        if let Some(run) = run {
            let entry = &mut self.state.roster[key];
            entry.lost_run = Some(Box::new(entry.with_losses(run)));
        }
        self.wait(key, WaitReason::BeginTime);
        Ok(())
    }

    fn replace_nodes(&mut self, Start { job: key, placement, .. }: Start) -> Result<(), E> {
        let Some(JobSnapshot { placement: before, .. }) = self.so_far(key) else { return Ok(()) };
        for node in before.nodes().filter(|node| placement.nodes().all(|kept| kept != *node)) {
            self.note_setback(key, SetbackKind::NodeReplaced(node));
        }
        self.relocate(key, &before, placement)
    }

    /// Takes a node from a job, and gives the job that does the rest of that node's part.
    fn shrink(&mut self, rest: Start, lost: NodeId) -> Result<Option<Job>, E> {
        let Start { job: key, placement, .. } = rest;
        let Some(run) = self.so_far(key) else { return Ok(None) };
        let name = &self.hosts[lost.index()].node.name;
        let entry = &mut self.state.roster[key];
        let remnant = remnant(&entry.job, entry.watts, &run, lost, name);
        let lost_watts = remnant.draw.watts().unwrap_or(Watts::ZERO);
        entry.watts = entry.watts.map(|watts| watts - lost_watts);
        self.note_setback(key, SetbackKind::NodeLost(lost));
        if placement.slices().is_empty() {
            let run = self.state.world.stop_job(key);
            let reason = format!("its node {name} went down, and job {} took over", remnant.id);
            self.dismiss(key, Fate::Cancelled(&reason), run.as_ref())?;
        } else {
            self.relocate(key, &run.placement, placement)?;
        }
        Ok(Some(remnant))
    }

    /// What a job that has nodes has done, which is nothing while they boot.
    fn so_far(&self, key: JobKey) -> Option<JobSnapshot> {
        let Entry { job, phase: Phase::Booting(placement), .. } = &self.state.roster[key] else {
            return self.state.world.job(key);
        };
        let (time, (energy, footprint)) = (self.state.now, Default::default());
        let placement = Placement::clone(placement);
        Some(JobSnapshot {
            key,
            started: time,
            time,
            placement,
            work_left: job.work,
            energy,
            footprint,
        })
    }

    fn relocate(&mut self, key: JobKey, from: &Placement, to: Placement) -> Result<(), E> {
        if matches!(self.state.roster[key].phase, Phase::Booting(_)) {
            self.vacate(key, None)?;
            return self.start(Start::new(key, to), &BTreeMap::new());
        }
        self.note_freed(key, from)?;
        self.let_go(key, from)?;
        self.hold(key, &to)?;
        self.note_taken(key, &to)?;
        let load = self.load(key);
        Ok(self.state.world.move_job(key, load, to)?)
    }

    #[inline]
    fn load(&self, key: JobKey) -> Load {
        let Entry { job, watts, .. } = &self.state.roster[key];
        // A recorded run time is kept even where the record overfills the cluster.
        Load { behaviour: job.behaviour, watts: *watts, feels_crowding: !self.settings.replay }
    }

    /// Reports a job and forgets it. If it was running, the world has stopped it with `run`.
    #[inline]
    pub(super) fn dismiss(
        &mut self,
        key: JobKey,
        fate: Fate<'_>,
        run: Option<&JobSnapshot>,
    ) -> Result<(), E> {
        self.vacate(key, run)?;
        self.notify(|| Notice::Ended(key));
        self.see_off(key, fate, run)
    }

    /// Gives back all that a job holds, whether it ran or waited for its nodes to boot.
    #[inline]
    fn vacate(&mut self, key: JobKey, run: Option<&JobSnapshot>) -> Result<(), E> {
        let Entry { job, phase, .. } = &mut self.state.roster[key];
        if job.has_hard_limit || *phase != Phase::Plain {
            self.state.alarms.set(key.0, Time::NEVER);
        }
        if let Phase::Booting(placement) = std::mem::take(phase) {
            self.let_go(key, &placement)?;
        } else if let Some(run) = run {
            self.note_freed(key, &run.placement)?;
            self.let_go(key, &run.placement)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn see_off(
        &mut self,
        key: JobKey,
        fate: Fate<'_>,
        run: Option<&JobSnapshot>,
    ) -> Result<(), E> {
        let State { now, roster, .. } = &mut self.state;
        self.witness.see_off(*now, &mut roster[key], fate, run)?;
        roster.remove(key);
        Ok(())
    }

    fn note_setback(&mut self, key: JobKey, kind: SetbackKind) {
        self.state.roster[key].story.setbacks.push(Setback { time: self.state.now, kind });
    }

    #[inline]
    fn note_taken(&mut self, key: JobKey, placement: &Placement) -> Result<(), O::Error> {
        let job = &self.state.roster[key].job;
        self.state.governor.note_taken(job, placement);
        self.witness.tell(self.state.now, key, job, Change::Takes(placement))
    }

    #[inline]
    fn note_freed(&mut self, key: JobKey, placement: &Placement) -> Result<(), O::Error> {
        let job = &self.state.roster[key].job;
        self.state.governor.note_freed(job, placement);
        self.witness.tell(self.state.now, key, job, Change::Frees(placement))
    }
}
