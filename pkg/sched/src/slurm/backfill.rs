//! Backfill: each waiting job gets a slot in a plan, and those whose slot is now start.

mod pass;

use std::collections::BTreeMap;

use kwatt_model::{JobKey, Span, Time, WaitReason};

use super::SlurmScheduler;
use super::job::{Request, Stage};
use super::limits::Quotas;
use super::plan::{Counts, Frame, Holes, Slots};
use super::reservations::{ReservationId, Standing};
use crate::bits::Bits;
use crate::{Backfill, Gate};
use pass::{Pass, Reach, Verdict};

/// Nodes that are planned apart from all others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Pool {
    Reservation(ReservationId),
    Partitions(usize),
}

/// One choice of a job, and where it was in the queue when the pass began.
#[derive(Debug, Clone, Copy)]
struct Entry {
    job: JobKey,
    choice: u32,
    index: u32,
}

/// What a pass came to.
#[derive(Debug, Clone, Copy)]
pub(super) struct Outcome {
    pub(super) jobs: usize,
    /// Whether any job fitted on the nodes that were free, or that it might have freed.
    pub(super) had_hope: bool,
}

impl SlurmScheduler {
    pub(super) fn backfill(&mut self, now: Time, depth: usize, gate: &mut dyn Gate) -> Outcome {
        gate.begin(self.rules.backfill.reserves());
        let pools = self.jobs_to_try(now, depth, gate);
        self.listed_at = self.running.starts();
        let jobs = pools.iter().map(|(_, jobs)| jobs.len()).sum();
        let mut outcome = Outcome { jobs, had_hope: false };
        for (pool, entries) in pools {
            outcome.had_hope |= self.backfill_pool(now, pool, &entries, gate);
        }
        outcome
    }

    /// The first `depth` jobs that neither a limit nor the gate holds back, by their pools.
    fn jobs_to_try(
        &mut self,
        now: Time,
        depth: usize,
        gate: &mut dyn Gate,
    ) -> Vec<(Pool, Vec<Entry>)> {
        let (mut pools, mut left) = (Vec::<(Pool, Vec<Entry>)>::new(), depth);
        let mut reasons = Vec::new();
        for (index, job) in (0..).zip(self.queue.iter()) {
            if left == 0 {
                break;
            }
            let pool = match (self.reservations.standing(job.reservation, now), job.reservation) {
                (Standing::Ahead, _) => continue,
                (Standing::Active(_), Some(id)) => Pool::Reservation(id),
                _ => Pool::Partitions(self.layout.pool_of(job.partition)),
            };
            let limit = self.quotas.holds_back(job.bound, job.asks);
            if limit.is_some() != self.over_limit.contains(job.job.index())
                && self.jobs[job.job].choices.len() == 1
            {
                reasons.push((job.job, limit.unwrap_or(WaitReason::Priority)));
            }
            if limit.is_some() || gate.screen(job.job).is_err() {
                continue;
            }
            let entry = Entry { job: job.job, choice: job.choice as u32, index };
            match pools.iter_mut().find(|(other, _)| *other == pool) {
                Some((_, entries)) => entries.push(entry),
                None => pools.push_mut((pool, Vec::with_capacity(left.min(1_024)))).1.push(entry),
            }
            left -= 1;
        }
        reasons.into_iter().for_each(|(job, reason)| self.set_reason(job, reason));
        pools
    }

    /// Tells whether any job had a hope. A preemption overturns the plan, so it is made anew.
    fn backfill_pool(
        &mut self,
        now: Time,
        pool: Pool,
        entries: &[Entry],
        gate: &mut dyn Gate,
    ) -> bool {
        let (mut had_hope, mut have_preempted) = (false, Vec::new());
        loop {
            let mut quotas = std::mem::take(&mut self.quotas);
            let mut jobs = Vec::with_capacity(entries.len());
            jobs.extend(entries.iter().filter_map(|entry| self.if_still_waiting(*entry)));
            // The nodes that a job gets may have to boot first.
            let boot = self.layout.wake.longest_delay(now);
            let longer = |job: &&Request| Request { limit: job.limit + boot, ..(*job).clone() };
            let lengthened: Vec<_> =
                jobs.iter().filter(|_| boot > Span::ZERO).map(longer).collect();
            jobs.iter_mut().zip(&lengthened).for_each(|(job, longer)| *job = longer);
            let verdict = self.plan_pool(now, pool, &jobs, &have_preempted, &mut quotas);
            self.quotas = quotas;

            let Some(Verdict { starts, preemptor }) = verdict else { return had_hope };
            had_hope = true;
            for (job, placement) in starts {
                let _ = self.start(now, &job, placement, gate);
            }
            let Some((job, among)) = preemptor else { return true };
            have_preempted.push(job.job);
            if self.jobs.get(job.job).is_some_and(|job| job.stage == Stage::Queued)
                && let Some(placement) = self.preempt_for(now, &job, &among, gate)
            {
                let _ = self.start(now, &job, placement, gate);
            }
        }
    }

