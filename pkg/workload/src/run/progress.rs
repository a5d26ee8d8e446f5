//! How far a run has got. This is all that has to be stored to resume it.
//!
//! Times are simulated, and count from the start of the run.

use kwatt_model::{Joules, Span, Text, Work};
use kwatt_physics::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Plan;

/// The state of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// One for each of the plan's pods, up to the last that anything has happened to.
    pub(super) pods: Vec<PodRecord>,
    /// What has happened since the events were last [taken note of](crate::Run::forget_events).
    pub events: Vec<Event>,
    /// When the run ended.
    pub ended: Option<Span>,
    /// Since when nothing at all has been able to move.
    pub(super) blocked_since: Option<Span>,
    /// Whether that has been reported.
    pub is_stalled: bool,
    /// The longest that the control plane has taken to act on a pod.
    pub longest_lag: Span,
}

/// Where a pod is in its life. Each state comes after those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PodState {
    /// Not yet due.
    #[default]
    Waiting,
    /// Due, but its object is not known to exist.
    Creating,
    /// Its object exists.
    Submitted,
    /// Bound to a node.
    Scheduled,
    /// Loading its node.
    Running,
    /// Its work is done, but Kubernetes has yet to be told.
    Completing,
    /// It is done.
    Completed,
    /// The run ended first.
    Incomplete,
    /// It will never be done.
    Failed(Failure),
}

impl PodState {
    /// Whether nothing more will happen to the pod.
    pub(crate) fn is_final(self) -> bool {
        self >= Self::Completed
    }
}

/// Why a pod failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// Its batch job is wider than the cluster.
    NeverFits,
    /// The API server refused its object.
    CreateRejected,
    /// It was deleted before its work was done.
    PodDeleted,
    /// It ended before its work was done.
    PodFailed,
    /// The API server refused to end it.
    PatchFailed,
}

impl Failure {
    /// The spelling in events and results.
    pub fn name(self) -> &'static str {
        match self {
            Self::NeverFits => "never_fits",
            Self::CreateRejected => "create_rejected",
            Self::PodDeleted => "pod_deleted",
            Self::PodFailed => "pod_failed",
            Self::PatchFailed => "patch_failed",
        }
    }
}

/// Why there is no progress.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stall {
    /// A running pod waits for the rest of its gang.
    GangIncomplete,
    /// A running pod's hardware has stopped.
    NoProgress,
    /// Nothing in the whole run can move.
    AllBlocked,
}

impl Stall {
    /// The spelling in events.
    pub fn name(self) -> &'static str {
        match self {
            Self::GangIncomplete => "gang_incomplete",
            Self::NoProgress => "no_progress",
            Self::AllBlocked => "all_blocked",
        }
    }
}

/// What a pod has done and used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// The work that is left.
    pub left: Work,
    /// The energy charged to it.
    pub energy: Parts<Joules>,
}

/// The story of one pod.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PodRecord {
    /// Where it is.
    pub state: PodState,
    /// Its name in Kubernetes, once it has been seen. So with the next two.
    pub name: Text,
    /// Its UID.
    pub uid: Text,
    /// Its node.
    pub node: Text,
    /// Whether the scheduler has tried to place it, and failed.
    pub is_unschedulable: bool,
    /// When its object was created.
    pub submitted: Option<Span>,
    /// When it was bound.
    pub scheduled: Option<Span>,
    /// When it began to run.
    pub started: Option<Span>,
    /// When its work was done, or it was given up.
    pub ended: Option<Span>,
    /// When its work was last seen to have fallen.
    pub progressed: Option<Span>,
    /// Since it started. `None` before that.
    pub usage: Option<Usage>,
    /// The stall that has been reported of it, and has not ended.
    pub stall: Option<Stall>,
}

/// Something that happened to a run, or to one of its pods.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When.
    pub time: Span,
    /// The pod's place in the plan.
    pub pod: Option<usize>,
    /// What.
    pub kind: EventKind,
}

/// What happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The pod's object was created.
    Submitted,
    /// The pod's object was there already.
    Adopted,
    /// The pod was bound to a node, whose power-profile label read so.
    Scheduled(Option<Text>),
    /// It began, the pod on these GPUs.
    Started(Vec<u32>),
    /// It has not moved for so long.
    Stalled(Stall, Span),
    /// It moves again after so long.
    Resumed(Stall, Span),
    /// It has reached its final state.
    Ended,
}

/// The jobs of a run by state. Apart from `stalled`, the states add up to the total.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobTally {
    /// All jobs of the trace.
    pub total: u32,
    /// Yet to be submitted.
    pub not_due: u32,
    /// Due, and not yet bound.
    pub pending: u32,
    /// Bound, and not yet running.
    pub scheduled: u32,
    /// Running.
    pub running: u32,
    /// Done.
    pub completed: u32,
    /// Refused, deleted or failed.
    pub failed: u32,
    /// Left over when the run was finished early.
    pub incomplete: u32,
    /// Those of the running jobs that make no progress.
    pub stalled: u32,
}

impl Progress {
    /// The record of one of the plan's pods.
    pub fn pod(&self, index: usize) -> &PodRecord {
        static UNTOUCHED: std::sync::LazyLock<PodRecord> =
            std::sync::LazyLock::new(PodRecord::default);
        self.pods.get(index).unwrap_or(&UNTOUCHED)
    }

    pub(super) fn pod_mut(&mut self, index: usize) -> &mut PodRecord {
        if index >= self.pods.len() {
            self.pods.resize_with(index + 1, PodRecord::default);
        }
        &mut self.pods[index]
    }

    pub(super) fn note_usage(&mut self, plan: &Plan, pod: usize, now: Span, usage: Usage) {
        let record = self.pod_mut(pod);
        if record.state == PodState::Running {
            if usage.left != record.usage.map_or(plan.pods[pod].work, |before| before.left) {
                record.progressed = Some(now);
            }
            record.usage = Some(usage);
        }
    }

    /// The state of a job: that of the worst of its pods if one has gone wrong, or else that of the
    /// slowest.
    pub fn job_state(&self, plan: &Plan, job: usize) -> PodState {
        let states = plan.pods_of(job).map(|pod| self.pod(pod).state);
        let worst = states.clone().max().filter(|state| *state > PodState::Completed);
        worst.or(states.min()).unwrap_or_default()
    }

    /// Counts the jobs, at `now`.
    pub fn tally(&self, plan: &Plan, now: Span) -> JobTally {
        let mut tally = JobTally { total: plan.jobs.len() as u32, ..JobTally::default() };
        for (index, job) in plan.jobs.iter().enumerate() {
            let state = self.job_state(plan, index);
            *match state {
                PodState::Waiting if job.submit - plan.origin > now => &mut tally.not_due,
                PodState::Waiting | PodState::Creating | PodState::Submitted => &mut tally.pending,
                PodState::Scheduled => &mut tally.scheduled,
                PodState::Running | PodState::Completing => &mut tally.running,
                PodState::Completed => &mut tally.completed,
                PodState::Incomplete => &mut tally.incomplete,
                PodState::Failed(_) => &mut tally.failed,
            } += 1;
            let is_stalled = plan.pods_of(index).any(|pod| self.pod(pod).stall.is_some());
            tally.stalled += u32::from(state == PodState::Running && is_stalled);
        }
        tally
    }
}
