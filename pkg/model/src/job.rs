//! The one job that every trace format is read into.

use std::sync::Arc;

use crate::{Behaviour, Constraints, Resources, Span, Time};

/// Short text, kept off the heap.
pub type Text = compact_str::CompactString;

/// The handle of a job from its arrival to its end.
///
/// Keys index tables, so whoever hands them out keeps them small and reuses those of ended jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobKey(pub u32);

impl JobKey {
    /// The key as a table index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A request for resources, and the work to do on them.
#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    /// The trace's own name for the job.
    pub id: Text,
    /// When it joins the queue.
    pub submit: Time,
    /// The time limit that the user asked for.
    pub limit: Option<Span>,
    /// What it must hold to run.
    pub demand: Demand,
    /// What it has to do, already cut to the limit.
    pub work: Work,
    /// How it ends once that work is done.
    pub ending: Ending,
    /// How it loads the hardware.
    pub behaviour: Behaviour,
    /// Whether it may run on slowed nodes.
    pub intent: Intent,
    /// Whose it is.
    pub owner: Owner,
}

impl Job {
    /// A batch job at full load that runs for `run_time`, or is killed at `limit` if that is
    /// shorter.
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
            demand,
            work: Work { cpu: allowed, gpu: allowed },
            ending: if allowed < run_time { Ending::Killed } else { Ending::Completed },
            behaviour: Behaviour::FULL_LOAD,
            intent: Intent::STANDARD,
            owner: Owner::default(),
        }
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
#[derive(Debug, Clone, PartialEq)]
pub enum Demand {
    /// Whole nodes.
    Nodes(u32),
    /// Whole cores, spread over any nodes.
    Cores(u32),
    /// Part of one node.
    Pod(Box<PodRequest>),
}

/// What a pod needs from its node.
#[derive(Debug, Clone, Default, PartialEq)]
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
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gang {
    /// The same for every member, and for no other pod of the run.
    pub id: u64,
    /// How many members there are.
    pub size: u32,
}

/// Work, measured in the time it takes at full speed. Both kinds proceed side by side.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It did all that it came to do.
    Completed,
    /// It reached its time limit first.
    Killed,
}

/// A job's class: any text, of which only `performance` has a meaning.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Owner {
    /// The user.
    pub user: Text,
    /// The account, group or namespace.
    pub account: Text,
    /// The partition or queue.
    pub partition: Text,
}
