//! How a run stands, and the status that shows it.

use kube::api::DynamicObject;
use kwatt_live::{RunPhase, RunStatus};

use super::resource::{Phase, Status};
use crate::status::Finding;

const QUEUED: &str = "Queued";

/// How a run stands.
#[derive(Debug)]
pub(super) enum Standing {
    /// Another run has its turn first, or a ClusterSpec's Nodes are still being written.
    Queued,
    /// It cannot start yet.
    Held(Finding),
    /// It cannot start as it is.
    Refused(Finding),
    Started(RunStatus),
}

const JOBS_FAILED: &str = "JobsFailed";

impl Standing {
    /// The status of `run`, and what in it deserves a warning.
    pub(super) fn status(self, run: &DynamicObject) -> (Status, Option<Finding>) {
        let (phase, finding) = self.phase();
        let has_started = matches!(self, Self::Started(_));
        let is_flawed = matches!(self, Self::Held(_) | Self::Refused(_));
        let has_lost_jobs = finding.reason == JOBS_FAILED;
        let valid = Finding::new("Valid", "no flaw has been found");
        let mut status = Status {
            observed_generation: run.metadata.generation,
            phase,
            conditions: vec![
                (if is_flawed { &finding } else { &valid }).condition(run, "Valid", !is_flawed),
                finding.condition(run, "Finished", has_started && phase != Phase::Running),
                finding.condition(run, "Complete", phase == Phase::Finished && !has_lost_jobs),
            ],
            ..Status::default()
        };
        if let Self::Started(started) = self {
            (status.run_id, status.results) = (Some(started.run_id), Some(started.results));
            (status.started_at, status.jobs) = (Some(started.started_at), Some(started.jobs));
            status.energy_joules = Some(started.energy_joules);
            status.elapsed_seconds = Some(started.elapsed_seconds);
        }
        (status, (is_flawed || has_lost_jobs || phase == Phase::Failed).then_some(finding))
    }

    fn phase(&self) -> (Phase, Finding) {
        let (phase, reason, message) = match self {
            Self::Held(finding) => return (Phase::Pending, finding.clone()),
            Self::Refused(finding) => return (Phase::Failed, finding.clone()),
            Self::Queued => {
                (Phase::Pending, QUEUED, "it waits for another run, or for a ClusterSpec's Nodes")
            }
            Self::Started(started) => match (started.phase, &started.error) {
                (_, Some(error)) => (Phase::Failed, "NoResults", error.as_str()),
                (RunPhase::Finished, _) if started.jobs.failed > 0 => (
                    Phase::Finished,
                    JOBS_FAILED,
                    "some jobs have failed: the column reason of jobs.csv says why",
                ),
                (RunPhase::Running, _) if started.run_stalled => {
                    (Phase::Running, "Stalled", "no job can move: see why its pods are Pending")
                }
                (RunPhase::Running, _) => (Phase::Running, "Running", "jobs are left"),
                (RunPhase::Finished, _) => (Phase::Finished, "Finished", "every job has ended"),
                (RunPhase::Aborted, _) => {
                    (Phase::Aborted, "Aborted", "it was ended with jobs left")
                }
            },
        };
        (phase, Finding::new(reason, message))
    }
}

impl Status {
    /// Whether the run has been played, which it never is again.
    pub(super) fn has_ended(&self) -> bool {
        self.run_id.is_some() && self.phase != Phase::Running
    }

    /// Whether it waits for nothing but its turn.
    pub(super) fn is_queued(&self) -> bool {
        self.conditions.iter().any(|condition| condition.reason == QUEUED)
    }

    /// Whether this differs from `earlier` by more than the passing of time.
    pub(super) fn is_news_after(&self, earlier: &Self) -> bool {
        let Self { energy_joules, elapsed_seconds, .. } = *earlier;
        *earlier != Self { energy_joules, elapsed_seconds, ..self.clone() }
    }

    /// The same status, about another generation.
    pub(super) fn observing(mut self, generation: Option<i64>) -> Self {
        self.observed_generation = generation;
        self.conditions.iter_mut().for_each(|it| it.observed_generation = generation);
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The status for a run that has started, and whose own status has these `changes`.
    fn status_with(changes: Value) -> (Status, Option<Finding>) {
        let mut started = json!({
            "runId": "r", "phase": "running", "startedAt": "2030-01-01T00:00:00Z",
            "elapsedSeconds": 1, "allSubmitted": true, "runStalled": false, "jobs": {"total": 2},
            "groups": 2, "energyJoules": 1, "longestLagSeconds": 0, "results": "runs/r",
        });
        started.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let since = |name| {
            json!({"type": name, "status": if name == "Valid" { "True" } else { "False" },
                "reason": "", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"})
        };
        let conditions = ["Valid", "Finished", "Complete"].map(since);
        let run = json!({"metadata": {"generation": 1}, "status": {"conditions": conditions}});
        let started = Standing::Started(serde_json::from_value(started).unwrap());
        started.status(&serde_json::from_value(run).unwrap())
    }

    #[test]
    fn the_passing_of_time_is_no_news() {
        let is_news = |changes| status_with(changes).0.is_news_after(&status_with(json!({})).0);
        assert!(!is_news(json!({"elapsedSeconds": 9, "energyJoules": 900})));
        assert!(is_news(json!({"jobs": {"total": 2, "running": 1}})));
        assert!(is_news(json!({"runStalled": true})));
    }

    #[test]
    fn a_run_with_failed_jobs_is_not_complete_and_gets_a_warning() {
        let (status, warning) = status_with(json!({"phase": "finished", "jobs": {"failed": 1}}));
        assert_eq!((status.phase, &*status.conditions[2].status), (Phase::Finished, "False"));
        assert!(warning.is_some());
    }

    #[test]
    fn every_end_is_finished_but_only_one_is_complete() {
        let cases = [
            (json!({}), Phase::Running, ["True", "False", "False"]),
            (json!({"phase": "finished"}), Phase::Finished, ["True", "True", "True"]),
            (json!({"phase": "aborted"}), Phase::Aborted, ["True", "True", "False"]),
            (
                json!({"phase": "finished", "error": "full"}),
                Phase::Failed,
                ["True", "True", "False"],
            ),
        ];
        for (changes, phase, conditions) in cases {
            let (status, warning) = status_with(changes);
            assert_eq!(
                status.conditions.iter().map(|it| &it.status).collect::<Vec<_>>(),
                conditions
            );
            assert_eq!((status.phase, status.has_ended()), (phase, phase != Phase::Running));
            assert_eq!(warning.is_some(), phase == Phase::Failed);
        }
    }
}
