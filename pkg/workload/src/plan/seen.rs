//! A planned pod as others would see it, for a run that has no API server to read it back from.

use std::sync::Arc;

use kwatt_model::{
    Constraints, Demand, Intent, Job, Operator, PodRequest, Requirement, Selector, TaintEffect,
    Tier, Toleration,
};

use super::{Plan, PodTag};
use crate::IntentStyle;

impl Plan {
    /// The tag of the pod that has this index in a group.
    pub fn tag(&self, group: usize, index: usize) -> PodTag {
        let group = &self.groups[group];
        PodTag {
            run: self.label.as_str().into(),
            job_id: self.pods[group.pods[index]].id.clone(),
            group: group.key.as_str().into(),
            index,
        }
    }

    /// What a scheduler learns from a pod's [manifest](Self::manifest): no gang, the run's own
    /// placement beside the trace's, and a class only if the pod shows it.
    pub fn as_scheduled(&self, pod: usize) -> Job {
        let (planned, job) = (&self.pods[pod], self.job_of(pod));
        let constraints = self.constraints(job);
        let intent = match self.options.intent {
            IntentStyle::Annotation | IntentStyle::Both => Intent(self.class_of(pod).into()),
            IntentStyle::Affinity if job.intent.is_performance() => Intent::PERFORMANCE,
            IntentStyle::Affinity | IntentStyle::None => constraints.implied_intent(),
        };
        let request = PodRequest {
            resources: planned.resources,
            gpu_resource: planned.gpu_resource.clone(),
            constraints: Some(Arc::new(constraints)),
            ..PodRequest::default()
        };
        let demand = Demand::Pod(Box::new(request));
        Job { id: planned.id.clone(), work: planned.work, demand, intent, ..job.clone() }
    }

    fn constraints(&self, job: &Job) -> Constraints {
        let mut constraints = match &job.demand {
            Demand::Pod(request) => request.constraints.as_deref().cloned().unwrap_or_default(),
            _ => Constraints::default(),
        };
        let Selector(tests) = &mut constraints.selector;
        let mut labels = self.options.node_selector.clone().unwrap_or_default();
        labels.retain(|key, _| tests.iter().all(|test| test.key != *key));
        tests.extend(Selector::equal_to(labels).0);
        if self.shows_class_by_affinity(job) {
            let eco = vec![Tier::Eco.label_value().into()];
            tests.push(Requirement { key: Tier::LABEL.into(), operator: Operator::NotIn(eco) });
        }
        constraints.tolerations.extend(self.options.tolerations.iter().map(|given| {
            let takes_any_value = given.operator.as_deref() == Some("Exists");
            Toleration {
                key: given.key.clone().filter(|key| !key.is_empty()),
                value: (!takes_any_value).then(|| given.value.clone().unwrap_or_default()),
                effect: given.effect.as_deref().and_then(TaintEffect::named),
            }
        }));
        constraints
    }
}
