//! The one job that every trace format is read into.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::slurm::Submission;
use crate::{Behaviour, Bytes, Constraints, Resources, Span, Stage, Time, Watts};

/// Short text, kept off the heap.
pub type Text = compact_str::CompactString;

/// The handle of a job from its arrival to its end.
///
/// Keys index tables, so whoever hands them out keeps them small and reuses those of ended jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobKey(pub u32);

impl JobKey {
    /// The key as a table index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A request for resources, and the work to do on them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The trace's own name for the job.
    pub id: Text,
    /// When it joins the queue.
    pub submit: Time,
    /// The time limit that the user asked for.
    pub limit: Option<Span>,
    /// Whether it is killed once it has run for its limit, however slowed it was. Its work is then
    /// not cut to the limit.
    pub has_hard_limit: bool,
    /// What it must hold to run.
    pub demand: Demand,
    /// What it has to do, already cut to the limit.
    pub work: Work,
    /// The stages that its CPU work is split into, if it is not all of one kind.
    pub stages: Option<Arc<[Stage]>>,
    /// How it ends once that work is done.
    pub ending: Ending,
    /// How it loads the hardware.
    pub behaviour: Behaviour,
    /// Whether it may run on slowed nodes.
    pub intent: Intent,
    /// Whose it is.
    pub owner: Owner,
    /// What it draws, where the trace says.
    pub draw: Draw,
    /// When it really started, where the trace says.
    pub recorded_start: Option<Time>,
    /// What Slurm knows of it besides.
    pub submission: Option<Box<Submission>>,
}

impl Job {
    /// A batch job at full load that runs for `run_time`, or is killed at `limit` if that is
    /// shorter.
    #[inline]
    pub fn batch(
        id: Text,
        submit: Time,
        demand: Demand,
        run_time: Span,
        limit: Option<Span>,
    ) -> Self {
        let allowed = limit.map_or(run_time, |limit| limit.min(run_time));
        Self {
            id,
            submit,
            limit,
            has_hard_limit: false,
            demand,
            work: Work { cpu: allowed, gpu: allowed },
            stages: None,
            ending: if allowed < run_time { Ending::Killed } else { Ending::Completed },
            behaviour: Behaviour::FULL_LOAD,
            intent: Intent::STANDARD,
            owner: Owner::default(),
            draw: Draw::Modelled,
            recorded_start: None,
            submission: None,
        }
    }

    /// The pods that it must start with.
    #[inline]
    pub fn gang(&self) -> Option<Gang> {
        if let Demand::Pod(pod) = &self.demand { pod.gang } else { None }
    }

    /// Its real start, if it is already running when a replay begins.
    #[inline]
    pub fn underway_since(&self) -> Option<Time> {
        Some(self.submission.as_ref()?.underway?.since)
    }

    /// Whether it is already running when a replay begins. Its wait is then not simulated.
    #[inline]
    pub fn is_underway(&self) -> bool {
        self.underway_since().is_some()
    }

    /// The run time that a scheduler plans with: the limit, or else the time at full speed.
    #[inline]
    pub fn estimate(&self) -> Span {
        self.limit.unwrap_or_else(|| self.work.run_time())
    }
}

/// What a job must hold to run.
///
/// A batch job, which asks for nodes or cores, also gets the GPUs that come with its share of each
/// node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Demand {
    /// Whole nodes.
    Nodes(u32),
    /// Whole cores, spread over any nodes.
    Cores(u32),
    /// Cores, memory and GPUs on nodes that other jobs may share.
    Tasks(Box<Tasks>),
    /// Part of one node.
    Pod(Box<PodRequest>),
}

/// Equal tasks, each of which runs on one node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tasks {
    /// How many there are.
    pub count: u32,
    /// The cores of each.
    pub cores: u32,
    /// Exactly how many nodes they take. Without it, as few as will do.
    pub nodes: Option<u32>,
    /// The most tasks on one node.
    pub most_per_node: Option<u32>,
    /// The memory that they hold.
    pub memory: Memory,
    /// The GPUs that they hold on each of their nodes.
    pub gpus_per_node: u32,
}

/// How the memory of [`Tasks`] is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Memory {
    /// So much on each node.
    PerNode(Bytes),
    /// So much for each core.
    PerCore(Bytes),
}

/// Where a job's power comes from. Watts are for the whole job, at full speed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Draw {
    /// The hardware model and the job's behaviour.
    #[default]
    Modelled,
    /// A measurement.
    Recorded(Watts),
    /// A default that stands in for a missing measurement.
    Assumed(Watts),
}

impl Draw {
    /// The power that replaces the model's.
    #[inline]
    pub const fn watts(self) -> Option<Watts> {
        match self {
            Self::Modelled => None,
            Self::Recorded(watts) | Self::Assumed(watts) => Some(watts),
        }
    }
}

/// What a pod needs from its node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PodRequest {
    /// Its requests.
    pub resources: Resources,
    /// The Kubernetes name of the GPU units requested, such as `nvidia.com/gpu`. Empty without any.
    pub gpu_resource: Text,
    /// Which nodes it accepts, if not all. Pods with equal constraints share one copy.
    pub constraints: Option<Arc<Constraints>>,
    /// The pods that it must start with.
    pub gang: Option<Gang>,
    /// Kept only for a run that creates real pods.
    pub template: Option<Box<PodTemplate>>,
}

/// What a trace says of a pod that matters only to Kubernetes. What it leaves out is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PodTemplate {
    /// The workload that the pod is part of.
    pub workload_id: Text,
    /// The kind of that workload.
    pub workload_type: Text,
    /// The pod's part in it.
    pub role: Text,
    /// `nodeSelector`, as JSON.
    pub node_selector: Text,
    /// `affinity`, as JSON.
    pub affinity: Text,
    /// `tolerations`, as JSON.
    pub tolerations: Text,
}

/// Pods that start together or not at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gang {
    /// The same for every member, and for no other pod of the run.
    pub id: u64,
    /// How many members there are.
    pub size: u32,
}

/// Work, measured in the time it takes at full speed. Both kinds proceed side by side.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// On the cores held.
    pub cpu: Span,
    /// On the GPUs held.
    pub gpu: Span,
}

impl Work {
    /// Work that goes on until the job is stopped.
    pub const ENDLESS: Self = Self { cpu: Span::FOREVER, gpu: Span::FOREVER };

    /// How long all of it takes at full speed.
    #[inline]
    pub fn run_time(self) -> Span {
        self.cpu.max(self.gpu)
    }
}

/// How a job ends when its work runs out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// It did all that it came to do.
    Completed,
    /// It reached its time limit first.
    Killed,
    /// It ended with an error.
    Failed,
    /// Its user cancelled it while it ran.
    Cancelled,
}

/// A job's class: any text, of which only `performance` has a meaning.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Intent(pub Text);

impl Intent {
    /// Runs anywhere.
    pub const STANDARD: Self = Self(Text::const_new("standard"));
    /// Keeps off eco and draining nodes.
    pub const PERFORMANCE: Self = Self(Text::const_new("performance"));

    /// Whether this is [`Intent::PERFORMANCE`].
    #[inline]
    pub fn is_performance(&self) -> bool {
        *self == Self::PERFORMANCE
    }
}

/// Who submitted a job, and where. A field that the trace lacks is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    /// The user.
    pub user: Text,
    /// The account, group or namespace.
    pub account: Text,
    /// The partition or queue.
    pub partition: Text,
}
