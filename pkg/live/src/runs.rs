//! Starting, watching and finishing runs, one at a time. Each has a folder of its own.

mod files;
mod load;
mod rehearsal;
mod results;
mod scribe;
mod status;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use kwatt_engine::Settings;
use kwatt_formats::{InputError, Variables};
use kwatt_model::Span;
use kwatt_workload::{Engine, Options, RunOptions, run_label};
use tokio::sync::Mutex;

use crate::{Handle, Saved, Site, Stopped};
use load::Loaded;
pub use rehearsal::Rehearsal;
use scribe::Scribe;
pub use status::{RunPhase, RunStatus};

const DEFAULT_TRACE: &str = "trace.jsonl";
const POLL: Duration = Duration::from_millis(25);
/// How long a request waits for the first lists and the election, or for a clean-up.
const PATIENCE: Duration = Duration::from_secs(30);

/// A run to start.
#[derive(Debug, Clone)]
pub struct RunRequest {
    /// Its name, and that of its folder.
    pub id: String,
    /// What it plays.
    pub trace: TraceSource,
    /// How.
    pub options: RunOptions,
}

/// Where a run's trace is.
#[derive(Debug, Clone)]
pub enum TraceSource {
    /// `trace.jsonl` in the run's folder.
    Default,
    /// A file or folder inside the folder of all runs, from which a relative path counts.
    Path(PathBuf),
    /// Here. It is kept in the run's folder.
    Upload(Vec<u8>),
}

/// Why a run was not started or found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The id, an option, the trace or a stored status is bad.
    #[error(transparent)]
    Invalid(#[from] InputError),
    /// Another run is active.
    #[error("a run is active")]
    Busy,
    /// A run with this id has left results.
    #[error("a run with this id has result files")]
    Exists,
    /// There has been no such run.
    #[error("no such run")]
    NotFound,
    /// This process cannot write to a cluster now.
    #[error("this replica does not lead, or cannot reach the API server")]
    Unavailable,
    /// The run's folder cannot be written.
    #[error("cannot write to the run's folder {0}: {1}")]
    Files(PathBuf, io::Error),
    /// The process is shutting down.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

impl RunError {
    /// For `map_err`.
    fn writing_to(folder: &Path) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Files(folder.to_owned(), error)
    }
}

/// The way to the runs of a site.
#[derive(Debug, Clone)]
pub struct Runs {
    site: Handle,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    folder: PathBuf,
    variables: Variables,
    scribe: Scribe,
    metrics_interval: Duration,
    starting: Mutex<()>,
}

impl Runs {
    /// Runs on `site`, with their folders in `folder`. Options that a request leaves out come from
    /// `variables`. `settings` and `speed` are recorded with the results.
    pub fn new(
        site: Handle,
        folder: PathBuf,
        variables: &Variables,
        settings: Settings,
        speed: f64,
    ) -> Result<Self, InputError> {
        RunOptions::default().resolve(variables)?;
        let interval = variables.interval("SIM_OTLP_FILE_INTERVAL")?;
        let metrics_interval = interval.map_or(Duration::from_secs(10), Span::as_duration);
        let scribe = Scribe::new(variables, settings, Some(speed));
        let (variables, starting) = (variables.clone(), Mutex::new(()));
        let shared = Shared { folder, variables, scribe, metrics_interval, starting };
        Ok(Self { site, shared: Arc::new(shared) })
    }

    /// The name of the power policy, and the speed, that all runs here have.
    pub fn conditions(&self) -> (&'static str, f64) {
        let Scribe { settings, speed, .. } = &self.shared.scribe;
        (settings.policy.name(), speed.unwrap_or(1.0))
    }

    /// Makes a new `site` carry on from `saved`, with its run if it had one.
    pub fn restore(site: &mut Site, mut saved: Saved) -> Result<(), InputError> {
        let (run, outage) = (saved.run.take(), site.cluster().time - saved.time);
        site.restore(saved);
        let Some((record, progress)) = run else { return Ok(()) };
        let plan = Loaded::read(&record.trace, &record.options).and_then(|trace| {
            trace.plan(record.id.clone(), record.options.clone(), record.target.clone())
        });
        match plan.map(|(plan, _)| (plan.fingerprint() == record.fingerprint).then_some(plan)) {
            Ok(Some(plan)) => {
                tracing::info!("carrying on with run {:?}", record.id);
                site.resume_run(plan, record, progress, outage);
                Ok(())
            }
            // A run that is over needs its trace no more.
            _ if record.outcome.is_some() => Ok(()),
            Ok(None) => Err(InputError::new(
                record.trace.display(),
                format_args!("has changed since run {:?} began", record.id),
            )),
            Err(error) => Err(error),
        }
    }

