//! `kwatt spec`: checks a cluster file, or shows its nodes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kwatt_formats::Variables;
use kwatt_hardware::spec::{POOL_LABEL, RACK_LABEL, ZONE_LABEL};
use kwatt_hardware::{Cluster, Resolver};
use kwatt_report::words::columns;

use crate::console;

#[derive(Debug, clap::Subcommand)]
#[command(after_help = "Example:\n  kwatt spec validate cluster.yaml")]
pub(crate) enum SpecCommand {
    /// Check a cluster file, and count its nodes
    #[command(after_help = "Example:\n  kwatt spec validate cluster.yaml")]
    Validate(SpecArgs),
    /// Print its Node objects as a YAML List, for kubectl apply
    #[command(after_help = "Example:\n  kwatt spec render-nodes cluster.yaml | kubectl apply -f -")]
    RenderNodes(SpecArgs),
    /// Print a table of its nodes
    #[command(after_help = "Example:\n  kwatt spec list cluster.yaml --profiles-dir profiles")]
    List(SpecArgs),
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true))]
pub(crate) struct SpecArgs {
    /// A ClusterSpec or an inventory; - is stdin
    #[arg(group = "input")]
    file: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, value_name = "FILE", group = "input")]
    spec: Option<PathBuf>,
    /// A folder of profiles beside the built-in ones [default: SIM_PROFILES_DIR]
    #[arg(long, value_name = "DIR")]
    profiles_dir: Option<String>,
}

pub(crate) fn spec(command: SpecCommand, variables: &Variables) -> Result<()> {
    match command {
        SpecCommand::Validate(args) => console::print(verdict(args.path(), &args.read(variables)?)),
        SpecCommand::RenderNodes(args) => {
            kwatt_crds::render_yaml(&args.read(variables)?).try_for_each(|it| console::print(it?))
        }
        SpecCommand::List(args) => console::print(table(&args.read(variables)?)),
    }
}

impl SpecArgs {
    fn path(&self) -> &Path {
        self.file.as_deref().or(self.spec.as_deref()).unwrap_or(Path::new("-"))
    }

    fn read(&self, variables: &Variables) -> Result<Cluster> {
        let flag = self.profiles_dir.as_deref().map(|folder| ("SIM_PROFILES_DIR", folder));
        let variables = variables.pairs().chain(flag).collect();
        Ok(Resolver::from_variables(&variables)?.read_cluster(self.path())?)
    }
}

fn verdict(path: &Path, cluster: &Cluster) -> String {
    let (path, pools, nodes) = (path.display(), cluster.pools(), cluster.members.len());
    match &cluster.name {
        Some(name) => {
            format!("{path}: cluster spec {name} is valid: {pools} pools, {nodes} Nodes\n")
        }
        None => format!("{path}: inventory is valid: {pools} entries, {nodes} Nodes\n"),
    }
}

fn table(cluster: &Cluster) -> String {
    const HEADER: [&str; 5] = ["NAME", "POOL", "PROFILE", "RACK", "ZONE"];
    let mut rows = Vec::from_iter(cluster.registrations().map(|(host, registration)| {
        let label = |key| host.node.labels.get(key).map_or("-", String::as_str);
        let profile = registration.profile().unwrap_or("-");
        [&host.node.name, label(POOL_LABEL), profile, label(RACK_LABEL), label(ZONE_LABEL)]
    }));
    rows.sort_unstable();
    columns(&HEADER, HEADER.len(), rows.iter().map(|row| row.map(String::from).into())) + "\n"
}
