//! A run, one instant at a time.

mod arrivals;
mod decisions;
mod inspect;
mod orders;
mod power;
mod saving;

use std::ops::Range;

use kwatt_model::slurm::ShareRow;
use kwatt_model::{Job, Span, Time};
use kwatt_physics::Host;
use kwatt_sched::{Decision, Placer, PlacerFailed};
use serde::{Deserialize, Serialize};

use super::absences::Absences;
use super::budget::Allowance;
use super::dispatcher::Dispatcher;
use super::error::LONGEST_RUN;
use super::governor::Governor;
use super::roster::{Entry, Roster};
use super::switchboard::Switchboard;
use super::witness::Witness;
use super::{Fate, Observer, Policy, RunError, Settings};
use crate::world::Agenda;
use crate::{JobSnapshot, World, WorldError};
pub use inspect::PresentJob;
use orders::Steering;
pub use saving::{CheckpointError, Saved};

/// A standalone run, which its caller moves on with [`step`](Self::step) and ends with
/// [`finish`](Self::finish). After an error it is of no further use.
///
/// Jobs are read from the trace `I` as they fall due, and given to the observer `O` as they leave,
/// each exactly once.
///
/// Within one instant, jobs end, then jobs arrive, then timers fire, then the power policies decide,
/// then the scheduler does, and last the budget's caps are set. Events a microsecond apart are one instant, because times that are equal on
/// paper can round to neighbouring microseconds.
pub struct Simulation<'a, I, O> {
    hosts: &'a [Host],
    settings: &'a Settings,
    trace: I,
    /// The next job of the trace.
    upcoming: Option<Job>,
    state: State,
    scheduler: Dispatcher<'a>,
    steering: Option<Steering<'a>>,
    /// The first time that the carbon or the price is not known for, and which.
    gap: Option<(&'static str, Range<Time>)>,
    witness: Witness<'a, O>,
    ended: Vec<JobSnapshot>,
    decisions: Vec<Decision>,
}

/// What a run has come to, apart from its scheduler.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct State {
    /// The last instant. The world stays behind while jobs come only to be rejected.
    now: Time,
    /// The next instant, which may lie beyond the cut-off. `None` once no job will get further.
    next: Option<Time>,
    steps: u64,
    /// How many jobs of the trace have been submitted.
    taken: u64,
    roster: Roster,
    world: World,
    governor: Governor,
    /// Only where nodes may be switched.
    switchboard: Option<Switchboard>,
    allowance: Option<Allowance>,
    absences: Absences,
    /// By job key: see [`Phase`](super::roster::Phase).
    alarms: Agenda,
    /// How many jobs the last instant has left waiting.
    waiting_jobs: usize,
    stalled_since: Option<Time>,
}

/// Who has a say in a run besides kwatt.
#[derive(Default)]
#[non_exhaustive]
pub struct Advisers<'a> {
    /// On where each pod goes. It is not asked about batch jobs.
    pub placer: Option<&'a mut dyn Placer>,
    /// On nodes and caps, and perhaps on all jobs.
    pub policy: Option<&'a mut dyn Policy>,
}

impl<'a> Advisers<'a> {
    /// The same, borrowed for less long.
    pub fn shortened<'b>(self) -> Advisers<'b>
    where
        'a: 'b,
    {
        let placer = self.placer.map(|placer| placer as &mut dyn Placer);
        Advisers { placer, policy: self.policy.map(|policy| policy as &mut dyn Policy) }
    }
}

fn first_gap(Settings { grid, start, .. }: &Settings) -> Option<(&'static str, Range<Time>)> {
    let both = [("carbon", &grid.carbon), ("price", &grid.price)].into_iter();
    let gaps = both.filter_map(|(name, series)| Some((name, series.as_ref()?.gap_from(*start)?)));
    gaps.min_by_key(|(_, gap)| gap.start)
}

/// What is left of a run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// The world at its end.
    pub world: World,
    /// Usage and fair share at its end, if the scheduler keeps them.
    pub shares: Vec<ShareRow>,
    /// How many jobs of a [replay](Settings::replay) started where there was no room for them.
    pub overfilling_jobs: u64,
}

