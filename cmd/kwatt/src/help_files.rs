//! `kwatt completions` and `kwatt man`: the help, in the forms that shells and `man` read.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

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
    let mut command = Cli::command().disable_help_subcommand(true);
    // This gives each subcommand its full name.
    command.build();
    fs::create_dir_all(folder)
        .and_then(|()| write_pages(&command, folder))
        .with_context(|| format!("cannot write into {}", folder.display()))
}

fn write_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let (page, mut text) = (Man::new(command.clone()), Vec::new());
    page.render(&mut text)?;
    kwatt_report::replace_file(&folder.join(page.get_filename()), &text)?;
    let mut shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    shown.try_for_each(|subcommand| write_pages(subcommand, folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whoever_is_reading_an_old_page_keeps_it_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kwatt-cluster-up.1");
        fs::write(&path, "old").unwrap();
        let reader = fs::File::open(&path).unwrap();
        man(&ManArgs { folder: folder.path().to_owned() }).unwrap();
        assert_eq!(io::read_to_string(reader).unwrap(), "old");
        assert!(fs::read_to_string(path).unwrap().contains(r"\-\-speed"));
    }
}
