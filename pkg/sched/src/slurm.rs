//! The scheduler of a Slurm site.
//!
//! A job is [admitted](admission), goes through the stages of its [`lifecycle`] into the [`queue`],
//! and is started by the [`main_loop`] or by [`backfill`], when the [`clock`] says that they run.

mod accounts;
mod admission;
mod backfill;
mod calendar;
mod clock;
mod dependencies;
mod fair_tree;
mod job;
mod layout;
mod lifecycle;
mod limits;
mod main_loop;
mod need;
mod nodes;
mod outage;
mod plan;
mod preempt;
mod priority;
mod queue;
mod reservations;
mod running;
mod runs;
mod select;
#[cfg(test)]
mod tests;
mod usage;

use std::sync::{Arc, LazyLock};

use kwatt_model::slurm::{ShareRow, Site, Submission, Tres};
use kwatt_model::{ByJob, Cores, Job, JobKey, Node, NodeId, Tier, Time, WaitReason};
use serde::{Deserialize, Serialize};

use crate::bits::Bits;
use crate::{
    Backfill, Decision, Gate, Open, PlacerFailed, Priority, Readiness, Rejection, Rules, Scheduler,
};
use accounts::Accounts;
use calendar::{Alarm, Calendar};
use clock::{Clock, Phases};
use dependencies::{Dependencies, Throttles};
use fair_tree::FairTree;
use job::{Record, Stage};
use layout::Layout;
use limits::Quotas;
pub(crate) use need::Need;
use nodes::Nodes;
use outage::Outages;
use priority::Scales;
use queue::Queue;
use reservations::Reservations;
use running::RunningJobs;
use usage::{Charge, Usage};

static NO_OPTIONS: LazyLock<Submission> = LazyLock::new(Submission::default);

/// Schedules batch jobs under the partitions, priorities, limits and reservations of a [`Site`].
///
/// With [`Backfill::Slurm`] it decides as Slurm does, on Slurm's timers. With any other rule it
/// decides at every event, and looks at the whole queue. It ignores tiers, labels and taints.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SlurmScheduler {
    site: Arc<Site>,
    rules: Rules,
    start: Time,
    layout: Layout,
    nodes_have_one_core: bool,
    nodes: Nodes,
    outages: Outages,
    reservations: Reservations,

    jobs: ByJob<Record>,
    arrivals: u64,
    dependencies: Dependencies,
    /// Jobs whose dependencies may just have been met.
    woken: Vec<JobKey>,
    throttles: Throttles,
    queue: Queue,
    /// Jobs whose wait reason lapses when the main loop no longer reaches them.
    unsettled: Vec<JobKey>,
    /// The keys of those whose reason is a limit, which backfill checks without a look at the job.
    over_limit: Bits,
    running: RunningJobs,

    accounts: Accounts,
    quotas: Quotas,
    usage: Usage,
    fair_tree: FairTree,
    /// The tick and the number of associations that the tree was last ranked for.
    ranked_for: Option<(Time, usize)>,
    scales: Scales,

    calendar: Calendar,
    clock: Clock,
    /// Whether anything has happened since the last pass of a rule without timers.
    has_changed: bool,
    passes: u64,
    /// The count of starts at which backfill last listed its jobs.
    listed_at: u64,
    /// Runs every pass, to its end and on the plain plan. The short cuts are tested against this.
    is_exhaustive: bool,
    decisions: Vec<Decision>,
}

