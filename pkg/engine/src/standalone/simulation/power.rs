//! Keeps the world, the scheduler and the budget in step with the switchboard and the clock.

use kwatt_model::{Job, JobKey, NodeId, Placement, Time};
use kwatt_physics::Host;
use kwatt_sched::{Gate, PlacerFailed, Start};

use super::{Simulation, State};
use crate::standalone::budget::Doorman;
use crate::standalone::roster::Phase;
use crate::{Fate, Notice, Observer, RunError, WorldError};

impl<I, O> Simulation<'_, I, O> {
    /// When a node is next switched, or a policy's timer fires. The run lasts until then.
    #[inline]
    pub(super) fn next_timer(&self) -> Time {
        let switch = self.state.switchboard.as_ref().map_or(Time::NEVER, |it| it.next());
        switch.min(self.steering.as_ref().map_or(Time::NEVER, |it| it.next()))
    }

    /// Likewise, with all else that is set for a time but matters only while there are jobs.
    #[inline]
    pub(super) fn next_alarm(&self) -> Time {
        let State { alarms, absences, allowance, .. } = &self.state;
        let budget = allowance.as_ref().map_or(Time::NEVER, |it| it.next());
        self.next_timer().min(alarms.next()).min(absences.next()).min(budget)
    }
}

impl State {
    #[inline]
    pub(super) fn doorman<'a>(
        &'a mut self,
        hosts: &'a [Host],
        has_timers: bool,
    ) -> Option<Doorman<'a>> {
        let Self { allowance, roster, switchboard, now, .. } = self;
        let (allowance, switchboard) = (allowance.as_mut()?, switchboard.as_ref());
        Some(Doorman { allowance, hosts, roster, switchboard, now: *now, has_timers })
    }
}

impl<E, I, O> Simulation<'_, I, O>
where
    I: Iterator<Item = Result<Job, E>>,
    O: Observer,
    E: From<O::Error> + From<WorldError> + From<PlacerFailed> + From<RunError>,
{
    /// Does all that is due.
    pub(super) fn sound_alarms(&mut self) -> Result<(), E> {
        let (now, has_timer) = (self.state.now, self.next_timer() <= self.state.now);
        if let Some(allowance) = &mut self.state.allowance {
            allowance.advance(now);
            if has_timer {
                allowance.ease();
            }
        }
        if let Some(switchboard) = &mut self.state.switchboard {
            switchboard.advance(now);
            self.follow_switchboard()?;
        }
        while let Some((node, is_open)) = self.state.absences.pop_due(now) {
            self.scheduler.set_open(node, is_open);
            self.notify(|| Notice::Availability { node, is_open });
        }
        while let Some(key) = self.state.alarms.pop_due(now).map(JobKey) {
            match std::mem::take(&mut self.state.roster[key].phase) {
                Phase::Shifted => self.enqueue(key)?,
                Phase::Booting(placement) => self.begin(key, *placement)?,
                Phase::Plain | Phase::Postponed => {
                    let run = self.state.world.stop_job(key);
                    self.scheduler.release(now, key);
                    self.dismiss(key, Fate::Killed, run.as_ref())?;
                }
            }
        }
        Ok(())
    }

    /// A job has been given these nodes. Those that are off begin to boot.
    #[inline]
    pub(super) fn hold(&mut self, key: JobKey, placement: &Placement) -> Result<(), WorldError> {
        if let Some(mut doorman) = self.state.doorman(self.hosts, false) {
            doorman.insist(&Start::new(key, placement.clone()));
        }
        let Some(switchboard) = &mut self.state.switchboard else { return Ok(()) };
        switchboard.take(self.state.now, placement);
        self.notify(|| Notice::Placed(key, placement.clone()));
        self.follow_switchboard()
    }

    /// Undoes [`hold`](Self::hold).
    #[inline]
    pub(super) fn let_go(&mut self, key: JobKey, placement: &Placement) -> Result<(), WorldError> {
        if let Some(allowance) = &mut self.state.allowance {
            allowance.release(key, placement, self.hosts);
        }
        let Some(switchboard) = &mut self.state.switchboard else { return Ok(()) };
        switchboard.release(placement);
        self.follow_switchboard()
    }

    /// Passes the switchboard's changes on.
    pub(super) fn follow_switchboard(&mut self) -> Result<(), WorldError> {
        let State { switchboard: Some(switchboard), allowance, world, now, .. } = &mut self.state
        else {
            return Ok(());
        };
        for (node, lamp) in switchboard.changes.drain(..) {
            if let Some(steering) = &mut self.steering {
                steering.note_node(node);
            }
            let old = world.state(node).unwrap_or_default();
            if old.is_on() && lamp.state.is_on() {
                continue;
            } else if old != lamp.state {
                world.set_state(node, lamp.state)?;
                self.witness.note_switch(node, lamp.state);
            }
            self.scheduler.set_readiness(*now, node, lamp.readiness());
            if let Some(allowance) = allowance {
                allowance.note_lamp(node, lamp, self.hosts);
            }
        }
        Ok(())
    }

    /// Once the scheduler has had its turn, sees to the nodes that it has left without a job.
    #[inline]
    pub(super) fn tend_idle_nodes(&mut self) -> Result<(), WorldError> {
        if self.state.switchboard.is_none() {
            return Ok(());
        }
        let (now, is_over) =
            (self.state.now, self.state.roster.is_empty() && self.upcoming.is_none());
        while let State { switchboard: Some(switchboard), allowance, .. } = &mut self.state {
            switchboard.set_timers(now);
            let is_affordable = |node: &NodeId| {
                allowance.as_ref().is_none_or(|it| it.affords_boot(*node, self.hosts))
            };
            let Some(node) = switchboard.next_to_warm().filter(|_| !is_over).filter(is_affordable)
            else {
                break;
            };
            switchboard.switch_on(now, node);
            self.follow_switchboard()?;
        }
        self.follow_switchboard()
    }

    #[inline]
    pub(super) fn share_out_budget(&mut self) -> Result<(), WorldError> {
        let State { allowance: Some(allowance), governor, world, .. } = &mut self.state else {
            return Ok(());
        };
        allowance.share_out(self.hosts, |node, caps| {
            governor.cap_for_budget(node, caps, self.hosts, world)
        })
    }
}
