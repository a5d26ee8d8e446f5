//! The run that a site is playing, and the energy that falls in its time.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use kwatt_engine::{ClusterSnapshot, Ledger, Meter, World};
use kwatt_model::{Joules, Span, Text, Time, Watts};
use kwatt_physics::Host;
use kwatt_report::{Input, Samples};
use kwatt_workload::{
    Event, EventKind, Failure, Options, Plan, PodState, Progress, Run, Target, Usage,
};
use serde::{Deserialize, Serialize};

use super::Site;
use super::pods::Pods;

/// The whole series is part of every save, so it is shorter than a standalone run's.
const MOST_SAMPLES: usize = 2_000;

#[derive(Debug)]
pub(super) struct ActiveRun {
    pub(super) run: Run,
    pub(super) record: RunRecord,
    /// The name of each pod that has been claimed.
    pub(super) pod_names: HashMap<usize, Text>,
    /// How many of the run's events have been counted and logged.
    digested: usize,
    /// Those that are not yet in its log.
    pub(super) hardware_events: Vec<kwatt_telemetry::Event>,
}

/// All that there is to a run besides its plan and its progress.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub(crate) id: String,
    pub(crate) options: Options,
    pub(crate) target: Target,
    pub(crate) trace: PathBuf,
    pub(crate) fingerprint: u64,
    pub(crate) input: Input,
    /// When it started. An outage moves `started` on, but not this.
    pub(crate) started_at: Time,
    /// The instant from which its elapsed time counts.
    pub(crate) started: Time,
    /// The site's energy and facility energy at the start.
    baseline: (Ledger, Joules),
    /// What to add to each node's meter to get its use during the run. Once the run has ended or
    /// the node has gone, it is that use.
    node_offsets: BTreeMap<Text, Meter>,
    earlier_peak: Watts,
    /// On the trace's clock, as is `end`, and with energy since the start.
    pub(crate) samples: Samples,
    pub(crate) end: Option<ClusterSnapshot>,
    /// How much of the log file and of the metrics file belongs to this state.
    pub(crate) written: [u64; 2],
    /// Whether the result files have been written, or why they could not be.
    pub(crate) outcome: Option<Result<(), String>>,
}

/// A run at one instant.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RunReport {
    /// What it follows.
    pub plan: Arc<Plan>,
    /// How far it has got.
    pub progress: Progress,
    /// The instant from which the times of the progress count.
    pub started: Time,
    /// How long it has run.
    pub elapsed: Span,
    pub(crate) record: RunRecord,
    /// Each node's hardware, unless it has gone, and its use during the run.
    pub(crate) nodes: BTreeMap<Text, (Option<Host>, Meter)>,
}

impl ActiveRun {
    fn new(run: Run, record: RunRecord, digested: usize) -> Self {
        Self { run, record, pod_names: HashMap::new(), digested, hardware_events: Vec::new() }
    }

    pub(super) fn elapsed(&self, world: &World) -> Span {
        world.now() - self.record.started
    }

    pub(super) fn is_over(&self) -> bool {
        self.record.end.is_some()
    }

    pub(super) fn next_release(&self) -> Option<Time> {
        Some(self.record.started + self.run.next_release()?)
    }

    pub(super) fn next_sample(&self) -> Option<Time> {
        let elapsed = self.record.samples.next_due() - self.run.plan().origin;
        (!self.is_over()).then(|| self.record.started + elapsed)
    }

    pub(super) fn next_stall_check(&self) -> Option<Time> {
        (!self.is_over()).then(|| self.record.started + self.run.next_stall_check())
    }

    pub(super) fn note_departure(&mut self, node: &Text, meter: Meter) {
        if !self.is_over() {
            *self.record.node_offsets.entry(node.clone()).or_default() += meter;
        }
    }

    /// The site's cluster as the run's results show it.
    fn view(&self, mut cluster: ClusterSnapshot) -> ClusterSnapshot {
        cluster.time = self.run.plan().origin + (cluster.time - self.record.started);
        cluster.energy = cluster.energy - self.record.baseline.0;
        cluster.facility_energy -= self.record.baseline.1;
        cluster.peak_power = cluster.peak_power.max(self.record.earlier_peak);
        cluster
    }
}

