//! Nodes and pods with only the fields that the kubelet reads.
//!
//! The parser skips the rest without allocating. Every field is optional and none is interpreted
//! here, so no object that the API server accepts can spoil a list.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use kube::api::ObjectMeta;
use kwatt_model::keys::{COMPLETE, FAKE_NODE};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Deserialize, kube::Resource)]
#[resource(inherit = core::Node)]
pub(crate) struct Node {
    #[serde(deserialize_with = "metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub status: NodeStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeStatus {
    pub conditions: Conditions,
    pub addresses: Vec<core::NodeAddress>,
    pub node_info: NodeInfo,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeInfo {
    pub kubelet_version: String,
    pub operating_system: String,
    pub architecture: String,
}

#[derive(Clone, Debug, Deserialize, kube::Resource)]
#[resource(inherit = core::Pod)]
pub(crate) struct Pod {
    #[serde(deserialize_with = "metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: PodSpec,
    #[serde(default)]
    pub status: PodStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodSpec {
    pub node_name: String,
    pub host_network: bool,
    pub init_containers: Vec<Container>,
    pub containers: Vec<Container>,
    pub readiness_gates: Vec<core::PodReadinessGate>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Container {
    pub name: String,
    pub image: String,
    pub restart_policy: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodStatus {
    pub phase: String,
    pub conditions: Conditions,
    pub start_time: Option<String>,
    #[serde(rename = "podIP")]
    pub pod_ip: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Conditions(Vec<Condition>);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

impl Conditions {
    /// `None` if the condition is missing or Unknown.
    pub(crate) fn get(&self, kind: &str) -> Option<bool> {
        match self.0.iter().find(|condition| condition.r#type == kind)?.status.as_str() {
            "True" => Some(true),
            "False" => Some(false),
            _ => None,
        }
    }
}

/// How a condition spells a truth value.
pub(crate) fn condition_status(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}

pub(crate) fn is_annotated(metadata: &ObjectMeta, key: &str, value: &str) -> bool {
    metadata.annotations.as_ref().and_then(|all| all.get(key)).is_some_and(|it| it == value)
}

/// Leaves out labels, owners, others' annotations and the managed fields, which are most of it.
fn metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Metadata {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        annotations: BTreeMap<String, String>,
        finalizers: Option<Vec<String>>,
        deletion_timestamp: Option<IgnoredAny>,
        deletion_grace_period_seconds: Option<i64>,
    }

    let mut found = Metadata::deserialize(deserializer)?;
    found.annotations.retain(|key, _| key == FAKE_NODE || key == COMPLETE);
    let grace = found.deletion_grace_period_seconds.unwrap_or(0);
    Ok(ObjectMeta {
        name: found.name,
        namespace: found.namespace,
        uid: found.uid,
        resource_version: found.resource_version,
        annotations: Some(found.annotations),
        finalizers: found.finalizers,
        // Present exactly if the object is being deleted, which spares parsing the time.
        deletion_grace_period_seconds: found.deletion_timestamp.map(|_| grace),
        ..ObjectMeta::default()
    })
}