impl<'a, E, I, O> Simulation<'a, I, O>
where
    I: Iterator<Item = Result<Job, E>>,
    O: Observer,
    E: From<O::Error> + From<WorldError> + From<PlacerFailed> + From<RunError>,
{
    /// A run of `jobs`, which come in order of submission, on `hosts`, which are numbered from 0.
    pub fn new(
        hosts: &'a [Host],
        settings: &'a Settings,
        jobs: impl IntoIterator<IntoIter = I>,
        observer: &'a mut O,
    ) -> Result<Self, E> {
        Self::advised(Advisers::default(), hosts, settings, jobs, observer)
    }

    /// Like [`new`](Self::new), with advisers.
    pub fn advised(
        Advisers { placer, policy }: Advisers<'a>,
        hosts: &'a [Host],
        settings: &'a Settings,
        jobs: impl IntoIterator<IntoIter = I>,
        observer: &'a mut O,
    ) -> Result<Self, E> {
        let mut trace = jobs.into_iter();
        let upcoming = trace.next().transpose()?;
        let is_manual = policy.as_ref().is_some_and(|policy| policy.schedules());
        let mut scheduler =
            Dispatcher::choose(placer, is_manual, hosts, settings, upcoming.as_ref());
        let mut world = World::new(settings.start, settings.facility);
        for host in hosts {
            world.add_node(host);
        }
        world.set_grid(settings.grid.clone());
        let governor =
            Governor::new(hosts, settings, policy.is_some(), &mut world, &mut *scheduler)?;
        let may_sleep = settings.shutdown.is_some() || policy.is_some();
        let allowance = settings.budget.as_ref().map(|budget| {
            world.watch_budget(budget.watts.clone());
            Allowance::new(budget, hosts, settings, &governor, may_sleep)
        });
        let state = State {
            now: settings.start,
            next: None,
            steps: 0,
            taken: 0,
            roster: Roster::default(),
            world,
            governor,
            switchboard: may_sleep
                .then(|| Switchboard::new(hosts, settings.shutdown, settings.start)),
            allowance,
            absences: Absences::new(&settings.absences),
            alarms: Agenda::default(),
            waiting_jobs: 0,
            stalled_since: None,
        };
        let witness = Witness::new(observer, hosts.len(), []);
        let (ended, decisions) = Default::default();
        let steering = policy.map(|policy| Steering::new(policy, settings.start));
        let gap = first_gap(settings);
        let mut simulation = Self {
            hosts,
            settings,
            trace,
            upcoming,
            state,
            scheduler,
            steering,
            gap,
            witness,
            ended,
            decisions,
        };
        simulation.tell_instant()?;
        simulation.state.next = simulation.find_next();
        Ok(simulation)
    }

    /// Plays the [next instant](Self::next_instant). Gives false, and does nothing, if there is
    /// none.
    pub fn step(&mut self) -> Result<bool, E> {
        let Some(instant) = self.next_instant() else { return Ok(false) };
        if instant - self.settings.start > LONGEST_RUN {
            return Err(RunError::TooLong.into());
        }
        self.state.steps += 1;
        if !self.state.roster.is_empty() || self.welcome(instant)? {
            self.play(instant)?;
        }
        self.state.next = self.find_next();
        Ok(true)
    }

    /// Ends the run, and reports the jobs that have not left. If it is not over yet, it is cut off
    /// at the present instant.
    pub fn finish(self) -> Result<Outcome, E> {
        let end = if self.next_instant().is_some() { self.state.now } else { self.cut_off() };
        self.finish_at(end)
    }

    /// Like [`finish`](Self::finish), but a run that is not over is cut off at `time`, or at the
    /// next instant if that comes first.
    pub fn finish_at(mut self, time: Time) -> Result<Outcome, E> {
        if let Some(next) = self.state.next {
            let end = time.min(next).min(self.cut_off()).max(self.state.now);
            if self.state.roster.is_empty() {
                self.idle_scheduler_until(end)?;
                self.idle_world_until(end)?;
            }
            self.advance_to(end)?;
        }
        let State { now, next, roster, mut world, .. } = self.state;
        world.commit();
        let fate = if next.is_some() { Fate::Unfinished } else { Fate::Stalled };
        for (key, mut entry) in roster.into_entries() {
            self.witness.see_off(now, &mut entry, fate, world.job(key).as_ref())?;
        }
        for job in self.upcoming.map(Ok).into_iter().chain(self.trace) {
            self.witness.see_off(now, &mut Entry::new(job?), Fate::Unfinished, None)?;
        }
        let overfilling_jobs = self.scheduler.overfilling_jobs();
        Ok(Outcome { world, shares: self.scheduler.shares(now), overfilling_jobs })
    }

    /// When something next happens, or `None` once no job will ever get further.
    fn find_next(&mut self) -> Option<Time> {
        let set = |time: Time| Some(time).filter(|time| *time != Time::NEVER);
        let (arrival, timer, alarm) = (self.next_arrival(), self.next_timer(), self.next_alarm());
        let State { now, roster, world, governor, stalled_since, .. } = &mut self.state;
        let deadline = world.next_deadline();
        if roster.is_empty() {
            return arrival.into_iter().chain(set(timer)).min().map(|next| next.max(*now));
        }
        let wakeup = set(self.scheduler.next_wakeup().map_or(alarm, |wakeup| wakeup.min(alarm)));
        let times = [deadline, arrival, wakeup, governor.next_decision()];
        let next = times.into_iter().flatten().min().map(|next| next.max(*now));
        if arrival.or(wakeup).or(world.next_work_end()).is_some() {
            *stalled_since = None;
            return next;
        }
        // The policy's next decision may free a waiting job, and a cooler hour a throttled one.
        let mut patience = self.settings.policy.interval().unwrap_or(Span::ZERO);
        if world.running_jobs() > 0 {
            patience += self.settings.facility.period;
        }
        let give_up = *stalled_since.get_or_insert(*now) + patience;
        next.filter(|next| *next <= give_up)
    }

    #[inline]
    fn next_arrival(&self) -> Option<Time> {
        self.upcoming.as_ref().map(|job| job.submit)
    }

    /// Submits the jobs that come to an empty cluster, and tells whether any stays or a timer is
    /// due. The world follows only then, so that rejected jobs do not stretch the run.
    fn welcome(&mut self, now: Time) -> Result<bool, E> {
        self.idle_scheduler_until(now)?;
        self.state.now = now;
        self.admit()?;
        if self.state.roster.is_empty() && self.next_timer() > now && !self.has_news_for_policy() {
            return Ok(false);
        }
        self.idle_world_until(now)?;
        Ok(true)
    }

    /// Serves the timers that fire before `time` in a scheduler without jobs.
    fn idle_scheduler_until(&mut self, time: Time) -> Result<(), E> {
        while let Some(wakeup) = self.scheduler.next_wakeup().filter(|wakeup| *wakeup < time) {
            self.scheduler.pass(wakeup, &mut self.decisions)?;
        }
        Ok(())
    }

    /// Makes the policy's decisions that fall before `time` in a cluster without jobs.
    fn idle_world_until(&mut self, time: Time) -> Result<(), E> {
        while let Some(due) = self.state.governor.next_decision().filter(|due| *due < time) {
            self.advance_to(due)?;
            self.govern(0)?;
            self.tell_instant()?;
        }
        Ok(())
    }

    fn play(&mut self, instant: Time) -> Result<(), E> {
        self.advance_to(instant)?;
        self.admit()?;
        let neighbour = instant + Span::MICROSECOND;
        let State { world, governor, .. } = &self.state;
        let others = [world.next_work_end(), self.next_arrival(), governor.next_decision()];
        if others.contains(&Some(neighbour))
            && self.scheduler.next_wakeup().is_none_or(|wakeup| wakeup > instant)
            && self.next_alarm() > instant
        {
            self.advance_to(neighbour)?;
            self.admit()?;
        }
        if self.next_alarm() <= self.state.now {
            self.sound_alarms()?;
        }
        if self.state.governor.next_decision().is_some_and(|due| due <= self.state.now) {
            self.govern(self.state.roster.performance_jobs())?;
        }
        loop {
            if self.has_news_for_policy() {
                self.steer()?;
            }
            self.schedule()?;
            self.tend_idle_nodes()?;
            if !self.has_news_for_policy() {
                break;
            }
        }
        self.share_out_budget()?;
        self.state.waiting_jobs = self.waiting_jobs();
        Ok(self.tell_instant()?)
    }

    #[inline]
    fn tell_instant(&mut self) -> Result<(), O::Error> {
        let State { world, governor, .. } = &mut self.state;
        self.witness.tell_instant(world, std::mem::take(&mut governor.pstates_left))
    }

    fn govern(&mut self, demand: usize) -> Result<(), WorldError> {
        let State { world, governor, .. } = &mut self.state;
        governor.decide(demand, self.hosts, self.settings, world, &mut *self.scheduler)
    }

    fn advance_to(&mut self, time: Time) -> Result<(), E> {
        if let Some((series, gap)) = self.gap.take_if(|(_, gap)| gap.start < time) {
            return Err(RunError::Uncovered { series, gap }.into());
        }
        self.witness.sample_until(time, &self.state.world, self.state.waiting_jobs)?;
        self.state.now = self.state.now.max(time);
        let mut ended = std::mem::take(&mut self.ended);
        self.state.world.advance_to(time, &mut ended);
        for run in &ended {
            let key = run.key;
            self.scheduler.release(time, key);
            self.dismiss(key, self.state.roster[key].job.ending.into(), Some(run))?;
        }
        ended.clear();
        self.ended = ended;
        Ok(())
    }
}
