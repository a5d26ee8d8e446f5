//! The pods that exist now, indexed by name and by node, and the jobs that stand for them.

mod background;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kwatt_engine::{JobSnapshot, World};
use kwatt_model::{Behaviour, Cores, Intent, JobKey, NodeId, Placement, Span, Text, Time, Work};
use kwatt_workload::{PodPhase, PodTag, Usage};
use serde::{Deserialize, Serialize};
use slab::Slab;

pub(super) use background::Background;

/// All that matters of a pod.
#[derive(Debug, Clone, PartialEq)]
pub struct Pod {
    /// Tells it from an earlier pod of the same name.
    pub uid: Text,
    /// Its node's name; empty until it is bound.
    pub node: Text,
    /// Its phase.
    pub phase: PodPhase,
    /// Its class.
    pub intent: Intent,
    /// What it asks of its node while it runs.
    pub load: PodLoad,
    /// How long it runs at full speed, if it ends by itself.
    pub duration: Option<Span>,
    /// Whether it carries the annotation that its work is done.
    pub is_marked_complete: bool,
    /// What it says of the run that created it.
    pub tag: Option<PodTag>,
}

impl Pod {
    /// Whether it holds, or waits for, a place on a node.
    pub(super) fn is_active(&self) -> bool {
        !matches!(self.phase, PodPhase::Terminating | PodPhase::Ended)
    }
}

/// What a pod holds, and how it uses that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PodLoad {
    /// The cores held.
    pub cores: Cores,
    /// The GPU units held.
    pub gpus: u32,
    /// How it uses them.
    pub behaviour: Behaviour,
}

impl PodLoad {
    /// Work that keeps all that is held busy for `length`.
    pub(super) fn work(self, length: Span) -> Work {
        Work { cpu: length, gpu: if self.gpus > 0 { length } else { Span::ZERO } }
    }
}

/// The pods of one node.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PodCounts {
    /// How many run.
    pub running: usize,
    /// How many of those a run has created.
    pub of_runs: usize,
    /// How many there are of each class, running or not.
    pub by_intent: BTreeMap<Intent, usize>,
}

/// The work of a pod that ends by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Task {
    /// Up to the start of the pod's present job.
    pub(super) usage: Usage,
    /// When the work ran out.
    pub(super) finished: Option<Time>,
    /// Whether the pod is then deleted, and not annotated.
    pub(super) ends_by_deletion: bool,
}

impl Task {
    pub(super) fn new(left: Work, ends_by_deletion: bool) -> Self {
        Self { usage: Usage { left, ..Usage::default() }, finished: None, ends_by_deletion }
    }
}

/// How a pod is to stand in the world.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Assignment {
    /// `None` is a node that is not modelled, where work goes at full speed and draws nothing.
    pub(super) node: Option<NodeId>,
    pub(super) load: PodLoad,
    /// If not, it loads its node until it is stopped.
    pub(super) makes_progress: bool,
}

#[derive(Debug)]
pub(super) struct Resident {
    pub(super) pod: Pod,
    pub(super) task: Option<Task>,
    /// Its place in the plan of the present run.
    pub(super) claim: Option<usize>,
    /// How often the API server has refused to end it.
    pub(super) refusals: u8,
    job: Option<(JobKey, Assignment)>,
}

impl Resident {
    pub(super) fn new(pod: Pod, task: Option<Task>) -> Self {
        Self { pod, task, claim: None, refusals: 0, job: None }
    }

    pub(super) fn job(&self) -> Option<JobKey> {
        self.job.map(|(key, _)| key)
    }

    /// What its task has done and used up to now.
    pub(super) fn usage(&self, world: &World) -> Option<Usage> {
        let mut usage = self.task.as_ref()?.usage;
        if let Some((key, assignment)) = self.job {
            add(&mut usage, &world.job(key)?, assignment);
        }
        Some(usage)
    }

    fn book(&mut self, job: &JobSnapshot) {
        if let (Some((_, assignment)), Some(task)) = (self.job.take(), &mut self.task) {
            add(&mut task.usage, job, assignment);
        }
    }
}

