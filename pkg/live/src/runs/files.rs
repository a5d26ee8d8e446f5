//! When the files of a live run are written, and how they are given out.

use std::time::Duration;

use tokio::fs::File;
use tokio::time::{Instant, sleep};

use super::status::STATUS_FILE;
use super::{RunError, RunStatus, Runs, load};
use crate::{Site, Stopped};

/// How soon the end of a run is noticed.
const GLANCE: Duration = Duration::from_millis(100);
/// How often events are written and the site is saved, unless that takes long.
const ROUND: Duration = Duration::from_secs(1);
/// A round is followed by a rest of at least so many times its length.
const REST: u32 = 50;

impl Runs {
    /// The files of a run that [`Runs::file`] gives, by their paths in its folder.
    pub const FILES: [&str; 7] = [
        "jobs.csv",
        "nodes.csv",
        "timeseries.csv",
        "summary.json",
        STATUS_FILE,
        "otlp/simulator.logs.jsonl",
        "otlp/simulator.metrics.jsonl",
    ];

    /// Opens one of the [files](Self::FILES) of the run named `id`.
    pub async fn file(&self, id: &str, name: &str) -> Result<File, RunError> {
        let runs = &self.shared.folder;
        let path = load::folder_of(runs, id)?.join(name);
        let path = Self::FILES.contains(&name).then(|| load::confined(runs, &path).ok()).flatten();
        let path = path.filter(|path| path.is_file()).ok_or(RunError::NotFound)?;
        File::open(path).await.map_err(|_| RunError::NotFound)
    }

    /// Keeps the files of runs, and the state folder, up to date for as long as the site runs.
    pub async fn keep_files(&self) -> Stopped {
        let (mut round_due, mut metrics_due) = (Instant::now(), Instant::now());
        loop {
            sleep(GLANCE).await;
            let now = Instant::now();
            let is_round = now >= round_due;
            let wants_metrics = is_round && now >= metrics_due;
            if let Err(stopped) = self.write_files(is_round, wants_metrics).await {
                return stopped;
            }
            if is_round {
                round_due = now + (now.elapsed() * REST).clamp(ROUND, 10 * ROUND);
            }
            if wants_metrics {
                metrics_due = now + self.shared.metrics_interval;
            }
        }
    }

    async fn write_files(&self, is_round: bool, wants_metrics: bool) -> Result<(), Stopped> {
        let to_write = move |site: &mut Site| {
            let (run, record, _) =
                site.run_in_brief().filter(|(_, record, _)| record.outcome.is_none())?;
            let has_events = is_round && !run.progress().events.is_empty();
            let is_due = record.end.is_some() || has_events || wants_metrics;
            let hardware =
                if is_due || is_round { site.take_hardware_events() } else { Vec::new() };
            (is_due || !hardware.is_empty())
                .then(|| Some((site.run_report()?, RunStatus::of(site)?, hardware)))?
        };
        let mut has_ended = false;
        if let Some((run, status, hardware)) = self.site.call(to_write).await? {
            let (runs, events) = (self.clone(), run.progress.events.len());
            has_ended = run.record.end.is_some();
            let folder = self.shared.folder.join(&run.plan.id);
            let (id, shown) = (run.plan.id.clone(), folder.display().to_string());
            let write =
                move || runs.shared.scribe.write(&folder, &run, status, &hardware, wants_metrics);
            let (written, outcome) =
                tokio::task::spawn_blocking(write).await.map_err(|_| Stopped)?;
            match &outcome {
                Some(Ok(())) => tracing::info!("run {id:?} has ended; its results are in {shown}"),
                Some(Err(error)) => {
                    tracing::error!("run {id:?} has ended without results: {error}")
                }
                None => {}
            }
            self.site.call(move |site| site.note_written(events, written, outcome)).await?;
        }
        if is_round || has_ended { self.site.save().await } else { Ok(()) }
    }
}
