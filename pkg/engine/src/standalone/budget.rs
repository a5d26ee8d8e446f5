//! Keeps the cluster under a power budget.
//!
//! Each node has a *floor*: the most that it can draw with the jobs that it has, under the limits
//! that the mode allows. A job starts only if the floors still add up to no more than the budget,
//! for as long as it may run. In cap mode the floor is at the lowest caps, and the [`levels`] share
//! out what that leaves.

mod gate;
mod levels;
mod seat;

use std::sync::Arc;

use kwatt_model::{JobKey, NodeId, Placement, Series, Span, Time, Watts};
use kwatt_physics::Host;
use kwatt_sched::{Ends, Shadow};
use serde::{Deserialize, Serialize};

use super::Settings;
use super::governor::Governor;
use super::switchboard::Lamp;
use crate::Caps;
pub(super) use gate::Doorman;
use levels::Levels;
use seat::{LastRange, Seat};

/// The most IT power that a site may draw, and how it keeps to that.
#[derive(Debug, Clone, PartialEq)]
pub struct Budget {
    /// In watts. A gap is no limit.
    pub watts: Arc<Series>,
    /// What gives way.
    pub mode: BudgetMode,
}

/// How a [`Budget`] is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BudgetMode {
    /// Jobs wait until there is power for them at full speed.
    #[default]
    Delay,
    /// Caps are lowered, and jobs wait only if the lowest caps are not enough.
    Cap,
}

impl BudgetMode {
    /// Every mode.
    pub const ALL: [Self; 2] = [Self::Delay, Self::Cap];

    /// The spelling on the command line and in results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Delay => "delay",
            Self::Cap => "cap",
        }
    }
}

/// Sums of these do not drift. Rounding to them stays far below what counts as over budget.
type Nanowatts = i64;

