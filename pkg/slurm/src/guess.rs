//! The nodes of a site without a `slurm.conf`, as far as its jobs show them.

use alphanumeric_sort::compare_str;
use foldhash::HashMap;
use kwatt_formats::InputError;
use kwatt_model::names::counted;
use kwatt_model::{Bytes, Cores, Resources, Text};

use crate::Host;
use crate::host_list::{self, MOST_HOSTS};
use crate::notes::Notes;
use crate::sacct::Attempt;

/// Nodes that all have the most cores that a job held of one, and each the most GPUs held of it.
pub(crate) struct Guess {
    pub(crate) hosts: Vec<Host>,
    /// Whether the jobs told their names or their size.
    pub(crate) is_informed: bool,
}

/// The nodes that the jobs ran on, then more of their size until there are `count`.
pub(crate) fn hosts(
    attempts: &[Attempt],
    count: Option<u32>,
    source: &str,
    notes: &mut Notes,
) -> Result<Guess, InputError> {
    let Seen { named, cores, unnamed_gpus } = Seen::in_jobs(attempts, source)?;
    let least = count.map_or(named.len(), |count| count as usize);
    if count.is_none() && named.is_empty() {
        let problem = "has no slurm.conf or NodeList to tell its nodes; give --cluster or --nodes";
        return Err(InputError::new(source, problem));
    }
    if !(1..=MOST_HOSTS).contains(&least) {
        let expected = format!("from 1 to {MOST_HOSTS}");
        return Err(InputError::field(source, "--nodes", &least.to_string(), &expected));
    }
    if count.is_none() {
        let nodes = counted(least as u64, "node");
        notes.warn(
            source,
            format_args!("without a slurm.conf, the cluster is the {nodes} in NodeList"),
        );
    }
    if let Some(cores) = cores {
        let cores = counted(cores.into(), "core");
        let guess = format!("nodes are taken to have {cores}, the most that a job held");
        notes.warn(source, format_args!("without a slurm.conf, {guess}"));
    }

    let host = |name: &str, gpus: u32| {
        let cores = Cores::whole(cores.unwrap_or(1));
        let resources = Resources { cores, memory: Bytes::UNLIMITED, gpus: gpus.max(unnamed_gpus) };
        Host { name: name.into(), resources, gpu_type: Text::default() }
    };
    let mut hosts: Vec<_> = named.iter().map(|(name, &gpus)| host(name, gpus)).collect();
    hosts.sort_unstable_by(|one, other| compare_str(&one.name, &other.name));
    let names = (1..).map(|number: u32| format!("node{number}"));
    let unused = names.filter(|name| !named.contains_key(&**name));
    hosts.extend(unused.take(least.saturating_sub(named.len())).map(|name| host(&name, 0)));
    Ok(Guess { hosts, is_informed: cores.is_some() || count.is_none() })
}

/// The most that jobs held of one node.
#[derive(Default)]
struct Seen {
    /// GPUs, by node.
    named: HashMap<Text, u32>,
    unnamed_gpus: u32,
    cores: Option<u32>,
}

impl Seen {
    fn in_jobs(attempts: &[Attempt], source: &str) -> Result<Self, InputError> {
        let mut seen = Self::default();
        for attempt in attempts.iter().filter(|attempt| attempt.has_run()) {
            let size = attempt.size();
            if size.nodes == 0 && size.cores > 0 {
                let problem =
                    "has CPUs but no nodes for its jobs; give --cores-per-node or --cluster";
                return Err(InputError::new(source, problem));
            }
            let nodes = size.nodes.max(1);
            let (cores, gpus) = (size.cores.div_ceil(nodes), size.gpus.div_ceil(nodes));
            seen.cores = seen.cores.max(Some(cores).filter(|&cores| cores > 0));
            let add = |name: &str| {
                let most = seen.named.entry(name.into()).or_default();
                *most = gpus.max(*most);
            };
            if attempt.nodes.is_empty() || host_list::expand(&attempt.nodes, add).is_err() {
                seen.unnamed_gpus = gpus.max(seen.unnamed_gpus);
            }
            if seen.named.len() > MOST_HOSTS {
                return Err(InputError::new(source, format!("names over {MOST_HOSTS} nodes")));
            }
        }
        Ok(seen)
    }
}
