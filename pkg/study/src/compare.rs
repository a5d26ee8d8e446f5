//! Finished runs side by side.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use kwatt_formats::InputError;
use kwatt_formats::table::{self, Precision};
use kwatt_model::Span;
use kwatt_page::{ComparedRun, comparison_page};
use kwatt_report::words::printable;
use kwatt_report::{Summary, check_replaceable, names, remove_abandoned_drafts};

use crate::differences::{differences, warning};
use crate::sweep::PLAN;
use crate::table::{COLUMNS, Row, Table, csv};
use crate::{StudyError, write_file};

const CHANGE: &str = "_change_pct";
const TABLE: &str = "comparison.csv";

/// Named runs, of which the first is the reference. It displays as a table.
#[derive(Debug, Default)]
pub struct Comparison {
    runs: Vec<Run>,
}

#[derive(Debug)]
struct Run {
    name: String,
    summary: Summary,
    folder: PathBuf,
    /// Stands for the ids and submit times of its jobs, if they are known.
    arrivals: Option<u64>,
}

impl Comparison {
    /// The runs whose results are in these folders, each named by its path.
    pub fn read(folders: &[PathBuf]) -> Result<Self, InputError> {
        let read = |folder: &PathBuf| {
            Ok(Run {
                name: folder.components().as_path().display().to_string(),
                summary: Summary::read(folder)?,
                arrivals: arrivals(&folder.join(names::JOBS))?,
                folder: folder.clone(),
            })
        };
        Ok(Self { runs: folders.iter().map(read).collect::<Result<_, _>>()? })
    }

    /// Adds a run that has just been made. The page looks for its time series in `folder`.
    pub fn add(&mut self, name: &str, summary: Summary, folder: PathBuf) {
        self.runs.push(Run { name: name.into(), summary, folder, arrivals: None });
    }

    /// One for each run that did not do the reference's work on the reference's cluster.
    pub fn warnings(&self) -> Vec<String> {
        let Some((reference, others)) = self.runs.split_first() else { return Vec::new() };
        let warn = |run: &Run| {
            let mut found = differences(&reference.summary, &run.summary);
            let are_as_many = reference.summary.jobs.total == run.summary.jobs.total;
            if are_as_many && reference.arrivals.zip(run.arrivals).is_some_and(|(a, b)| a != b) {
                found.insert(0, "other jobs or submit times".into());
            }
            warning(&printable(&run.name), &printable(&reference.name), &found)
        };
        others.iter().filter_map(warn).collect()
    }

    /// Writes `comparison.csv` and `report.html` into `out`.
    ///
    /// # Errors
    ///
    /// Also if [`Comparison::check_folder`] refuses `out`.
    pub fn write(&self, out: &Path) -> Result<(), StudyError> {
        Self::check_folder(out)?;
        let runs: Vec<_> = (self.runs.iter())
            .map(|Run { name, summary, folder, .. }| ComparedRun { name, summary, folder })
            .collect();
        let page = comparison_page(&runs, &self.warnings())?;
        let table = self.table();
        let rows = self.runs.iter().enumerate().map(|(row, run)| {
            let numbers = COLUMNS.iter().flat_map(|(figure, ..)| {
                [figure.of(&run.summary), table.change(row, *figure).map(|change| change.mean)]
            });
            (vec![run.name.as_str()], numbers.collect())
        });
        remove_abandoned_drafts(out);
        write_file(&out.join(TABLE), &csv(&table.axes, &["", CHANGE], rows))?;
        Ok(write_file(&out.join(names::PAGE), page.as_bytes())?)
    }

    /// Refuses a folder in which a file of a run, a sweep or the user would be lost.
    pub fn check_folder(out: &Path) -> Result<(), InputError> {
        if [names::SUMMARY, PLAN].iter().any(|name| out.join(name).exists()) {
            let problem = "holds a run or a sweep, expected a folder of its own for the comparison";
            return Err(InputError::new(out.display(), problem));
        }
        check_replaceable(&out.join(TABLE), CHANGE)?;
        check_replaceable(&out.join(names::PAGE), "<title>kwatt")
    }

    fn table(&self) -> Table<'_> {
        let rows = (self.runs.iter())
            .map(|run| Row { labels: vec![&run.name], runs: vec![Some(&run.summary)] });
        Table { axes: vec!["run"], rows: rows.collect() }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}

/// A sum of hashes, because the order of the rows depends on the policy. `None` without the file.
fn arrivals(path: &Path) -> Result<Option<u64>, InputError> {
    const ID: &[&str] = &["job_id"];
    if path.try_exists().is_ok_and(|exists| !exists) {
        return Ok(None);
    }
    let mut table = table::Table::open(path, ID)?;
    let (id, submit) = (table.required_column(ID)?, table.required_column(&["submission_time"])?);
    let mut sum = 0_u64;
    while table.advance()? {
        let time = table.number(submit, Precision::Fractional)?.and_then(Span::try_from_secs);
        let mut hasher = DefaultHasher::new();
        (table.text(id), time.ok_or_else(|| table.bad_cell(submit, "seconds"))?).hash(&mut hasher);
        sum = sum.wrapping_add(hasher.finish());
    }
    Ok(Some(sum))
}
