//! The flags that only DR_EVT has: its ways of naming traces, its two tables, and its tuning.

use std::path::PathBuf;

use anyhow::Result;
use kwatt_formats::trace;
use kwatt_report::drevt::{Layout, Tables};

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "DR_EVT")]
pub(super) struct DrEvtArgs {
    #[arg(long, hide = true, conflicts_with_all = ["traces", "infile_list"])]
    infile: Option<PathBuf>,
    /// Read the traces that this file names, one a line
    #[arg(long, alias = "infile_list", value_name = "FILE", conflicts_with = "traces")]
    infile_list: Option<PathBuf>,
    /// Write DR_EVT's schedule table, which --replay reads; --out is then optional
    #[arg(long, value_name = "FILE")]
    outfile: Option<PathBuf>,
    /// Write its table of free nodes [default: beside --outfile, as NAME_resources.csv]
    #[arg(long, alias = "resource_trace", value_name = "FILE")]
    resource_trace: Option<PathBuf>,
    /// Give milliseconds in both tables
    #[arg(long, alias = "msec_output")]
    msec_output: bool,

    #[arg(long = "queue_impl", hide = true)]
    queue_impl: Option<String>,
    #[arg(long = "block_size", hide = true)]
    block_size: Option<String>,
    #[arg(long = "wait_queue_capacity", hide = true)]
    wait_queue_capacity: Option<String>,
    #[arg(long = "wait_queue_overflow", hide = true)]
    wait_queue_overflow: Option<String>,
    #[arg(long = "job_store_capacity", hide = true)]
    job_store_capacity: Option<String>,
    #[arg(long = "job_store_overflow", hide = true)]
    job_store_overflow: Option<String>,
    #[arg(long = "resource_history_capacity", hide = true)]
    resource_history_capacity: Option<String>,
}

impl DrEvtArgs {
    /// The traces, if these flags name them.
    pub(super) fn traces(&self) -> Result<Option<Vec<PathBuf>>> {
        let listed = self.infile_list.as_deref().map(trace::listed).transpose()?;
        Ok(listed.or_else(|| self.infile.clone().map(|only| vec![only])))
    }

    /// Where the tables go, if any is asked for.
    pub(super) fn layout(&self, queue_column: Option<&'static str>) -> Option<Layout> {
        let beside = || self.outfile.as_deref().map(Tables::resources_beside);
        let resources = self.resource_trace.clone().or_else(beside)?;
        let (schedule, milliseconds) = (self.outfile.clone(), self.msec_output);
        Some(Layout { schedule, resources, queue_column, milliseconds })
    }

    /// Flags, and whether each is given although it changes nothing.
    pub(super) fn idle_flags(&self) -> [(&'static str, bool); 8] {
        let has_tables = self.outfile.is_some() || self.resource_trace.is_some();
        [
            ("--msec-output", self.msec_output && !has_tables),
            ("--queue_impl", self.queue_impl.is_some()),
            ("--block_size", self.block_size.is_some()),
            ("--wait_queue_capacity", self.wait_queue_capacity.is_some()),
            ("--wait_queue_overflow", self.wait_queue_overflow.is_some()),
            ("--job_store_capacity", self.job_store_capacity.is_some()),
            ("--job_store_overflow", self.job_store_overflow.is_some()),
            ("--resource_history_capacity", self.resource_history_capacity.is_some()),
        ]
    }
}
