//! The nodes of a run: from a cluster file, from Slurm, or uniform.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kwatt_formats::Variables;
use kwatt_formats::text::{Source, read_source};
use kwatt_formats::trace::{Format, MachineSize, Trace};
use kwatt_hardware::{Cluster, Member, NodeShape, Resolver};
use kwatt_model::{Cores, Resources, Text};
use kwatt_physics::{Facility, Hardware, Host};
use kwatt_slurm::{Dump, SlurmConf};

use super::governor::GovernorChoice;
use super::values::count;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterArgs {
    /// An inventory, a ClusterSpec, a SimGrid platform, a slurm.conf or an openb node list
    #[arg(long, value_name = "FILE")]
    pub(super) cluster: Option<PathBuf>,
    /// The number of nodes; with a cluster file or a slurm.conf, its first N [default: from the
    /// trace]
    #[arg(long, alias = "total_nodes", value_name = "N", value_parser = count)]
    pub(super) nodes: Option<u32>,
    /// The cores of each node [default: from the trace or the profile]
    #[arg(long, value_name = "C", conflicts_with = "cluster", value_parser = count)]
    pub(super) cores_per_node: Option<u32>,
    /// The hardware profile of each node [default: a generic server]
    #[arg(long, value_name = "NAME")]
    pub(super) profile: Option<String>,
    /// The cpufreq governor of profile nodes [default: profile for pods, else performance]
    #[arg(long)]
    pub(super) governor: Option<GovernorChoice>,
}

/// What the flags say of the cluster. The trace says the rest.
pub(super) struct Blueprint<'a> {
    args: &'a ClusterArgs,
    resolver: &'a Resolver,
    file: Option<(PathBuf, ClusterFile)>,
}

enum ClusterFile {
    SlurmConf,
    Hardware(Cluster),
}

impl<'a> Blueprint<'a> {
    pub(super) fn new(
        args: &'a ClusterArgs,
        variables: &Variables,
        resolver: &'a Resolver,
    ) -> Result<Self> {
        let wants_uniform = args.profile.is_some() || args.cores_per_node.is_some();
        let inventory = variables.path("SIM_STANDALONE_INVENTORY").filter(|_| !wants_uniform);
        let read = |path: PathBuf| {
            // A slurm.conf is read again, together with the flags that override it.
            let (name, text) = (path.display().to_string(), read_source(&Source::peek(&path)?)?);
            if SlurmConf::is(&text) {
                return Ok((path, ClusterFile::SlurmConf));
            }
            ensure!(
                args.profile.is_none(),
                "{name} gives its nodes' hardware itself, expected --profile only with a \
                 slurm.conf or without --cluster"
            );
            Ok((path, ClusterFile::Hardware(resolver.parse_cluster(&name, &text)?)))
        };
        let file = args.cluster.clone().or(inventory).map(read).transpose()?;
        Ok(Self { args, resolver, file })
    }

    pub(super) fn facility(&self) -> Facility {
        self.hardware().map_or_else(|| self.resolver.facility(), |(_, cluster)| cluster.facility)
    }

    /// The operations per second of the fastest node, if the cluster file is a platform.
    pub(super) fn flops(&self) -> Option<f64> {
        let cpus = self.hardware()?.1.members.iter().map(|member| &member.host.hardware.cpu);
        cpus.filter_map(|cpu| Some(cpu.pstates.as_ref()?.fastest().flops)).reduce(f64::max)
    }

    /// The cluster file, if it is a slurm.conf.
    pub(super) fn slurm_conf(&self) -> Option<&Path> {
        match &self.file {
            Some((path, ClusterFile::SlurmConf)) => Some(path),
            _ => None,
        }
    }

    fn hardware(&self) -> Option<(&Path, &Cluster)> {
        match &self.file {
            Some((path, ClusterFile::Hardware(cluster))) => Some((path, cluster)),
            _ => None,
        }
    }

    /// The nodes where there is no slurm.conf.
    pub(super) fn for_trace(&self, trace: &Trace) -> Result<Vec<Host>> {
        match self.hardware() {
            Some((path, cluster)) => self.first_of(path, cluster),
            None => self.uniform(trace.machine(), trace.format() == Format::Swf),
        }
    }

    /// The nodes that a dump is to use if it has no slurm.conf. Without any, its jobs size them.
    pub(super) fn hosts_for_dump(&self) -> Result<Vec<kwatt_slurm::Host>> {
        Ok(as_slurm(&match self.hardware() {
            Some((path, cluster)) => self.first_of(path, cluster)?,
            None if self.args.cores_per_node.and(self.args.nodes).is_none() => Vec::new(),
            None => self.uniform(MachineSize::default(), false)?,
        }))
    }

    pub(super) fn for_dump(&self, dump: &Dump) -> Result<Vec<Host>> {
        match (self.hardware(), dump.describes_hosts()) {
            (Some((path, cluster)), true) => standing_in(path, cluster, dump.hosts()),
            (Some((path, cluster)), false) => self.first_of(path, cluster),
            (None, true) => self.for_slurm(dump.hosts()),
            (None, false) => self.uniform(MachineSize::default(), false),
        }
    }

