//! From the jobs of a trace to pods, and from pods to the objects that create them.

mod batch;
mod manifest;
mod names;
mod seen;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::HashMap;
use std::ops::Range;

use kwatt_formats::InputError;
use kwatt_model::names::is_dns_label;
use kwatt_model::{Demand, Job, Labels, PodTemplate, Resources, Span, Text, Time, Work};
use serde::{Deserialize, Serialize};

use crate::{Options, Owner};
pub use batch::NodeShape;
pub use manifest::{PodTag, RUN_LABEL};
pub use names::run_label;

/// The fake Nodes that a run is aimed at, as they were when it started.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Labels that pick those Nodes out, for a run that gives no node selector.
    pub selector: Labels,
    /// What batch jobs are cut to fit.
    pub shape: NodeShape,
}

/// Everything that a run will create.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The run's name.
    pub id: String,
    /// Its options.
    pub options: Options,
    /// Its Nodes.
    pub target: Target,
    /// The time on the trace's clock at which it starts.
    pub origin: Time,
    /// The trace, in order of submission.
    pub jobs: Vec<Job>,
    /// The pods of each job follow one another.
    pub pods: Vec<PlannedPod>,
    /// In the order in which they fall due.
    pub groups: Vec<Group>,
    /// The pods of each gang.
    pub(crate) gangs: Vec<Vec<usize>>,
    pods_by_job: Vec<Range<usize>>,
    label: String,
    pod_by_id: HashMap<Text, usize>,
    group_by_key: HashMap<String, usize>,
}

/// One pod. A pod of the trace is one; a batch job is one or more.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlannedPod {
    /// Unique in the run.
    pub id: Text,
    /// Its place in [`Plan::jobs`].
    pub job: usize,
    /// Its requests.
    pub resources: Resources,
    /// The name of its GPU units.
    pub gpu_resource: Text,
    /// What it has to do.
    pub work: Work,
    /// The rest of what the trace says of it.
    pub template: PodTemplate,
    /// Its place in [`Plan::groups`], unless it can never fit.
    pub group: Option<usize>,
    /// The pods that must all run before it makes progress.
    pub gang: Option<usize>,
}

/// Equal pods that one object creates: a Job, or a bare pod.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Group {
    /// What the group has in common.
    pub key: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// When it is created, counted from the start of the run.
    pub due: Span,
    /// Its pods, by their index in the Job.
    pub pods: Vec<usize>,
}

impl Plan {
    /// The most pods of one run, and so a bound on its memory.
    pub const MOST_PODS: usize = 500_000;

    /// Plans `jobs`, which are in order of submission and begin at `origin` or later.
    pub fn new(
        id: String,
        options: Options,
        target: Target,
        origin: Time,
        jobs: Vec<Job>,
    ) -> Result<Self, InputError> {
        let mut plan = Self {
            label: run_label(&id),
            id,
            options,
            target,
            origin,
            jobs,
            pods: Vec::new(),
            groups: Vec::new(),
            gangs: Vec::new(),
            pods_by_job: Vec::new(),
            pod_by_id: HashMap::new(),
            group_by_key: HashMap::new(),
        };
        plan.make_pods()?;
        plan.make_groups()?;
        Ok(plan)
    }

    /// The value of [`RUN_LABEL`] on all that the run creates.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The places of a job's pods in [`Plan::pods`].
    pub fn pods_of(&self, job: usize) -> Range<usize> {
        self.pods_by_job[job].clone()
    }

    /// The job that a pod is, or is part of.
    pub fn job_of(&self, pod: usize) -> &Job {
        &self.jobs[self.pods[pod].job]
    }

