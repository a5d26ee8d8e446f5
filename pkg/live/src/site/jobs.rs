//! The pods of the run and all other pods, as one list for people to read.

use kwatt_model::{Cores, Joules, Text, Work};
use kwatt_workload::{PodPhase, PodRecord, PodState, Usage};
use schemars::JsonSchema;
use serde::Serialize;

use super::Site;
use super::pods::Resident;

/// Where a pod is in its life. Lists follow this order, which puts what needs a look first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    /// It holds its place, and makes no progress.
    Stalled,
    /// It has started, and has not been ended.
    Running,
    /// The scheduler finds no node for it.
    Unschedulable,
    /// It is due, and has not started.
    Waiting,
    /// It ended before its work was done.
    Failed,
    /// Its run was finished first.
    Incomplete,
    /// Its work is done.
    Completed,
    /// It is over, and kwatt had no work for it.
    Ended,
}

/// One pod.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct JobReport {
    /// Its id in the run's trace, or else `namespace/name`.
    pub name: Text,
    /// Whether it belongs to the active or last run.
    pub is_of_run: bool,
    /// Where it is.
    pub state: JobState,
    /// Why it has stalled or failed, as events spell it.
    pub reason: Option<&'static str>,
    /// Its node; empty until it is bound.
    pub node: Text,
    /// The cores that it requests.
    pub cores: Cores,
    /// The GPU units that it requests.
    pub gpus: u32,
    /// The share of its work that is done, if it ends by itself.
    pub done: Option<f64>,
    /// What it has used, if it ends by itself.
    pub energy: Option<Joules>,
}

/// Enough to sort a pod by, and to find it again.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Source<'a> {
    User(&'a Text),
    Run(usize),
}

impl Site {
    /// The first `most` of the pods that `is_wanted` accepts. It is shown the state and node of
    /// every pod that is due. Within a state, users' pods go by name, and then the run's in order.
    pub fn jobs(
        &self,
        most: usize,
        mut is_wanted: impl FnMut(JobState, &str) -> bool,
    ) -> Vec<JobReport> {
        let of_run = self.run.iter().flat_map(|active| {
            let records = (0..active.run.plan().pods.len()).map(|it| active.run.progress().pod(it));
            records.enumerate().filter_map(|(index, record)| {
                Some((state_in_run(record)?.0, &record.node, Source::Run(index)))
            })
        });
        let of_users = (self.pods.iter())
            .filter(|(_, resident)| resident.claim.is_none())
            .map(|(name, resident)| (state_of(resident), &resident.pod.node, Source::User(name)));
        let mut found: Vec<_> = (of_run.chain(of_users))
            .filter_map(|(state, node, source)| is_wanted(state, node).then_some((state, source)))
            .collect();
        if found.len() > most {
            found.select_nth_unstable(most);
            found.truncate(most);
        }
        found.sort_unstable();
        let report = |(_, source)| match source {
            Source::User(name) => self.users_job(name),
            Source::Run(index) => self.runs_job(index),
        };
        found.into_iter().filter_map(report).collect()
    }

    fn users_job(&self, name: &Text) -> Option<JobReport> {
        let resident = self.pods.get(name)?;
        let (pod, usage) = (&resident.pod, resident.usage(&self.world));
        Some(JobReport {
            name: name.clone(),
            is_of_run: false,
            state: state_of(resident),
            reason: None,
            node: pod.node.clone(),
            cores: pod.load.cores,
            gpus: pod.load.gpus,
            done: pod.duration.map(|duration| share_done(pod.load.work(duration), usage)),
            energy: usage.map(|usage| usage.energy.total()),
        })
    }

    fn runs_job(&self, index: usize) -> Option<JobReport> {
        let active = self.run.as_ref()?;
        let (pod, record) = (&active.run.plan().pods[index], active.run.progress().pod(index));
        let (state, reason) = state_in_run(record)?;
        let resident = active.pod_names.get(&index).and_then(|name| self.pods.get(name));
        let present = resident.filter(|_| record.state == PodState::Running);
        let usage = present.and_then(|it| it.usage(&self.world)).or(record.usage);
        Some(JobReport {
            name: pod.id.clone(),
            is_of_run: true,
            state,
            reason,
            node: record.node.clone(),
            cores: pod.resources.cores,
            gpus: pod.resources.gpus,
            done: Some(share_done(pod.work, usage)),
            energy: usage.map(|usage| usage.energy.total()),
        })
    }
}

/// With its reason. `None` until the pod is due.
fn state_in_run(record: &PodRecord) -> Option<(JobState, Option<&'static str>)> {
    Some(match (record.state, record.stall) {
        (PodState::Waiting, _) => return None,
        (PodState::Submitted, _) if record.is_unschedulable => (JobState::Unschedulable, None),
        (PodState::Creating | PodState::Submitted | PodState::Scheduled, _) => {
            (JobState::Waiting, None)
        }
        (PodState::Running, Some(stall)) => (JobState::Stalled, Some(stall.name())),
        (PodState::Running | PodState::Completing, _) => (JobState::Running, None),
        (PodState::Completed, _) => (JobState::Completed, None),
        (PodState::Incomplete, _) => (JobState::Incomplete, None),
        (PodState::Failed(failure), _) => (JobState::Failed, Some(failure.name())),
    })
}

fn state_of(Resident { pod, task, .. }: &Resident) -> JobState {
    match pod.phase {
        _ if task.as_ref().is_some_and(|task| task.finished.is_some()) => JobState::Completed,
        _ if pod.is_marked_complete => JobState::Completed,
        PodPhase::Pending => JobState::Waiting,
        PodPhase::Unschedulable => JobState::Unschedulable,
        PodPhase::Running => JobState::Running,
        PodPhase::Terminating | PodPhase::Ended => JobState::Ended,
    }
}

fn share_done(work: Work, usage: Option<Usage>) -> f64 {
    let whole = work.run_time().as_secs();
    let done = |left: Work| if whole > 0.0 { 1.0 - left.run_time().as_secs() / whole } else { 1.0 };
    usage.map_or(0.0, |usage| done(usage.left))
}