impl SlurmScheduler {
    /// A scheduler for these nodes, which are numbered from 0 in this order, from `start` on. The
    /// `seed` sets the phases of its timers.
    pub fn new<'a>(
        nodes: impl IntoIterator<Item = &'a Node>,
        site: Arc<Site>,
        rules: Rules,
        start: Time,
        seed: u64,
    ) -> Self {
        let layout = Layout::new(nodes, &site);
        let phases = Phases::drawn(&site.timers, site.multifactor.period, start, seed);
        let scheduler = Self {
            rules,
            start,
            nodes_have_one_core: layout.capacity.iter().all(|it| it.cores == Cores::whole(1)),
            nodes: Nodes::idle(&layout),
            outages: Outages::none(layout.len()),
            reservations: Reservations::new(&site, layout.len(), start),
            jobs: ByJob::new(),
            arrivals: 0,
            dependencies: Dependencies::default(),
            woken: Vec::new(),
            throttles: Throttles::default(),
            queue: Queue::new(rules.priority, &site),
            unsettled: Vec::new(),
            over_limit: Bits::default(),
            running: RunningJobs::new(),
            accounts: Accounts::new(&site),
            quotas: Quotas::default(),
            usage: Usage::new(&site.multifactor, start, start),
            fair_tree: FairTree::default(),
            ranked_for: None,
            scales: Scales::new(&site, &layout),
            calendar: Calendar::new(&site, start),
            clock: Clock::new(site.timers, phases, start),
            has_changed: false,
            passes: 0,
            listed_at: 0,
            is_exhaustive: false,
            decisions: Vec::new(),
            layout,
            site,
        };
        scheduler.with_priority_phase(phases.priority)
    }

    /// Puts the priority timer of a new scheduler on a known tick, any one of them.
    #[must_use]
    pub fn with_priority_phase(mut self, tick: Time) -> Self {
        let site = self.site.clone();
        self.usage = Usage::new(&site.multifactor, tick, self.start);
        for run in &site.past {
            let partition = self.partition_named(&run.owner.partition);
            let first = self.layout.partitions[partition].minimum();
            let node = first.map(|node| self.layout.capacity[node]).unwrap_or_default();
            let held = match run.held {
                Tres { cores: 0, nodes, .. } => need::counted(node, nodes),
                held => held,
            };
            let user = self.accounts.find(&run.owner, &run.owner.partition);
            let charge = Charge { user, rate: self.billed(partition, held), since: run.from };
            self.usage.add_past(charge, run.until.min(self.start));
        }
        self
    }

    /// Runs the main loop over the whole queue, whatever the timers say.
    pub fn run_main_loop(&mut self, now: Time, decisions: &mut Vec<Decision>) {
        self.catch_up(now);
        self.main_loop(now, usize::MAX, &mut Open);
        decisions.append(&mut self.decisions);
    }

    /// Runs one backfill pass, whatever the timers say.
    pub fn run_backfill(&mut self, now: Time, decisions: &mut Vec<Decision>) {
        self.catch_up(now);
        self.backfill(now, self.clock.backfill_depth(), &mut Open);
        decisions.append(&mut self.decisions);
    }

    fn catch_up(&mut self, now: Time) {
        self.tick(now);
        self.sound_alarms(now);
        self.wake_dependents(now);
    }

    /// Fires the priority timer, if it is due.
    #[inline]
    fn tick(&mut self, now: Time) {
        if self.usage.next_tick() > now {
            return;
        }
        self.usage.tick(now, self.running.iter().map(|(_, job)| job.charge));
        if self.rules.priority == Priority::Multifactor && !self.queue.is_empty() {
            self.rank_users();
            let (time, jobs) = (self.usage.last_tick(), &mut self.jobs);
            self.queue.reorder(|job, choice| {
                jobs[job].reprioritise(choice, time, &self.site, &self.fair_tree)
            });
            if time == now {
                self.has_changed = true;
                self.clock.note_change(now);
            }
        }
    }

    fn rank_users(&mut self) {
        let wanted = Some((self.usage.last_tick(), self.accounts.members.len()));
        if self.site.multifactor.fair_share != 0.0
            && std::mem::replace(&mut self.ranked_for, wanted) != wanted
        {
            self.fair_tree.rank(&self.accounts, self.usage.at_tick());
        }
    }

    fn note_event(&mut self, now: Time) {
        self.has_changed = true;
        self.clock.note_event(now);
    }

    /// Whether nothing will happen unless a job is submitted.
    fn is_at_rest(&self) -> bool {
        self.running.is_empty() && self.calendar.next() == Time::NEVER
    }

    fn run_timed_passes(&mut self, now: Time, gate: &mut dyn Gate) {
        for is_backfill in [self.clock.backfill_leads, !self.clock.backfill_leads] {
            let starts = self.running.starts();
            if is_backfill && let Some(depth) = self.clock.begin_backfill(now) {
                let outcome = self.backfill(now, depth, gate);
                let may_hope = outcome.had_hope || self.is_exhaustive;
                self.clock.end_backfill(now, outcome.jobs, !may_hope || self.is_at_rest());
            } else if !is_backfill && let Some(depth) = self.clock.begin_main(now) {
                self.main_loop(now, depth, gate);
                // A job that comes too close to a reservation stops blocking those behind it.
                let is_timely = self.is_exhaustive || !self.reservations.is_empty();
                if is_timely && !self.queue.is_empty() && !self.is_at_rest() {
                    self.clock.keep_full_passes();
                }
            }
            if self.running.starts() > starts {
                self.clock.note_change(now);
            }
            self.wake_dependents(now);
        }
    }

    fn run_passes_at_once(&mut self, now: Time, gate: &mut dyn Gate) {
        while std::mem::take(&mut self.has_changed) {
            self.main_loop(now, usize::MAX, gate);
            if self.rules.backfill != Backfill::None && !self.nodes.open.is_clear() {
                self.backfill(now, usize::MAX, gate);
            }
            self.wake_dependents(now);
        }
    }
}

