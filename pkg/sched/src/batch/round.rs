//! One pass down the queue.

use kwatt_model::{Span, Time, WaitReason};
use smallvec::SmallVec;

use super::queue::Waiting;
use super::{BatchScheduler, Held};
use crate::rules::Ticket;
use crate::timeline::planned_end;
use crate::{Backfill, Decision, Denial, Gate, Shadow, Start, Stop};

pub(super) struct Round<'a> {
    pub(super) scheduler: &'a mut BatchScheduler,
    pub(super) now: Time,
    pub(super) gate: &'a mut dyn Gate,
    pub(super) decisions: &'a mut Vec<Decision>,
    /// A job that was denied power rules out those that are as wide, and at least so long.
    pub(super) denied: SmallVec<[(Waiting, Span); 4]>,
}

impl Round<'_> {
    // One round is enough: a backfilled job moves no reservation, so a second would start nothing.
    pub(super) fn run(mut self) {
        let rule = self.scheduler.rules.backfill;
        self.gate.begin(rule.reserves());
        let mut power_due = None;
        while power_due.is_none()
            && let Some(head) = self.scheduler.queue.head().filter(|it| it.size <= self.free())
        {
            power_due = self.try_start(head).err();
        }
        let blocked = self.scheduler.queue.head();
        let reason = power_due.map_or(WaitReason::Resources, |_| WaitReason::PowerBudget);
        for (ticket, reason) in self
            .scheduler
            .blame
            .shift(blocked.map(|head| (head.ticket, reason)))
            .into_iter()
            .flatten()
        {
            if self.is_waiting(ticket) {
                self.decisions.push(Decision::Wait(ticket.job, reason));
            }
        }
        if power_due.is_some() {
            self.deny_again();
        }
        let has_room = self.scheduler.queue.narrowest().is_some_and(|size| size <= self.free());
        match (blocked.filter(|_| has_room), rule) {
            (None, _) | (_, Backfill::None) => {}
            (_, Backfill::FirstFit) => self.first_fit(),
            (Some(head), Backfill::Easy | Backfill::Barrier) => {
                let shadow = self.shadow_of(head, power_due);
                if rule == Backfill::Easy { self.easy(shadow) } else { self.barrier(shadow.time) }
            }
            (_, Backfill::Conservative | Backfill::Slurm) => self.conservative(),
        }
        self.scheduler.newcomers.clear();
        self.scheduler.denied.clear();
        self.scheduler.denied.extend(self.denied.iter().map(|(job, _)| *job));
    }

    #[inline]
    fn free(&self) -> u64 {
        self.scheduler.pool.free()
    }

    fn is_waiting(&self, ticket: Ticket) -> bool {
        let is_stopped = |it: &Decision| matches!(it, Decision::Stop(job, _) if *job == ticket.job);
        self.scheduler.running.get(ticket.job).is_none() && !self.decisions.iter().any(is_stopped)
    }

    /// The error is when power is due for a job that goes on waiting.
    fn try_start(&mut self, job: Waiting) -> Result<(), Time> {
        let key = job.ticket.job;
        let BatchScheduler { pool, queue, running, ends, wake, rules, .. } = self.scheduler;
        let claimed = self.gate.screen(key).and_then(|()| {
            let start = Start::new(key, pool.take(job.size));
            let claim = self.gate.claim(std::slice::from_ref(&start));
            claim.inspect_err(|_| pool.give_back(&start.placement)).map(|()| start)
        });
        match claimed {
            Ok(start) => {
                let end = planned_end(wake.start_on(self.now, &start.placement), job.estimate);
                if rules.backfill.reserves() {
                    ends.insert(end, job.size);
                }
                running
                    .insert(key, Held { placement: start.placement.clone(), size: job.size, end });
                self.decisions.push(Decision::Start(start));
            }
            Err(Denial::ForGood) => self.decisions.push(Decision::Stop(key, Stop::OverBudget)),
            Err(Denial::ForNow { estimates_below, due }) => {
                self.deny(job, estimates_below);
                let rules = self.scheduler.rules;
                if rules.backfill == Backfill::FirstFit {
                    self.decisions.push(Decision::Wait(key, WaitReason::PowerBudget));
                }
                return Err(due);
            }
        }
        queue.remove(job);
        self.scheduler.denied.retain(|other| other.ticket != job.ticket);
        self.denied.retain(|(other, _)| other.ticket != job.ticket);
        Ok(())
    }

    /// How long a job would hold its nodes if it got them now, their boot included.
    #[inline]
    fn length(&self, size: u64, estimate: Span) -> Span {
        let BatchScheduler { pool, wake, .. } = &*self.scheduler;
        if size <= pool.free_and_on() { estimate } else { estimate + wake.longest_delay(self.now) }
    }

    #[inline]
    fn is_denied(&self, size: u64, estimate: Span) -> bool {
        self.denied.iter().any(|(job, shortest)| size >= job.size && estimate >= *shortest)
    }

    fn deny(&mut self, job: Waiting, estimates_below: Span) {
        let shortest = estimates_below.min(job.estimate);
        if !self.is_denied(job.size, shortest) {
            self.denied.retain(|(other, its)| other.size < job.size || *its < shortest);
            self.denied.push((job, shortest));
        }
    }

    /// The jobs that were denied last time mostly still are, which spares the search for them.
    fn deny_again(&mut self) {
        for index in 0..self.scheduler.denied.len() {
            let job = self.scheduler.denied[index];
            if let Err(Denial::ForNow { estimates_below, .. }) = self.gate.screen(job.ticket.job) {
                self.deny(job, estimates_below);
            }
        }
    }

    /// The first job beyond `after` that fits now, and whose size and length are `suitable`.
    #[inline]
    fn find(&self, after: Option<Ticket>, suitable: impl Fn(u64, Span) -> bool) -> Option<Waiting> {
        let ruled_out = self.denied.iter().filter(|(_, shortest)| *shortest == Span::ZERO);
        let widest = ruled_out.fold(self.free(), |widest, (job, _)| widest.min(job.size - 1));
        self.scheduler.queue.find(after, widest, |size, estimate| {
            suitable(size, self.length(size, estimate)) && !self.is_denied(size, estimate)
        })
    }

    fn shadow_of(&mut self, head: Waiting, power_due: Option<Time>) -> Shadow {
        match power_due {
            Some(time) => Shadow { time, spare: self.free() - head.size },
            None => self.scheduler.ends.shadow(self.now, head.size - self.scheduler.pool.free()),
        }
    }

    fn first_fit(&mut self) {
        while let Some(job) = self.find(None, |_, _| true) {
            let _ = self.try_start(job);
        }
        for index in 0..self.scheduler.newcomers.len() {
            let Waiting { ticket, size, estimate } = self.scheduler.newcomers[index];
            if size <= self.free() && self.is_denied(size, estimate) && self.is_waiting(ticket) {
                self.decisions.push(Decision::Wait(ticket.job, WaitReason::PowerBudget));
            }
        }
    }

    fn easy(&mut self, Shadow { time, mut spare }: Shadow) {
        let now = self.now;
        let in_time = |length| planned_end(now, length) <= time;
        while let Some(job) = self.find(None, |size, length| size <= spare || in_time(length)) {
            let takes = if in_time(self.length(job.size, job.estimate)) { 0 } else { job.size };
            if self.try_start(job).is_ok() {
                spare -= takes;
            }
        }
    }

    fn barrier(&mut self, time: Time) {
        let now = self.now;
        while let Some(job) = self.find(None, |_, length| planned_end(now, length) < time) {
            let _ = self.try_start(job);
        }
    }

    /// Slots only ever take room away, so they are given out just as far as the last job that
    /// still has a chance to start now. One that lacks only power keeps its slot if power is
    /// kept for it too.
    fn conservative(&mut self) {
        let now = self.now;
        let mut timeline = self.scheduler.ends.timeline(now, self.free());
        let mut planned = None;
        while let Some(hopeful) =
            self.find(planned, |size, length| timeline.has_room(now, length, size))
        {
            while planned < Some(hopeful.ticket)
                && timeline.has_room(now, self.length(hopeful.size, hopeful.estimate), hopeful.size)
                && let Some(job) = self.scheduler.queue.find(planned, u64::MAX, |_, _| true)
            {
                planned = Some(job.ticket);
                let length = self.length(job.size, job.estimate);
                if let Some(slot) = timeline.earliest(length, job.size, Time::NEVER) {
                    let keeps_slot = slot > now
                        || !self.is_denied(job.size, job.estimate)
                            && self.try_start(job) != Err(Time::NEVER);
                    if keeps_slot {
                        timeline.hold(slot, length, job.size);
                    }
                }
            }
        }
    }
}
