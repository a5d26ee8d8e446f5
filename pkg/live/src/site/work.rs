//! From what is known of a pod to the work that it does.

use std::collections::BTreeMap;

use kwatt_engine::JobSnapshot;
use kwatt_model::Text;
use kwatt_workload::{Completion, Engine, Failure, PodPhase, PodState, Sighting};

use super::pods::{Assignment, Resident, Task};
use super::{Pod, PodLoad, Site};

/// More than a scheduler binds while one of its answers is on its way.
const SETTLED_KEPT: usize = 1_024;

impl Site {
    /// Adds a pod, or changes the one with this name. Its node may come later.
    pub fn set_pod(&mut self, name: Text, pod: Pod) {
        match self.pods.get(&name).map(|known| &known.pod) {
            Some(known) if *known == pod => return,
            Some(known) if known.uid != pod.uid => self.remove_pod(&name),
            Some(known) if known.duration != pod.duration => {
                self.pods.assign(&name, None, &mut self.world)
            }
            _ => {}
        }
        if !pod.node.is_empty()
            && self.pods.get(&name).is_none_or(|known| known.pod.node.is_empty())
        {
            self.note_settled(&pod.uid);
        }
        let own_task = pod.duration.map(|duration| Task::new(pod.load.work(duration), false));
        let resident = match self.pods.take(&name) {
            Some(mut known) => {
                let is_finished = known.task.as_ref().is_some_and(|task| task.finished.is_some());
                if known.pod.duration != pod.duration && known.claim.is_none() && !is_finished {
                    known.task = own_task;
                }
                known.pod = pod;
                known
            }
            None => {
                let task = self.restored.tasks.remove(&pod.uid).or(own_task);
                if let Some(finished) = task.as_ref().and_then(|task| task.finished) {
                    self.orders.complete.insert((finished, name.clone()));
                }
                Resident::new(pod, task)
            }
        };
        self.pods.put(name.clone(), resident);
        self.show_to_run(&name);
    }

    /// Removes a pod, if there is one with this name.
    pub fn remove_pod(&mut self, name: &str) {
        let name = Text::from(name);
        self.pods.assign(&name, None, &mut self.world);
        let Some(Resident { pod, task, claim, .. }) = self.pods.take(&name) else { return };
        self.note_settled(&pod.uid);
        if let Some(finished) = task.as_ref().and_then(|task| task.finished) {
            self.orders.complete.remove(&(finished, name));
        }
        if let (Some(pod), Some(task)) = (claim, task) {
            self.with_run(|run, now| {
                run.note_usage(pod, now, task.usage);
                run.lose(pod, now, Failure::PodDeleted);
            });
        }
    }

    /// Makes these the only pods. Those that are as they were notice nothing.
    pub fn replace_pods(&mut self, pods: BTreeMap<Text, Pod>) {
        let gone = self.pods.iter().map(|(name, _)| name).filter(|name| !pods.contains_key(*name));
        for name in gone.cloned().collect::<Vec<_>>() {
            self.remove_pod(&name);
        }
        pods.into_iter().for_each(|(name, pod)| self.set_pod(name, pod));
    }

    /// Whether this is the UID of one of the last pods that the scheduler has become done with.
    pub fn was_just_bound_or_deleted(&self, uid: &str) -> bool {
        self.settled.iter().any(|settled| settled == uid)
    }

    fn note_settled(&mut self, uid: &Text) {
        self.settled.truncate(SETTLED_KEPT - 1);
        self.settled.push_front(uid.clone());
    }

