//! The flags of `kwatt serve`, and the variables that stand in for them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use kwatt_engine::{Cap, Caps, EcoLevels, PowerPolicy};
use kwatt_formats::Variables;
use kwatt_model::BadValue;
use kwatt_operator::RateLimit;

use super::address::Address;
use crate::failure::Misuse;
use crate::power::{self, PolicyName};

const SPEED: &str = "a number from 0.001 to 100000";

#[derive(Debug, Default, clap::Args)]
#[command(after_help = "Examples:\n  \
    kwatt serve --offline --cluster cluster.yaml\n  \
    kwatt serve --offline --emulate --cluster cluster.yaml --emulate-root nodes\n  \
    kwatt serve --kubelet builtin --speed 60 --power-policy static --state-dir state")]
pub(crate) struct ServeArgs {
    /// Where to listen; :PORT is every interface [default: SIM_ADDR, or 127.0.0.1:18080; in a
    /// pod, :18080]
    #[arg(long, value_name = "HOST:PORT")]
    addr: Option<Address>,
    /// Use no API server [default: if SIM_K8S_POD_WATCH is false, or there is none]
    #[arg(long)]
    offline: bool,
    /// An inventory or a ClusterSpec: the nodes to serve offline, or else the hardware of the
    /// Nodes with those names [default: with --emulate, SIM_CLUSTER_SPEC]
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// Give each node of the ClusterSpec sysfs files, GPU tools and NVML [default: SIM_EMULATE]
    #[arg(long)]
    emulate: bool,
    /// The folder of those [default: SIM_HWEMU_ROOT, or /var/lib/joulie-hwemu]
    #[arg(long, value_name = "DIR")]
    emulate_root: Option<PathBuf>,
    /// Serve the files through FUSE, so that writes apply or fail at once [default: SIM_HWEMU_FUSE]
    #[arg(long)]
    fuse: bool,
    /// Simulated seconds to each real one [default: SIM_SPEED, or 1]
    #[arg(long, value_name = "X", value_parser = speed)]
    speed: Option<f64>,
    /// Keep counters, limits and the run here, and carry on from them [default: SIM_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Who keeps fake Nodes Ready and starts their pods [default: SIM_KUBELET, or kwok]
    #[arg(long)]
    kubelet: Option<Kubelet>,
    /// Which fake Nodes are slowed and labelled eco [default: SIM_POWER_POLICY, or none]
    #[arg(long, value_name = "POLICY")]
    power_policy: Option<PolicyName>,
    /// A cap on the CPUs of each fake Node, such as 300W or 70%
    #[arg(long, value_name = "CAP")]
    cpu_cap: Option<Cap>,
    /// A cap on each of their GPUs, such as 250W or 70%
    #[arg(long, value_name = "CAP")]
    gpu_cap: Option<Cap>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Kubelet {
    /// kwatt itself
    Builtin,
    /// KWOK, with kwatt's Stages
    Kwok,
}

pub(super) struct Settings {
    pub(super) address: Address,
    pub(super) is_offline: bool,
    pub(super) cluster: Option<PathBuf>,
    pub(super) speed: f64,
    pub(super) state_dir: Option<PathBuf>,
    pub(super) runs_dir: PathBuf,
    pub(super) kubelet: Kubelet,
    pub(super) policy: PowerPolicy,
    pub(super) eco: EcoLevels,
    pub(super) caps: Caps,
    pub(super) rate_limit: RateLimit,
    pub(super) api: kwatt_api::Settings,
    pub(super) emulation: Option<kwatt_emulate::Settings>,
}

impl Settings {
    /// A flag beats its variable, but a bad variable is an error even then.
    pub(super) fn new(args: ServeArgs, variables: &Variables) -> Result<Self> {
        check_idle_variables(variables)?;
        let api = kwatt_api::Settings::from_variables(variables)?;
        let emulation = emulation(&args, variables, &api)?;
        let spec = variables.path("SIM_CLUSTER_SPEC").filter(|_| emulation.is_some());
        let cluster = args.cluster.or(spec);
        ensure!(
            cluster.is_some() || emulation.is_none(),
            "--emulate or SIM_EMULATE needs a ClusterSpec: give --cluster or SIM_CLUSTER_SPEC, or \
             run `kwatt cluster up --emulate`, which has one built in"
        );
        let state_dir = args.state_dir.or(variables.path("SIM_STATE_DIR"));
        let usual_runs_dir = match &emulation {
            Some(emulation) => emulation.root.join("_runs"),
            None => state_dir.as_deref().unwrap_or(api.debug_folder()).join("runs"),
        };
        let policy = variables.parse("SIM_POWER_POLICY", "none, static or queue-aware", word)?;
        Ok(Self {
            address: Address::choose(args.addr, variables)?,
            is_offline: variables.switch("SIM_K8S_POD_WATCH")? == Some(false) || args.offline,
            cluster,
            speed: args
                .speed
                .or(variables.parse("SIM_SPEED", SPEED, |text| speed(text).ok())?)
                .unwrap_or(1.0),
            runs_dir: std::path::absolute(
                variables.path("SIM_RUNS_DIR").unwrap_or(usual_runs_dir),
            )?,
            state_dir,
            kubelet: args
                .kubelet
                .or(variables.parse("SIM_KUBELET", "builtin or kwok", word)?)
                .unwrap_or(Kubelet::Kwok),
            policy: power::policy(args.power_policy.or(policy), variables)?,
            eco: power::eco_levels(variables)?,
            caps: Caps { cpu: args.cpu_cap, gpu: args.gpu_cap },
            rate_limit: RateLimit::from_variables(variables)?,
            api,
            emulation,
        })
    }
}

fn emulation(
    args: &ServeArgs,
    variables: &Variables,
    api: &kwatt_api::Settings,
) -> Result<Option<kwatt_emulate::Settings>> {
    if variables.switch("SIM_EMULATE")? != Some(true) && !args.emulate {
        ensure!(
            args.emulate_root.is_none() && !args.fuse,
            Misuse("--emulate-root and --fuse need --emulate")
        );
        return Ok(None);
    }
    ensure!(
        variables.switch("SIM_STANDALONE")? != Some(true),
        "SIM_STANDALONE is true in emulate mode, expected at most one mode"
    );
    variables.parse("SIM_WORKLOAD_MODEL", "v1 in emulate mode", |text| {
        text.eq_ignore_ascii_case("v1").then_some(())
    })?;
    let mut emulation = kwatt_emulate::Settings::from_variables(variables, api.debug_folder())?;
    emulation.root = args.emulate_root.clone().unwrap_or(emulation.root);
    emulation.uses_fuse |= args.fuse;
    Ok(Some(emulation))
}

pub(crate) fn speed(text: &str) -> Result<f64, BadValue> {
    text.parse()
        .ok()
        .filter(|speed| (1e-3..=1e5).contains(speed))
        .ok_or(BadValue { expected: SPEED })
}

fn word<T: ValueEnum>(text: &str) -> Option<T> {
    T::from_str(text, true).ok()
}

/// The variables that change nothing here. None of them is passed over in silence if it matters.
fn check_idle_variables(variables: &Variables) -> Result<()> {
    // The model is exact between changes and the API server is watched, so neither has any work.
    variables.interval("SIM_PHYSICS_TICK")?;
    variables.interval("SIM_POLL_INTERVAL")?;
    for (name, reason) in [
        (
            "SIM_WORKLOAD_STALL_FORCE_COMPLETE",
            "a stalled job is reported, and never counted as completed",
        ),
        ("SIM_WORKLOAD_MAX_DELETES_PER_TICK", "a pod is deleted as soon as its work is done"),
    ] {
        if variables.text(name).is_some() {
            tracing::warn!("ignoring {name}: {reason}");
        }
    }
    Ok(())
}