fn usage_of(pod: usize, names: &HashMap<usize, Text>, pods: &Pods, world: &World) -> Option<Usage> {
    pods.get(names.get(&pod)?)?.usage(world)
}

impl Site {
    /// Starts to play `plan`, in place of any earlier run.
    pub(crate) fn start_run(&mut self, plan: Plan, trace: PathBuf, input: Input) {
        let cluster = self.cluster();
        let offset = |(name, node): (&Text, &super::Node)| {
            (name.clone(), Meter::default() - node.meter(&self.world))
        };
        let record = RunRecord {
            id: plan.id.clone(),
            options: plan.options.clone(),
            target: plan.target.clone(),
            trace,
            fingerprint: plan.fingerprint(),
            input,
            started_at: cluster.time,
            started: cluster.time,
            baseline: (cluster.energy, cluster.facility_energy),
            node_offsets: self.nodes.iter().map(offset).collect(),
            earlier_peak: Watts::ZERO,
            samples: Samples::new(plan.origin, MOST_SAMPLES),
            end: None,
            written: [0; 2],
            outcome: None,
        };
        for name in self.run.take().into_iter().flat_map(|earlier| earlier.pod_names.into_values())
        {
            self.pods.get_mut(&name).into_iter().for_each(|resident| resident.claim = None);
            self.put_to_work(&name);
        }
        let run = Run::new(Arc::new(plan));
        self.run = Some(ActiveRun::new(run, record, 0));
        self.apply_base_loads();
        self.world.reset_peak_power();
        self.follow_up();
    }

    /// Carries on with a run that was saved `outage` ago. Comes before any pod is set.
    pub(crate) fn resume_run(
        &mut self,
        plan: Plan,
        mut record: RunRecord,
        progress: Progress,
        outage: Span,
    ) {
        record.started = record.started + outage;
        let digested = progress.events.len();
        let run = Run::resume(Arc::new(plan), progress, self.world.now() - record.started);
        self.run = Some(ActiveRun::new(run, record, digested));
    }

    /// After the first list, a pod that was seen before the restart and is not there has gone.
    pub(super) fn miss_unlisted_pods(&mut self) {
        let Some(ActiveRun { run, pod_names, .. }) = &self.run else { return };
        let is_gone =
            |pod: &usize| !run.progress().pod(*pod).uid.is_empty() && !pod_names.contains_key(pod);
        let gone: Vec<_> = run.open_pods().filter(is_gone).collect();
        self.with_run(|run, now| {
            gone.into_iter().for_each(|pod| run.lose(pod, now, Failure::PodDeleted))
        });
    }

    /// Ends the run now. Its pods go on with the work that they have left.
    pub(crate) fn abort_run(&mut self) {
        self.check_stalls();
        self.with_run(Run::abort);
        let names: Vec<_> =
            self.run.iter().flat_map(|active| active.pod_names.values().cloned()).collect();
        names.iter().for_each(|name| self.put_to_work(name));
    }

    pub(super) fn check_stalls(&mut self) {
        let Some(active) = self.run.as_mut().filter(|active| !active.is_over()) else { return };
        let now = active.elapsed(&self.world);
        active
            .run
            .check_stalls(now, |pod| usage_of(pod, &active.pod_names, &self.pods, &self.world));
        self.follow_up();
    }

    /// Takes a sample if one is due, and releases the groups that are.
    pub(super) fn sample_run(&mut self) {
        let cluster = self.cluster();
        if let Some(active) = &mut self.run
            && active.next_sample().is_some_and(|due| due <= cluster.time)
        {
            active.record.samples.push(active.view(cluster));
        }
        self.follow_up();
    }

    /// Changes the run, if there is one, and follows up on all that this has set off.
    pub(super) fn with_run<T>(&mut self, change: impl FnOnce(&mut Run, Span) -> T) {
        let Some(active) = &mut self.run else { return };
        let now = active.elapsed(&self.world);
        change(&mut active.run, now);
        self.follow_up();
    }

    fn follow_up(&mut self) {
        let Some(active) = &mut self.run else { return };
        active.run.release(active.elapsed(&self.world));
        self.digest_events();
        if self
            .run
            .as_ref()
            .is_some_and(|active| !active.is_over() && active.run.progress().ended.is_some())
        {
            let (cluster, nodes) = (self.cluster(), self.use_by_node());
            let Some(active) = &mut self.run else { return };
            active.record.end = Some(active.view(cluster));
            active.record.node_offsets = nodes;
            self.apply_base_loads();
        }
    }

