//! `kwatt run`: one standalone run.
//!
//! Flags and variables become a [`Plan`], which holds all that shapes a result. Executing a plan
//! prints nothing but what its flags ask for, and can be done any number of times.

mod args;
mod batsim;
mod batsim_tables;
mod caps;
mod cluster;
mod commentary;
mod config;
mod control;
mod dr_evt;
mod execute;
mod extender;
mod governor;
mod memory;
mod outputs;
mod plan;
mod policy;
mod power_term;
mod responses;
mod sampling;
mod settings;
mod shutdown;
mod slurm;
mod supply;
pub(crate) mod unattended;
mod values;
mod watchers;
mod workload;

use std::fmt::Write;

use anyhow::Result;
use kwatt_formats::Variables;
use kwatt_formats::text::with_opened_files;
use kwatt_report::{check_result_folder, shares_table};

use crate::console;
pub(crate) use args::RunArgs;
pub(crate) use cluster::numbered;
use execute::Finished;
use plan::Plan;
pub(crate) use watchers::Watchers;

pub(crate) fn run(args: &RunArgs, variables: &Variables) -> Result<()> {
    let (merged, config) = with_opened_files(|| args.config.merged());
    let merged = merged?;
    let args = merged.as_ref().unwrap_or(args);
    if let Some(share) = args.check_memory_pressure {
        memory::watch(share)?;
    }
    let (traces, list) = with_opened_files(|| args.traces());
    let traces = traces?;
    let interrupts = args.control.catch_signals(&traces)?;
    let (plan, inputs) = with_opened_files(|| Plan::new(args, &traces, variables));
    let plan = plan?;
    plan.check_outputs([&config, &list, &inputs].into_iter().flatten().chain(&traces))?;
    // The server leaves files in its debug folder that every start replaces.
    if let Some(out) = args.out.as_ref().filter(|it| **it != kwatt_api::debug_folder(variables)) {
        check_result_folder(out)?;
    }
    // These come first, so that nobody waits for a run on input that was misread.
    plan.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let Finished { summary, shares } = plan.execute(&interrupts)?;
    let new_warnings = summary.warnings.iter().filter(|warning| !plan.warnings.contains(warning));
    new_warnings.for_each(|warning| tracing::warn!("{warning}"));

    let mut text = summary.to_string();
    let tables = plan.tables.iter().flat_map(|at| at.schedule.iter().chain([&at.resources]));
    for path in args.out.iter().chain(tables) {
        writeln!(text, "Results    {}", path.display())?;
    }
    if let Some(out) = args.out.as_ref().filter(|_| !args.no_report) {
        writeln!(text, "Report     {}", out.join(kwatt_report::names::PAGE).display())?;
    }
    if !shares.is_empty() {
        writeln!(text, "\n{}", shares_table(&shares).trim_end())?;
    }
    console::print(text)
}
