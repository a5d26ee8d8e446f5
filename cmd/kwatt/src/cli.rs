//! The commands. Each one's flags live beside the code that acts on them.

#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use crate::{
    calibrate, cluster, compare, demo, exec, explain, generate, help_files, run, scenario, serve,
    spec, sweep,
};

/// These stand in for programs in Go, whose flags have one dash.
const WITH_ONE_DASH: [&str; 3] = ["calibrate", "gen", "spec"];

/// What does a scheduling or power policy cost, in joules and in waiting?
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Without a command, SIM_* variables choose the mode: SIM_STANDALONE=true replays a \
                  trace, and\nany other, or running inside a pod, serves.\n\n\
                  The exit status is 0 when done, 1 after bad input or a failed check, and 2 for \
                  wrong usage.\nThe help of gen, exec and scenario says how theirs differ.\n\n\
                  Examples:\n  \
                  kwatt demo\n  \
                  kwatt run log.swf --cpu-cap 70% --out capped\n  \
                  kwatt cluster up --speed 60"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Compare several policies on a bundled workload
    Demo(demo::DemoArgs),
    /// Replay a trace in virtual time
    Run(Box<run::RunArgs>),
    /// Show finished runs side by side
    Compare(compare::CompareArgs),
    /// Run a grid of settings for several seeds, on all cores
    Sweep(sweep::SweepArgs),
    /// Tell why a job of a finished run waited, and what it drew
    Explain(explain::ExplainArgs),
    /// Write a synthetic pod trace
    Gen(Box<generate::GenArgs>),
    /// Give fake Kubernetes Nodes power, caps and heat, and serve them over HTTP
    Serve(serve::ServeArgs),
    /// Run a real Kubernetes control plane with simulated nodes on this machine
    #[command(subcommand)]
    Cluster(cluster::ClusterCommand),
    /// Run a program as if on an emulated node, with that node's /sys, GPU tools and NVML
    Exec(exec::ExecArgs),
    /// Play a workload, and check what a policy must do with it
    #[command(subcommand)]
    Scenario(scenario::ScenarioCommand),
    /// Check a cluster file, or show the Nodes that it describes
    #[command(subcommand)]
    Spec(spec::SpecCommand),
    /// Measure a node, and fit a hardware profile to measurements
    #[command(subcommand)]
    Calibrate(calibrate::CalibrateCommand),
    /// Print a script that completes commands and flags in a shell
    Completions(help_files::CompletionsArgs),
    /// Write a man page for each command
    Man(help_files::ManArgs),
}

/// The command that a whole command line names, if any.
pub(crate) fn parse(
    words: impl IntoIterator<Item = OsString>,
) -> Result<Option<Command>, clap::Error> {
    let mut words = Vec::from_iter(words);
    if words.get(1).is_some_and(|command| WITH_ONE_DASH.iter().any(|it| command == it)) {
        for word in words[2..].iter_mut().take_while(|word| *word != "--") {
            // Neither `-`, nor a negative number, nor a flag of one letter.
            if let [b'-', b'a'..=b'z', b'a'..=b'z', ..] = word.as_encoded_bytes() {
                *word = ["-".as_ref(), word.as_os_str()].into_iter().collect();
            }
        }
    }
    Cli::try_parse_from(words).map(|cli| cli.command)
}
