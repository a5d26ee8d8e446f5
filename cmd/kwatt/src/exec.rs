//! `kwatt exec`: a program as if it ran on an emulated node.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use kwatt_formats::Variables;

use crate::cluster;

#[derive(Debug, clap::Args)]
#[command(after_help = "The exit status is the program's, or 127 if it is not found, 126 if it \
    cannot be run, and 125 for\nany other failure.\n\nExamples:\n  \
    kwatt exec nvidia-0 -- nvidia-smi -pl 300\n  \
    kwatt exec --emulate-root nodes intel-0 -- powercap-info intel-rapl")]
pub(crate) struct ExecArgs {
    /// The root of `kwatt serve --emulate` [default: SIM_HWEMU_ROOT, or that of the usual local
    /// cluster if it has one, or /var/lib/joulie-hwemu]
    #[arg(long, value_name = "DIR")]
    emulate_root: Option<PathBuf>,
    /// The folder of `kwatt cluster up --emulate`
    #[arg(long, value_name = "DIR", conflicts_with = "emulate_root")]
    dir: Option<PathBuf>,
    /// The node's name
    node: String,
    /// The program and its arguments, which no shell reads
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) fn exec(args: ExecArgs, variables: &Variables) -> Result<()> {
    let of_cluster = |dir: PathBuf| kwatt_cluster::emulate_root(&dir);
    let root = (args.emulate_root)
        .or_else(|| args.dir.map(of_cluster))
        .or_else(|| variables.path("SIM_HWEMU_ROOT"))
        .or_else(|| cluster::usual_dir(variables).map(of_cluster).filter(|root| root.exists()))
        .unwrap_or_else(|| kwatt_emulate::USUAL_ROOT.into());
    let (program, arguments) = args.command.split_first().context("no command is given")?;
    match kwatt_exec::exec(&root, &args.node, program, arguments)? {}
}