fn add(usage: &mut Usage, job: &JobSnapshot, assignment: Assignment) {
    usage.energy += job.energy;
    if assignment.makes_progress {
        usage.left = job.work_left;
    }
}

#[derive(Debug, Default)]
pub(super) struct Pods {
    residents: HashMap<Text, Resident>,
    /// The names of the active pods on each node, whether or not that node exists.
    by_node: HashMap<Text, BTreeSet<Text>>,
    /// By job key, the pod's name. A background has none.
    jobs: Slab<Option<Text>>,
    backgrounds: HashMap<NodeId, Background>,
    background_jobs: usize,
}

impl Pods {
    pub(super) fn get(&self, name: &str) -> Option<&Resident> {
        self.residents.get(name)
    }

    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut Resident> {
        self.residents.get_mut(name)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Text, &Resident)> {
        self.residents.iter()
    }

    /// Takes a pod out of the indexes. Its job, if it has one, goes on.
    pub(super) fn take(&mut self, name: &str) -> Option<Resident> {
        let resident = self.residents.remove(name)?;
        if let Some(names) = self.by_node.get_mut(&resident.pod.node)
            && names.remove(name)
            && names.is_empty()
        {
            self.by_node.remove(&resident.pod.node);
        }
        Some(resident)
    }

    pub(super) fn put(&mut self, name: Text, resident: Resident) {
        if resident.pod.is_active() && !resident.pod.node.is_empty() {
            self.by_node.entry(resident.pod.node.clone()).or_default().insert(name.clone());
        }
        self.residents.insert(name, resident);
    }

    /// Makes the pod's job what `wanted` says. What it has done and used so far is kept.
    pub(super) fn assign(&mut self, name: &Text, wanted: Option<Assignment>, world: &mut World) {
        let Some(resident) = self.residents.get_mut(name) else { return };
        let former = resident.job.map(|(_, assignment)| assignment);
        if former == wanted {
            return;
        }
        if let Some(job) = resident.job().and_then(|key| world.stop_job(key)) {
            self.jobs.remove(job.key.index());
            resident.book(&job);
        }
        if let Some(assignment) = wanted {
            let left = resident
                .task
                .as_ref()
                .filter(|_| assignment.makes_progress)
                .map(|task| task.usage.left);
            let key = JobKey(self.jobs.insert(Some(name.clone())) as u32);
            start(world, key, left, assignment);
            resident.job = Some((key, assignment));
        }
        for node in [former, wanted].into_iter().flatten().filter_map(|it| it.node) {
            self.refit_background(node, world);
        }
    }

    /// Books a job whose work has run out, and gives its pod's name.
    pub(super) fn finish(&mut self, job: &JobSnapshot, world: &mut World) -> Option<Text> {
        let name = self.jobs.remove(job.key.index())?;
        let resident = self.residents.get_mut(&name)?;
        resident.book(job);
        resident.task.as_mut()?.finished = Some(job.time);
        job.placement.nodes().for_each(|node| self.refit_background(node, world));
        Some(name)
    }

    pub(super) fn names_on(&self, node: &str) -> impl Iterator<Item = &Text> {
        self.by_node.get(node).into_iter().flatten()
    }

    pub(super) fn on(&self, node: &str) -> impl Iterator<Item = &Pod> {
        self.names_on(node).map(|name| &self.residents[name].pod)
    }

    pub(super) fn count_on(&self, node: &str) -> PodCounts {
        let mut counts = PodCounts::default();
        for pod in self.on(node) {
            counts.running += usize::from(pod.phase == PodPhase::Running);
            counts.of_runs += usize::from(pod.phase == PodPhase::Running && pod.tag.is_some());
            *counts.by_intent.entry(pod.intent.clone()).or_default() += 1;
        }
        counts
    }
}

fn start(world: &mut World, key: JobKey, left: Option<Work>, assignment: Assignment) {
    let Assignment { node, load, .. } = assignment;
    let placement = node.map(|node| Placement::on(node, load.cores, load.gpus)).unwrap_or_default();
    let work = left.unwrap_or(load.work(Span::FOREVER));
    world
        .start_job(key, work, &load.behaviour, placement)
        .expect("the key is free and the node exists");
}
