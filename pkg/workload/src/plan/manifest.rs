//! The Kubernetes objects of both engines, and how their pods are recognised.

use kwatt_model::{Bytes, Demand, Job, Labels, Text, Tier, keys};
use serde_json::{Map, Value, json};

use super::names::slug;
use super::{Group, Plan};
use crate::{Completion, Engine, IntentStyle, Owner};

/// The label on all that a run creates.
pub const RUN_LABEL: &str = "sim.joulie.io/run-id";
const PART_OF: (&str, &str) = ("app.kubernetes.io/part-of", "joulie-sim-workload");
const GROUP: &str = "sim.joulie.io/group";
const RUN: &str = "sim.joulie.io/run";
const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
/// Kubernetes allows 256 KiB for all annotations together.
const LONGEST_ID_LIST: usize = 128 << 10;
const REQUIRED_TERMS: [&str; 3] =
    ["nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];

/// What a pod says of the run that created it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PodTag {
    /// The value of [`RUN_LABEL`].
    pub run: Text,
    pub(super) job_id: Text,
    pub(super) group: Text,
    pub(super) index: usize,
}

impl PodTag {
    /// The tag of a pod with this metadata, if a run created it.
    pub fn read(labels: &Labels, annotations: &Labels) -> Option<Self> {
        let text = |from: &Labels, key| from.get(key).map(Text::from).unwrap_or_default();
        (labels.contains_key(RUN_LABEL) || annotations.contains_key(keys::JOB_ID)).then(|| Self {
            run: text(labels, RUN_LABEL),
            job_id: text(annotations, keys::JOB_ID),
            group: text(annotations, GROUP),
            index: text(annotations, COMPLETION_INDEX).parse().unwrap_or(0),
        })
    }
}

impl Plan {
    /// The Job or the pod that creates a group.
    pub fn manifest(&self, group: usize) -> Value {
        let Group { key, namespace, name, pods, .. } = &self.groups[group];
        let (first, mut template) = (&self.pods[pods[0]], self.pod_template(pods[0]));
        let labels = template["metadata"]["labels"].clone();
        let annotations = &mut template["metadata"]["annotations"];
        if self.options.engine == Engine::Legacy {
            annotations["sim.joulie.io/workloadId"] = json!(first.template.workload_id);
            annotations["sim.joulie.io/workloadType"] = json!(first.template.workload_type);
            annotations["sim.joulie.io/podRole"] = json!(first.template.role);
        } else {
            annotations[GROUP] = json!(key);
        }
        let mut object = if self.options.owner == Owner::Pod {
            annotations[keys::JOB_ID] = json!(first.id);
            annotations[RUN] = json!(self.id);
            (template["apiVersion"], template["kind"]) = (json!("v1"), json!("Pod"));
            template
        } else {
            let mut ids =
                pods.iter().map(|pod| self.pods[*pod].id.as_str()).collect::<Vec<_>>().join(",");
            ids.truncate(ids.floor_char_boundary(LONGEST_ID_LIST));
            // A deleted pod counts as failed, which must not take the Job's other pods with it.
            let deletes_pods = self.options.completion == Completion::Delete && pods.len() > 1;
            let no_retries = if deletes_pods { "backoffLimitPerIndex" } else { "backoffLimit" };
            json!({
                "apiVersion": "batch/v1",
                "kind": "Job",
                "metadata": {"labels": labels, "annotations": {RUN: self.id, "sim.joulie.io/job-ids": ids}},
                "spec": {
                    "parallelism": pods.len(),
                    "completions": pods.len(),
                    "completionMode": if pods.len() > 1 { "Indexed" } else { "NonIndexed" },
                    no_retries: 0,
                    "ttlSecondsAfterFinished": self.options.job_ttl.as_secs() as i64,
                    "template": template,
                },
            })
        };
        object["metadata"]["name"] = json!(name);
        object["metadata"]["namespace"] = json!(namespace);
        object
    }

    /// A label selector for the pods of all other runs.
    pub fn other_runs(&self) -> String {
        format!("{}={},{RUN_LABEL}!={}", PART_OF.0, PART_OF.1, self.label)
    }

