//! A grid of runs for each of several seeds.
//!
//! A file gives a [`Design`], which is [checked](Design::check) against its inputs to become a
//! [`Sweep`]. The sweep's folder is its only state: a run is done once its `summary.json` is there.
//! [`Results`] are worked out from those files alone, in the order of the grid, so they do not depend
//! on threads, shards or interruptions.

mod file;
mod folder;
mod inputs;
mod notes;
mod plan;
mod pool;
mod results;
mod shard;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kwatt_formats::InputError;
use kwatt_report::Summary;

use crate::StudyError;
pub use file::Settings;
use folder::Folder;
pub(crate) use folder::PLAN;
use inputs::Inputs;
pub use plan::{Design, Recipe};
use plan::{Plan, RunId};
pub use results::Results;
pub use shard::Shard;

/// Makes single runs. An error is a message for the user.
pub trait Runner: Sync {
    /// Does all that comes before a run, and writes nothing.
    fn check(&self, recipe: &Recipe, seed: u64) -> Result<Checked, String>;

    /// Makes a run. It may work in `folder`, and leaves its result files there if it `keeps_files`.
    fn run(
        &self,
        recipe: &Recipe,
        seed: u64,
        folder: &Path,
        keeps_files: bool,
    ) -> Result<Summary, String>;
}

/// What is known of a run before it is made.
#[derive(Debug)]
pub struct Checked {
    /// The files that it reads.
    pub files: BTreeSet<PathBuf>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// How a sweep is carried out. None of it changes the results.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// How many runs are made at a time.
    pub threads: NonZeroUsize,
    /// The part of the runs to make, if not all.
    pub shard: Option<Shard>,
    /// Whether each run keeps all its result files, and not only its summary.
    pub keeps_files: bool,
}

/// A design whose cells have all been checked.
#[derive(Debug)]
pub struct Sweep {
    plan: Plan,
    inputs: Inputs,
    warnings: Vec<String>,
}

/// What came of [`Sweep::run`].
#[derive(Debug)]
pub struct Outcome {
    /// All that the folder holds now. It has been written, unless it waits for other shards.
    pub results: Results,
    /// Whether it has been written.
    pub is_written: bool,
    /// The name of each run that failed, with the cause.
    pub failures: Vec<String>,
}

impl Design {
    /// Checks each cell, and notes the contents of the files and `variables` that shape its runs.
    pub fn check(
        self,
        runner: &impl Runner,
        variables: &BTreeMap<String, String>,
        threads: NonZeroUsize,
    ) -> Result<Sweep, InputError> {
        let checks =
            pool::map(&self.cells, threads, |cell| runner.check(&cell.recipe, self.seeds[0]));
        let (mut files, mut warnings) = (BTreeSet::new(), Vec::new());
        for (cell, checked) in checks.into_iter().enumerate() {
            let place = || format!("{}: {}", self.source, self.cell_name(cell));
            let checked = checked.map_err(|problem| InputError::new(place(), problem))?;
            files.extend(checked.files);
            warnings.push(checked.warnings);
        }
        let warnings = notes::by_cell(&self, warnings);
        let inputs = Inputs::read(files, threads)?;
        Ok(Sweep { plan: Plan::new(self, inputs.digests(variables)), inputs, warnings })
    }
}

impl Sweep {
    /// What the user should know before waiting for the runs.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Makes the runs that `out` lacks, and sums up. A run that fails stops no other.
    pub fn run(
        &self,
        runner: &impl Runner,
        out: &Path,
        options: Options,
    ) -> Result<Outcome, StudyError> {
        let design = &self.plan.design;
        let folder = Folder::claim(out, &self.plan)?;
        let is_ours = |index: usize| options.shard.is_none_or(|shard| shard.holds(index));
        let ours = design.runs().enumerate().filter(|(index, _)| is_ours(*index));
        let (done, due): (Vec<_>, Vec<_>) =
            ours.map(|(_, run)| run).partition(|run| folder.has(*run, options.keeps_files));
        tracing::info!("runs to make: {}, already done: {}", due.len(), done.len());

        let ended = AtomicUsize::new(0);
        let outcomes = pool::map(&due, options.threads, |run| {
            let outcome = self.make(runner, &folder, *run, options.keeps_files);
            let (place, name) = (ended.fetch_add(1, Relaxed) + 1, design.run_name(*run));
            match &outcome {
                Ok(()) => tracing::info!("[{place}/{}] {name}", due.len()),
                Err(cause) => tracing::warn!("[{place}/{}] {name} failed: {cause}", due.len()),
            }
            outcome
        });
        let failures = due.iter().zip(outcomes).filter_map(|(run, outcome)| {
            Some(format!("{}: {}", design.run_name(*run), outcome.err()?))
        });

        let results = folder.results();
        let is_written = results.finished() > 0
            && (options.shard.is_none() || results.finished() == results.total());
        if is_written {
            folder.write(&results)?;
        }
        if options.shard.is_none() {
            folder.tidy();
        }
        Ok(Outcome { results, is_written, failures: failures.collect() })
    }

    fn make(
        &self,
        runner: &impl Runner,
        folder: &Folder,
        run: RunId,
        keeps_files: bool,
    ) -> Result<(), String> {
        let recipe = &self.plan.design.cells[run.cell].recipe;
        let place = folder.prepare(run).map_err(|error| error.to_string())?;
        let summary = runner.run(recipe, run.seed, &place, keeps_files)?;
        if let Some(changed) = self.inputs.changed() {
            folder.disown(run).map_err(|error| error.to_string())?;
            return Err(format!("{} has changed since the sweep began", changed.display()));
        }
        folder.seal(run, &summary).map_err(|error| error.to_string())
    }
}

/// Copies the runs of one sweep's `shards` into `out`, which may be one of them, and sums up.
pub fn merge(shards: &[PathBuf], out: &Path) -> Result<Results, StudyError> {
    let plans = shards.iter().map(|shard| Plan::read(shard)).collect::<Result<Vec<_>, _>>()?;
    let plan = plans.first().ok_or_else(|| InputError::new(out.display(), "no shard is given"))?;
    for (shard, other) in shards.iter().zip(&plans) {
        let seeds = || (other.design.seeds != plan.design.seeds).then(|| "the seeds differ".into());
        if let Some(difference) = plan.difference(other).or_else(seeds) {
            let problem = format!("holds another sweep than {}: {difference}", shards[0].display());
            return Err(InputError::new(shard.display(), problem).into());
        }
    }
    let folder = Folder::claim(out, plan)?;
    for shard in shards {
        folder.take_runs_of(shard)?;
    }
    let results = folder.results();
    if results.finished() > 0 {
        folder.write(&results)?;
    }
    folder.tidy();
    Ok(results)
}
