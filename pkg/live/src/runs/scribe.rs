//! Writes a run's files: its OTLP as it goes, and its results at the end.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use kwatt_engine::Settings;
use kwatt_formats::Variables;
use kwatt_telemetry::Event;
use kwatt_telemetry::otlp::{Document, Resource};
use kwatt_workload::Engine;
use kwatt_workload::otlp::Export;

use super::{RunStatus, results};
use crate::RunReport;

/// What the files say of the simulator.
#[derive(Debug)]
pub(super) struct Scribe {
    simulator: Resource,
    pub(super) settings: Settings,
    /// `None` in virtual time.
    pub(super) speed: Option<f64>,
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
            .and_then(|()| status.store(folder));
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
    for document in export.logs(hardware) {
        append(&folder.join("simulator.logs.jsonl"), &document, &mut written[0])?;
    }
    if wants_metrics || run.record.end.is_some() {
        append(&folder.join("simulator.metrics.jsonl"), &export.metrics(), &mut written[1])?;
    }
    Ok(())
}

/// Whatever lies beyond `length` was written after the last save, and is about to be said again.
/// A full disk leaves whole lines.
fn append(path: &Path, document: &Document, length: &mut u64) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    let start = file.metadata()?.len().min(*length);
    file.set_len(start)?;
    file.seek(SeekFrom::Start(start))?;
    file.write_all(&document.line).or_else(|error| file.set_len(start).and(Err(error)))?;
    *length = file.stream_position()?;
    Ok(())
}
