//! The ClusterSpec resource.

#![expect(clippy::duplicated_attributes, reason = "printer columns may have the same type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use kwatt_hardware::spec::Spec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::definitions::for_kubernetes;

/// Pools of nodes that each follow a hardware profile, and the room that they stand in.
#[derive(Debug, Clone, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sim.joulie.io",
    version = "v1alpha1",
    kind = "ClusterSpec",
    category = "kwatt",
    doc = "A simulated cluster. kwatt keeps a fake Node for each of its members.",
    status = "Status",
    printcolumn(name = "Desired", type_ = "integer", json_path = ".status.desiredNodes"),
    printcolumn(name = "Nodes", type_ = "integer", json_path = ".status.nodes"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[schemars(transform = for_kubernetes)]
pub(crate) struct FileSpec {
    #[serde(flatten)]
    spec: Spec,
}

/// How far the Nodes follow the spec.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(transform = for_kubernetes)]
pub(crate) struct Status {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) observed_generation: Option<i64>,
    /// The Nodes that the spec describes. An invalid spec describes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) desired_nodes: Option<usize>,
    /// The Nodes that it owns.
    pub(super) nodes: usize,
    /// Valid: the spec breaks no rule. Ready: its Nodes exist as it describes them.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub(super) conditions: Vec<Condition>,
}
