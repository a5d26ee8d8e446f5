//! Which jobs the budget has room for.

use std::sync::Arc;

use kwatt_model::{Cores, Demand, Job, JobKey, NodeId, Slice, Span, Time, Watts};
use kwatt_physics::Host;
use kwatt_sched::{Denial, Gate, Shadow, Start};

use super::seat::Claim;
use super::{Account, Allowance, Nanowatts, nanowatts};
use crate::standalone::roster::Roster;
use crate::standalone::switchboard::Switchboard;
use crate::world::split;

/// The [`Allowance`] with all that it needs to judge a job.
pub(in crate::standalone) struct Doorman<'a> {
    pub(in crate::standalone) allowance: &'a mut Allowance,
    pub(in crate::standalone) hosts: &'a [Host],
    pub(in crate::standalone) roster: &'a Roster,
    pub(in crate::standalone) switchboard: Option<&'a Switchboard>,
    pub(in crate::standalone) now: Time,
    /// Whether a user's policy will have another turn.
    pub(in crate::standalone) has_timers: bool,
}

impl Allowance {
    /// Opens a job's account, and tells whether it might ever run: packed onto the most frugal
    /// kind of node, with nothing else on, under the highest budget to come.
    pub(in crate::standalone) fn admits(&mut self, key: JobKey, job: &Job, hosts: &[Host]) -> bool {
        if self.jobs.len() <= key.index() {
            self.jobs.resize(key.index() + 1, Account::default());
        }
        self.jobs[key.index()] = Account::default();
        let room = self.steps[self.step].best - self.least;
        let verdicts = self.examples.iter().map(|node| self.fits(job, *node, room, hosts));
        let mut verdicts = verdicts.flatten().peekable();
        // One that fits on no node is for the scheduler to turn away.
        verdicts.peek().is_none() || verdicts.any(|fits| fits)
    }

    /// Whether a job adds at most `room` on nodes like this one. `None` if it cannot run on them.
    fn fits(&self, job: &Job, node: NodeId, room: Nanowatts, hosts: &[Host]) -> Option<bool> {
        let host = &hosts[node.index()];
        let (each, all_gpus) = (host.node.cores.as_millis().max(1), host.node.allocatable.gpus);
        let (cores, gpus) = match &job.demand {
            Demand::Nodes(nodes) => (u64::from(*nodes).saturating_mul(each), all_gpus),
            Demand::Cores(cores) => (Cores::whole(*cores).as_millis(), 0),
            Demand::Tasks(it) => {
                (u64::from(it.count) * u64::from(it.cores) * 1_000, it.gpus_per_node)
            }
            Demand::Pod(pod) if pod.resources.fits_in(host.node.allocatable) => {
                (pod.resources.cores.as_millis(), pod.resources.gpus)
            }
            Demand::Pod(_) => return None,
        };
        let (seat, nodes) = (&self.seats[node.index()], cores.div_ceil(each));
        if nodes > self.seats.len() as u64 {
            return None;
        }
        let at_most = host.hardware.installed_power() * nodes as f64;
        if job.draw.watts().is_none() && nanowatts(at_most) <= room {
            return Some(true);
        }
        let on_one = |held: u64| {
            let watts = job.draw.watts().map(|all| all * (held as f64 / cores as f64));
            let share = Slice { nodes: 0..1, cores: Cores::from_millis(held), gpus };
            seat.floor_with(host, Claim::new(host, &share, &job.behaviour, watts))
                - seat.least(host)
        };
        let parts = [(each, cores / each), (cores % each, u64::from(cores % each > 0))];
        let parts = parts.into_iter().filter(|(_, nodes)| *nodes > 0);
        Some(nanowatts(parts.map(|(held, nodes)| on_one(held) * nodes as f64).sum()) <= room)
    }

    fn headroom(&self) -> Nanowatts {
        self.steps[self.step].budget - self.floors.now
    }
}

