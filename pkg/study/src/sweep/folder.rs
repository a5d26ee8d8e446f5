//! The folder of a sweep.
//!
//! Several processes may work in it at once, without locks: shards share no run, each file appears
//! only when whole, and what two of them both write has the same bytes.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use kwatt_formats::InputError;
use kwatt_report::{
    ReportError, Summary, names, remove_abandoned_drafts, remove_if_present, replace_file_with,
};

use super::Results;
use super::plan::{Plan, RunId};
use crate::{StudyError, write_file, write_json};

pub(crate) const PLAN: &str = "plan.json";
const CELLS: &str = "sweep.csv";
const RUNS: &str = "runs.csv";
const JSON: &str = "sweep.json";
const TABLES: [&str; 4] = [JSON, CELLS, RUNS, names::PAGE];

pub(super) struct Folder<'a> {
    path: &'a Path,
    plan: &'a Plan,
}

impl<'a> Folder<'a> {
    /// Opens the folder of this plan, or makes it one. Nothing of other results is ever replaced.
    pub(super) fn claim(path: &'a Path, plan: &'a Plan) -> Result<Self, StudyError> {
        let refuse = |problem: String| {
            Err(InputError::new(path.display(), problem + "; choose another --out").into())
        };
        // Looked for before the plan, which another shard may be writing and then following up.
        let mut names = TABLES.into_iter().chain(["runs", names::SUMMARY]);
        let taken = names.find(|name| path.join(name).exists());
        if path.join(PLAN).exists() {
            let earlier = Plan::read(path)?;
            if let Some(difference) = plan.difference(&earlier) {
                return refuse(format!("holds another sweep: {difference}"));
            }
            if earlier.design.seeds == plan.design.seeds {
                return Ok(Self { path, plan });
            }
            TABLES.iter().try_for_each(|name| remove_if_present(&path.join(name)))?;
        } else if let Some(name) = taken {
            return refuse(format!("has {name} but no {PLAN}, so it holds something else"));
        }
        write_json(&path.join(PLAN), plan)?;
        Ok(Self { path, plan })
    }

    /// Whether a run is done. One whose summary is damaged is not.
    pub(super) fn has(&self, run: RunId, with_files: bool) -> bool {
        let place = self.place(run);
        Summary::read(&place).is_ok() && (!with_files || place.join(names::JOBS).exists())
    }

    /// The folder of a run, without what a kill has left there.
    pub(super) fn prepare(&self, run: RunId) -> Result<PathBuf, ReportError> {
        let place = self.place(run);
        fs::create_dir_all(&place).map_err(ReportError::writing(&place))?;
        remove_abandoned_drafts(&place);
        Ok(place)
    }

    /// Marks a run as done.
    pub(super) fn seal(&self, run: RunId, summary: &Summary) -> Result<(), ReportError> {
        write_json(&self.place(run).join(names::SUMMARY), summary)
    }

    /// Marks a run as not done.
    pub(super) fn disown(&self, run: RunId) -> Result<(), ReportError> {
        remove_if_present(&self.place(run).join(names::SUMMARY))
    }

    /// Copies each run of which another folder of this plan has more.
    pub(super) fn take_runs_of(&self, path: &Path) -> Result<(), StudyError> {
        let other = Folder { path, plan: self.plan };
        let is_better =
            |run| [false, true].iter().any(|it| other.has(run, *it) && !self.has(run, *it));
        for run in self.plan.design.runs().filter(|run| is_better(*run)) {
            let (from, to) = (other.place(run), self.prepare(run)?);
            let unreadable = |path: &Path, error| InputError::new(path.display(), error);
            let entries = fs::read_dir(&from).and_then(|it| it.collect::<Result<Vec<_>, _>>());
            let mut files: Vec<_> = (entries.map_err(|error| unreadable(&from, error))?.iter())
                .map(fs::DirEntry::file_name)
                .filter(|name| !name.as_encoded_bytes().starts_with(b"."))
                .filter(|name| from.join(name).is_file())
                .collect();
            files.sort_by_key(|name| name == names::SUMMARY);
            self.disown(run)?;
            for name in files {
                let (original, copy) = (from.join(&name), to.join(name));
                let mut content = File::open(&original).map_err(|it| unreadable(&original, it))?;
                replace_file_with(&copy, |file| io::copy(&mut content, file))
                    .map_err(ReportError::writing(&copy))?;
            }
        }
        Ok(())
    }

    pub(super) fn results(&self) -> Results {
        let design = &self.plan.design;
        let summaries = design.runs().map(|run| Summary::read(&self.place(run)).ok());
        Results::new(design.clone(), summaries.collect())
    }

    /// Writes the tables and the page, and `sweep.json` last.
    pub(super) fn write(&self, results: &Results) -> Result<(), ReportError> {
        write_file(&self.path.join(CELLS), &results.cells_csv())?;
        write_file(&self.path.join(RUNS), &results.runs_csv())?;
        write_file(&self.path.join(names::PAGE), results.page().as_bytes())?;
        write_json(&self.path.join(JSON), &results.json())
    }

    /// Removes the tables that a kill has left half written.
    pub(super) fn tidy(&self) {
        remove_abandoned_drafts(self.path);
    }

    fn place(&self, run: RunId) -> PathBuf {
        self.path.join(self.plan.design.run_folder(run))
    }
}
