//! Which partitions a job may run in.

use foldhash::{HashMap, HashSet};
use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Memory, Resources, Span, Text};

use super::Workload;
use crate::allowance::Allowance;
use crate::conf::{MOST_PARTITIONS, Queue, too_many_partitions};
use crate::names::Name;
use crate::notes::{Notes, Unknown};
use crate::table::is_cut;

/// The partitions that a job was submitted to, as one.
#[derive(Debug)]
pub(super) struct Route {
    /// Their names, with commas between.
    pub(super) partitions: Text,
    /// The most of each resource that one of their nodes has.
    pub(super) largest: Resources,
    pub(super) is_exclusive: bool,
    pub(super) limit: Option<Span>,
    pub(super) memory: Option<Memory>,
}

#[derive(Clone, Copy)]
enum Refusal {
    Unknown,
    NotConsidered,
}

impl Workload {
    /// Gives each job its route, and drops those that have none.
    pub(super) fn route(
        &mut self,
        considered: &[String],
        notes: &mut Notes,
    ) -> Result<(), InputError> {
        if !self.is_configured {
            self.add_partitions()?;
        }
        let (mut routes, mut known) = (Vec::new(), HashMap::<(Name, Text), _>::default());
        self.drop_where(notes, |workload, attempt, notes| {
            let recorded = workload.names.text(attempt.partition);
            let asked = &attempt.request().partitions;
            // A job that has started shows only the partition that it got.
            let has_choice = asked.bytes().any(|byte| byte == b',')
                && asked.split(',').any(|name| name == recorded);
            let asked =
                if has_choice || recorded.is_empty() { asked.clone() } else { Text::default() };
            let found =
                *known.entry((attempt.partition, asked)).or_insert_with_key(|(_, asked)| {
                    let list = if asked.is_empty() { recorded } else { asked };
                    let route = workload.find_route(list, considered)?;
                    if !is_considered(recorded, considered) {
                        return Err(Refusal::NotConsidered);
                    }
                    routes.push(route);
                    Ok(routes.len() as u32 - 1)
                });
            attempt.route = found.unwrap_or_default();
            match found {
                Err(Refusal::Unknown) => {
                    let unknown = Unknown { kind: "partition", unit: "job", outcome: "dropped" };
                    notes.unknown(unknown, workload.names.text(attempt.file), recorded);
                    Some("unknown partition")
                }
                Err(Refusal::NotConsidered) => Some("partition not considered"),
                Ok(_) => None,
            }
        });
        self.routes = routes;

        for name in considered.iter().filter(|name| self.queue(name).is_none()) {
            let problem = format!("the considered partition {} is unknown", excerpt(name));
            notes.warn(&self.name, problem);
        }
        if self.attempts.is_empty() {
            let used = listed(known.keys().map(|&(name, _)| self.names.text(name)));
            let cause = if known.values().any(|found| matches!(found, Err(Refusal::Unknown)))
                && considered.is_empty()
            {
                let queues = self.machine.queues.iter().map(|queue| &*queue.partition.name);
                format!("every job is in an unknown partition: slurm.conf has {}", listed(queues))
            } else {
                let considered = listed(considered.iter().map(String::as_str));
                format!("considered_partitions ({considered}) excludes every job")
            };
            return Err(InputError::new(
                &self.name,
                format_args!("{cause}; the jobs are in {used}"),
            ));
        }
        Ok(())
    }

    /// Without `slurm.conf`, every partition that a job names is all nodes.
    fn add_partitions(&mut self) -> Result<(), InputError> {
        let lists: HashSet<_> = self.attempts.iter().map(|attempt| attempt.partition).collect();
        let mut names: Vec<_> =
            lists.iter().flat_map(|&list| self.names.text(list).split(',')).collect();
        names.sort_unstable();
        names.dedup();
        names.retain(|name| !name.is_empty());
        if names.len() > MOST_PARTITIONS {
            return Err(InputError::new(&self.name, too_many_partitions()));
        }
        let (mut allowance, nodes) =
            (Allowance::FOR_PARTITIONS, self.machine.hosts.as_slice().len());
        allowance.spend(names.len() * nodes).map_err(|over| InputError::new(&self.name, over))?;
        names.into_iter().for_each(|name| self.machine.add_partition(name));
        Ok(())
    }

    fn find_route(&self, list: &str, considered: &[String]) -> Result<Route, Refusal> {
        let default = self.machine.queues.iter().rfind(|queue| queue.is_default);
        let mut queues: Vec<_> = list.split(',').filter_map(|name| self.queue(name)).collect();
        if list.is_empty() && self.names_partitions {
            queues.extend(default);
        }
        if queues.is_empty() {
            let is_anywhere =
                list.is_empty() || !self.is_configured || self.machine.queues.is_empty();
            let largest = self.machine.largest(self.machine.hosts.ids());
            let (partitions, memory) = (list.into(), self.policy.memory);
            let anywhere = Route { partitions, largest, is_exclusive: false, limit: None, memory };
            return match is_anywhere {
                true if considered.is_empty() || considered.iter().any(|name| name == list) => {
                    Ok(anywhere)
                }
                false if is_considered(list, considered) => Err(Refusal::Unknown),
                _ => Err(Refusal::NotConsidered),
            };
        }
        queues.retain(|queue| is_considered(&queue.partition.name, considered));
        let first = queues.first().ok_or(Refusal::NotConsidered)?;
        let names: Vec<_> = queues.iter().map(|queue| &*queue.partition.name).collect();
        let nodes = queues.iter().flat_map(|queue| queue.partition.nodes.iter().copied());
        Ok(Route {
            partitions: names.join(",").into(),
            largest: self.machine.largest(nodes),
            is_exclusive: queues.iter().all(|queue| queue.is_exclusive),
            limit: first.limit,
            memory: first.memory.or(self.policy.memory),
        })
    }

    fn queue(&self, name: &str) -> Option<&Queue> {
        let mut queues =
            self.machine.queues.iter().filter(|queue| is_named(&queue.partition.name, name));
        queues.next().filter(|_| queues.next().is_none())
    }
}

/// Whether `written` is this name, or its start as a column of fixed width cuts it.
fn is_named(name: &str, written: &str) -> bool {
    name == written || is_cut(written) && name.starts_with(written.trim_end_matches('+'))
}

fn is_considered(list: &str, considered: &[String]) -> bool {
    let is_among = |written| considered.iter().any(|name| is_named(name, written));
    considered.is_empty() || list.is_empty() || list.split(',').any(is_among)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST: usize = 20;
    let mut names: Vec<_> = names.map(excerpt).collect();
    names.sort();
    names.dedup();
    if names.len() > MOST {
        names.splice(MOST.., ["...".into()]);
    }
    names.join(", ")
}