    pub(super) fn pod_template(&self, index: usize) -> Value {
        let (pod, load) = (&self.pods[index], self.job_of(index).behaviour);
        let mut labels = json!({PART_OF.0: PART_OF.1, RUN_LABEL: self.label});
        let longest = if self.options.engine == Engine::Legacy { 50 } else { 63 };
        for (key, text) in [
            ("sim.joulie.io/workload-type", &pod.template.workload_type),
            ("sim.joulie.io/pod-role", &pod.template.role),
        ] {
            if !text.is_empty() {
                labels[key] = json!(slug(text, longest));
            }
        }
        let percent = |share: f64| format!("{:.1}", 100.0 * share);
        let mut annotations = json!({
            (keys::CPU_UTILIZATION): percent(load.cpu_utilization),
            (keys::GPU_UTILIZATION): percent(load.gpu_utilization),
            (keys::MEMORY_INTENSITY): percent(load.memory_intensity),
            (keys::IO_INTENSITY): format!("{:.2}", load.io_intensity),
        });
        if matches!(self.options.intent, IntentStyle::Annotation | IntentStyle::Both) {
            annotations[keys::WORKLOAD_CLASS] = json!(self.class_of(index));
        }
        let mut resources = json!({"requests": {"cpu": pod.resources.cores.quantity(), "memory": memory(pod.resources.memory)}});
        if pod.resources.gpus > 0 {
            for list in ["requests", "limits"] {
                resources[list][pod.gpu_resource.as_str()] = json!(pod.resources.gpus.to_string());
            }
        }
        json!({
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": {
                "restartPolicy": "Never",
                "containers": [{"name": "work", "image": self.options.image, "resources": resources}],
                "nodeSelector": self.node_selector(index),
                "tolerations": self.tolerations(index),
                "affinity": self.affinity(index),
            },
        })
    }

    /// Whether the Nodes are labelled as Joulie's legacy engine expects.
    fn has_legacy_labels(&self) -> bool {
        self.target.selector.get("type").is_some_and(|kind| kind == "kwok")
    }

    fn node_selector(&self, index: usize) -> Map<String, Value> {
        let pod = &self.pods[index];
        let labels = self.options.node_selector.as_ref().unwrap_or(&self.target.selector);
        let mut selector: Map<_, _> =
            labels.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
        let vendor = match pod.gpu_resource.as_str() {
            "nvidia.com/gpu" => Some("10de"),
            "amd.com/gpu" => Some("1002"),
            _ => None,
        };
        match (self.options.engine, vendor) {
            (Engine::V1, _) => selector.extend(parsed::<Map<_, _>>(&pod.template.node_selector)),
            (Engine::Legacy, Some(vendor)) if self.has_legacy_labels() => {
                selector.insert(
                    format!("feature.node.kubernetes.io/pci-{vendor}.present"),
                    json!("true"),
                );
            }
            (Engine::Legacy, _) => {}
        }
        selector
    }

    fn tolerations(&self, index: usize) -> Vec<Value> {
        let (pod, is_legacy) = (&self.pods[index], self.options.engine == Engine::Legacy);
        let mut tolerations: Vec<_> = self.options.tolerations.iter().map(|it| json!(it)).collect();
        if !is_legacy {
            tolerations.extend(parsed::<Vec<_>>(&pod.template.tolerations));
        }
        // These pods have no way to name the taints of a ClusterSpec's GPU Nodes themselves.
        let is_batch = !matches!(self.job_of(index).demand, Demand::Pod(_));
        if is_batch || (is_legacy && !self.has_legacy_labels()) {
            let tolerate = |key| json!({"key": key, "operator": "Exists", "effect": "NoSchedule"});
            tolerations.extend(["nvidia.com/gpu", "amd.com/gpu"].map(tolerate));
        }
        tolerations
    }

    pub(super) fn shows_class_by_affinity(&self, job: &Job) -> bool {
        matches!(self.options.intent, IntentStyle::Affinity | IntentStyle::Both)
            && job.intent.is_performance()
    }

    fn affinity(&self, index: usize) -> Value {
        let mut affinity: Value = parsed(&self.pods[index].template.affinity);
        if !self.shows_class_by_affinity(self.job_of(index)) {
            return affinity;
        }
        let not_eco =
            json!({"key": Tier::LABEL, "operator": "NotIn", "values": [Tier::Eco.label_value()]});
        let terms = REQUIRED_TERMS.iter().fold(&mut affinity, |inner, key| &mut inner[key]);
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        if list(terms).is_empty() {
            *terms = json!([{"matchExpressions": [not_eco]}]);
        }
        for term in terms.as_array_mut().into_iter().flatten() {
            let mut tests = list(&term["matchExpressions"]);
            // An empty term matches no node, and must stay that way.
            let is_empty = tests.is_empty() && list(&term["matchFields"]).is_empty();
            if !is_empty && !tests.contains(&not_eco) {
                tests.push(not_eco.clone());
                term["matchExpressions"] = json!(tests);
            }
        }
        affinity
    }
}

/// The trace's reader has checked the JSON, so only what is absent or `null` gives the default.
fn parsed<T: serde::de::DeserializeOwned + Default>(json: &str) -> T {
    serde_json::from_str(json).unwrap_or_default()
}

fn memory(bytes: Bytes) -> String {
    match bytes.get().div_ceil(1 << 20) {
        mebibytes if mebibytes % 1_024 == 0 => format!("{}Gi", mebibytes / 1_024),
        mebibytes => format!("{mebibytes}Mi"),
    }
}
