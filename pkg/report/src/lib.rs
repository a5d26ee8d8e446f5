//! Result files and printed summaries.
//!
//! A [`Recorder`] watches a run and writes `jobs.csv`, `timeseries.csv`, `nodes.csv`, `summary.json`
//! and, for some runs, `shares.csv`, `jobs.parquet` and Batsim's tables. [`explain()`] tells a job's
//! story from them.
//!
//! This crate simulates nothing, and reads only what it has written. Nothing that it writes depends
//! on the wall clock, so equal runs give equal bytes.

mod batsim;
mod clock;
pub mod drevt;
mod explain;
mod fidelity;
mod jobs;
mod nodes;
mod output;
mod ownership;
mod parquet;
mod print;
mod ran;
mod recorder;
mod row;
mod samples;
mod settings;
mod shares;
mod spool;
mod statistics;
mod stored;
mod summary;
#[cfg(test)]
mod testing;
mod timeseries;
pub mod words;

pub use batsim::{BatsimFigures, schedule_path};
pub use clock::Clock;
pub use explain::explain;
pub use fidelity::{Agreement, Fidelity, Trimmed, Waiting};
pub use output::{
    ReportError, names, remove_abandoned_drafts, remove_if_present, replace_file, replace_file_with,
};
pub use ownership::{check_replaceable, check_result_folder};
pub use ran::Timing;
pub use recorder::{Recorder, RecorderState};
pub use row::push_csv_row;
pub use samples::Samples;
pub use settings::RunSettings;
pub use shares::shares_table;
pub use summary::{
    Disruptions, Energy, Input, JobCounts, NodeTimes, Overdraft, PowerSources, Summary, WorkDone,
};
pub use timeseries::{MOST_TIMESERIES_ROWS, TIMESERIES_HEADER, TimeseriesRow};
