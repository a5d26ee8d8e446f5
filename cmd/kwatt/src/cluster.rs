//! `kwatt cluster`: a real control plane with simulated nodes, as processes on this machine.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use kwatt_cluster::{Agent, Component, Emulation, Extender, Fleet, NodeCount, Settings, Simulator};
use kwatt_formats::Variables;
use kwatt_hardware::Resolver;
use kwatt_model::BadValue;

use crate::failure::Misuse;
use crate::interruption::interruption;
use crate::power::PolicyName;
use crate::{console, serve};

const SMALL_CLUSTER: &str = include_str!("../../../simcluster/clusters/small.yaml");
const EMULATED_CLUSTER: &str = include_str!("../../../simcluster/clusters/emulated.yaml");

#[derive(Debug, clap::Subcommand)]
#[command(after_help = "Example:\n  kwatt cluster up --speed 60\n  kwatt cluster down")]
pub(crate) enum ClusterCommand {
    /// Start a cluster, and return once pods can be scheduled
    Up(UpArgs),
    /// List the cluster's processes and count its Nodes; fails if anything is down
    #[command(after_help = "Example:\n  kwatt cluster status --dir lab")]
    Status(Place),
    /// End the cluster; its logs and results stay
    #[command(after_help = "Example:\n  kwatt cluster down --dir lab")]
    Down(Place),
    /// Kill one component, to see what a crash does
    #[command(hide = true, after_help = "Example:\n  kwatt cluster stop kube-apiserver")]
    Stop(ComponentArgs),
    /// Start a component again, with its old ports and data
    #[command(hide = true, after_help = "Example:\n  kwatt cluster start kube-apiserver")]
    Start(ComponentArgs),
}

#[derive(Debug, Default, clap::Args)]
#[command(
    after_help = "It needs etcd, kube-apiserver, kube-controller-manager and kube-scheduler on \
    PATH.\n\nExamples:\n  \
    kwatt cluster up --speed 60\n  \
    kwatt cluster up --emulate --agent 'python3 agent.py --watts 120'"
)]
pub(crate) struct UpArgs {
    /// An inventory or a ClusterSpec [default: four CPU nodes and two GPU nodes; with --emulate,
    /// one node for each kind of hardware]
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// Simulated seconds in a real second [default: SIM_SPEED, or 1]
    #[arg(long, value_name = "X", value_parser = serve::speed)]
    speed: Option<f64>,
    /// The scheduler's extender: kwatt's own, or the one below a URL
    #[arg(long, value_name = "builtin|URL")]
    extender: Option<Extender>,
    /// Which Nodes are slowed and labelled eco [default: SIM_POWER_POLICY, or none]
    #[arg(long, value_name = "POLICY")]
    power_policy: Option<PolicyName>,
    /// Give each node a /sys, GPU tools and NVML, for `kwatt exec` [default: SIM_EMULATE]
    #[arg(long)]
    emulate: bool,
    /// Serve those files through FUSE, so that a write takes effect, or fails, at once
    #[arg(long)]
    fuse: bool,
    /// Run this once on each emulated node. It is split into words as a shell would, but none runs
    #[arg(long, value_name = "COMMAND", value_parser = words)]
    agent: Option<Words>,
    /// Start only the control plane: no kwatt, CRDs or Nodes
    #[arg(long, conflicts_with_all = ["cluster", "speed", "power_policy", "emulate", "fuse", "agent"])]
    bare: bool,
    #[command(flatten)]
    place: Place,
}

/// A program and its arguments.
#[derive(Debug, Clone)]
struct Words(Vec<String>);

fn words(command: &str) -> Result<Words, BadValue> {
    let words = shlex::split(command).filter(|words| !words.is_empty());
    words.map(Words).ok_or(BadValue { expected: "a command with every quote closed" })
}

#[derive(Debug, clap::Args)]
pub(crate) struct ComponentArgs {
    /// etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kwatt or agent-NODE
    component: Component,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Place {
    /// The cluster's folder [default: ~/.local/state/kwatt/cluster]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl Place {
    fn dir(&self, variables: &Variables) -> Result<PathBuf> {
        let dir = self.dir.clone().or_else(|| usual_dir(variables));
        Ok(path::absolute(dir.context("HOME is not set: give the cluster a folder with --dir")?)?)
    }
}

/// The cluster's folder if no flag names one.
pub(crate) fn usual_dir(variables: &Variables) -> Option<PathBuf> {
    let in_home = || Some(variables.path("HOME")?.join(".local/state"));
    Some(variables.path("XDG_STATE_HOME").or_else(in_home)?.join("kwatt/cluster"))
}

pub(crate) fn cluster(command: ClusterCommand, variables: &Variables) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(execute(command, variables));
    // After Ctrl-C, a question that is still open must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn execute(command: ClusterCommand, variables: &Variables) -> Result<()> {
    match command {
        ClusterCommand::Up(args) => up(&args, variables).await,
        ClusterCommand::Status(place) => status(&place.dir(variables)?).await,
        ClusterCommand::Down(place) => down(&place.dir(variables)?),
        ClusterCommand::Stop(ComponentArgs { component, place }) => {
            Ok(kwatt_cluster::crash(&place.dir(variables)?, &component)?)
        }
        ClusterCommand::Start(ComponentArgs { component, place }) => {
            Ok(kwatt_cluster::restart(&place.dir(variables)?, component).await?)
        }
    }
}

