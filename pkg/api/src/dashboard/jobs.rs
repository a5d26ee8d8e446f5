//! The first rows of the job table, and counts of all.

use kwatt_live::{JobReport, JobState, Site};
use schemars::JsonSchema;
use serde::Serialize;

const MOST_ROWS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Running,
    Waiting,
    Ended,
}

impl Stage {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "running" => Some(Self::Running),
            "waiting" => Some(Self::Waiting),
            "ended" => Some(Self::Ended),
            _ => None,
        }
    }

    fn of(state: JobState) -> Self {
        use JobState::*;
        match state {
            Stalled | Running => Self::Running,
            Unschedulable | Waiting => Self::Waiting,
            Failed | Incomplete | Completed | Ended => Self::Ended,
        }
    }
}

/// The pods of the active or last run that are due, and all other pods.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct JobTable {
    running: usize,
    waiting: usize,
    ended: usize,
    /// How many pass `stage` and `jobsOn`.
    matching: usize,
    /// The first 100 of those.
    rows: Vec<JobRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct JobRow {
    /// The id in the run's trace, or else `namespace/name`.
    name: String,
    is_of_run: bool,
    state: JobState,
    /// Why it has stalled or failed.
    reason: Option<&'static str>,
    /// Empty until it is bound.
    node: String,
    cores: f64,
    gpus: u32,
    /// The share of its work that is done, if it ends by itself.
    done: Option<f64>,
    joules: Option<u64>,
}

impl JobTable {
    pub(super) fn of(site: &Site, stage: Option<Stage>, node: Option<&str>) -> Self {
        let mut table = Self::default();
        let jobs = site.jobs(MOST_ROWS, |state, its_node| {
            let its_stage = Stage::of(state);
            *match its_stage {
                Stage::Running => &mut table.running,
                Stage::Waiting => &mut table.waiting,
                Stage::Ended => &mut table.ended,
            } += 1;
            let matches =
                stage.is_none_or(|it| it == its_stage) && node.is_none_or(|it| it == its_node);
            table.matching += usize::from(matches);
            matches
        });
        Self { rows: jobs.into_iter().map(JobRow::of).collect(), ..table }
    }
}

impl JobRow {
    fn of(job: JobReport) -> Self {
        Self {
            name: job.name.to_string(),
            is_of_run: job.is_of_run,
            state: job.state,
            reason: job.reason,
            node: job.node.to_string(),
            cores: job.cores.as_f64(),
            gpus: job.gpus,
            done: job.done.map(|share| (share * 1e3).floor() / 1e3),
            joules: job.energy.map(|energy| energy.0.round() as u64),
        }
    }
}
