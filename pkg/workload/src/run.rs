//! A run in progress.

mod progress;
mod stalls;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use kwatt_model::{Demand, Span, Text};

use crate::{Engine, Plan, PodTag};
pub use progress::{
    Event, EventKind, Failure, JobTally, PodRecord, PodState, Progress, Stall, Usage,
};

/// What Kubernetes says of a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PodPhase {
    /// It has not started.
    Pending,
    /// It has not started, and the scheduler finds no node for it.
    Unschedulable,
    /// It runs.
    Running,
    /// It is being deleted.
    Terminating,
    /// It has succeeded or failed.
    Ended,
}

/// One of a run's pods, as it has been seen.
#[derive(Debug, Clone, Copy)]
pub struct Sighting<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its UID.
    pub uid: &'a str,
    /// Its node, or nothing.
    pub node: &'a str,
    /// That node's power-profile label.
    pub tier_label: Option<&'a str>,
    /// Its phase.
    pub phase: PodPhase,
    /// Whether it carries the annotation that its work is done.
    pub is_marked_complete: bool,
}

/// How the API server took a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// It did it.
    Done,
    /// There was no need: the object was there, or gone, already.
    AlreadySo,
    /// It will not do it.
    Refused,
    /// It could not be reached, or could not do it now.
    TryAgain,
}

/// Follows a [`Plan`]. Pods and groups are named by their places in the plan.
#[derive(Debug)]
pub struct Run {
    plan: Arc<Plan>,
    progress: Progress,
    /// The first group that has not been released.
    next_group: usize,
    /// Released groups whose creation has not been asked for.
    to_create: VecDeque<usize>,
    /// When the present tick ends, and how many groups it has released.
    tick: (Span, u64),
    /// The batch gang that was released last.
    gathering: Option<usize>,
    /// By gang, the members that have not started.
    unstarted: Vec<usize>,
    /// Released pods that are not final.
    open: BTreeSet<usize>,
    unfinished: usize,
    /// Pods that the control plane has yet to place or turn down, with their release times.
    undecided: VecDeque<(Span, usize)>,
    last_stall_check: Span,
    has_moved: bool,
}

impl Run {
    /// A run at its start.
    pub fn new(plan: Arc<Plan>) -> Self {
        let mut run = Self::resume(plan.clone(), Progress::default(), Span::ZERO);
        run.emit(Span::ZERO, None, EventKind::Started(Vec::new()));
        for (index, _) in plan.pods.iter().enumerate().filter(|(_, pod)| pod.group.is_none()) {
            run.end(index, Span::ZERO, PodState::Failed(Failure::NeverFits));
        }
        run
    }

    /// A run that had made this progress by `now`. An object that may not exist is created again,
    /// which does no harm if it does.
    pub fn resume(plan: Arc<Plan>, progress: Progress, now: Span) -> Self {
        let record = |pod: &usize| progress.pod(*pod);
        let released =
            plan.groups.partition_point(|group| record(&group.pods[0]).state != PodState::Waiting);
        let unstarted =
            |gang: &Vec<usize>| gang.iter().filter(|pod| record(pod).started.is_none()).count();
        let released_pods = plan.groups[..released].iter().flat_map(|group| &group.pods);
        let mut run = Self {
            next_group: released,
            to_create: VecDeque::new(),
            tick: (now, 0),
            gathering: (0..released).rev().find_map(|group| batch_gang(&plan, group)),
            unstarted: plan.gangs.iter().map(unstarted).collect(),
            open: released_pods.filter(|pod| !record(pod).state.is_final()).copied().collect(),
            unfinished: (0..plan.pods.len()).filter(|pod| !record(pod).state.is_final()).count(),
            undecided: VecDeque::new(),
            last_stall_check: now,
            has_moved: false,
            plan,
            progress,
        };
        run.create_unseen_again();
        run
    }

    fn create_unseen_again(&mut self) {
        let is_unseen = |pod: &usize| {
            let record = self.progress.pod(*pod);
            record.uid.is_empty() && !record.state.is_final()
        };
        let unseen = |group: &usize| self.plan.groups[*group].pods.iter().all(is_unseen);
        self.to_create = (0..self.next_group).filter(unseen).collect();
    }

    /// What it follows.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// How far it has got.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// The pods that are due and not final.
    pub fn open_pods(&self) -> impl Iterator<Item = usize> {
        self.open.iter().copied()
    }

    /// Drops the oldest events, once they have been written down.
    pub fn forget_events(&mut self, count: usize) {
        self.progress.events.drain(..count.min(self.progress.events.len()));
    }

    /// When [`Run::release`] next has something to do, unless it waits for a pod.
    pub fn next_release(&self) -> Option<Span> {
        let group =
            self.plan.groups.get(self.next_group).filter(|_| self.progress.ended.is_none())?;
        let is_tick_full =
            self.plan.options.max_creates_per_tick.is_some_and(|most| self.tick.1 >= most);
        let due = if is_tick_full { group.due.max(self.tick.0) } else { group.due };
        (!self.waits_for_a_gang()).then_some(due)
    }

