//! Running sums over the jobs of a run.

use std::collections::BTreeMap;

use kwatt_engine::{Fate, JobRecord, SetbackKind};
use kwatt_model::{Draw, NodeId, Slice, Span, Time, WaitReason};
use kwatt_physics::Host;
use serde::{Deserialize, Serialize};

use crate::fidelity::Comparer;
use crate::ran::{Ran, Timing, preemptions};
use crate::{Disruptions, JobCounts, PowerSources, WorkDone};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Statistics {
    pub(crate) jobs: JobCounts,
    pub(crate) first_submit: Option<Time>,
    pub(crate) last_end: Option<Time>,
    pub(crate) longest_wait: Span,
    pub(crate) held_core_seconds: f64,
    pub(crate) work: WorkDone,
    pub(crate) setbacks: Disruptions,
    pub(crate) power: PowerSources,
    pub(crate) comparer: Comparer,
    started: u64,
    micros_by_reason: [i128; WaitReason::ALL.len()],
    wait_micros: i128,
    run_micros: i128,
    slowdown: f64,
    bounded_slowdown: f64,
}

impl Statistics {
    #[inline]
    pub(crate) fn add(&mut self, record: JobRecord, hosts: &[Host]) {
        let JobRecord { job, fate, story, .. } = record;
        self.jobs.total += 1;
        *match fate {
            Fate::Completed | Fate::Failed => &mut self.jobs.completed,
            Fate::Killed => &mut self.jobs.killed,
            Fate::Cancelled(_) => &mut self.jobs.cancelled,
            Fate::Rejected(_) => &mut self.jobs.rejected,
            Fate::Unfinished | Fate::Stalled => &mut self.jobs.unfinished,
        } += 1;
        self.first_submit =
            Some(self.first_submit.map_or(job.submit, |first| first.min(job.submit)));
        for (_, length, reason) in story.waits.spells(story.left) {
            self.micros_by_reason[reason as usize] += i128::from(length.as_micros());
        }
        if !story.setbacks.is_empty() {
            self.add_setbacks(record);
        }
        let Some(ran) = Ran::of(record) else { return self.comparer.add_unstarted(job) };
        self.add_use(ran, hosts);
        if !job.is_underway() {
            self.add_timing(ran.timing());
            self.comparer.add(ran);
        }
    }

    #[inline]
    fn add_timing(&mut self, timing: Timing) {
        self.started += 1;
        self.longest_wait = self.longest_wait.max(timing.wait);
        self.wait_micros += i128::from(timing.wait.as_micros());
        self.run_micros += i128::from(timing.run.as_micros());
        self.slowdown += timing.slowdown();
        self.bounded_slowdown += timing.bounded_slowdown();
    }

    #[inline]
    fn add_use(&mut self, ran: Ran, hosts: &[Host]) {
        let Ran { job, run, .. } = ran;
        self.last_end = self.last_end.max(Some(run.time));
        *match job.draw {
            Draw::Recorded(_) => &mut self.power.recorded,
            Draw::Assumed(_) => &mut self.power.assumed,
            Draw::Modelled => &mut self.power.modelled,
        } += 1;
        let cores = run.placement.cores().as_f64();
        let boards = |(node, share): (NodeId, &Slice)| {
            let sharing = hosts[node.index()].node.gpu_offer.sharing;
            f64::from(share.gpus) / f64::from(sharing.units_per_device())
        };
        let gpus =
            if run.placement.gpus() > 0 { run.placement.shares().map(boards).sum() } else { 0.0 };
        self.held_core_seconds += cores * ran.time_on_nodes().as_secs();
        self.work.core_s += cores * (job.work.cpu - run.work_left.cpu).as_secs();
        self.work.gpu_s += gpus * (job.work.gpu - run.work_left.gpu).as_secs();
    }

    #[cold]
    fn add_setbacks(&mut self, JobRecord { story, .. }: JobRecord) {
        let had = |is: fn(&SetbackKind) -> bool| story.setbacks.iter().any(|it| is(&it.kind));
        let (count, lost) = preemptions(story);
        let sums = &mut self.setbacks;
        sums.preemptions += count;
        sums.jobs_preempted += u64::from(count > 0);
        sums.lost_energy_j += lost.0;
        sums.jobs_moved += u64::from(had(|kind| matches!(kind, SetbackKind::NodeReplaced(_))));
        sums.jobs_shrunk += u64::from(had(|kind| matches!(kind, SetbackKind::NodeLost(_))));
    }

    pub(crate) fn wait_reasons_s(&self) -> BTreeMap<String, f64> {
        let seconds = self.micros_by_reason.map(|micros| micros as f64 / 1e6);
        WaitReason::ALL.iter().map(|reason| reason.name().into()).zip(seconds).collect()
    }

    pub(crate) fn mean_wait_s(&self) -> f64 {
        self.mean(self.wait_micros as f64 / 1e6)
    }

    pub(crate) fn mean_run_s(&self) -> f64 {
        self.mean(self.run_micros as f64 / 1e6)
    }

    pub(crate) fn mean_slowdown(&self) -> f64 {
        self.mean(self.slowdown)
    }

    pub(crate) fn mean_bounded_slowdown(&self) -> f64 {
        self.mean(self.bounded_slowdown)
    }

    fn mean(&self, sum: f64) -> f64 {
        sum / self.started.max(1) as f64
    }
}
