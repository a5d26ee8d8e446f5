//! Writes a run's files as it goes, and at its end.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use kwatt_engine::Settings;
use kwatt_formats::Variables;
use kwatt_report::replace_file;
use kwatt_telemetry::Event;
use kwatt_telemetry::otlp::{Document, Resource};
use kwatt_workload::Engine;
use kwatt_workload::otlp::Export;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::{RunError, RunStatus, Runs, load, results};
use crate::{RunReport, Site, Stopped};

/// How soon the end of a run is noticed.
const GLANCE: Duration = Duration::from_millis(100);
/// How often events are written and the site is saved, unless that takes long.
const ROUND: Duration = Duration::from_secs(1);
/// A round is followed by a rest of at least so many times its length.
const REST: u32 = 50;
pub(super) const STATUS_FILE: &str = "status.json";
const STATUS_FORMAT: &str = "kwatt.run-status/v1";

/// A run's last status, as it is kept in its folder.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredStatus {
    format: String,
    #[serde(flatten)]
    pub(super) status: RunStatus,
}

/// What the files say of the simulator.
#[derive(Debug)]
pub(super) struct Scribe {
    simulator: Resource,
    settings: Settings,
    /// `None` in virtual time.
    speed: Option<f64>,
}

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

    /// One of the [files](Self::FILES) of the run named `id`, as it is now.
    pub async fn file(&self, id: &str, name: &str) -> Result<Vec<u8>, RunError> {
        let runs = &self.shared.folder;
        let path = load::folder_of(runs, id)?.join(name);
        let path = Self::FILES.contains(&name).then(|| load::confined(runs, &path).ok()).flatten();
        tokio::fs::read(path.ok_or(RunError::NotFound)?).await.map_err(|_| RunError::NotFound)
    }

    /// The name of the power policy, and the speed, that all runs here have.
    pub fn conditions(&self) -> (&'static str, f64) {
        let Scribe { settings, speed, .. } = &self.shared.scribe;
        (settings.policy.name(), speed.unwrap_or(1.0))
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

impl Scribe {
    pub(super) fn new(variables: &Variables, settings: Settings, speed: Option<f64>) -> Self {
        Self { simulator: Resource::from_variables(variables), settings, speed }
    }

    /// Gives the new lengths of the two OTLP files and, at the end of the run, how that went.
    pub(super) fn write(
        &self,
        folder: &Path,
        run: &RunReport,
        status: RunStatus,
        hardware: &[Event],
        wants_metrics: bool,
    ) -> ([u64; 2], Option<Result<(), String>>) {
        let mut written = run.record.written;
        if run.plan.options.engine == Engine::V1
            && let Err(error) = append_otlp(
                &folder.join("otlp"),
                &self.simulator,
                run,
                hardware,
                wants_metrics,
                &mut written,
            )
        {
            tracing::warn!("cannot write the OTLP files of run {:?}: {error}", run.plan.id);
        }
        let Some(end) = &run.record.end else { return (written, None) };
        let (phase, results) = (RunStatus::final_phase(status.jobs), folder.display().to_string());
        let status = RunStatus { phase, results, ..status };
        let outcome = results::write(folder, run, end, &self.settings, self.speed)
            .map_err(io::Error::other)
            .and_then(|()| {
                Ok(serde_json::to_vec_pretty(&StoredStatus {
                    format: STATUS_FORMAT.into(),
                    status,
                })?)
            })
            .and_then(|json| replace_file(&folder.join(STATUS_FILE), &json));
        (written, Some(outcome.map_err(|error| error.to_string())))
    }
}

fn append_otlp(
    folder: &Path,
    simulator: &Resource,
    run: &RunReport,
    hardware: &[Event],
    wants_metrics: bool,
    written: &mut [u64; 2],
) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let nodes = run.nodes.iter().map(|(name, (host, meter))| {
        let class = host.as_ref().map_or("", |host| &host.hardware.identity.class);
        (name.clone(), (class.trim_start_matches("profile:").into(), meter.energy.parts))
    });
    let RunReport { plan, progress, elapsed, .. } = run;
    let export = Export {
        simulator,
        plan,
        progress,
        started: run.record.started_at,
        elapsed: *elapsed,
        nodes: &nodes.collect(),
    };
    if !progress.events.is_empty() || !hardware.is_empty() {
        append(&folder.join("simulator.logs.jsonl"), &export.logs(hardware), &mut written[0])?;
    }
    if wants_metrics || run.record.end.is_some() {
        append(&folder.join("simulator.metrics.jsonl"), &export.metrics(), &mut written[1])?;
    }
    Ok(())
}

/// Whatever lies beyond `length` was written after the last save, and is about to be said again.
fn append(path: &Path, document: &Document, length: &mut u64) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    let start = file.metadata()?.len().min(*length);
    file.set_len(start)?;
    file.seek(SeekFrom::Start(start))?;
    file.write_all(&document.line)?;
    *length = file.stream_position()?;
    Ok(())
}