    /// Lets the groups that are due by `now` be created.
    pub fn release(&mut self, now: Span) {
        while self.next_release().is_some_and(|due| due <= now) {
            if now >= self.tick.0 {
                self.tick = (now + self.plan.options.tick, 0);
            }
            self.tick.1 += 1;
            self.gathering = batch_gang(&self.plan, self.next_group).or(self.gathering);
            for &pod in &self.plan.groups[self.next_group].pods {
                self.progress.pod_mut(pod).state = PodState::Creating;
                self.open.insert(pod);
                self.undecided.push_back((now, pod));
            }
            self.to_create.push_back(self.next_group);
            self.next_group += 1;
        }
    }

    /// The scheduler places pods one by one, so two gangs could each hold what the other lacks for
    /// ever. A batch job therefore waits until the gang before it has started.
    fn waits_for_a_gang(&self) -> bool {
        let Some(gang) = self.gathering.filter(|gang| self.unstarted[*gang] > 0) else {
            return false;
        };
        let has_failed = |pod: &usize| self.progress.pod(*pod).state.is_final();
        batch_gang(&self.plan, self.next_group) != Some(gang)
            && !self.plan.gangs[gang].iter().any(has_failed)
    }

    /// Whether [`Run::take_create`] has a group.
    pub fn has_creates(&self) -> bool {
        !self.to_create.is_empty()
    }

    /// The next group whose object is to be created.
    pub fn take_create(&mut self) -> Option<usize> {
        self.to_create.pop_front()
    }

    /// Takes the answer to a creation.
    pub fn created(&mut self, group: usize, now: Span, answer: Answer) {
        if answer == Answer::TryAgain && self.progress.ended.is_none() {
            return self.to_create.push_front(group);
        }
        for pod in self.plan.groups[group].pods.clone() {
            match answer {
                Answer::Refused => self.end(pod, now, PodState::Failed(Failure::CreateRejected)),
                Answer::AlreadySo => self.submit(pod, now, EventKind::Adopted),
                Answer::Done | Answer::TryAgain => self.submit(pod, now, EventKind::Submitted),
            }
        }
    }

    /// The pod that a Kubernetes pod stands for, unless that is not due, or is over, or has another.
    pub fn claim(&self, tag: &PodTag, uid: &str) -> Option<usize> {
        let is_free = |known: &Text| known.is_empty() || known == uid;
        self.plan
            .find(tag)
            .filter(|pod| self.open.contains(pod) && is_free(&self.progress.pod(*pod).uid))
    }

    /// Takes note of a pod as it is now. Gives the pods whose gang has just become whole.
    pub fn observe(&mut self, pod: usize, now: Span, seen: Sighting) -> &[usize] {
        self.submit(pod, now, EventKind::Submitted);
        let record = self.progress.pod_mut(pod);
        if record.state.is_final() {
            return &[];
        }
        (record.name, record.uid) = (seen.name.into(), seen.uid.into());
        record.is_unschedulable = seen.phase == PodPhase::Unschedulable;
        if record.state < PodState::Scheduled && !seen.node.is_empty() {
            (record.state, record.node, record.scheduled) =
                (PodState::Scheduled, seen.node.into(), Some(now));
            self.emit(now, Some(pod), EventKind::Scheduled(seen.tier_label.map(Text::from)));
        }
        self.note_lag(now);
        let state = self.progress.pod(pod).state;
        // KWOK may lack the Stage that starts pods, which Joulie's legacy engine does not need.
        let runs = seen.phase == PodPhase::Running || self.plan.options.engine == Engine::Legacy;
        match seen.phase {
            _ if seen.is_marked_complete => self.end(pod, now, PodState::Completed),
            PodPhase::Terminating => self.lose(pod, now, Failure::PodDeleted),
            PodPhase::Ended => self.lose(pod, now, Failure::PodFailed),
            _ if state == PodState::Scheduled && runs => return self.start(pod, now),
            _ => {}
        }
        &[]
    }

    /// Reports that a pod which has just started holds these GPUs.
    pub fn announce_start(&mut self, pod: usize, now: Span, gpus: Vec<u32>) {
        self.emit(now, Some(pod), EventKind::Started(gpus));
    }

    /// Whether a pod loads its node without progress, because its gang is not whole.
    pub fn is_held(&self, pod: usize) -> bool {
        self.progress.ended.is_none()
            && self.plan.pods[pod].gang.is_some_and(|gang| self.unstarted[gang] > 0)
    }

    /// Takes note of what a running pod has done and used by `now`.
    pub fn note_usage(&mut self, pod: usize, now: Span, usage: Usage) {
        self.progress.note_usage(&self.plan, pod, now, usage);
    }

