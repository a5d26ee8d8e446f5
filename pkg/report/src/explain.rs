//! A job's story, told from a result folder.

mod job;
mod story;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use kwatt_formats::{InputError, excerpt};
use kwatt_model::names::counted;

use crate::Clock;
use crate::output::names;
use crate::stored::read_summary;
use crate::words::{columns, duration, printable, watt_hours};
use job::JobRow;
use story::Telling;
use table::Table;

/// An id that Slurm has reused or requeued has several stories, and an array many tasks.
const MOST_SHOWN: usize = 1_000;

/// Tells what became of job `id` in the run whose results are in `folder`. The id of an array or of
/// a heterogeneous job gives a list of its parts.
///
/// # Errors
///
/// If the folder holds no results that this release can read, or no such job.
pub fn explain(folder: &Path, id: &str) -> Result<String, InputError> {
    let summary = read_summary(folder)?;
    let first_submit_s = summary["first_submit_s"].as_f64().unwrap_or_default();
    let clock = Clock::new(summary["settings"]["timezone"].as_str(), first_submit_s)
        .map_err(|problem| InputError::new(folder.join(names::SUMMARY).display(), problem))?;

    let mut table = Table::open(&folder.join(names::JOBS), job::NEEDED_COLUMNS)?;
    let (mut jobs, mut parts, mut example) = (Found::default(), Found::default(), None);
    while table.advance()? {
        let found = table.text("job_id");
        example.get_or_insert_with(|| excerpt(&found));
        match found.strip_prefix(id).map(str::as_bytes) {
            // Earlier attempts that a dump records are jobs such as `7#1`.
            Some([] | [b'#', b'0'..=b'9', ..]) => jobs.add(&table)?,
            Some([b'_' | b'+', b'0'..=b'9' | b'[', ..]) => parts.add(&table)?,
            _ => {}
        }
    }
    if jobs.total > 0 {
        let nodes = &read_node_names(folder)?;
        let [has_carbon, has_price] = ["carbon_g", "cost"].map(|key| summary[key].is_number());
        let tell = |job| Telling { job, nodes, clock: &clock, has_carbon, has_price }.to_string();
        Ok(jobs.shown.iter().map(tell).collect::<Vec<_>>().join("\n") + &jobs.rest())
    } else if parts.total > 0 {
        Ok(list_of_parts(id, parts, &clock))
    } else {
        let hint = example.map_or_else(
            || "the run had no jobs".to_owned(),
            |example| format!("expected a job_id of this table, such as {example}"),
        );
        let problem = format!("there is no job {}: {hint}", excerpt(id));
        Err(InputError::new(folder.join(names::JOBS).display(), problem))
    }
}

fn read_node_names(folder: &Path) -> Result<BTreeMap<u32, String>, InputError> {
    let mut table = Table::open(&folder.join(names::NODES), &["node_id", "node"])?;
    let mut nodes = BTreeMap::new();
    while table.advance()? {
        let id = table.required("node_id", "a node's number", |cell| cell.parse().ok())?;
        nodes.insert(id, printable(&table.text("node")));
    }
    Ok(nodes)
}

#[derive(Default)]
struct Found {
    shown: Vec<JobRow>,
    total: u64,
}

impl Found {
    fn add(&mut self, table: &Table) -> Result<(), InputError> {
        self.total += 1;
        if self.shown.len() < MOST_SHOWN {
            self.shown.push(JobRow::read(table)?);
        }
        Ok(())
    }

    fn rest(&self) -> String {
        match self.total - self.shown.len() as u64 {
            0 => String::new(),
            more => format!("jobs.csv has {}\n", counted(more, "more row")),
        }
    }
}

fn list_of_parts(id: &str, mut parts: Found, clock: &Clock) -> String {
    // The ids differ only in a number at their end.
    parts.shown.sort_by(|a, b| (a.id.len(), &a.id).cmp(&(b.id.len(), &b.id)));
    let row = |job: &JobRow| {
        let mut cells = vec![job.id.clone(), job.state.clone()];
        cells.extend(job.run.iter().flat_map(|run| {
            [
                clock.instant(run.start),
                duration((run.start - job.submit).as_secs()),
                duration((run.end - run.start).as_secs()),
                watt_hours(job.energy.0),
            ]
        }));
        cells
    };
    let header = ["job", "state", "started", "waited", "ran", "energy"];
    format!(
        "Job {} has {}. Each has a story under its own id.\n\n{}\n{}",
        printable(id),
        counted(parts.total, "task"),
        columns(&header, 2, parts.shown.iter().map(row)),
        parts.rest()
    )
}
