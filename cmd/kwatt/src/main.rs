//! The `kwatt` command: flags and `SIM_*` variables become typed settings, then one call is made.
//!
//! It is the only crate that knows all the others. It may not hold any of the model or of a file
//! format, and no other crate may depend on it.

mod calibrate;
mod cli;
mod cluster;
mod compare;
mod console;
mod demo;
mod exec;
mod explain;
mod failure;
mod flags;
mod generate;
mod help_files;
mod interruption;
mod power;
mod run;
mod scenario;
mod serve;
mod spec;
mod sweep;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::CommandFactory;
use kwatt_formats::Variables;

use cli::{Cli, Command};
use console::LogStyle;

fn main() -> ExitCode {
    if let Some(exit) = kwatt_smi::run_if_invoked_as_tool() {
        return exit;
    }
    let command = cli::parse(std::env::args_os()).unwrap_or_else(|error| error.exit());
    let usual_status = failure::usual_status(command.as_ref());
    let variables = std::env::vars_os()
        .map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        })
        .collect();
    match execute(command, &variables) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&error).unwrap_or(usual_status).into(),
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
        Command::Completions(args) => help_files::completions(&args),
        Command::Man(args) => help_files::man(&args),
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