    /// Nodes as Slurm describes them, with the profile's hardware.
    pub(super) fn for_slurm(&self, nodes: &[kwatt_slurm::Host]) -> Result<Vec<Host>> {
        ensure!(
            self.args.cores_per_node.is_none(),
            "--cores-per-node is given, expected it only with --nodes and without a slurm.conf"
        );
        let source = self.slurm_conf().unwrap_or(Path::new("slurm.conf"));
        let shapes = nodes[..self.share_of(source, nodes.len())?].iter().map(NodeShape::from);
        let profile = self.args.profile.as_deref();
        Ok(self.resolver.hosts(&source.display().to_string(), shapes, profile)?)
    }

    /// Uniform nodes pass, since they differ only by the processors that an SWF header has left over.
    pub(super) fn allow_exclusive(&self, hosts: &[Host]) -> Result<()> {
        let Some((path, _)) = &self.file else { return Ok(()) };
        ensure!(
            hosts.windows(2).all(|pair| pair[0].node.cores == pair[1].node.cores),
            "--exclusive needs nodes with equal cores, and those of {} differ",
            path.display()
        );
        Ok(())
    }

    fn first_of(&self, path: &Path, cluster: &Cluster) -> Result<Vec<Host>> {
        let count = self.share_of(path, cluster.members.len())?;
        Ok(numbered(cluster, count).cloned().collect())
    }

    /// How many of a file's nodes the run has.
    fn share_of(&self, path: &Path, has: usize) -> Result<usize> {
        let (first, path) = (self.args.nodes.map_or(has, |first| first as usize), path.display());
        ensure!(first <= has, "--nodes is {first}, expected at most the {has} nodes of {path}");
        Ok(first)
    }

    fn uniform(&self, logged: MachineSize, counts_processors: bool) -> Result<Vec<Host>> {
        let (args, MachineSize { nodes: logged_nodes, processors }) = (self.args, logged);
        let logged_cores = processors.map(|all| (all / logged_nodes.unwrap_or(all)).max(1));
        // An SWF log that says nothing else counts each processor as a node.
        let one_each = (counts_processors && args.profile.is_none()).then_some(1);
        let cores = args.cores_per_node.or(logged_cores).or(one_each);
        let nodes = (args.nodes.or(logged_nodes).or_else(|| Some(processors?.div_ceil(cores?))))
            .context(
                "the trace does not say how large its cluster was; give --nodes N or --cluster FILE",
            )?;
        let mut hosts = self.resolver.uniform(nodes, cores, args.profile.as_deref())?;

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
}

/// The first `count` nodes of a cluster's file in the order that gives them their numbers, which
/// for most is by name.
pub(crate) fn numbered(cluster: &Cluster, count: usize) -> impl Iterator<Item = &Host> {
    let mut hosts: Vec<_> = cluster.members.iter().take(count).map(|member| &member.host).collect();
    if !cluster.keeps_order {
        hosts.sort_by_key(|host| &host.node.name);
    }
    hosts.into_iter()
}

/// The cluster's node for each of Slurm's: by name if it has them all, and else in order.
fn standing_in(path: &Path, cluster: &Cluster, nodes: &[kwatt_slurm::Host]) -> Result<Vec<Host>> {
    let by_name: BTreeMap<_, _> =
        cluster.members.iter().map(|Member { host, .. }| (&host.node.name, host)).collect();
    let namesakes = nodes.iter().map(|node| by_name.get(&node.name).copied());
    if let Some(namesakes) = namesakes.collect::<Option<Vec<_>>>() {
        return Ok(namesakes.into_iter().cloned().collect());
    }
    let (has, needed) = (cluster.members.len(), nodes.len());
    ensure!(
        has >= needed,
        "{} has {has} nodes, expected one for each of the {needed} in slurm.conf, or --nodes {has}",
        path.display()
    );
    Ok(numbered(cluster, has).take(needed).cloned().collect())
}

/// Nodes as a slurm.conf would describe them.
pub(super) fn as_slurm(hosts: &[Host]) -> Vec<kwatt_slurm::Host> {
    let described = |Host { node, .. }: &Host| kwatt_slurm::Host {
        name: node.name.clone(),
        resources: Resources { cores: node.cores, ..node.allocatable },
        gpu_type: Text::default(),
    };
    hosts.iter().map(described).collect()
}

/// Changes every host's hardware. Those that shared theirs still do.
pub(super) fn alter_hardware(hosts: &mut [Host], alter: impl Fn(&mut Hardware)) {
    // The originals are kept, so that no other hardware can come to have their addresses.
    let mut known = HashMap::<*const Hardware, [Arc<Hardware>; 2]>::new();
    for Host { hardware, .. } in hosts {
        let [_, altered] = known.entry(Arc::as_ptr(hardware)).or_insert_with(|| {
            let mut altered = Hardware::clone(hardware);
            alter(&mut altered);
            [hardware.clone(), Arc::new(altered)]
        });
        *hardware = altered.clone();
    }
}
