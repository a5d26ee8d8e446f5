//! `PartitionName` and `NodeSet` lines.

use std::collections::BTreeMap;

use kwatt_formats::{InputError, excerpt};
use kwatt_model::slurm::{Billing, NodeTraits, Partition};
use kwatt_model::{BadValue, Memory, NodeId, Span};

use super::policy::{default_memory, preempt_mode};
use super::settings::{Setting, Settings};
use super::{Ignored, with_defaults};
use crate::allowance::Allowance;
use crate::hosts::Hosts;
use crate::notes::Notes;
use crate::{host_list, value};

pub(crate) const MOST_PARTITIONS: usize = 2_000;
const GIB: f64 = (1_u64 << 30) as f64;

/// A partition, with what it means for the jobs that are submitted to it.
#[derive(Debug, Clone)]
pub(crate) struct Queue {
    pub(crate) partition: Partition,
    pub(crate) is_default: bool,
    pub(crate) is_exclusive: bool,
    /// The time limit of a job that asks for none.
    pub(crate) limit: Option<Span>,
    /// The memory of a job that asks for none.
    pub(crate) memory: Option<Memory>,
}

impl Queue {
    pub(crate) fn new(partition: Partition) -> Self {
        Self { partition, is_default: false, is_exclusive: false, limit: None, memory: None }
    }
}

/// Reads the partitions of a site whose nodes are known.
pub(super) struct Reader<'a> {
    pub(super) source: &'a str,
    pub(super) hosts: &'a Hosts,
    pub(super) traits: &'a [NodeTraits],
    pub(super) ignored: &'a mut Ignored,
    pub(super) notes: &'a mut Notes,
    pub(super) allowance: Allowance,
}

type NodeSets<'a> = BTreeMap<&'a str, Vec<NodeId>>;

impl Reader<'_> {
    pub(super) fn read(&mut self, lines: &[Vec<Setting>]) -> Result<Vec<Queue>, InputError> {
        self.count_named_nodes(lines)?;
        let mut sets = NodeSets::new();
        for (name, mut settings) in with_defaults(lines, "NodeSet") {
            let mut nodes = self.nodes(&mut settings, &sets)?;
            if let Some(feature) = settings.find(&["Feature"]) {
                self.spend(feature, self.traits.len())?;
                let has_it = |node: &NodeId| {
                    self.traits[node.index()].features.iter().any(|f| *f == feature.value)
                };
                nodes.extend(self.hosts.ids().filter(has_it));
            }
            sets.insert(&name.value, nodes);
        }

        let mut queues: Vec<Queue> = Vec::new();
        for (name, mut settings) in with_defaults(lines, "PartitionName") {
            if queues.len() == MOST_PARTITIONS {
                return Err(name.error(too_many_partitions()));
            }
            if queues.iter().any(|queue| queue.partition.name == name.value) {
                let partition = excerpt(&name.value);
                return Err(name.error(format_args!("the partition {partition} is named twice")));
            }
            let nodes = self.nodes(&mut settings, &sets)?;
            queues.push(self.queue(Partition::new((&name.value).into(), nodes), &mut settings)?);
            self.ignored.add_unused("PartitionName", &settings);
        }
        Ok(queues)
    }

    fn nodes(
        &mut self,
        settings: &mut Settings,
        sets: &NodeSets,
    ) -> Result<Vec<NodeId>, InputError> {
        let Some(list) = settings.find(&["Nodes"]) else { return Ok(Vec::new()) };
        if list.value.eq_ignore_ascii_case("ALL") {
            return Ok(self.hosts.ids().collect());
        }
        let mut named_sets = BTreeMap::new();
        let unknown = |name: &str| match sets.get_key_value(name) {
            Some((name, nodes)) => _ = named_sets.insert(*name, nodes),
            None => self.notes.unknown_node(self.source, name),
        };
        let mut nodes = list.parse(|list| self.hosts.resolve(list, unknown))?;
        self.spend(list, named_sets.values().map(|nodes| nodes.len()).sum())?;
        nodes.extend(named_sets.into_values().flatten());
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    /// This comes first, since counting takes no time and looking names up does.
    fn count_named_nodes(&mut self, lines: &[Vec<Setting>]) -> Result<(), InputError> {
        let described =
            with_defaults(lines, "NodeSet").chain(with_defaults(lines, "PartitionName"));
        for (_, mut settings) in described {
            let Some(list) = settings.find(&["Nodes"]) else { continue };
            let is_all = list.value.eq_ignore_ascii_case("ALL");
            let count = if is_all { self.traits.len() } else { list.parse(host_list::count)? };
            self.spend(list, count)?;
        }
        Ok(())
    }

    fn spend(&mut self, on: &Setting, nodes: usize) -> Result<(), InputError> {
        self.allowance.spend(nodes).map_err(|exceeded| on.error(exceeded))
    }

    fn queue(&mut self, plain: Partition, settings: &mut Settings) -> Result<Queue, InputError> {
        let both = settings.get("Priority", value::count)?.unwrap_or(1);
        let qos = settings.find(&["QOS"]).map(|qos| &qos.value);
        let partition = Partition {
            qos: qos.filter(|name| !value::is_one_of(name, &["", "N/A"])).map(Into::into),
            tier: settings.get("PriorityTier", value::count)?.unwrap_or(both),
            job_factor: settings.get("PriorityJobFactor", value::count)?.unwrap_or(both),
            billing: self.billing(settings.list("TRESBillingWeights"))?,
            preempt_mode: settings
                .get("PreemptMode", |text| preempt_mode(text, self.ignored))?
                .flatten(),
            grace: settings.get("GraceTime", value::seconds)?.unwrap_or(Span::ZERO),
            ..plain
        };
        let sharing = settings.find(&["OverSubscribe", "Shared"]).map_or("NO", |s| &s.value);
        let is_exclusive = sharing.eq_ignore_ascii_case("EXCLUSIVE");
        if !is_exclusive && !sharing.eq_ignore_ascii_case("NO") {
            self.ignored.add(format_args!("PartitionName.OverSubscribe={sharing}"));
        }
        let longest = settings.get("MaxTime", value::limit)?.flatten();
        Ok(Queue {
            partition,
            is_default: settings.get("Default", value::switch)?.unwrap_or(false),
            is_exclusive,
            limit: settings.get("DefaultTime", value::limit)?.flatten().or(longest),
            memory: default_memory(settings)?,
        })
    }

    fn billing(&mut self, mut weights: Settings) -> Result<Option<Billing>, InputError> {
        if weights.unused().next().is_none() {
            return Ok(None);
        }
        let billing = Billing {
            core: weights.get("CPU", value::amount)?.unwrap_or(0.0),
            gibibyte: weights.get("Mem", per_gibibyte)?.unwrap_or(0.0),
            gpu: weights.get("GRES/gpu", value::amount)?.unwrap_or(0.0),
            node: weights.get("Node", value::amount)?.unwrap_or(0.0),
        };
        self.ignored.add_unused("TRESBillingWeights", &weights);
        Ok(Some(billing))
    }
}

pub(crate) fn too_many_partitions() -> String {
    format!("there are more partitions than the limit of {MOST_PARTITIONS}")
}

/// In `0.25G` the letter names the size that costs so much. Without one that is a MiB.
fn per_gibibyte(text: &str) -> Result<f64, BadValue> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let size = value::memory(&format!("1{}", &text[number.len()..]))?;
    Ok(value::amount(number)? * GIB / size.get() as f64)
}