/// When a job begins on its nodes, and the most times longer than at full speed that it takes.
#[derive(Debug, Clone, Copy)]
struct Pace {
    on_at: Time,
    stretch: f64,
}

impl Doorman<'_> {
    /// Puts jobs on their seats, and gives what that adds to the floors, their pace and their end.
    fn seat(&mut self, starts: &[Start]) -> (Nanowatts, Pace, Time) {
        let (before, pace) = (self.allowance.floors.now, self.pace(starts));
        let length = |start: &Start| {
            let job = &self.roster[start.job].job;
            let longest = job.estimate().max(job.work.run_time()).min(Span::LONGEST_INPUT);
            let slowed = longest.scaled(pace.stretch.min(1e3));
            job.limit.filter(|_| job.has_hard_limit).unwrap_or(slowed).max(Span::MICROSECOND)
        };
        let end = pace.on_at + starts.iter().map(length).max().unwrap_or_default();
        let gone_by = self.allowance.steps.partition_point(|step| step.from < end) as u32;
        for Start { job: key, placement, .. } in starts {
            let job = &self.roster[*key].job;
            let watts_for = job.draw.watts().map(|watts| split(watts, placement));
            let mut last: Option<(&Host, &Slice, Claim)> = None;
            for (node, share) in placement.shares() {
                let host = &self.hosts[node.index()];
                let known = last
                    .filter(|(other, its, _)| std::ptr::eq(*its, share) && is_alike(host, other));
                let claim = known.map(|(.., claim)| claim).unwrap_or_else(|| {
                    let watts: Option<Watts> = watts_for.as_ref().map(|it| it(share.cores));
                    let mut claim = Claim::new(host, share, &job.behaviour, watts);
                    (claim.job, claim.gone_by) = (*key, gone_by);
                    claim
                });
                last = Some((host, share, claim));
                self.allowance.seats[node.index()].add(claim);
                self.allowance.recount(node, self.hosts);
            }
        }
        ((self.allowance.floors.now - before).max(0), pace, end)
    }

    fn pace(&self, starts: &[Start]) -> Pace {
        let mut pace = Pace { on_at: self.now, stretch: 0.0 };
        for Start { job, placement, .. } in starts {
            let on_at = self.switchboard.and_then(|it| it.on_at(self.now, placement));
            pace.on_at = pace.on_at.max(on_at.unwrap_or(self.now));
            let mut last = None;
            for (node, share) in placement.shares() {
                let (host, seat) = (&self.hosts[node.index()], &self.allowance.seats[node.index()]);
                let kind = Some((Arc::as_ptr(&host.hardware), seat.limits, share.gpus > 0));
                if std::mem::replace(&mut last, kind) != kind {
                    let stretch =
                        seat.stretch(host, &self.roster[*job].job.behaviour, share.gpus > 0);
                    pace.stretch = pace.stretch.max(stretch);
                }
            }
        }
        pace
    }

    /// The first job of a gang stands for all.
    fn book(&mut self, starts: &[Start], mut price: Nanowatts, end: Time) {
        for start in starts {
            let price = std::mem::take(&mut price);
            self.allowance.jobs[start.job.index()] =
                Account { price, end: Some(end), ..Account::default() };
            self.allowance.ends.insert(end, price as u64);
            self.allowance.booked_jobs += 1;
        }
    }

    /// Denies a job for which there is no power now, and keeps power for it if it is the first.
    fn put_off(&mut self, price: Nanowatts) -> Denial {
        let allowance = &mut *self.allowance;
        let mut due = Time::NEVER;
        if let (true, None) = allowance.reservation {
            let step = allowance.steps[allowance.step];
            let mut missing = (price - allowance.headroom()) as u64;
            if step.best == step.budget {
                // No rise of the budget will help, so it may have to wait for all that runs.
                missing = missing.min(allowance.ends.total());
            }
            let shadow = allowance.ends.shadow(self.now, missing);
            (allowance.reservation.1, due) =
                (Some(shadow).filter(|it| it.time != Time::NEVER), shadow.time);
        }
        Denial::ForNow { estimates_below: Span::ZERO, due }
    }

    /// Whether the room for a job will never grow.
    fn is_hopeless(&self) -> bool {
        self.allowance.booked_jobs == 0
            && self.allowance.next() == Time::NEVER
            && self.switchboard.is_none_or(Switchboard::is_settled)
            && !self.has_timers
    }
}