#[inline]
fn nanowatts(power: Watts) -> Nanowatts {
    (power.0 * 1e9 + 0.5) as Nanowatts
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Allowance {
    seats: Vec<Seat>,
    /// The first node of each kind.
    examples: Vec<NodeId>,
    floors: Floors,
    #[serde(skip)]
    last_range: LastRange,
    steps: Vec<Step>,
    /// The step in force.
    step: usize,
    /// The least that the cluster can draw.
    least: Nanowatts,
    /// How long a node may stay on after its last job.
    tail: Span,
    /// By job key.
    jobs: Vec<Account>,
    booked_jobs: usize,
    /// When the jobs are planned to give back what they added.
    ends: Ends,
    /// Whether this walk down the queue keeps power for a job, and what it has kept.
    #[serde(skip)]
    reservation: (bool, Option<Shadow>),
    levels: Option<Levels>,
    /// Whether a job that was denied might now pass.
    pub(super) has_eased: bool,
}

/// The sum of the floors, now and as planned.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Floors {
    now: Nanowatts,
    /// By step, and one more for never: how far the sum falls as that step begins.
    falls: Vec<Nanowatts>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Step {
    from: Time,
    budget: Nanowatts,
    /// The highest budget from this step on.
    best: Nanowatts,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Account {
    /// What it adds to the floors, or would have added when it was last denied.
    price: Nanowatts,
    /// How long it would then have held that, and its slowest speed.
    length: Span,
    haste: f64,
    /// The step of the budget in which it was denied for the sake of a later one.
    barred_in: Option<usize>,
    /// Its planned end, if its power is booked.
    end: Option<Time>,
}

impl Allowance {
    /// For idle nodes, which are switched off and on if they `may_sleep`.
    pub(super) fn new(
        budget: &Budget,
        hosts: &[Host],
        settings: &Settings,
        governor: &Governor,
        may_sleep: bool,
    ) -> Self {
        let mut steps: Vec<_> = (budget.watts.steps().iter())
            .map(|&(from, watts)| {
                let watts = watts.map(|watts| Watts(watts * (1.0 + 1e-10)));
                let budget = watts.map_or(Nanowatts::MAX, nanowatts).min(Nanowatts::MAX / 2);
                Step { from, budget, best: budget }
            })
            .collect();
        for index in (1..steps.len()).rev() {
            steps[index - 1].best = steps[index - 1].best.max(steps[index].best);
        }
        let seat = |(node, host): (NodeId, &Host)| {
            Seat::new(host, governor.range_of(node, hosts, settings), budget.mode, may_sleep)
        };
        let mut seats: Vec<_> = (0..).map(NodeId).zip(hosts).map(seat).collect();
        let mut floors = Floors { now: 0, falls: vec![0; steps.len() + 1] };
        let mut last_range = LastRange::default();
        for (seat, host) in seats.iter_mut().zip(hosts) {
            seat.recount(host, &mut floors, &mut last_range);
        }

        let mut examples: Vec<NodeId> = Vec::new();
        for (node, host) in (0..).map(NodeId).zip(hosts) {
            let is_alike = |other: &NodeId| {
                let (other, limits) = (&hosts[other.index()], seats[other.index()].limits);
                (other.node.allocatable, limits)
                    == (host.node.allocatable, seats[node.index()].limits)
                    && Arc::ptr_eq(&other.hardware, &host.hardware)
            };
            if !examples.iter().rev().any(is_alike) {
                examples.push(node);
            }
        }
        let longest_shutdown = hosts.iter().map(|it| it.hardware.sleep().switching_off.time).max();
        let mut allowance = Self {
            least: seats.iter().zip(hosts).map(|(seat, host)| nanowatts(seat.least(host))).sum(),
            tail: settings
                .shutdown
                .map(|it| it.after + longest_shutdown.unwrap_or_default())
                .unwrap_or_default(),
            levels: (budget.mode == BudgetMode::Cap).then(|| Levels::new(hosts.len())),
            seats,
            examples,
            floors,
            last_range,
            steps,
            step: 0,
            jobs: Vec::new(),
            booked_jobs: 0,
            ends: Ends::default(),
            reservation: (false, None),
            has_eased: false,
        };
        allowance.advance(settings.start);
        allowance
    }

    /// When the budget next changes.
    #[inline]
    pub(super) fn next(&self) -> Time {
        self.steps.get(self.step + 1).map_or(Time::NEVER, |step| step.from)
    }

    #[inline]
    pub(super) fn advance(&mut self, now: Time) {
        while self.next() <= now {
            self.step += 1;
            self.ease();
        }
    }

    pub(super) fn ease(&mut self) {
        self.has_eased = true;
    }

    pub(super) fn note_lamp(&mut self, node: NodeId, lamp: Lamp, hosts: &[Host]) {
        if self.seats[node.index()].set_lamp(lamp) {
            let before = self.floors.now;
            self.recount(node, hosts);
            self.has_eased |= self.floors.now < before;
        }
    }

    /// Whether a node may be booted although no job needs it.
    pub(super) fn affords_boot(&self, node: NodeId, hosts: &[Host]) -> bool {
        let host = &hosts[node.index()];
        let (sleep, idle) = (host.hardware.sleep(), self.seats[node.index()].idle(host));
        let most = idle.max(sleep.switching_on.power).max(sleep.switching_off.power);
        self.first_excess(nanowatts(most - sleep.off), Time::NEVER).is_none()
    }

    /// Frees the power of a job on these nodes.
    pub(super) fn release(&mut self, key: JobKey, placement: &Placement, hosts: &[Host]) {
        let Account { price, end: Some(end), .. } = std::mem::take(&mut self.jobs[key.index()])
        else {
            return;
        };
        self.ends.remove(end, price as u64);
        self.booked_jobs -= 1;
        self.withdraw(key, placement, hosts);
        self.ease();
    }

    /// In cap mode, shares out the budget anew, and tells `set` of the caps that change.
    pub(super) fn share_out<E>(
        &mut self,
        hosts: &[Host],
        set: impl FnMut(NodeId, Caps) -> Result<(), E>,
    ) -> Result<(), E> {
        let budget = self.steps[self.step].budget;
        let Some(levels) = &mut self.levels else { return Ok(()) };
        levels.share_out(budget, self.floors.now, &self.seats, hosts, set)
    }

    fn withdraw(&mut self, key: JobKey, placement: &Placement, hosts: &[Host]) {
        for node in placement.nodes() {
            self.seats[node.index()].remove(key);
            self.recount(node, hosts);
        }
    }

    #[inline]
    fn recount(&mut self, node: NodeId, hosts: &[Host]) {
        let seat = &mut self.seats[node.index()];
        seat.recount(&hosts[node.index()], &mut self.floors, &mut self.last_range);
        if let Some(levels) = &mut self.levels {
            levels.note_change(node);
        }
    }

    /// The first step before `until` in which the floors and `extra` would exceed the budget.
    #[inline]
    fn first_excess(&self, extra: Nanowatts, until: Time) -> Option<usize> {
        let mut sum = self.floors.now + extra;
        let is_within = |index: &usize| *index == self.step || self.steps[*index].from < until;
        (self.step..self.steps.len()).take_while(is_within).find(|&index| {
            // A job that has outlived its plan has no fall ahead, and counts to the end.
            sum -= if index > self.step { self.floors.falls[index] } else { 0 };
            sum > self.steps[index].budget
        })
    }
}
