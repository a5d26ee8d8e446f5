//! Whether the cluster could do the jobs in time, even if they were packed perfectly.

use std::collections::BTreeSet;

use kwatt_engine::{PowerPolicy, Tiering};
use kwatt_model::{Demand, Job, Node, NodeId, Resources, Selector, Span, Tier};
use kwatt_report::words::{columns, duration};

use crate::Valid;

/// The share of a resource, and of the time, that a scenario may plan to use.
const LIMIT: f64 = 0.9;
const GIB: f64 = (1 << 30) as f64;

#[derive(Debug)]
pub(super) struct Load {
    rows: Vec<Row>,
    deadline: Span,
}

/// What some jobs ask of one resource of some nodes.
#[derive(Debug)]
struct Row {
    pool: String,
    resource: String,
    capacity: f64,
    /// Requests times ideal run times.
    work: f64,
    offered_load: f64,
    /// In seconds.
    earliest_end: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resource<'a> {
    Cpu,
    Memory,
    Gpu(&'a str),
}

impl Resource<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory (GiB)",
            Self::Gpu(name) => name,
        }
    }

    fn amount(self, resources: Resources, gpu_resource: &str) -> f64 {
        match self {
            Self::Cpu => resources.cores.as_f64(),
            Self::Memory => resources.memory.get() as f64 / GIB,
            Self::Gpu(name) if name == gpu_resource => resources.gpus.into(),
            Self::Gpu(_) => 0.0,
        }
    }
}

impl Load {
    pub(super) fn of(valid: &Valid) -> Self {
        let (scenario, members) = (&valid.scenario, &valid.cluster.members);
        let selector = scenario.workload.options.node_selector.clone().unwrap_or_default();
        let selector = Selector::equal_to(selector);
        let nodes = |is_kept: &dyn Fn(NodeId) -> bool| -> Vec<_> {
            let kept = (0..).map(NodeId).zip(members).filter(|(id, _)| is_kept(*id));
            let kept = kept.map(|(_, member)| &member.host.node);
            kept.filter(|node| selector.matches(&node.labels)).collect()
        };
        let jobs: Vec<_> = valid.trace.jobs.iter().collect();
        let mut rows = rows("all", &jobs, &nodes(&|_| true), scenario.duration);
        let urgent: Vec<_> = jobs.into_iter().filter(|job| job.intent.is_performance()).collect();
        for variant in &scenario.variants {
            let Some(performance_share) = variant.static_share() else { continue };
            let hardware = members.iter().map(|member| &*member.host.hardware);
            let mut tiering = Tiering::new(PowerPolicy::Static { performance_share }, hardware);
            tiering.decide(0, |_| false);
            let fast = nodes(&|id| tiering.tier(id) == Tier::Performance);
            let of_variant = variant.name.as_ref().map(|name| format!(" in {name}"));
            let pool = format!("performance{}", of_variant.unwrap_or_default());
            rows.extend(self::rows(&pool, &urgent, &fast, scenario.duration));
        }
        Self { rows, deadline: scenario.deadline() }
    }

    pub(super) fn table(&self) -> String {
        let header =
            ["Jobs and nodes", "Resource", "Capacity", "Work (x s)", "Load", "Earliest end"];
        let cells = |row: &Row| {
            let if_possible = |text: String| if row.capacity > 0.0 { text } else { "-".into() };
            vec![
                row.pool.clone(),
                row.resource.clone(),
                format!("{:.0}", row.capacity),
                format!("{:.0}", row.work),
                if_possible(format!("{:.3}", row.offered_load)),
                if_possible(duration(row.earliest_end)),
            ]
        };
        columns(&header, 2, self.rows.iter().map(cells))
    }

    pub(super) fn refusals(&self) -> Vec<String> {
        let mut refusals = Vec::new();
        for Row { pool, resource, capacity, offered_load, .. } in &self.rows {
            if *capacity <= 0.0 {
                refusals
                    .push(format!("jobs ask for {resource}, and their nodes ({pool}) have none"));
            } else if *offered_load > LIMIT {
                refusals.push(format!(
                    "the offered load on {resource} ({pool}) is {offered_load:.3}, expected at most \
                     {LIMIT}; lengthen the duration, or ask for less"
                ));
            }
        }
        let possible = self.rows.iter().filter(|row| row.capacity > 0.0);
        let end = possible.map(|row| row.earliest_end).fold(0.0, f64::max);
        if end > LIMIT * self.deadline.as_secs() {
            refusals.push(format!(
                "the earliest end is {end:.1}s, expected at most {LIMIT} x (duration + drain), which \
                 is {:.1}s; lengthen the drain",
                LIMIT * self.deadline.as_secs()
            ));
        }
        refusals
    }
}

/// A row for each resource that `jobs`, which are in the order of submission, ask for.
fn rows(pool: &str, jobs: &[&Job], nodes: &[&Node], window: Span) -> Vec<Row> {
    let pods = jobs.iter().filter_map(|job| match &job.demand {
        Demand::Pod(request) => Some((job, request)),
        _ => None,
    });
    let wanted: BTreeSet<_> = (pods.clone())
        .flat_map(|(_, it)| [Resource::Cpu, Resource::Memory, Resource::Gpu(&it.gpu_resource)])
        .collect();
    let row = |resource: Resource| {
        let offers = nodes.iter().map(|it| resource.amount(it.allocatable, &it.gpu_offer.resource));
        let capacity = offers.fold(0.0, |sum, amount| sum + amount);
        let (mut work, mut earliest_end) = (0.0, 0.0_f64);
        for (job, request) in pods.clone().rev() {
            let amount = resource.amount(request.resources, &request.gpu_resource);
            let (due, run_time) = (job.submit.offset().as_secs(), job.work.run_time().as_secs());
            if amount > 0.0 {
                work += amount * run_time;
                earliest_end = earliest_end.max(due + run_time.max(work / capacity));
            }
        }
        let offered_load = work / (capacity * window.as_secs());
        let resource = resource.name().to_owned();
        Row { pool: pool.to_owned(), resource, capacity, work, offered_load, earliest_end }
    };
    wanted.into_iter().map(row).filter(|row| row.work > 0.0).collect()
}
