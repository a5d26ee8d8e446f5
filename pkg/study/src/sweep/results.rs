//! What the runs of a sweep come to.

use std::collections::BTreeMap;
use std::fmt;

use kwatt_model::names::{counted, grouped};
use kwatt_page::{Estimate, Figure, SweepRow, sweep_page};
use kwatt_report::Summary;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Design, notes};
use crate::table::{COLUMNS, Row, Table, csv, figures_of};

const SCHEMA: &str = "kwatt.sweep/v1";
const CELL_COLUMNS: [&str; 2] = ["folder", "runs"];
const RUN_COLUMNS: [&str; 2] = ["folder", "seed"];
const SUFFIXES: [&str; 4] = ["_mean", "_ci95", "_change_pct", "_change_pct_ci95"];

/// Whether the tables have a column of their own with this name.
pub(super) fn is_column(name: &str) -> bool {
    let mut suffixes = COLUMNS.iter().filter_map(|(_, figure, _)| name.strip_prefix(figure));
    CELL_COLUMNS.contains(&name)
        || RUN_COLUMNS.contains(&name)
        || suffixes.any(|suffix| suffix.is_empty() || SUFFIXES.contains(&suffix))
}

/// The runs of a sweep that have finished. It displays as a table.
#[derive(Debug)]
pub struct Results {
    design: Design,
    /// In the order of [`Design::runs`].
    summaries: Vec<Option<Summary>>,
}

/// `sweep.json`.
#[derive(Serialize)]
struct Document<'a> {
    schema: &'static str,
    axes: &'a [String],
    seeds: &'a [u64],
    cells: Vec<Value>,
    missing: Vec<String>,
    warnings: Vec<String>,
}

impl Results {
    pub(super) fn new(design: Design, summaries: Vec<Option<Summary>>) -> Self {
        Self { design, summaries }
    }

    /// How many runs the sweep has.
    pub fn total(&self) -> usize {
        self.summaries.len()
    }

    /// How many of them have finished.
    pub fn finished(&self) -> usize {
        self.summaries.iter().flatten().count()
    }

    /// The names of the others.
    pub fn missing(&self) -> Vec<String> {
        let missing = self.design.runs().zip(&self.summaries).filter(|(_, it)| it.is_none());
        missing.map(|(run, _)| self.design.run_name(run)).collect()
    }

    /// What a reader of the figures should know.
    pub fn warnings(&self) -> Vec<String> {
        let (missing, total) = (self.total() - self.finished(), self.total());
        let partial = format!("the means leave out {missing} of {total} runs, which are missing");
        let notes = notes::of(&self.design, &self.table());
        (missing > 0).then_some(partial).into_iter().chain(notes).collect()
    }

    pub(super) fn cells_csv(&self) -> Vec<u8> {
        let table = self.table();
        let texts: Vec<_> = (table.rows.iter().enumerate())
            .map(|(cell, row)| [self.design.cell_folder(cell), row.finished().to_string()])
            .collect();
        let rows = table.rows.iter().zip(&texts).enumerate().map(|(cell, (row, texts))| {
            let estimates =
                COLUMNS.iter().flat_map(|(it, ..)| [row.mean(*it), table.change(cell, *it)]);
            let numbers =
                estimates.flat_map(|it| [it.map(|it| it.mean), it.and_then(|it| it.margin)]);
            (labelled(row, texts), numbers.collect())
        });
        csv(&[&table.axes[..], &CELL_COLUMNS].concat(), &SUFFIXES, rows)
    }

    pub(super) fn runs_csv(&self) -> Vec<u8> {
        let table = self.table();
        let runs: Vec<_> = (self.design.runs().zip(&self.summaries))
            .map(|(run, it)| (run.cell, [self.design.run_folder(run), run.seed.to_string()], it))
            .collect();
        let rows = runs.iter().filter_map(|(cell, texts, summary)| {
            Some((labelled(&table.rows[*cell], texts), figures_of(summary.as_ref()?).to_vec()))
        });
        csv(&[&table.axes[..], &RUN_COLUMNS].concat(), &[""], rows)
    }

    pub(super) fn json(&self) -> impl Serialize {
        let table = self.table();
        let by_name = |estimate: &dyn Fn(Figure) -> Option<Estimate>| {
            let known = COLUMNS.iter().filter_map(|(it, name, _)| Some((*name, estimate(*it)?)));
            let pairs = known.map(|(name, it)| (name, json!({"mean": it.mean, "ci95": it.margin})));
            pairs.collect::<BTreeMap<_, _>>()
        };
        let cells = table.rows.iter().enumerate().map(|(cell, row)| {
            json!({
                "values": table.axes.iter().zip(&row.labels).collect::<BTreeMap<_, _>>(),
                "folder": self.design.cell_folder(cell),
                "runs": row.finished(),
                "figures": by_name(&|figure| row.mean(figure)),
                "change_pct": by_name(&|figure| table.change(cell, figure)),
            })
        });
        Document {
            schema: SCHEMA,
            axes: &self.design.axes,
            seeds: &self.design.seeds,
            cells: cells.collect(),
            missing: self.missing(),
            warnings: self.warnings(),
        }
    }

    pub(super) fn page(&self) -> String {
        let Design { axes, cells, .. } = &self.design;
        let rows: Vec<_> = (self.table().rows.iter().zip(cells))
            .map(|(row, cell)| SweepRow {
                label: if axes.is_empty() { "base".into() } else { cell.labels.join(", ") },
                parameters: axes.iter().cloned().zip(cell.labels.iter().cloned()).collect(),
                seeds: row.finished(),
                figures: Figure::all().filter_map(|it| Some((it, row.mean(it)?))).collect(),
            })
            .collect();
        let title =
            if axes.is_empty() { "Sweep".into() } else { format!("Sweep of {}", axes.join(", ")) };
        sweep_page(&title, &rows, &self.warnings())
    }

    fn table(&self) -> Table<'_> {
        let Design { axes, seeds, cells, .. } = &self.design;
        let rows = cells.iter().zip(self.summaries.chunks(seeds.len())).map(|(cell, runs)| Row {
            labels: cell.labels.iter().map(String::as_str).collect(),
            runs: runs.iter().map(Option::as_ref).collect(),
        });
        Table { axes: axes.iter().map(String::as_str).collect(), rows: rows.collect() }
    }
}

fn labelled<'a>(row: &Row<'a>, texts: &'a [String]) -> Vec<&'a str> {
    row.labels.iter().copied().chain(texts.iter().map(String::as_str)).collect()
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Design { seeds, cells, .. } = &self.design;
        write!(f, "{}", counted(cells.len() as u64, "cell"))?;
        if seeds.len() > 1 {
            write!(f, ", as means of {} seeds with 95 % intervals", grouped(seeds.len() as u64))?;
        }
        if cells.len() > 1 {
            write!(f, "; changes are against the first")?;
        }
        write!(f, "\n\n{}", self.table())
    }
}