    /// Lets the run claim a pod or see what has become of it, and puts the pod to work.
    pub(super) fn show_to_run(&mut self, name: &Text) {
        let (Some(active), Some(resident)) = (&mut self.run, self.pods.get_mut(name)) else {
            return self.put_to_work(name);
        };
        let (now, Pod { uid, node, phase, tag, .. }) = (active.elapsed(&self.world), &resident.pod);
        if resident.claim.is_none() {
            resident.claim = tag.as_ref().and_then(|tag| active.run.claim(tag, uid));
        }
        let Some(pod) = resident.claim else { return self.put_to_work(name) };
        let plan = active.run.plan();
        if active.pod_names.insert(pod, name.clone()).is_none()
            && active.run.progress().pod(pod).uid.is_empty()
        {
            resident.task =
                Some(Task::new(plan.pods[pod].work, plan.options.completion == Completion::Delete));
        }
        let seen = Sighting {
            name: name.rsplit('/').next().unwrap_or(name),
            uid,
            node,
            tier_label: self.nodes.get(node).and_then(|node| node.tier_label.as_deref()),
            phase: *phase,
            is_marked_complete: resident.pod.is_marked_complete,
        };
        let had_started = active.run.progress().pod(pod).started.is_some();
        if let Some(usage) = resident.usage(&self.world) {
            active.run.note_usage(pod, now, usage);
        }
        let gang = active.run.observe(pod, now, seen).to_vec();
        let gang: Vec<_> =
            gang.iter().filter_map(|member| active.pod_names.get(member).cloned()).collect();
        let has_started = !had_started && active.run.progress().pod(pod).state == PodState::Running;
        gang.iter().chain([name]).for_each(|name| self.put_to_work(name));
        let job = self.pods.get(name).and_then(Resident::job).filter(|_| has_started);
        let gpus = job.map(|job| self.world.gpus_of(job));
        self.with_run(|run, now| gpus.map(|gpus| run.announce_start(pod, now, gpus)));
    }

    /// Gives a pod the job that it should have now.
    pub(super) fn put_to_work(&mut self, name: &Text) {
        let wanted = self.pods.get(name).and_then(|resident| self.assignment(resident));
        let is_new = self.pods.get(name).is_some_and(|resident| resident.job().is_none());
        if let Some(assignment) = wanted.filter(|_| is_new) {
            self.check_response(name, assignment.load);
        }
        self.pods.assign(name, wanted, &mut self.world);
    }

    fn check_response(&self, name: &Text, load: PodLoad) {
        if let Some(named) = load.behaviour.gpu_response.filter(|_| load.gpus > 0)
            && let Some(node) = self.pods.get(name).and_then(|it| self.nodes.get(&it.pod.node))
            && !node.host.responses().any(|known| known == named)
        {
            tracing::warn!(
                "pod {name} names a GPU response that node {} does not have on whole GPUs, so it \
                 follows its class",
                node.host.node.name
            );
        }
    }

    fn assignment(&self, resident: &Resident) -> Option<Assignment> {
        let Resident { pod, task, claim, .. } = resident;
        let node = self.nodes.get(&pod.node);
        let is_finished =
            task.as_ref().is_some_and(|task| task.finished.is_some() || pod.is_marked_complete);
        if is_finished || !pod.is_active() || pod.node.is_empty() {
            return None;
        }
        let is_running = pod.phase == PodPhase::Running;
        match claim.zip(self.run.as_ref()) {
            Some((index, active)) => {
                let plan = active.run.plan();
                let load = PodLoad { behaviour: plan.job_of(index).behaviour, ..pod.load };
                let assignment = Assignment {
                    node: node.map(|node| node.id),
                    load,
                    makes_progress: !active.run.is_held(index),
                };
                (is_running || plan.options.engine == Engine::Legacy).then_some(assignment)
            }
            // Only a pod on a fake Node is ever ended.
            None => node.filter(|_| is_running).map(|node| Assignment {
                node: Some(node.id),
                load: pod.load,
                makes_progress: task.is_some() && node.is_fake,
            }),
        }
    }

    pub(super) fn work_ran_out(&mut self, job: &JobSnapshot) {
        let Some(name) = self.pods.finish(job, &mut self.world) else { return };
        if let Some(Resident { claim: Some(pod), task: Some(task), .. }) = self.pods.get(&name)
            && let Some(active) = &mut self.run
        {
            active.run.finish_work(*pod, job.time - active.record.started, task.usage);
        }
        self.orders.complete.insert((job.time, name));
    }
}
