//! `kwatt scenario`: a workload, and what a policy must do with it.

mod folder;
mod run;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kwatt_formats::Variables;
use kwatt_scenario::{Plan, Skipped, Valid, Violations};

use crate::console;
use crate::failure::Verdict;

/// For wrong usage, a scenario that is invalid, and a run that was not carried out.
pub(crate) const NOT_CARRIED_OUT: u8 = 2;

#[derive(Debug, clap::Subcommand)]
#[command(after_help = "The exit status is 0 if all checks hold, 1 if one fails, and 2 if the \
    scenario is invalid\nor was not carried out.\n\nExample:\n  \
    kwatt scenario run simcluster/scenarios/smoke.yaml --standalone")]
pub(crate) enum ScenarioCommand {
    /// List all that is wrong with a scenario
    #[command(after_help = "Example:\n  kwatt scenario validate simcluster/scenarios/smoke.yaml")]
    Validate(Source),
    /// Write a run folder with the trace, and show how far that loads the cluster
    #[command(
        after_help = "Example:\n  kwatt scenario plan simcluster/scenarios/smoke.yaml --out smoke"
    )]
    Plan(PlanArgs),
    /// Plan, play each variant, and evaluate
    Run(Box<run::RunArgs>),
    /// Judge a run from the files in its folder
    #[command(after_help = "Example:\n  kwatt scenario evaluate runs/latest --strict")]
    Evaluate {
        /// A run folder, or that of one variant
        dir: PathBuf,
        #[command(flatten)]
        rigour: Rigour,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Source {
    /// The scenario
    file: PathBuf,
    /// Where its paths start [default: beside it, the working directory, or above it]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    source: Source,
    /// The run folder [default: runs/TIME-NAME-COMMIT, to which runs/latest then links]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub(crate) struct Rigour {
    /// Count a check that cannot be evaluated as failed
    #[arg(long)]
    strict: bool,
}

pub(crate) fn scenario(command: ScenarioCommand, variables: &Variables) -> Result<()> {
    match command {
        ScenarioCommand::Validate(source) => {
            console::print(format_args!("{}\n", source.read(variables)?))
        }
        ScenarioCommand::Plan(args) => {
            let (out, plan) = args.write(&args.source.read(variables)?)?;
            console::print(format_args!("{plan}\n\nPlan    {}\n", out.display()))?;
            conclude(if plan.is_refused() { NOT_CARRIED_OUT } else { 0 })
        }
        ScenarioCommand::Run(args) => run::run(&args, variables),
        ScenarioCommand::Evaluate { dir, rigour } => {
            let evaluation = kwatt_scenario::evaluate(&dir, rigour.into())?;
            console::print(format_args!("{}\n", evaluation.to_string().trim_end()))?;
            conclude(evaluation.exit_code())
        }
    }
}

fn conclude(code: u8) -> Result<()> {
    ensure!(code == 0, Verdict(code));
    Ok(())
}

impl Source {
    fn read(&self, variables: &Variables) -> Result<Valid, Violations> {
        kwatt_scenario::validate(&self.file, self.repo.as_deref(), variables)
    }
}

impl PlanArgs {
    /// Gives the run folder and the plan in it.
    fn write(&self, valid: &Valid) -> Result<(PathBuf, Plan)> {
        let Source { file, repo } = &self.source;
        let git = folder::commit_of(repo.as_deref().or(file.parent()).unwrap_or(file));
        let out = match &self.out {
            Some(out) => out.clone(),
            None => folder::make_dated(&valid.scenario.name, &git)?,
        };
        ensure!(
            !out.join(kwatt_scenario_run::LOG).exists(),
            "{}: holds a run already; choose another folder",
            out.display()
        );
        let plan = kwatt_scenario::plan(valid, &out, &git)?;
        Ok((out, plan))
    }
}

impl From<Rigour> for Skipped {
    fn from(rigour: Rigour) -> Self {
        if rigour.strict { Self::Fail } else { Self::Warn }
    }
}
