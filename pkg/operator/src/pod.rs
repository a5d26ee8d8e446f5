//! From a pod to the load that it puts on its node.

mod requests;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{self as k8s, NodeSelectorRequirement, PodSpec};
use kube::ResourceExt;
use kwatt_formats::InputError;
use kwatt_live::{Pod, PodLoad, Site};
use kwatt_model::{
    BadValue, Behaviour, Constraints, Cores, CpuClass, GpuClass, Intent, Labels, Operator,
    Requirement, ResponseId, Selector, SelectorTerm, Text, keys,
};
use kwatt_workload::{PodPhase, PodTag};

use crate::watch::Kind;
use requests::Requests;

const DURATION_ANNOTATION: &str = "sim.joulie.io/duration";
const RESPONSE_ANNOTATION: &str = "sim.joulie.io/gpu-response";

pub(crate) struct Pods;

impl Kind for Pods {
    const NAME: &'static str = "pod";
    type Object = k8s::Pod;
    type Summary = Pod;

    fn summarize(&self, pod: &k8s::Pod) -> Result<Option<Pod>, InputError> {
        let (Some(spec), Some(status)) = (&pod.spec, &pod.status) else { return Ok(None) };
        let annotations = pod.annotations();
        let duration = annotations.get(DURATION_ANNOTATION).map(|text| {
            text.parse().map_err(|bad: BadValue| {
                InputError::field("annotations", DURATION_ANNOTATION, text, bad.expected)
            })
        });
        let duration = duration.transpose()?;
        Ok(Some(Pod {
            uid: pod.uid().unwrap_or_default().into(),
            node: spec.node_name.as_deref().unwrap_or_default().into(),
            phase: phase(pod, status),
            intent: intent(spec, annotations),
            load: load(Requests { spec, status }, annotations, duration.is_some())?,
            duration,
            is_marked_complete: annotations
                .get(keys::COMPLETE)
                .is_some_and(|value| value == "true"),
            tag: PodTag::read(pod.labels(), annotations),
        }))
    }

    fn update(site: &mut Site, name: Text, pod: Option<Pod>) {
        match pod {
            Some(pod) => site.set_pod(name, pod),
            None => site.remove_pod(&name),
        }
    }

    fn replace(site: &mut Site, pods: BTreeMap<Text, Pod>) {
        site.replace_pods(pods);
    }
}

/// The cores that a pod requests, and its class.
pub fn demand_of(pod: &k8s::Pod) -> Result<(Cores, Intent), InputError> {
    let (no_spec, no_status) = Default::default();
    let (spec, status) =
        (pod.spec.as_ref().unwrap_or(&no_spec), pod.status.as_ref().unwrap_or(&no_status));
    Ok((Requests { spec, status }.cores()?, intent(spec, pod.annotations())))
}

fn phase(pod: &k8s::Pod, status: &k8s::PodStatus) -> PodPhase {
    let is_unscheduled = |condition: &k8s::PodCondition| {
        condition.type_ == "PodScheduled" && condition.status == "False"
    };
    match status.phase.as_deref() {
        _ if pod.metadata.deletion_timestamp.is_some() => PodPhase::Terminating,
        Some("Succeeded" | "Failed") => PodPhase::Ended,
        Some("Running") => PodPhase::Running,
        _ if status.conditions.iter().flatten().any(is_unscheduled) => PodPhase::Unschedulable,
        _ => PodPhase::Pending,
    }
}

/// Unless its annotations say otherwise, a pod with a duration is a typical job, and any other keeps
/// busy all that it requests.
fn load(
    requests: Requests<'_>,
    annotations: &Labels,
    has_duration: bool,
) -> Result<PodLoad, InputError> {
    let (cores, gpus) = (requests.cores()?, requests.gpus()?);
    let typical = Behaviour::typical(CpuClass::Mixed, GpuClass::Mixed, gpus > 0);
    let busy = if has_duration { typical } else { Behaviour::FULL_LOAD };
    let share = |key: &str, whole: f64, default: f64| {
        let Some(text) = annotations.get(key) else { return Ok(default) };
        let number = text.trim().parse::<f64>().ok().filter(|it| (0.0..=whole).contains(it));
        number.map(|number| number / whole).ok_or_else(|| {
            InputError::field("annotations", key, text, &format!("a number from 0 to {whole}"))
        })
    };
    let response = annotations.get(RESPONSE_ANNOTATION).map(|name| name.trim());
    let behaviour = Behaviour {
        cpu_utilization: share(keys::CPU_UTILIZATION, 100.0, busy.cpu_utilization)?,
        gpu_utilization: share(keys::GPU_UTILIZATION, 100.0, busy.gpu_utilization)?,
        memory_intensity: share(keys::MEMORY_INTENSITY, 100.0, typical.memory_intensity)?,
        io_intensity: share(keys::IO_INTENSITY, 1.0, typical.io_intensity)?,
        gpu_response: response.filter(|name| !name.is_empty()).map(ResponseId::of),
        ..typical
    };
    Ok(PodLoad { cores, gpus, behaviour })
}

fn intent(spec: &PodSpec, annotations: &Labels) -> Intent {
    let named = annotations.get(keys::WORKLOAD_CLASS).map(|class| class.trim());
    [Intent::PERFORMANCE, Intent::STANDARD]
        .into_iter()
        .find(|intent| named == Some(&intent.0))
        .unwrap_or_else(|| {
            let affinity = required_affinity(spec).unwrap_or_default();
            Constraints { affinity, ..Constraints::default() }.implied_intent()
        })
}

/// The label tests of the required node affinity.
fn required_affinity(spec: &PodSpec) -> Option<Vec<SelectorTerm>> {
    let affinity = spec.affinity.as_ref()?.node_affinity.as_ref()?;
    let required = affinity.required_during_scheduling_ignored_during_execution.as_ref()?;
    let requirement = |test: &NodeSelectorRequirement| {
        let operator = Operator::new(&test.operator, test.values.clone().unwrap_or_default())?;
        Some(Requirement { key: test.key.clone(), operator })
    };
    let terms = required.node_selector_terms.iter().map(|term| SelectorTerm {
        labels: Selector(term.match_expressions.iter().flatten().filter_map(requirement).collect()),
        ..SelectorTerm::default()
    });
    Some(terms.collect())
}