    /// A pod's class in metrics and events, which is one of two.
    pub fn class_of(&self, pod: usize) -> &'static str {
        if self.job_of(pod).intent.is_performance() { "performance" } else { "standard" }
    }

    /// So much of a pod's work in the trace's units: those of the CPUs, and those of the GPUs.
    pub fn units(&self, pod: usize, work: Work) -> (f64, f64) {
        let Resources { cores, gpus, .. } = self.pods[pod].resources;
        let units = |time: Span, workers: f64| time.as_secs() * workers * self.options.base_speed;
        (units(work.cpu, cores.as_f64()), units(work.gpu, f64::from(gpus).max(0.1)))
    }

    /// Tells this plan from one that was made from another trace.
    pub fn fingerprint(&self) -> u64 {
        let bytes = self.pods.iter().flat_map(|pod| {
            let submit = self.jobs[pod.job].submit.offset();
            pod.id.bytes().chain(
                [submit, pod.work.run_time()]
                    .into_iter()
                    .flat_map(|span| span.as_micros().to_le_bytes()),
            )
        });
        names::fnv1a(bytes)
    }

    /// The pod that carries `tag`, if it is one of this run's.
    pub(crate) fn find(&self, tag: &PodTag) -> Option<usize> {
        if tag.run != self.label {
            return None;
        }
        match self.options.owner {
            Owner::Pod => self.pod_by_id.get(&tag.job_id).copied(),
            Owner::Job => self.groups[*self.group_by_key.get(tag.group.as_str())?]
                .pods
                .get(tag.index)
                .copied(),
        }
    }

    fn make_pods(&mut self) -> Result<(), InputError> {
        let mut gang_numbers = HashMap::new();
        for (index, job) in self.jobs.iter_mut().enumerate() {
            let first = self.pods.len();
            let gang = match &mut job.demand {
                Demand::Pod(request) => {
                    self.pods.push(PlannedPod {
                        id: job.id.clone(),
                        job: index,
                        resources: request.resources,
                        gpu_resource: request.gpu_resource.clone(),
                        work: job.work,
                        template: request
                            .template
                            .take()
                            .map(|template| *template)
                            .unwrap_or_default(),
                        group: Some(0),
                        gang: None,
                    });
                    request.gang.map(|gang| gang.id)
                }
                _ => {
                    self.pods.extend(self.target.shape.cut(index, job));
                    (self.pods.len() > first + 1).then_some(index as u64)
                }
            };
            if self.pods.len() > Self::MOST_PODS {
                return Err(InputError::new(
                    "trace",
                    format_args!("makes more than {} pods", Self::MOST_PODS),
                ));
            }
            if let Some(gang) = gang {
                let number = *gang_numbers.entry(gang).or_insert(self.gangs.len());
                self.gangs.resize_with(self.gangs.len().max(number + 1), Vec::new);
                self.gangs[number].extend(first..self.pods.len());
                self.pods[first..].iter_mut().for_each(|pod| pod.gang = Some(number));
            }
            self.pods_by_job.push(first..self.pods.len());
        }
        for (index, pod) in self.pods.iter().enumerate() {
            if self.pod_by_id.insert(pod.id.clone(), index).is_some() {
                let problem = format_args!("{:?} names both a job and a pod of another", pod.id);
                return Err(InputError::new("trace", problem));
            }
        }
        Ok(())
    }

    fn make_groups(&mut self) -> Result<(), InputError> {
        let mut names = names::Names::new(&self.id, self.options.engine);
        let (mut keys, mut group_by_shape) = (names::Taken::default(), HashMap::new());
        for index in 0..self.pods.len() {
            if self.pods[index].group.is_none() {
                continue;
            }
            let (job, pod) = (self.job_of(index), &self.pods[index]);
            let namespace = self.namespace_of(job).to_owned();
            if !is_dns_label(&namespace) {
                let source = format_args!("job {:?}", job.id);
                return Err(InputError::field(
                    source,
                    "namespace",
                    &namespace,
                    "a Kubernetes namespace",
                ));
            }
            let due = job.submit - self.origin;
            if self.groups.last().is_some_and(|last| last.due != due) {
                group_by_shape.clear();
            }
            let PodTemplate { workload_id, role, .. } = &pod.template;
            let shares_a_job = self.options.owner == Owner::Job && !workload_id.is_empty();
            let base = if shares_a_job {
                format!("{workload_id}/{role}@{}", due.as_secs())
            } else {
                pod.id.to_string()
            };
            let shape =
                shares_a_job.then(|| format!("{base}\n{namespace}\n{}", self.pod_template(index)));
            let group =
                shape.as_ref().and_then(|shape| group_by_shape.get(shape)).copied().unwrap_or_else(
                    || {
                        let key = keys.unique(&base, |variant| format!("{base}#{variant}"));
                        let name = names.of(&namespace, &key);
                        self.group_by_key.insert(key.clone(), self.groups.len());
                        self.groups.push(Group { key, namespace, name, due, pods: Vec::new() });
                        self.groups.len() - 1
                    },
                );
            group_by_shape.extend(shape.map(|shape| (shape, group)));
            self.groups[group].pods.push(index);
            self.pods[index].group = Some(group);
        }
        Ok(())
    }

    fn namespace_of<'a>(&'a self, job: &'a Job) -> &'a str {
        let of_trace = matches!(job.demand, Demand::Pod(_)).then_some(job.owner.account.as_str());
        self.options
            .namespace
            .as_deref()
            .or(of_trace.filter(|name| !name.is_empty()))
            .unwrap_or("default")
    }
}