async fn up(args: &UpArgs, variables: &Variables) -> Result<()> {
    if args.bare && args.extender == Some(Extender::Builtin) {
        bail!(Misuse("--extender builtin needs kwatt, which --bare leaves out"));
    }
    let simulator = (!args.bare).then(|| simulator(args, variables)).transpose()?;
    let dir = args.place.dir(variables)?;
    let emulated = simulator.as_ref().filter(|it| it.emulation.is_some());
    let first_node = emulated.and_then(|it| it.fleet.names().first().cloned());
    let settings = Settings { extender: args.extender.clone(), simulator };
    kwatt_cluster::up(&dir, &settings, interruption()?).await?;

    let mut hints = vec![format!("export KUBECONFIG={}", for_shell(&dir.join("kubeconfig"))?)];
    hints.push("kubectl get nodes".to_owned());
    if !args.bare {
        hints.push(format!("curl {}/debug/energy", fs::read_to_string(dir.join("url"))?.trim()));
    }
    let flag = match args.place.dir {
        Some(_) => format!(" --dir {}", for_shell(&dir)?),
        None => String::new(),
    };
    hints.extend(first_node.map(|node| format!("kwatt exec{flag} {node} -- ls /sys/class")));
    hints.push(format!("kwatt cluster down{flag}"));
    console::print(format_args!("The cluster is up.\n\n  {}\n", hints.join("\n  ")))
}

/// What `up --cluster FILE` would start, with `speed` and `policy` as its flags.
pub(crate) fn simulator_for(
    file: &Path,
    speed: Option<f64>,
    policy: PolicyName,
    variables: &Variables,
) -> Result<Simulator> {
    let (cluster, power_policy) = (Some(file.to_owned()), Some(policy));
    simulator(&UpArgs { cluster, speed, power_policy, ..UpArgs::default() }, variables)
}

fn simulator(args: &UpArgs, variables: &Variables) -> Result<Simulator> {
    if variables.switch("SIM_K8S_POD_WATCH")? == Some(false) {
        bail!("SIM_K8S_POD_WATCH is false, but a cluster's kwatt has to watch it");
    }
    let resolver = Resolver::from_variables(variables)?;
    let emulation = emulation(args, variables)?;
    let of_variable = emulation.as_ref().and(variables.path("SIM_CLUSTER_SPEC"));
    let fleet = match args.cluster.clone().or(of_variable) {
        Some(file) => {
            let fleet = Fleet::read(&resolver, &file)?;
            let is_usable = fleet.is_spec() || emulation.is_none();
            ensure!(
                is_usable,
                "{} is an inventory, but --emulate needs a ClusterSpec",
                file.display()
            );
            fleet
        }
        None if emulation.is_some() => Fleet::parse(&resolver, "emulated.yaml", EMULATED_CLUSTER)?,
        None => Fleet::parse(&resolver, "small.yaml", SMALL_CLUSTER)?,
    };
    let speed = args.speed.map(|speed| format!("--speed={speed}"));
    let policy = args.power_policy.and_then(|policy| policy.to_possible_value());
    let policy = policy.map(|policy| format!("--power-policy={}", policy.get_name()));
    let flags = speed.into_iter().chain(policy).chain(args.fuse.then(|| "--fuse".into())).collect();
    Ok(Simulator { fleet, flags, variables: variables_of_kwatt(variables), emulation })
}

fn emulation(args: &UpArgs, variables: &Variables) -> Result<Option<Emulation>> {
    if variables.switch("SIM_EMULATE")? != Some(true) && !args.emulate {
        ensure!(!args.fuse && args.agent.is_none(), Misuse("--fuse and --agent need --emulate"));
        return Ok(None);
    }
    Ok(Some(Emulation { agent: args.agent.clone().map(agent) }))
}

fn agent(Words(words): Words) -> Agent {
    let as_text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    Agent { words, variables: env::vars_os().filter_map(as_text).collect() }
}

fn variables_of_kwatt(variables: &Variables) -> BTreeMap<String, String> {
    // PATH is for finding fusermount3.
    let is_ours = |name: &str| {
        name == "PATH" || ["SIM_", "OTEL_", "RUST_"].iter().any(|it| name.starts_with(it))
    };
    let ours = variables.pairs().filter(|(name, _)| is_ours(name));
    ours.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

async fn status(dir: &Path) -> Result<()> {
    let status = kwatt_cluster::status(dir).await?;
    let mut down = Vec::new();
    for (component, pid, url) in status.processes {
        let state = pid.map_or_else(|| "down".to_owned(), |pid| format!("up, pid {pid}"));
        let line = format!("{component:<24} {state:<17}{}", url.unwrap_or_default());
        console::print(format_args!("{}\n", line.trim_end()))?;
        down.extend(pid.is_none().then(|| component.name()));
    }
    if let Ok(NodeCount { ready, total }) = status.nodes {
        console::print(format_args!("{:<25}{ready} of {total} Ready\n", "Nodes"))?;
    }
    let logs = dir.join("logs");
    ensure!(down.is_empty(), "down: {}. The logs are in {}", down.join(", "), logs.display());
    status.nodes.map(drop).map_err(anyhow::Error::msg).context("cannot list the Nodes")
}

fn down(dir: &Path) -> Result<()> {
    let news = if kwatt_cluster::down(dir)? {
        "The cluster is down. Its logs and results are in"
    } else {
        "No cluster is up in"
    };
    console::print(format_args!("{news} {}\n", dir.display()))
}

/// A path that can be pasted into a shell.
fn for_shell(path: &Path) -> Result<String> {
    Ok(shlex::try_quote(&path.to_string_lossy())?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_variable_reaches_kwatt_and_a_foreign_one_does_not() {
        let given = Variables::from_iter([("SIM_OTEL_FILE_DIR", ""), ("HOME", "/home")]);
        assert_eq!(
            variables_of_kwatt(&given),
            [("SIM_OTEL_FILE_DIR".into(), String::new())].into()
        );
    }
}
