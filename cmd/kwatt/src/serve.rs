//! `kwatt serve`: decides where nodes come from, and runs the site, the operator and the server.

mod address;

use std::future::pending;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use kwatt_formats::Variables;
use kwatt_hardware::{Cluster, Member, Resolver};
use kwatt_live::{Clock, Origin, Site};
use kwatt_model::Labels;
use kwatt_operator::{Access, NodeModels};
use tokio::signal::unix::{SignalKind, signal};

use address::Address;

/// The site is one task and answers are small, so more threads would only cost memory.
const WORKER_THREADS: usize = 2;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct ServeArgs {
    /// Where to listen; :PORT is every interface [default: SIM_ADDR, or 127.0.0.1:18080]
    #[arg(long, value_name = "HOST:PORT")]
    addr: Option<String>,
    /// Use no API server
    #[arg(long)]
    offline: bool,
    /// An inventory or a ClusterSpec: the nodes to serve offline, or else the hardware of the
    /// Nodes with those names
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
}

pub(crate) fn serve(args: ServeArgs, variables: &Variables) -> Result<()> {
    check_other_variables(variables)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .enable_all()
        .build()
        .context("cannot start the server's threads")?;
    runtime.block_on(run(args, variables))
}

async fn run(args: ServeArgs, variables: &Variables) -> Result<()> {
    let address = Address::choose(args.addr.as_deref(), variables)?;
    let settings = kwatt_api::Settings::from_variables(variables)?;
    let resolver = Resolver::from_variables(variables)?;
    let file = args.cluster.map(|path| resolver.read_cluster(&path)).transpose()?;
    let access = find_cluster(args.offline, variables).await?;

    let clock = Clock::starting_now();
    let facility = file.as_ref().map_or_else(|| resolver.facility(), |file| file.facility);
    let mut site = Site::new(clock.now(), facility);
    let members = file.map(|Cluster { members, .. }| members);
    let watch = match access {
        Some(access) => {
            let hosts = members.into_iter().flatten().map(|member| member.host);
            Some((access, NodeModels::new(resolver, hosts)))
        }
        None => {
            furnish(&mut site, members, &resolver)?;
            None
        }
    };

    let shutdown = shutdown_signal().context("cannot listen for signals")?;
    let listener = address.listen().await?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let (site, simulation) = kwatt_live::start(site, clock);
    let operator = async {
        match watch {
            Some((access, nodes)) => kwatt_operator::watch(access, nodes, site.clone()).await,
            None => pending().await,
        }
    };
    tokio::select! {
        () = kwatt_api::serve(listener, site.clone(), settings, shutdown) => Ok(()),
        stopped = operator => Err(stopped.into()),
        outcome = simulation => outcome.context("the simulation has failed"),
    }
}

async fn find_cluster(offline: bool, variables: &Variables) -> Result<Option<Access>> {
    if variables.switch("SIM_K8S_POD_WATCH")? == Some(false) || offline {
        return Ok(None);
    }
    let access = Access::discover(variables).await?;
    if access.is_none() {
        tracing::warn!("no KUBECONFIG, ~/.kube/config or service account: serving offline");
    }
    Ok(access)
}

/// Gives a site without an API server its nodes: a file's, or else those that requests name.
fn furnish(site: &mut Site, members: Option<Vec<Member>>, resolver: &Resolver) -> Result<()> {
    if let Some(members) = members {
        for Member { host, base_load } in members {
            match base_load {
                Some(behaviour) => site.set_loaded_node(host, Origin::File, behaviour),
                None => site.set_node(host, Origin::File),
            }
        }
        tracing::info!("serving {} nodes of the cluster file", site.cluster().nodes);
    } else {
        site.make_nodes_on_demand(resolver.host("", &Labels::new(), &Labels::new())?);
        tracing::info!("making up to {} nodes as requests name them", Site::MOST_ON_DEMAND);
    }
    site.mark_ready();
    Ok(())
}

/// The variables that change nothing here. None of them is passed over in silence if it matters.
fn check_other_variables(variables: &Variables) -> Result<()> {
    if variables.switch("SIM_EMULATE")? == Some(true) {
        bail!("SIM_EMULATE is true, but this version of kwatt has no emulate mode");
    }
    let model = "legacy (v1 needs emulate mode)";
    variables.parse("SIM_WORKLOAD_MODEL", model, |name| (name == "legacy").then_some(()))?;
    // The model is exact between changes and the API server is watched, so neither has any work.
    variables.interval("SIM_PHYSICS_TICK")?;
    variables.interval("SIM_POLL_INTERVAL")?;
    let is_for_a_workload = |name: &&str| {
        name.starts_with("SIM_WORKLOAD_") && *name != "SIM_WORKLOAD_TICK" || *name == "SIM_RUNS_DIR"
    };
    for name in variables.names().filter(is_for_a_workload) {
        tracing::warn!("ignoring {name}: this version of kwatt plays no workload in live mode");
    }
    Ok(())
}

/// Catches the signals from this call on, although the future is first polled later.
fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("shutting down");
    })
}
