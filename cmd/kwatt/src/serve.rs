//! `kwatt serve`: decides where nodes come from, and runs the site, the operator and the server.

mod address;
mod emulating;
mod leading;
mod settings;

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use kwatt_formats::Variables;
use kwatt_hardware::{Cluster, Member, Resolver};
use kwatt_live::{Clock, Engine, Origin, Runs, Saved, Site, Store};
use kwatt_model::{Labels, Time};
use kwatt_operator::{Access, NodeModels};
use kwatt_sched::{Backfill, Priority, Rules};

use crate::interruption::interruption;
use leading::{Candidate, Duties, keeping_lease};
use settings::Settings;
pub(crate) use settings::{ServeArgs, speed};

/// The site is one task and answers are small, so more threads would only cost memory.
const WORKER_THREADS: usize = 2;

pub(crate) fn serve(args: ServeArgs, variables: &Variables) -> Result<()> {
    let settings = Settings::new(args, variables)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .enable_all()
        .build()
        .context("cannot start the server's threads")?;
    runtime.block_on(run(settings, variables))
}

async fn run(mut settings: Settings, variables: &Variables) -> Result<()> {
    let resolver = Arc::new(Resolver::from_variables(variables)?);
    let file = settings.cluster.as_ref().map(|path| resolver.read_cluster(path)).transpose()?;
    let access = find_cluster(&settings, variables).await?;
    let interruption = interruption()?;
    let mut shutdown = pin!(async move {
        interruption.await;
        tracing::info!("shutting down");
    });
    let listener = settings.address.listen().await?;
    tracing::info!("listening on http://{}", listener.local_addr()?);

    let prepare = async {
        let (store, saved, candidate) = wait_for_turn(&settings, access, variables).await?;
        let emulated = emulating::open(settings.emulation.take(), file.as_ref(), settings.policy);
        let emulated = keeping_lease(candidate.as_ref(), emulated).await?;
        Ok::<_, Error>((store, saved, candidate, emulated))
    };
    let (store, saved, candidate, mut emulated) = tokio::select! {
        biased;
        () = &mut shutdown => return Ok(()),
        prepared = kwatt_api::stand_by(&listener, prepare) => prepared?,
    };
    let clock = Clock::starting_now()
        .at_speed(settings.speed)
        .not_before(saved.as_ref().map_or(Time::ZERO, Saved::time));
    let facility = file.as_ref().map_or_else(|| resolver.facility(), |file| file.facility);
    let mut site = Site::new(clock.start(), facility);
    site.manage_power(settings.policy, settings.eco);
    site.cap_nodes(settings.caps);
    saved.map(|saved| Runs::restore(&mut site, saved)).transpose()?;
    let mut members = file.map(|Cluster { members, .. }| members);
    emulated.iter_mut().for_each(|nodes| nodes.join(&mut site));
    if candidate.is_none() {
        let has_run = site.run_report().is_some_and(|run| run.progress.ended.is_none());
        ensure!(!has_run, "the state folder holds an active run, which needs its API server");
        if emulated.is_none() {
            furnish(&mut site, members.take(), &resolver)?;
        }
        site.mark_ready();
    }
    let (site, simulation) = kwatt_live::start(site, clock);
    let site = store.into_iter().fold(site, kwatt_live::Handle::saving_to);

    let mut recorded = kwatt_engine::Settings::new(Rules {
        backfill: Backfill::FirstFit,
        priority: Priority::Fcfs,
    });
    (recorded.policy, recorded.eco, recorded.facility) = (settings.policy, settings.eco, facility);
    recorded.caps = settings.caps;
    let runs = Runs::new(site.clone(), settings.runs_dir, variables, recorded, settings.speed)?;
    let emulating = emulating::start(emulated, site.clone(), candidate.is_some());
    let emulating = keeping_lease(candidate.as_ref(), emulating);
    let mut running = kwatt_api::stand_by(&listener, emulating).await?;
    let emulator = running.as_ref().map(|running| running.emulator().clone());
    let boot_engine = if emulator.is_some() { Engine::V1 } else { Engine::Legacy };
    let operator = async {
        let Some(candidate) = &candidate else { return pending().await };
        let boot_run = runs.start_at_boot(boot_engine)?;
        let nodes = NodeModels::new(
            resolver.clone(),
            members.into_iter().flatten().map(|member| member.host),
        );
        let (kubelet, rate_limit) = (settings.kubelet, settings.rate_limit);
        let duties =
            Duties { site: site.clone(), runs: runs.clone(), resolver, kubelet, rate_limit };
        tokio::spawn(boot_run);
        tokio::select! {
            stopped = kwatt_operator::watch(candidate.access.clone(), nodes, site.clone()) => Err(stopped.into()),
            error = candidate.lead(duties) => Err::<(), Error>(error),
        }
    };
    let served = kwatt_api::Served {
        site: site.clone(),
        runs: candidate.as_ref().map(|_| runs.clone()),
        emulator,
        more_routes: kwatt_extender::routes(site.clone()),
    };
    tokio::select! {
        biased;
        outcome = operator => outcome?,
        () = kwatt_api::serve(listener, served, settings.api, shutdown) => {}
        stopped = runs.keep_files() => return Err(stopped.into()),
        () = emulating::failure(running.as_mut()) => bail!("the emulator has failed"),
        outcome = simulation => outcome.context("the simulation has failed")?,
    }
    drop(running);
    site.save().await?;
    if let Some(candidate) = &candidate {
        candidate.resign().await;
    }
    Ok(())
}

/// Takes the state folder and, in a pod, the Lease. A Service would otherwise send caps to a
/// replica whose nodes do not count.
async fn wait_for_turn(
    settings: &Settings,
    access: Option<Access>,
    variables: &Variables,
) -> Result<(Option<Store>, Option<Saved>, Option<Candidate>)> {
    let identity = leading::identity(variables)?;
    let (store, saved) = match &settings.state_dir {
        Some(folder) => Store::open(folder, identity.clone())
            .await
            .map(|(store, saved)| (Some(store), saved))?,
        None => (None, None),
    };
    let identity = store.as_ref().map_or(identity, |store| store.identity().to_owned());
    let candidate = access.map(|access| Candidate::new(access, identity, variables));
    if let (Some(candidate), Some(_)) = (&candidate, variables.text("POD_NAME")) {
        candidate.win().await;
    }
    Ok((store, saved, candidate))
}

async fn find_cluster(settings: &Settings, variables: &Variables) -> Result<Option<Access>> {
    let access = if settings.is_offline { None } else { Access::discover(variables).await? };
    if access.is_none() && !settings.is_offline {
        tracing::warn!("no KUBECONFIG, ~/.kube/config or service account: serving offline");
    }
    if access.is_none() && variables.text("SIM_WORKLOAD_TRACE_PATH").is_some() {
        tracing::warn!("ignoring SIM_WORKLOAD_TRACE_PATH: a run needs an API server");
    }
    Ok(access)
}

/// Gives a site without an API server its nodes: a file's, or else those that requests name.
fn furnish(site: &mut Site, members: Option<Vec<Member>>, resolver: &Resolver) -> Result<()> {
    if let Some(members) = members {
        for Member { host, base_load, .. } in members {
            let name = host.node.name.clone();
            site.set_node(host, Origin::File);
            site.set_base_load(&name, base_load)?;
        }
        tracing::info!("serving {} nodes of the cluster file", site.cluster().nodes);
    } else {
        site.make_nodes_on_demand(resolver.host("", &Labels::new(), &Labels::new())?);
        tracing::info!("making up to {} nodes as requests name them", Site::MOST_ON_DEMAND);
    }
    Ok(())
}
