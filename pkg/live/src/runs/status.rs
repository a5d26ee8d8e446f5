//! A run in a few figures.

use std::io;
use std::path::Path;

use kwatt_formats::InputError;
use kwatt_formats::epoch::timestamp;
use kwatt_formats::stored::check_format;
use kwatt_model::Span;
use kwatt_report::replace_file;
use kwatt_workload::JobTally;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::RunError;
use crate::Site;

pub(super) const STATUS_FILE: &str = "status.json";
const FORMAT: &str = "kwatt.run-status/v1";

/// Where a run is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunPhase {
    /// It has jobs left, or its result files are being written.
    Running,
    /// Every job has completed or failed.
    Finished,
    /// It was finished with jobs left.
    Aborted,
}

/// The status of a run. Times are simulated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunStatus {
    /// Its name.
    pub run_id: String,
    /// Where it is.
    pub phase: RunPhase,
    /// When it started, by RFC 3339.
    pub started_at: String,
    /// How long it has run.
    pub elapsed_seconds: f64,
    /// Whether every job has fallen due.
    pub all_submitted: bool,
    /// Whether nothing can move.
    pub run_stalled: bool,
    /// Its jobs by state.
    pub jobs: JobTally,
    /// How many Jobs or bare pods it creates in all.
    pub groups: usize,
    /// The cluster's IT energy while it ran.
    pub energy_joules: f64,
    /// The longest that the control plane has kept it waiting.
    pub longest_lag_seconds: f64,
    /// The folder of its result files.
    pub results: String,
    /// Why those could not be written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A run's last status, as it is kept in its folder.
#[derive(Serialize, Deserialize)]
struct Stored {
    format: String,
    #[serde(flatten)]
    status: RunStatus,
}

impl RunStatus {
    /// The status of the site's run, with `results` left empty.
    pub fn of(site: &mut Site) -> Option<Self> {
        let (run, record, cluster) = site.run_in_brief()?;
        let (plan, progress) = (run.plan(), run.progress());
        let elapsed: Span = cluster.time - plan.origin;
        let jobs = progress.tally(plan, elapsed);
        Some(Self {
            run_id: plan.id.clone(),
            phase: if record.outcome.is_some() {
                Self::final_phase(jobs)
            } else {
                RunPhase::Running
            },
            started_at: timestamp(record.started_at).to_string(),
            elapsed_seconds: elapsed.as_secs(),
            all_submitted: jobs.not_due == 0,
            run_stalled: progress.is_stalled,
            jobs,
            groups: plan.groups.len(),
            energy_joules: cluster.energy.parts.total().0,
            longest_lag_seconds: progress.longest_lag.as_secs(),
            results: String::new(),
            error: record.outcome.clone().and_then(Result::err),
        })
    }

    pub(super) fn store(self, folder: &Path) -> io::Result<()> {
        let json = serde_json::to_vec_pretty(&Stored { format: FORMAT.into(), status: self })?;
        replace_file(&folder.join(STATUS_FILE), &json)
    }

    /// That of the run which has ended in `folder`.
    pub(super) async fn stored(folder: &Path) -> Result<Self, RunError> {
        let path = folder.join(STATUS_FILE);
        let json = tokio::fs::read(&path).await.map_err(|_| RunError::NotFound)?;
        check_format(&path, &json, FORMAT)?;
        let damaged = |error| InputError::new(path.display(), format_args!("is damaged ({error})"));
        Ok(serde_json::from_slice::<Stored>(&json).map_err(damaged)?.status)
    }

    pub(super) fn final_phase(jobs: JobTally) -> RunPhase {
        if jobs.incomplete > 0 { RunPhase::Aborted } else { RunPhase::Finished }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../../../tests/data/stored/scenario/results/status.json");

    #[tokio::test]
    async fn a_status_of_the_first_format_opens_and_a_later_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let read = async |text: &str| {
            std::fs::write(folder.path().join(STATUS_FILE), text).unwrap();
            RunStatus::stored(folder.path()).await
        };
        let status = read(SAMPLE).await.unwrap();
        assert_eq!((status.phase, status.jobs.completed), (RunPhase::Finished, 1));
        assert_eq!(status.elapsed_seconds, 21.094148);

        let error = read(&SAMPLE.replace("/v1", "/v2")).await.unwrap_err().to_string();
        assert!(
            error.ends_with(r#""kwatt.run-status/v2", expected kwatt.run-status/v1"#),
            "{error}"
        );
    }

    #[tokio::test]
    async fn a_damaged_status_is_not_taken_for_a_missing_run() {
        let folder = tempfile::tempdir().unwrap();
        assert!(matches!(RunStatus::stored(folder.path()).await, Err(RunError::NotFound)));
        std::fs::write(folder.path().join(STATUS_FILE), &SAMPLE[..50]).unwrap();
        let error = RunStatus::stored(folder.path()).await.unwrap_err().to_string();
        assert!(error.contains(STATUS_FILE) && error.contains("is damaged"), "{error}");
    }
}