    fn digest_events(&mut self) {
        let Some(active) = &mut self.run else { return };
        let (plan, progress) = (active.run.plan(), active.run.progress());
        for Event { pod, kind, .. } in &progress.events[active.digested..] {
            match (kind, pod.map(|pod| (plan.class_of(pod), &plan.pods[pod].id, progress.pod(pod))))
            {
                (EventKind::Submitted | EventKind::Adopted, Some((class, ..))) => {
                    *self.counters.submitted.entry(class.into()).or_default() += 1;
                }
                (EventKind::Ended, Some((class, id, record))) => {
                    match (record.state, record.ended.zip(record.submitted)) {
                        (PodState::Completed, Some((ended, submitted))) => {
                            let node = if self.nodes.contains_key(&record.node) {
                                &record.node
                            } else {
                                ""
                            };
                            self.counters.count_completion(class, node, ended - submitted);
                        }
                        (PodState::Failed(failure), _) => {
                            tracing::warn!("job {id:?} has failed: {}", failure.name())
                        }
                        _ => {}
                    }
                }
                (EventKind::Stalled(why, age), Some((_, id, _))) => {
                    tracing::warn!("job {id:?} has stood still for {age}: {why:?}")
                }
                (EventKind::Stalled(_, age), None) => {
                    tracing::warn!("no job of run {:?} has moved for {age}", plan.id)
                }
                _ => {}
            }
        }
        active.digested = progress.events.len();
    }

    pub(super) fn has_active_run(&self) -> bool {
        self.run.as_ref().is_some_and(|active| !active.is_over())
    }

    /// Takes note that the first `events` are in the files, which now have these lengths.
    pub(crate) fn note_written(
        &mut self,
        events: usize,
        written: [u64; 2],
        outcome: Option<Result<(), String>>,
    ) {
        let Some(active) = &mut self.run else { return };
        active.run.forget_events(events);
        active.digested = active.digested.saturating_sub(events);
        (active.record.written, active.record.outcome) = (written, outcome);
    }

    fn use_by_node(&self) -> BTreeMap<Text, Meter> {
        let Some(active) = &self.run else { return BTreeMap::new() };
        let mut used = active.record.node_offsets.clone();
        if !active.is_over() {
            let present = self.nodes.iter().map(|(name, node)| (name, node.meter(&self.world)));
            let awaited = self.restored.nodes.iter().map(|(name, node)| (name, node.meter));
            present
                .chain(awaited)
                .for_each(|(name, meter)| *used.entry(name.clone()).or_default() += meter);
        }
        used
    }

    /// The run's plan, record and progress, without the cost of a copy.
    pub(crate) fn run_in_brief(&mut self) -> Option<(&Run, &RunRecord, ClusterSnapshot)> {
        let cluster = self.cluster();
        let active = self.run.as_ref()?;
        Some((
            &active.run,
            &active.record,
            active.record.end.clone().unwrap_or_else(|| active.view(cluster)),
        ))
    }

    pub(super) fn save_run(&mut self) -> Option<(RunRecord, Progress)> {
        let earlier_peak = self.run_in_brief()?.2.peak_power;
        let active = self.run.as_ref()?;
        let usage = |pod| usage_of(pod, &active.pod_names, &self.pods, &self.world);
        let progress = active.run.progress_at(active.elapsed(&self.world), usage);
        Some((RunRecord { earlier_peak, ..active.record.clone() }, progress))
    }

    /// The present run, or the last one.
    pub fn run_report(&mut self) -> Option<RunReport> {
        let (record, progress) = self.save_run()?;
        let with_host = |(name, meter)| {
            let host = self.nodes.get(&name).map(|node| node.host.clone());
            (name, (host, meter))
        };
        Some(RunReport {
            plan: self.run.as_ref()?.run.plan().clone(),
            started: record.started,
            elapsed: progress.ended.unwrap_or(self.world.now() - record.started),
            nodes: self.use_by_node().into_iter().map(with_host).collect(),
            progress,
            record,
        })
    }
}