    /// Starts a run, unless one is active.
    pub async fn start(&self, request: RunRequest) -> Result<RunStatus, RunError> {
        let RunRequest { id, trace, options } = request;
        let options = options.resolve(&self.shared.variables)?;
        let _only_one = self.shared.starting.lock().await;
        let folder = self.vacant_folder(&id).await?;
        let (runs, reading) = (self.shared.folder.clone(), options.clone());
        let load = move || {
            let path = match trace {
                TraceSource::Default => load::confined(&runs, &folder.join(DEFAULT_TRACE))?,
                TraceSource::Path(path) => load::confined(&runs, &path)?,
                TraceSource::Upload(bytes) => return keep_upload(&folder, &bytes, &reading),
            };
            Ok((Loaded::read(&path, &reading)?, path))
        };
        let (trace, path) = tokio::task::spawn_blocking(load).await.map_err(|_| Stopped)??;
        self.begin(id, options, trace, path).await
    }

    /// Keeps `bytes` as the [default trace](TraceSource::Default) of a run that is yet to start.
    pub async fn store_trace(&self, id: &str, bytes: Vec<u8>) -> Result<(), RunError> {
        let _only_one = self.shared.starting.lock().await;
        let folder = self.vacant_folder(id).await?;
        let write = move || write_trace(&folder, DEFAULT_TRACE, &bytes);
        tokio::task::spawn_blocking(write).await.map_err(|_| Stopped)?.map(drop)
    }

    /// Reads the trace that `SIM_WORKLOAD_TRACE_PATH` names, if any. The future then plays it once
    /// this process leads, unless the site has a run from before a restart. The `engine` is used
    /// unless a variable names one.
    pub fn start_at_boot(
        &self,
        engine: Engine,
    ) -> Result<impl Future<Output = ()> + use<>, InputError> {
        let variables = &self.shared.variables;
        let mut options = RunOptions::from_variables(variables)?;
        options.engine.get_or_insert(engine);
        let options = options.resolve(variables)?;
        let by_date = || Timestamp::now().strftime("run-%Y%m%d-%H%M%S").to_string();
        let id = variables.text("SIM_RUN_ID").map_or_else(by_date, str::to_owned);
        load::folder_of(&self.shared.folder, &id)?;
        let path = variables
            .path("SIM_WORKLOAD_TRACE_PATH")
            .map(|path| std::path::absolute(&path).unwrap_or(path));
        let trace = path.as_ref().map(|path| Loaded::read(path, &options)).transpose()?;
        let runs = self.clone();
        Ok(async move {
            let Some((trace, path)) = trace.zip(path) else { return };
            while matches!(runs.until(can_start).await, Err(RunError::Unavailable)) {}
            runs.wait_for_nodes().await;
            let _only_one = runs.shared.starting.lock().await;
            if runs.status(None).await.is_err() {
                let begin = async {
                    runs.vacant_folder(&id).await?;
                    runs.begin(id.clone(), options, trace, path).await
                };
                if let Err(error) = begin.await {
                    tracing::error!("cannot start run {id:?}: {error}");
                }
            }
        })
    }

    /// The status of the present or last run, or of the run named `id`.
    pub async fn status(&self, id: Option<&str>) -> Result<RunStatus, RunError> {
        let latest = self.site.call_and_save(RunStatus::of).await?;
        match (latest, id) {
            (Some(status), _) if id.is_none_or(|id| id == status.run_id) => {
                Ok(self.located(status))
            }
            (_, None) => Err(RunError::NotFound),
            (_, Some(id)) => RunStatus::stored(&load::folder_of(&self.shared.folder, id)?).await,
        }
    }

    /// Ends that run if it is active, and gives its last status once its files are written.
    pub async fn finish(&self, id: Option<&str>) -> Result<RunStatus, RunError> {
        let id = self.status(id).await?.run_id;
        let wanted = id.clone();
        let has_finished = move |site: &mut Site| {
            let is_active = site
                .run_in_brief()
                .is_some_and(|(_, run, _)| run.id == wanted && run.outcome.is_none());
            if is_active {
                site.abort_run();
            }
            !is_active
        };
        self.until(has_finished).await?;
        self.status(Some(&id)).await
    }

