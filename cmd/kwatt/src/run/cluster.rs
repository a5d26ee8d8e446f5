//! The cluster of a run: from a file, or uniform.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kwatt_engine::Caps;
use kwatt_formats::Variables;
use kwatt_formats::trace::{Format, MachineSize, Trace};
use kwatt_hardware::{Cluster, Resolver};
use kwatt_model::Cores;
use kwatt_physics::{Facility, Hardware, Host};

use super::RunArgs;

pub(super) fn build(
    args: &RunArgs,
    variables: &Variables,
    trace: &Trace,
) -> Result<(Vec<Host>, Facility)> {
    let resolver = Resolver::from_variables(variables)?;
    let wants_uniform = args.profile.is_some() || args.cores_per_node.is_some();
    let inventory = variables.path("SIM_STANDALONE_INVENTORY").filter(|_| !wants_uniform);
    match args.cluster.as_ref().or(inventory.as_ref()) {
        Some(path) => from_file(&resolver, path, args),
        None => Ok((uniform(&resolver, args, trace)?, resolver.facility())),
    }
}

fn from_file(resolver: &Resolver, path: &Path, args: &RunArgs) -> Result<(Vec<Host>, Facility)> {
    let mut cluster = resolver.read_cluster(path)?;
    if let Some(first) = args.nodes {
        let (has, path) = (cluster.members.len(), path.display());
        ensure!(
            first as usize <= has,
            "--nodes is {first}, expected at most the {has} nodes of {path}"
        );
        cluster.members.truncate(first as usize);
    }
    let is_even =
        cluster.members.windows(2).all(|pair| pair[0].host.node.cores == pair[1].host.node.cores);
    ensure!(
        is_even || !args.exclusive,
        "--exclusive needs nodes with equal cores, and those of {} differ",
        path.display()
    );
    Ok(numbered(cluster))
}

/// A cluster's nodes in the order of their names, which gives them their numbers.
pub(crate) fn numbered(cluster: Cluster) -> (Vec<Host>, Facility) {
    let mut hosts: Vec<_> = cluster.members.into_iter().map(|member| member.host).collect();
    hosts.sort_by(|a, b| a.node.name.cmp(&b.node.name));
    (hosts, cluster.facility)
}

fn uniform(resolver: &Resolver, args: &RunArgs, trace: &Trace) -> Result<Vec<Host>> {
    let MachineSize { nodes: logged_nodes, processors } = trace.machine();
    let logged_cores = processors.map(|all| (all / logged_nodes.unwrap_or(all)).max(1));
    // An SWF log that says nothing else counts each processor as a node.
    let one_each = (trace.format() == Format::Swf && args.profile.is_none()).then_some(1);
    let cores = args.cores_per_node.or(logged_cores).or(one_each);
    let nodes = (args.nodes.or(logged_nodes).or_else(|| Some(processors?.div_ceil(cores?))))
        .context(
            "the trace does not say how large its cluster was; give --nodes N or --cluster FILE",
        )?;
    let mut hosts = resolver.uniform(nodes, cores, args.profile.as_deref())?;

    if args.nodes.is_none() && args.cores_per_node.is_none() {
        // The header's processors need not divide evenly among its nodes.
        let left_over =
            processors.unwrap_or(0).saturating_sub(nodes.saturating_mul(cores.unwrap_or(0)));
        for Host { node, .. } in hosts.iter_mut().take(left_over as usize) {
            node.cores = node.cores + Cores::whole(1);
            node.allocatable.cores = node.cores;
        }
    }
    Ok(hosts)
}

/// Warns of caps that will not be what the user asked for.
pub(super) fn check_caps(hosts: &[Host], caps: Caps) {
    let mut warnings = BTreeSet::new();
    for alike in hosts.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.hardware, &b.hardware)) {
        let Hardware { cpu, gpu, gpu_count, identity, .. } = &*alike[0].hardware;
        let on_cpu =
            caps.cpu.map(|cap| ("--cpu-cap", cap, cap.asked_of_cpu(cpu), cap.for_cpu(cpu)));
        let on_gpu =
            caps.gpu.map(|cap| ("--gpu-cap", cap, cap.asked_of_gpu(gpu), cap.for_gpu(gpu)));
        for (flag, cap, asked, set) in on_cpu.into_iter().chain(on_gpu.filter(|_| *gpu_count > 0)) {
            if set > asked {
                let class = &identity.class;
                warnings.insert(format!(
                    "{flag} {cap} is raised to {set:.0}, the lowest cap of class {class}"
                ));
            }
        }
        let least = cpu.lowest_power(1.0);
        if let Some(cap) = caps.cpu.filter(|cap| cap.for_cpu(cpu) < least) {
            let class = &identity.class;
            warnings.insert(format!("--cpu-cap {cap} is below the {least:.0} that class {class} draws at full load and its lowest clock"));
        }
    }
    if caps.gpu.is_some() && hosts.iter().all(|host| host.hardware.gpu_count == 0) {
        warnings.insert("--gpu-cap has no effect, because no node has a GPU".into());
    }
    for warning in warnings {
        tracing::warn!("{warning}");
    }
}