    /// A copy of the progress, with what the running pods have done and used by `now`.
    pub fn progress_at(&self, now: Span, usage_of: impl Fn(usize) -> Option<Usage>) -> Progress {
        let mut progress = self.progress.clone();
        for (pod, usage) in self.open_pods().filter_map(|pod| Some((pod, usage_of(pod)?))) {
            progress.note_usage(&self.plan, pod, now, usage);
        }
        progress
    }

    /// A pod's work is done.
    pub fn finish_work(&mut self, pod: usize, now: Span, usage: Usage) {
        self.note_usage(pod, now, usage);
        let record = self.progress.pod_mut(pod);
        if record.state == PodState::Running {
            (record.state, record.ended, record.stall) = (PodState::Completing, Some(now), None);
        }
    }

    /// Kubernetes has ended a pod whose work is done, or has refused to.
    pub fn confirm(&mut self, pod: usize, now: Span, is_ended: bool) {
        let record = self.progress.pod(pod);
        let waited = now - record.ended.filter(|_| !record.state.is_final()).unwrap_or(now);
        self.progress.longest_lag = self.progress.longest_lag.max(waited);
        self.end(
            pod,
            now,
            if is_ended { PodState::Completed } else { PodState::Failed(Failure::PatchFailed) },
        );
    }

    /// A pod is gone or has ended. That is a failure, unless its work was done.
    pub fn lose(&mut self, pod: usize, now: Span, failure: Failure) {
        let is_done = self.progress.pod(pod).state == PodState::Completing;
        self.end(pod, now, if is_done { PodState::Completed } else { PodState::Failed(failure) });
    }

    /// Ends the run now.
    pub fn abort(&mut self, now: Span) {
        self.to_create.clear();
        for pod in 0..self.plan.pods.len() {
            let is_done = self.progress.pod(pod).state == PodState::Completing;
            self.end(pod, now, if is_done { PodState::Completed } else { PodState::Incomplete });
        }
    }

    /// How long the control plane has been keeping a pod waiting for an answer.
    pub fn lag(&self, now: Span) -> Span {
        let oldest = self.undecided.iter().find(|(_, pod)| !self.is_decided(*pod));
        oldest.map_or(Span::ZERO, |(released, _)| now - *released)
    }

    fn is_decided(&self, pod: usize) -> bool {
        let record = self.progress.pod(pod);
        record.is_unschedulable || record.state >= PodState::Scheduled
    }

    fn note_lag(&mut self, now: Span) {
        while let Some(&(released, pod)) = self.undecided.front()
            && self.is_decided(pod)
        {
            self.undecided.pop_front();
            self.progress.longest_lag = self.progress.longest_lag.max(now - released);
        }
    }

    fn submit(&mut self, pod: usize, now: Span, event: EventKind) {
        let record = self.progress.pod_mut(pod);
        if record.state == PodState::Creating {
            (record.state, record.submitted) = (PodState::Submitted, Some(now));
            self.emit(now, Some(pod), event);
        }
    }

    fn start(&mut self, pod: usize, now: Span) -> &[usize] {
        let record = self.progress.pod_mut(pod);
        (record.state, record.started, self.has_moved) = (PodState::Running, Some(now), true);
        let Some(gang) = self.plan.pods[pod].gang else { return &[] };
        self.unstarted[gang] -= 1;
        if self.unstarted[gang] == 0 { &self.plan.gangs[gang] } else { &[] }
    }

    fn end(&mut self, pod: usize, now: Span, state: PodState) {
        let record = self.progress.pod_mut(pod);
        if record.state.is_final() {
            return;
        }
        (record.state, record.stall) = (state, None);
        record.ended.get_or_insert(now);
        if state == PodState::Completed && record.started.is_none() {
            // An adopted pod that an earlier process saw to its end must not hold up its gang.
            self.plan.pods[pod].gang.into_iter().for_each(|gang| self.unstarted[gang] -= 1);
            record.started = Some(now);
        }
        self.open.remove(&pod);
        (self.unfinished, self.has_moved) = (self.unfinished - 1, true);
        self.emit(now, Some(pod), EventKind::Ended);
        self.note_lag(now);
        if self.unfinished == 0 {
            (self.progress.ended, self.progress.is_stalled) = (Some(now), false);
            self.emit(now, None, EventKind::Ended);
        }
    }

    fn emit(&mut self, time: Span, pod: Option<usize>, kind: EventKind) {
        self.progress.events.push(Event { time, pod, kind });
    }
}

/// The gang of a group, if the group is part of a batch job that has one.
fn batch_gang(plan: &Plan, group: usize) -> Option<usize> {
    let pod = plan.groups.get(group)?.pods[0];
    plan.pods[pod].gang.filter(|_| !matches!(plan.job_of(pod).demand, Demand::Pod(_)))
}