    /// Deletes the Jobs and pods of a run that has finished, and waits until that is done.
    pub async fn clean_up(&self, id: &str) -> Result<(), RunError> {
        let (label, asked) = (run_label(id), run_label(id));
        self.site.call(|site| site.clean_up(asked)).await?;
        self.until(move |site| !site.is_cleaning_up(&label)).await
    }

    /// A run is aimed at the Nodes that it finds, and those may be created as kwatt starts. Gives
    /// fake ones a few seconds to appear, and waits until no more are coming.
    async fn wait_for_nodes(&self) {
        let mut before = None;
        for seconds in 0.. {
            let Ok(counts @ (all, fake)) = self.site.call(|site| site.count_nodes()).await else {
                return;
            };
            if before.replace(counts) == Some(counts) && (fake > 0 || (all > 0 && seconds >= 5)) {
                return;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn vacant_folder(&self, id: &str) -> Result<PathBuf, RunError> {
        let folder = load::folder_of(&self.shared.folder, id)?;
        let is_busy =
            |site: &mut Site| site.run_in_brief().is_some_and(|(_, run, _)| run.outcome.is_none());
        if self.site.call(is_busy).await? {
            return Err(RunError::Busy);
        }
        if folder.join("summary.json").exists() { Err(RunError::Exists) } else { Ok(folder) }
    }

    async fn begin(
        &self,
        id: String,
        options: Options,
        trace: Loaded,
        path: PathBuf,
    ) -> Result<RunStatus, RunError> {
        self.until(can_start).await?;
        let aim = options.clone();
        let target = self.site.call(move |site| site.target(&aim)).await?.ok_or_else(no_target)?;
        let folder = self.shared.folder.join(&id);
        let planning = tokio::task::spawn_blocking(|| trace.plan(id, options, target));
        let (plan, input) = planning.await.map_err(|_| Stopped)??;
        tokio::fs::create_dir_all(&folder).await.map_err(RunError::writing_to(&folder))?;
        tracing::info!(
            "starting run {:?}: {} jobs in {} groups",
            plan.id,
            plan.jobs.len(),
            plan.groups.len()
        );
        self.site.call(|site| site.start_run(plan, path, input)).await?;
        self.status(None).await
    }

    async fn until(
        &self,
        holds: impl Fn(&mut Site) -> bool + Clone + Send + 'static,
    ) -> Result<(), RunError> {
        let wait = async {
            while !self.site.call(holds.clone()).await? {
                tokio::time::sleep(POLL).await;
            }
            Ok(())
        };
        tokio::time::timeout(PATIENCE, wait).await.unwrap_or(Err(RunError::Unavailable))
    }

    fn located(&self, status: RunStatus) -> RunStatus {
        RunStatus {
            results: self.shared.folder.join(&status.run_id).display().to_string(),
            ..status
        }
    }
}

fn no_target() -> InputError {
    InputError::new("options", "nodeSelector matches no fake Node")
}

fn can_start(site: &mut Site) -> bool {
    site.is_ready() && site.is_leading()
}

fn write_trace(folder: &Path, name: &str, bytes: &[u8]) -> Result<PathBuf, RunError> {
    let path = folder.join(name);
    let written =
        fs::create_dir_all(folder).and_then(|()| kwatt_report::replace_file(&path, bytes));
    written.map(|()| path).map_err(RunError::writing_to(folder))
}

/// An upload that cannot be read leaves nothing behind.
fn keep_upload(
    folder: &Path,
    bytes: &[u8],
    options: &Options,
) -> Result<(Loaded, PathBuf), RunError> {
    let path = write_trace(folder, "trace.upload", bytes)?;
    let trace = Loaded::read(&path, options).inspect_err(|_| {
        // The folder stays if it holds anything else.
        let _ = fs::remove_file(&path).and_then(|()| fs::remove_dir(folder));
    })?;
    Ok((trace, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_written_is_named() {
        let runs = tempfile::tempdir().unwrap();
        let folder = runs.path().join("first");
        fs::write(&folder, "in the way").unwrap();
        let error = write_trace(&folder, DEFAULT_TRACE, b"").unwrap_err().to_string();
        assert!(error.contains(&format!("{}: File exists", folder.display())), "{error}");
    }
}