    #[inline]
    fn if_still_waiting(&self, Entry { job, choice, index }: Entry) -> Option<&Request> {
        let is_it = |request: &&Request| request.job == job && request.choice == choice as usize;
        self.queue.get(index as usize).filter(is_it).or_else(|| {
            let job = self.jobs.get(job).filter(|job| job.stage == Stage::Queued)?;
            Some(&job.choices[choice as usize].request)
        })
    }

    /// `None` if no job has a hope.
    fn plan_pool(
        &self,
        now: Time,
        pool: Pool,
        jobs: &[&Request],
        have_preempted: &[JobKey],
        quotas: &mut Quotas,
    ) -> Option<Verdict> {
        let nodes = self.working_nodes(now, pool);
        let mut reaches = BTreeMap::new();
        if self.site.preemption.is_some() && self.rules.backfill == Backfill::Slurm {
            for job in jobs {
                let standing = (self.jobs[job.job].qos, job.partition);
                reaches.entry(standing).or_insert_with(|| self.reach(job, &nodes));
            }
            reaches.retain(|_, reach| reach.is_some());
        }
        let idle = self.nodes.idle.intersection_count(&nodes);
        let has_cores = !self.nodes.open.is_disjoint(&nodes);
        let might_fit = |job: &&Request| match job.need.is_whole() {
            true => job.need.units() as usize <= idle,
            false => has_cores,
        };
        if !self.is_exhaustive && reaches.is_empty() && !jobs.iter().any(might_fit) {
            return None;
        }

        let frame = self.frame(now, pool, nodes, jobs.iter().map(|job| job.limit).max()?);
        let is_whole = jobs.iter().all(|job| job.need.is_whole())
            && self.nodes.shared.is_disjoint(&frame.nodes);
        let reach = |job: &Request| {
            let is_allowed = !have_preempted.contains(&job.job);
            is_allowed.then(|| reaches.get(&(self.jobs[job.job].qos, job.partition))?.as_ref())?
        };
        let reach = (!reaches.is_empty()).then_some::<Reach>(&reach);
        let is_list_stale = self.is_exhaustive || self.running.starts() > self.listed_at;
        let mut pass = Pass { scheduler: self, frame: &frame, jobs, is_list_stale, reach, quotas };
        if self.rules.backfill != Backfill::Slurm && Counts::suffice(&frame, jobs, is_whole) {
            pass.run(|| Counts::new(&frame, is_whole))
        } else if is_whole && !self.is_exhaustive {
            pass.run(|| Holes::new(&frame))
        } else {
            pass.run(|| Slots::new(&frame, !self.is_exhaustive))
        }
    }

    fn working_nodes(&self, now: Time, pool: Pool) -> Bits {
        let mut nodes = self.outages.up.clone();
        match pool {
            Pool::Reservation(id) => {
                self.reservations.restrict(&mut nodes, Some(id), now, Span::ZERO)
            }
            Pool::Partitions(pool) => nodes.intersect_with(&self.layout.pools[pool]),
        }
        nodes
    }

    /// What the plan of a pool starts from, for jobs with limits up to `longest`.
    fn frame(&self, now: Time, pool: Pool, nodes: Bits, longest: Span) -> Frame<'_> {
        let timers = &self.site.timers;
        let (window, resolution, padding, overdue) = match self.rules.backfill {
            Backfill::Slurm => {
                (timers.window, timers.resolution, timers.end_padding, Span::from_secs(1))
            }
            _ => (Span::FOREVER, Span::ZERO, Span::ZERO, Span::MICROSECOND),
        };
        let mut windows = Vec::new();
        if matches!(pool, Pool::Partitions(_)) {
            let ahead = self.reservations.windows(now, window + longest);
            windows.extend(ahead.filter(|window| !window.nodes.is_disjoint(&nodes)));
            windows.sort_by_key(|window| window.from);
        }
        Frame {
            now,
            layout: &self.layout,
            state: &self.nodes,
            idle: self.nodes.idle.runs_within(&nodes),
            has_every_node: nodes.is_full(),
            nodes,
            windows,
            running: &self.running,
            padding,
            overdue,
            resolution: resolution.max(Span::MICROSECOND),
            horizon: now + window,
        }
    }
}
