//! Watches a run until it is over or has to be ended, and samples Joulie's twins meanwhile.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use kwatt_formats::epoch::time_of;
use kwatt_live::{RunPhase, RunStatus};
use kwatt_model::names::counted;
use kwatt_model::{Span, Time};
use kwatt_scenario::{JoulieState, Objects, Reason};

use super::{Cluster, PATIENCE};
use crate::session::Attempt;

const POLL: Duration = Duration::from_millis(200);
const TIME_BETWEEN_NEWS: Duration = Duration::from_secs(10);

/// How a run's clock stands to the wall clock. Both count seconds from the Unix epoch.
#[derive(Debug, Clone, Copy)]
pub(super) struct RunClock {
    pub(super) real_start: f64,
    simulated_start: f64,
    pub(super) speed: f64,
}

impl RunClock {
    pub(super) fn simulated(self, real: f64) -> f64 {
        self.simulated_start + (real - self.real_start) * self.speed
    }
}

pub(super) fn real_now() -> f64 {
    Timestamp::now().as_duration().as_secs_f64()
}

pub(super) fn follow(
    attempt: &Attempt,
    cluster: &Cluster,
    speed: f64,
) -> Result<(Reason, RunClock)> {
    let scenario = &attempt.session.valid.scenario;
    let mut status = patiently(attempt, cluster)?;
    let started = time_of(status.started_at.parse()?).offset();
    let real_start = real_now() - status.elapsed_seconds / speed;
    let clock = RunClock { real_start, simulated_start: started.as_secs(), speed };
    attempt.tell(format_args!(
        "playing {} at speed {speed}",
        counted(status.jobs.total.into(), "job")
    ));

    let (mut next_sample, mut told) = (Span::ZERO, Instant::now());
    loop {
        let elapsed = Span::try_from_secs(status.elapsed_seconds).unwrap_or_default();
        if status.phase != RunPhase::Running {
            ensure!(status.phase == RunPhase::Finished, "someone else has ended the run");
            return Ok((Reason::Finished, clock));
        }
        if let Some(reason) = attempt.reason_to_end(elapsed, status.run_stalled) {
            return Ok((reason, clock));
        }
        if attempt.joulie != JoulieState::Absent && elapsed >= next_sample {
            // A sample that is missed only leaves a gap.
            match cluster.kubernetes.list(Objects::NodeTwins) {
                Ok(twins) => {
                    let at = Time::at(started + elapsed);
                    attempt.planned.folder.record_twins(at, &twins.unwrap_or_default())?;
                }
                Err(error) => attempt.tell(format_args!("no sample of the twins: {error:#}")),
            }
            next_sample = elapsed + scenario.capture_interval;
        }
        if told.elapsed() >= TIME_BETWEEN_NEWS {
            attempt.tell(news(&status));
            told = Instant::now();
        }
        let left = (scenario.deadline() - elapsed).as_secs() / speed;
        thread::sleep(Duration::from_secs_f64(left.min(POLL.as_secs_f64())));
        status = patiently(attempt, cluster)?;
    }
}

/// A kwatt that is started again carries on with its run, so it is given time to come back.
fn patiently(attempt: &Attempt, cluster: &Cluster) -> Result<RunStatus> {
    let began = Instant::now();
    loop {
        match cluster.kwatt.status(&attempt.planned.run_id) {
            Err(_) if began.elapsed() < PATIENCE && !attempt.session.is_interrupted() => {
                thread::sleep(POLL)
            }
            outcome => return outcome,
        }
    }
}

fn news(RunStatus { elapsed_seconds, jobs, .. }: &RunStatus) -> String {
    format!(
        "after {elapsed_seconds:.0} s, {} of {} jobs have completed, {} run and {} wait",
        jobs.completed, jobs.total, jobs.running, jobs.pending
    )
}
