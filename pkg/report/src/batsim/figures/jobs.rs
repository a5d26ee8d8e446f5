//! Running sums over jobs, by the definitions of batsim-py and Batsim.

use kwatt_engine::{Fate, JobRecord};
use kwatt_model::{Job, Span, Time};
use serde::{Deserialize, Serialize};

use crate::jobs::requested_resources;
use crate::ran::{Ran, Timing};

const SHORTEST_RUN: Span = Span::from_secs(1);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct JobSums {
    pub(super) successful: u64,
    pub(super) killed: u64,
    pub(super) first_submit: Option<Time>,
    pub(super) last_end: Option<Time>,
    pub(super) wait: Spread,
    pub(super) turnaround: Spread,
    pub(super) slowdown: Spread,
    pub(super) per_processor_slowdown: Spread,
    pub(super) stretch: Spread,
    pub(super) true_turnaround: Spread,
    pub(super) true_slowdown: Spread,
    measured: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Spread {
    sum: f64,
    pub(super) max: f64,
}

impl Spread {
    #[inline]
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.max = self.max.max(value);
    }
}

impl JobSums {
    #[inline]
    pub(super) fn add(&mut self, record: JobRecord) {
        let JobRecord { job, fate, run, .. } = record;
        self.first_submit = Some(self.first_submit.unwrap_or(job.submit).min(job.submit));
        self.last_end = self.last_end.max(run.map(|run| run.time));
        match fate {
            Fate::Completed => self.successful += 1,
            Fate::Failed | Fate::Killed | Fate::Cancelled(_) => self.killed += 1,
            Fate::Rejected(_) | Fate::Unfinished | Fate::Stalled => return,
        }
        if let Some(ran) = Ran::of(record).filter(|_| !job.is_underway()) {
            self.measure(job, ran.timing());
        }
    }

    #[inline]
    fn measure(&mut self, job: &Job, timing: Timing) {
        let floored = Timing { run: timing.run.max(SHORTEST_RUN), ..timing };
        let (wait, slowdown) = (timing.wait.as_secs(), floored.slowdown());
        let resources = requested_resources(&job.demand).max(1) as f64;
        let allowed = job.limit.filter(|limit| *limit > Span::ZERO).unwrap_or(floored.run);
        self.measured += 1;
        self.wait.add(wait);
        self.turnaround.add(floored.turnaround().as_secs());
        self.slowdown.add(slowdown);
        self.per_processor_slowdown.add((slowdown / resources).max(1.0));
        self.stretch.add(wait / allowed.as_secs());
        self.true_turnaround.add(timing.turnaround().as_secs());
        self.true_slowdown.add(timing.slowdown());
    }

    pub(super) fn mean(&self, spread: Spread) -> f64 {
        spread.sum / self.measured.max(1) as f64
    }
}
