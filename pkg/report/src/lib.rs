//! Result files and printed summaries.
//!
//! A [`Recorder`] watches a run and writes `jobs.csv`, `timeseries.csv`, `nodes.csv` and
//! `summary.json`. This crate simulates nothing and reads no input. Nothing that it writes depends
//! on the wall clock, so equal runs give equal bytes.

mod jobs;
mod nodes;
mod output;
mod print;
mod recorder;
mod row;
mod samples;
mod statistics;
mod summary;
mod timeseries;

pub use output::{ReportError, replace_file};
pub use print::comparison;
pub use recorder::Recorder;
pub use samples::Samples;
pub use summary::{Energy, Input, JobCounts, RunSettings, Summary, WorkDone};
pub use timeseries::{TIMESERIES_HEADER, TimeseriesRow};
