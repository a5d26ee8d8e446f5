//! `kwatt spec`.

use kwatt_formats::Variables;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum SpecCommand {}

pub(crate) fn spec(command: SpecCommand, _variables: &Variables) -> anyhow::Result<()> {
    match command {}
}
