//! Which runs a sweep consists of, and `plan.json`, by which a folder knows its sweep.

use std::collections::BTreeMap;
use std::path::Path;

use kwatt_formats::InputError;
use kwatt_formats::stored::check_format;
use kwatt_formats::text::read_to_string;
use kwatt_report::words::printable;
use serde::{Deserialize, Serialize};

use super::PLAN;

const SCHEMA: &str = "kwatt.sweep-plan/v1";
pub(super) const MOST_RUNS: usize = 100_000;
/// A folder's name shows so much of its cell's labels. Its number keeps it apart from the others.
const LONGEST_SLUG: usize = 60;

/// The cells and seeds of a sweep. The first cell is the reference.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Design {
    /// The file, for messages. Its name is no part of the sweep.
    #[serde(skip)]
    pub(super) source: String,
    pub(super) axes: Vec<String>,
    pub(super) seeds: Vec<u64>,
    pub(super) cells: Vec<Cell>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Cell {
    /// Its value on each axis.
    pub(super) labels: Vec<String>,
    #[serde(flatten)]
    pub(super) recipe: Recipe,
}

/// How the runs of a cell are made, but for their seed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// The arguments of `kwatt run`.
    pub run: Vec<String>,
    /// Those of `kwatt gen`, if each run has a trace of its own.
    #[serde(rename = "gen")]
    pub generator: Option<Vec<String>>,
    /// These beat the environment's. An empty value unsets one.
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct RunId {
    pub(super) cell: usize,
    pub(super) seed: u64,
}

impl Design {
    /// All seeds of the first cell, then those of the next.
    pub(super) fn runs(&self) -> impl Iterator<Item = RunId> {
        let of_cell = |cell| self.seeds.iter().map(move |seed| RunId { cell, seed: *seed });
        (0..self.cells.len()).flat_map(of_cell)
    }

    pub(super) fn cell_name(&self, cell: usize) -> String {
        let values = self.axes.iter().zip(&self.cells[cell].labels);
        let values: Vec<_> = values.map(|(axis, label)| format!("{axis}={label}")).collect();
        if values.is_empty() { "base".into() } else { printable(&values.join(" ")) }
    }

    pub(super) fn run_name(&self, run: RunId) -> String {
        format!("{} seed={}", self.cell_name(run.cell), run.seed)
    }

    /// Within the sweep's folder. Labels may hold anything, so only their plain characters are used.
    pub(super) fn cell_folder(&self, cell: usize) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '.';
        let words = self.cells[cell].labels.iter().flat_map(|label| label.split(|c| !is_plain(c)));
        let mut slug: String = words.filter(|it| !it.is_empty()).flat_map(|it| ["-", it]).collect();
        slug.truncate(LONGEST_SLUG);
        let digits = (self.cells.len() - 1).to_string().len();
        format!("runs/{cell:0digits$}{slug}")
    }

    pub(super) fn run_folder(&self, run: RunId) -> String {
        format!("{}/seed-{}", self.cell_folder(run.cell), run.seed)
    }
}

/// A design, and all else that shapes its results.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    schema: String,
    version: String,
    #[serde(flatten)]
    pub(super) design: Design,
    /// The SHA-256 of each file and variable.
    inputs: BTreeMap<String, String>,
}

impl Plan {
    pub(super) fn new(design: Design, inputs: BTreeMap<String, String>) -> Self {
        Self { schema: SCHEMA.into(), version: env!("CARGO_PKG_VERSION").into(), design, inputs }
    }

    pub(super) fn read(folder: &Path) -> Result<Self, InputError> {
        let path = folder.join(PLAN);
        if !path.exists() {
            let problem = format!("has no {PLAN}, expected the --out folder of a sweep");
            return Err(InputError::new(folder.display(), problem));
        }
        let json = read_to_string(&path)?;
        check_format(&path, json.as_bytes(), SCHEMA)?;
        let plan: Self =
            serde_json::from_str(&json).map_err(|error| InputError::new(path.display(), error))?;
        let Design { axes, seeds, cells, .. } = &plan.design;
        let is_labelled = cells.iter().all(|cell| cell.labels.len() == axes.len());
        if !(1..=MOST_RUNS).contains(&(seeds.len() * cells.len())) || !is_labelled {
            let problem = "is damaged, expected seeds, and cells with a label for each axis";
            return Err(InputError::new(path.display(), problem));
        }
        Ok(plan)
    }

    /// Why the runs of `other` will not do for this plan. Other seeds are no reason.
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        let (ours, theirs) = (&self.design, &other.design);
        if self.version != other.version {
            return Some(format!("it was made by kwatt {}", printable(&other.version)));
        }
        let labels = |it: &Design| it.cells.iter().map(|it| it.labels.clone()).collect::<Vec<_>>();
        if ours.axes != theirs.axes || labels(ours) != labels(theirs) {
            return Some("the grid differs".into());
        }
        if let Some(cell) = ours.cells.iter().zip(&theirs.cells).position(|(a, b)| a != b) {
            return Some(format!("the flags of {} differ", ours.cell_name(cell)));
        }
        let mut names = self.inputs.keys().chain(other.inputs.keys());
        let changed = names.find(|name| self.inputs.get(*name) != other.inputs.get(*name));
        changed.map(|name| format!("{} has changed", printable(name)))
    }
}
