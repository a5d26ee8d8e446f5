//! `kwatt calibrate`: records a node, and fits a profile to measurements.

mod sweep;
mod tables;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kwatt_calibrate::{Base, Fit, Format, SweepFile};
use kwatt_formats::Variables;
use kwatt_formats::text::Source;
use kwatt_model::Span;

use crate::console;
use crate::failure::Misuse;

#[derive(Debug, clap::Subcommand)]
#[command(after_help = "Example:\n  \
    sudo kwatt calibrate sweep --out sweep.jsonl\n  \
    kwatt calibrate fit sweep.jsonl --profile intel-xeon-2s-rapl --out-dir profiles")]
pub(crate) enum CalibrateCommand {
    /// Hold a node's CPUs at a grid of loads and limits, and record what they draw
    Sweep(sweep::SweepArgs),
    /// Write a profile that fits measurements
    Fit(FitArgs),
    /// Show the model's error on the points of a table that it was not fitted to
    HeldOut(tables::HeldOutArgs),
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    kwatt calibrate fit sweep.jsonl --profile intel-xeon-2s-rapl --out-dir profiles\n  \
    kwatt calibrate fit caps.csv --profile nvidia-h100-sxm-4gpu --response training --out-dir profiles")]
pub(crate) struct FitArgs {
    /// The measurements; - is stdin
    file: PathBuf,
    /// The profile to extend: a built-in one, or one in the folder of the new one
    #[arg(long, value_name = "NAME")]
    profile: String,
    /// The folder of the new profile [default: SIM_PROFILES_DIR]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// The name of the new profile [default: that of --profile, and -measured]
    #[arg(long)]
    name: Option<String>,
    /// The node of a sweep [default: its only one]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// The format of a sweep [default: by its content]
    #[arg(long, value_parser = ["otlp", "csv"])]
    format: Option<String>,
    /// The fixed step of a simulator that made the sweep; 0 for hardware and for kwatt
    #[arg(long, value_name = "DURATION", default_value = "0")]
    substep: Span,
    #[command(flatten)]
    rows: tables::RowArgs,
    /// What jobs call a GPU's response [default: what tells its sweep apart, or the file's name]
    #[arg(long, value_name = "NAME")]
    response: Option<String>,
}

pub(crate) fn calibrate(command: CalibrateCommand, variables: &Variables) -> Result<()> {
    match command {
        CalibrateCommand::Sweep(args) => sweep::sweep(args, variables),
        CalibrateCommand::Fit(args) => fit(&args, variables),
        CalibrateCommand::HeldOut(args) => tables::held_out(&args),
    }
}

fn fit(args: &FitArgs, variables: &Variables) -> Result<()> {
    let folder = args.out_dir.clone().or_else(|| variables.path("SIM_PROFILES_DIR"));
    let folder = folder.ok_or(Misuse("give --out-dir or SIM_PROFILES_DIR"))?;
    let base = Base::load(&args.profile, &folder)?;
    let fit = fit_by_content(&Source::new(&args.file)?, &base, args)?;
    console::print(&fit)?;
    let name = args.name.clone().unwrap_or_else(|| format!("{}-measured", args.profile));
    let path = base.extend(&name, &fit)?;
    console::print(format_args!("\nWrote {}\n", path.display()))
}

/// A plain table is known by its header. Anything else is taken for a sweep.
fn fit_by_content(source: &Source, base: &Base, args: &FitArgs) -> Result<Fit> {
    let (selection, response) = (args.rows.selection(), args.response.as_deref());
    if let Some(fit) = kwatt_calibrate::fit_table(source, base, &selection, response)? {
        ensure!(args.node.is_none(), "{source} is a plain table: choose its rows with --where");
        return Ok(fit);
    }
    ensure!(
        selection.conditions.is_empty() && selection.keys.is_none() && response.is_none(),
        "{source} has no header such as cap,time,watts, which --where, --by and --response need"
    );
    let format =
        args.format.as_ref().map(|it| if it == "csv" { Format::Csv } else { Format::Otlp });
    let file = SweepFile { format, node: args.node.as_deref(), substep: args.substep };
    Ok(kwatt_calibrate::fit_sweep(source, base, file)?)
}
