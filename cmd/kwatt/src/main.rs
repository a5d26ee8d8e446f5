//! The `kwatt` command: flags and `SIM_*` variables become typed settings, then one call is made.

mod calibrate;
mod cluster;
mod compare;
mod console;
mod demo;
mod exec;
mod explain;
mod flags;
mod generate;
mod power;
mod run;
mod scenario;
mod serve;
mod spec;
mod sweep;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser, Subcommand};
use kwatt_formats::Variables;

use console::LogStyle;

/// What does a scheduling or power policy cost, in joules and in waiting?
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Without a command, SIM_* variables choose the mode: SIM_STANDALONE=true replays a \
                  trace, and\nany other, or running inside a pod, serves.\n\nExample:\n  kwatt demo"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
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
}

fn main() -> ExitCode {
    if let Some(exit) = kwatt_smi::run_if_invoked_as_tool() {
        return exit;
    }
    let command = Cli::parse_from(generate::with_two_dashes(std::env::args_os())).command;
    let is_gen = matches!(command, Some(Command::Gen(_)));
    let is_scenario = matches!(command, Some(Command::Scenario(_)));
    let variables = std::env::vars_os()
        .map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        })
        .collect();
    match execute(command, &variables) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_scenario => scenario::exit_code(&error),
        Err(error) => {
            console::report_failure(&error);
            match error.downcast_ref::<kwatt_exec::Error>() {
                Some(error) => error.exit_status().into(),
                None if is_gen => generate::FAILURE.into(),
                None => ExitCode::FAILURE,
            }
        }
    }
}

fn execute(command: Option<Command>, variables: &Variables) -> Result<()> {
    let Some(command) = command.map_or_else(|| command_from(variables), |given| Ok(Some(given)))?
    else {
        return console::print(Cli::command().render_help());
    };
    let style =
        if matches!(command, Command::Serve(_)) { LogStyle::Server } else { LogStyle::Brief };
    console::start_logging(style, variables)?;
    match command {
        Command::Demo(args) => demo::demo(&args),
        Command::Run(args) => run::run(&args, variables),
        Command::Compare(args) => compare::compare(&args),
        Command::Sweep(args) => sweep::sweep(&args, variables),
        Command::Explain(args) => explain::explain(&args),
        Command::Gen(args) => generate::generate(&args),
        Command::Serve(args) => serve::serve(args, variables),
        Command::Cluster(command) => cluster::cluster(command, variables),
        Command::Exec(args) => exec::exec(args, variables),
        Command::Scenario(command) => scenario::scenario(command, variables),
        Command::Spec(command) => spec::spec(command, variables),
        Command::Calibrate(command) => calibrate::calibrate(command, variables),
    }
}

/// The command that the environment asks for, if any.
fn command_from(variables: &Variables) -> Result<Option<Command>> {
    if variables.switch("SIM_STANDALONE")? == Some(true) {
        if variables.switch("SIM_EMULATE")? == Some(true) {
            bail!("SIM_STANDALONE and SIM_EMULATE are both true, expected at most one mode");
        }
        return Ok(Some(Command::Run(Box::new(run::RunArgs::from_variables(variables)?))));
    }
    let wants_server = |name: &str| name.starts_with("SIM_") || name == "KUBERNETES_SERVICE_HOST";
    Ok(variables.names().any(wants_server).then(|| Command::Serve(serve::ServeArgs::default())))
}