fn is_alike(host: &Host, other: &Host) -> bool {
    Arc::ptr_eq(&host.hardware, &other.hardware)
        && (host.node.cores, host.node.gpu_offer.sharing)
            == (other.node.cores, other.node.gpu_offer.sharing)
}

impl Gate for Doorman<'_> {
    fn begin(&mut self, reserves: bool) {
        self.allowance.reservation = (reserves, None);
    }

    fn would_allow(&mut self, start: &Start) -> bool {
        let (.., end) = self.seat(std::slice::from_ref(start));
        let excess = self.allowance.first_excess(0, end + self.allowance.tail);
        self.allowance.withdraw(start.job, &start.placement, self.hosts);
        excess.is_none()
    }

    fn insist(&mut self, start: &Start) {
        if self.allowance.jobs[start.job.index()].end.is_none() {
            let (price, _, end) = self.seat(std::slice::from_ref(start));
            self.book(std::slice::from_ref(start), price, end);
        }
    }

    fn screen(&mut self, job: JobKey) -> Result<(), Denial> {
        let Account { price, length, haste, barred_in, .. } = self.allowance.jobs[job.index()];
        let Allowance { step, tail, .. } = *self.allowance;
        if barred_in == Some(step)
            && let Some(later) = self.allowance.first_excess(price, self.now + length + tail)
            && later > step
        {
            let time_left = self.allowance.steps[later].from - self.now - tail;
            return Err(longer_than(time_left.max(Span::ZERO).scaled(haste)));
        }
        match self.allowance.reservation.1 {
            _ if self.allowance.booked_jobs == 0 => Ok(()),
            _ if price > self.allowance.headroom() => Err(self.put_off(price)),
            Some(kept) if price as u64 > kept.spare && self.now + length > kept.time => {
                Err(longer_than((kept.time - self.now).scaled(haste)))
            }
            _ => Ok(()),
        }
    }

    fn claim(&mut self, starts: &[Start]) -> Result<(), Denial> {
        let (price, pace, end) = self.seat(starts);
        let Allowance { reservation: (_, kept), step, tail, .. } = *self.allowance;
        let excess = self.allowance.first_excess(0, end + tail);
        let outlives = kept.filter(|kept| end > kept.time);
        if excess.is_none() && outlives.is_none_or(|kept| price as u64 <= kept.spare) {
            if let Some(Shadow { time, spare }) = outlives {
                self.allowance.reservation.1 = Some(Shadow { time, spare: spare - price as u64 });
            }
            self.book(starts, price, end);
            return Ok(());
        }

        let (length, haste) = (end - pace.on_at, 1.0 / pace.stretch);
        let barred_in = Some(step).filter(|_| excess > Some(step));
        for Start { job, placement, .. } in starts {
            self.allowance.withdraw(*job, placement, self.hosts);
            self.allowance.jobs[job.index()] =
                Account { price, length, haste, barred_in, end: None };
        }
        if self.is_hopeless() {
            return Err(Denial::ForGood);
        } else if excess == Some(step) {
            return Err(self.put_off(price));
        }
        let drop = excess.map(|index| self.allowance.steps[index].from + (Span::ZERO - tail));
        let deadline = drop.or(outlives.map(|kept| kept.time)).unwrap_or(self.now);
        Err(longer_than((deadline.max(pace.on_at) - pace.on_at).scaled(haste)))
    }
}

/// Denies a job that one with at most this estimate would be spared.
fn longer_than(estimate: Span) -> Denial {
    Denial::ForNow { estimates_below: estimate + Span::MICROSECOND, due: Time::NEVER }
}
