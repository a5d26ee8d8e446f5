//! The debug folder. Nothing here can fail the server: a file that cannot be written is a warning.

mod rolling;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kwatt_live::{RunReport, Site, SiteReport};
use kwatt_model::Span;
use kwatt_openapi::Json;
use kwatt_report::{TIMESERIES_HEADER, TimeseriesRow, replace_file};
use kwatt_telemetry::Trouble;
use serde::Serialize;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use crate::App;
use crate::documents::debug;
use crate::documents::jobs::Jobs;
use crate::events::Journal;
use rolling::RollingFile;

/// The size at which a growing file is set aside and begun anew.
const LARGEST_FILE: u64 = 16 << 20;
const EVENTS_PER_WRITE: usize = 256;

#[derive(Debug)]
pub(crate) struct Files {
    folder: PathBuf,
    events: RollingFile,
    pub(crate) timeseries: RollingFile,
}

impl Files {
    pub(crate) async fn create(folder: &Path) -> Option<Self> {
        let files = async {
            tokio::fs::create_dir_all(folder).await?;
            let events = RollingFile::new(folder.join("events.ndjson"), "", LARGEST_FILE);
            let header = format!("{TIMESERIES_HEADER}\n");
            let timeseries = RollingFile::new(folder.join("timeseries.csv"), header, LARGEST_FILE);
            timeseries.truncate().await?;
            events.append(Vec::new()).await?;
            io::Result::Ok(Self { folder: folder.to_owned(), events, timeseries })
        };
        let warn = |error: &_| tracing::warn!("no debug files in {}: {error}", folder.display());
        files.await.inspect_err(warn).ok()
    }
}

/// Keeps the files up to date until the `end`, and then once more.
pub(crate) async fn keep(app: &Arc<App>, journal: Journal, end: &CancellationToken) {
    let Some(files) = &app.files else { return };
    let row = async || {
        let sample = app.site.call(|site| (site.cluster(), site.age())).await;
        let (cluster, age) = sample.map_err(io::Error::other)?;
        let mut line = Vec::new();
        let elapsed = as_shown(age, app.settings.row_interval);
        TimeseriesRow::new(&cluster, elapsed, cluster.time).write(&mut line);
        files.timeseries.append(line).await
    };
    let snapshots = async || {
        let read = |site: &mut Site| (site.report(), site.run_report());
        let (report, run) = app.site.call(read).await.map_err(io::Error::other)?;
        let report = app.with_ledgers(report).await.map_err(io::Error::other)?;
        let (app, folder) = (app.clone(), files.folder.clone());
        tokio::task::spawn_blocking(move || write_snapshots(&folder, &report, run.as_ref(), &app))
            .await?
    };
    tokio::join!(
        repeat("timeseries.csv", app.settings.row_interval, end, row),
        repeat("the debug snapshots", app.settings.snapshot_interval, end, snapshots),
        copy_events(journal, &files.events, end),
    );
}

/// Rows come a little late. Their time is shown to a tenth of a second, unless they are closer.
fn as_shown(age: Span, row_interval: Duration) -> Span {
    if row_interval < Duration::from_millis(100) {
        return age;
    }
    Span::from_millis((age.as_secs() * 10.0).round() as i64 * 100)
}

async fn repeat(
    what: &'static str,
    period: Duration,
    end: &CancellationToken,
    write: impl AsyncFn() -> io::Result<()>,
) {
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut trouble = Trouble::with(format!("write {what}"));
    while end.run_until_cancelled(ticks.tick()).await.is_some() {
        trouble.note(write().await);
    }
    trouble.note(write().await);
}

async fn copy_events(mut journal: Journal, file: &RollingFile, end: &CancellationToken) {
    let (mut batch, mut trouble) = (Vec::new(), Trouble::with("write events.ndjson".into()));
    loop {
        tokio::select! {
            biased;
            // Closing lets the events that are already queued through, and then ends the loop.
            () = end.cancelled(), if !journal.is_closed() => journal.close(),
            count = journal.recv_many(&mut batch, EVENTS_PER_WRITE) => {
                if count == 0 {
                    return;
                }
                let lines: Vec<_> = batch.drain(..).flat_map(|event| Json::of(&event).into_line()).collect();
                trouble.note(file.append(lines).await);
            }
        }
    }
}

fn write_snapshots(
    folder: &Path,
    report: &SiteReport,
    run: Option<&RunReport>,
    app: &App,
) -> io::Result<()> {
    write_json(&folder.join("nodes.json"), &debug::nodes(report))?;
    write_json(&folder.join("jobs.json"), &Jobs::of(run))?;
    write_json(&folder.join("events.json"), &app.events.document(usize::MAX))?;
    write_json(&folder.join("energy.json"), &debug::energy(report))
}

fn write_json(path: &Path, document: &impl Serialize) -> io::Result<()> {
    let mut text = serde_json::to_vec_pretty(document)?;
    text.push(b'\n');
    replace_file(path, &text)
}
