//! `kwatt cluster`.

use kwatt_formats::Variables;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum ClusterCommand {}

pub(crate) fn cluster(command: ClusterCommand, _variables: &Variables) -> anyhow::Result<()> {
    match command {}
}