impl Scheduler for SlurmScheduler {
    fn submit(&mut self, now: Time, key: JobKey, job: &Job) -> Result<WaitReason, Rejection> {
        self.tick(now);
        let options = job.submission.as_deref().unwrap_or(&NO_OPTIONS);
        let admitted = self.admit(key, job, options);
        if let Ok(Record { identity: Some(identity), .. }) = &admitted {
            self.dependencies.arrive(identity.number);
        }
        self.dependencies.stop_expecting(options.number, &mut self.woken);
        let record = admitted.map_err(|reason| Rejection { jobs: vec![key], reason })?;
        if options.is_retried {
            self.dependencies.expect(options.number);
        }
        if let Some(withdrawal) = record.withdrawal {
            self.calendar.set(withdrawal.time(), Alarm::Withdraw(key));
        }
        self.jobs.insert(key, record);
        match options.underway {
            Some(underway) => self.resume(now, key, underway.since, &options.recorded_nodes),
            None => self.advance(now, key),
        }
        Ok(self.jobs[key].reason)
    }

    fn release(&mut self, now: Time, key: JobKey) {
        self.tick(now);
        if let Some(job) = self.jobs.get(key) {
            self.depart(now, key, job.succeeds);
        }
    }

    fn set_tier(&mut self, _: NodeId, _: Tier) {}

    fn set_readiness(&mut self, now: Time, node: NodeId, readiness: Readiness) {
        self.layout.wake.set(node, readiness);
        if readiness == Readiness::On {
            self.reconsider(now);
        }
    }

    fn reconsider(&mut self, now: Time) {
        if !self.queue.is_empty() {
            self.note_event(now);
        }
    }

    fn pass_through(
        &mut self,
        now: Time,
        gate: &mut dyn Gate,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), PlacerFailed> {
        // A warm start has put these back on their nodes.
        for decision in &self.decisions {
            if let Decision::Start(start) = decision {
                gate.insist(start);
            }
        }
        self.catch_up(now);
        match self.rules.backfill {
            Backfill::Slurm => self.run_timed_passes(now, gate),
            _ => self.run_passes_at_once(now, gate),
        }
        decisions.append(&mut self.decisions);
        Ok(())
    }

    fn next_wakeup(&self) -> Option<Time> {
        // Outages and reservations that no job would notice are caught up on later.
        let is_watched = !(self.queue.is_empty() && self.running.is_empty());
        let is_watched = is_watched || self.calendar.concerns_a_job();
        let mut next = if is_watched { self.calendar.next() } else { Time::NEVER };
        if self.rules.backfill == Backfill::Slurm {
            next = next.min(self.clock.next_main()).min(self.clock.next_backfill());
        }
        let has_order = self.rules.priority == Priority::Multifactor && !self.queue.is_empty();
        if has_order && !self.is_at_rest() {
            next = next.min(self.usage.next_tick());
        }
        (next != Time::NEVER).then_some(next)
    }

    fn priority(&self, key: JobKey) -> Option<u32> {
        let job = self.jobs.get(key).filter(|job| job.stage == Stage::Queued)?;
        let highest = job.choices.iter().map(|choice| choice.priority).max();
        highest.filter(|_| self.rules.priority == Priority::Multifactor)
    }

    fn shares(&self, now: Time) -> Vec<ShareRow> {
        let (mut usage, mut tree) = (self.usage.clone(), FairTree::default());
        if usage.next_tick() <= now {
            usage.tick(now, self.running.iter().map(|(_, job)| job.charge));
        }
        tree.rank(&self.accounts, usage.at_tick());
        tree.rows(&self.accounts, &usage.so_far())
    }
}
