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
    Behaviour, Constraints, Cores, CpuClass, GpuClass, Intent, Labels, Operator, Requirement,
    Selector, SelectorTerm, Text,
};

use crate::watch::Kind;
use requests::Requests;

const CLASS_ANNOTATION: &str = "joulie.io/workload-class";

pub(crate) struct Pods;

impl Kind for Pods {
    const NAME: &'static str = "pod";
    const FIELD_SELECTOR: Option<&'static str> =
        Some("spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed");
    type Object = k8s::Pod;
    type Summary = Pod;

    fn summarize(&self, pod: &k8s::Pod) -> Result<Option<Pod>, InputError> {
        let (Some(spec), Some(status)) = (&pod.spec, &pod.status) else { return Ok(None) };
        let node = spec.node_name.as_deref().unwrap_or_default();
        if node.is_empty() || pod.metadata.deletion_timestamp.is_some() {
            return Ok(None);
        }
        let load = match status.phase.as_deref() {
            Some("Running") => Some(load(Requests { spec, status }, pod.annotations())?),
            Some("Pending") => None,
            _ => return Ok(None),
        };
        Ok(Some(Pod { node: node.into(), intent: intent(spec, pod.annotations()), load }))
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

/// A pod keeps busy all that it requests, unless its annotations say otherwise.
fn load(requests: Requests<'_>, annotations: &Labels) -> Result<PodLoad, InputError> {
    let (cores, gpus) = (requests.cores()?, requests.gpus()?);
    let typical = Behaviour::typical(CpuClass::Mixed, GpuClass::Mixed, gpus > 0);
    let share = |key: &str, whole: f64, default: f64| {
        let Some(text) = annotations.get(key) else { return Ok(default) };
        let number = text.trim().parse::<f64>().ok().filter(|it| (0.0..=whole).contains(it));
        number.map(|number| number / whole).ok_or_else(|| {
            InputError::field("annotations", key, text, &format!("a number from 0 to {whole}"))
        })
    };
    let behaviour = Behaviour {
        cpu_utilization: share("sim.joulie.io/cpu-util-pct", 100.0, 1.0)?,
        gpu_utilization: share("sim.joulie.io/gpu-util-pct", 100.0, 1.0)?,
        memory_intensity: share(
            "sim.joulie.io/memory-pressure-pct",
            100.0,
            typical.memory_intensity,
        )?,
        io_intensity: share("sim.joulie.io/io-intensity", 1.0, typical.io_intensity)?,
        ..typical
    };
    Ok(PodLoad { cores, gpus, behaviour })
}

fn intent(spec: &PodSpec, annotations: &Labels) -> Intent {
    let named = annotations.get(CLASS_ANNOTATION).map(|class| class.trim());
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
