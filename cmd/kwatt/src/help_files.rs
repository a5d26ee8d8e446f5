//! `kwatt completions` and `kwatt man`: the help, in the forms that shells and `man` read.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::console;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    kwatt completions bash > ~/.local/share/bash-completion/completions/kwatt\n  \
    kwatt completions fish > ~/.config/fish/completions/kwatt.fish")]
pub(crate) struct CompletionsArgs {
    /// The shell that is to read it
    shell: Shell,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kwatt man ~/.local/share/man/man1")]
pub(crate) struct ManArgs {
    /// The folder for kwatt.1, kwatt-run.1 and the others
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn completions(args: &CompletionsArgs) -> Result<()> {
    // Straight to stdout, a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "kwatt", &mut script);
    console::print(String::from_utf8_lossy(&script))
}

pub(crate) fn man(ManArgs { folder }: &ManArgs) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write into {}", folder.display()))
}
