//! What a fake Node lacks to be Ready.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kwatt_model::keys::{FAKE, FAKE_NODE};
use serde_json::{Value, json};

use crate::slim::{Node, condition_status, is_annotated};

/// The conditions that a kubelet reports, as on a healthy machine.
const HEALTHY: [(&str, bool, &str); 4] = [
    ("Ready", true, "KubeletReady"),
    ("MemoryPressure", false, "KubeletHasSufficientMemory"),
    ("DiskPressure", false, "KubeletHasNoDiskPressure"),
    ("PIDPressure", false, "KubeletHasSufficientPID"),
];

pub(crate) fn is_fake(node: &Node) -> bool {
    is_annotated(&node.metadata, FAKE_NODE, FAKE)
}

pub(crate) fn is_ready(node: &Node) -> bool {
    node.status.conditions.get("Ready") == Some(true)
}

pub(crate) fn address<'a>(node: &'a Node, kind: &str) -> Option<&'a str> {
    let found = node.status.addresses.iter().find(|address| address.type_ == kind);
    found.map(|address| address.address.as_str())
}

pub(crate) fn lacks_status(node: &Node) -> bool {
    lacking_conditions(node).next().is_some()
        || lacking_info(node).next().is_some()
        || address(node, "InternalIP").is_none()
}

/// A strategic merge patch that adds what is lacking, and leaves the rest as its author made it.
pub(crate) fn status_patch(node: &Node, internal_ip: &str, now: &Time) -> Value {
    let conditions = lacking_conditions(node).map(|(kind, holds, reason)| {
        json!({
            "type": kind,
            "status": condition_status(holds),
            "reason": reason,
            "message": "kwatt plays this Node's kubelet",
            "lastHeartbeatTime": now,
            "lastTransitionTime": now,
        })
    });
    let hostname = address(node, "Hostname").or(node.metadata.name.as_deref());
    json!({
        "metadata": {"resourceVersion": node.metadata.resource_version},
        "status": {
            "conditions": conditions.collect::<Value>(),
            "addresses": [
                {"type": "InternalIP", "address": internal_ip},
                {"type": "Hostname", "address": hostname},
            ],
            "nodeInfo": lacking_info(node).collect::<Value>(),
        },
    })
}

/// A pressure that somebody has set on purpose stays.
fn lacking_conditions(node: &Node) -> impl Iterator<Item = (&'static str, bool, &'static str)> {
    HEALTHY.into_iter().filter(|&(kind, holds, _)| {
        node.status.conditions.get(kind).is_none_or(|found| holds && !found)
    })
}

fn lacking_info(node: &Node) -> impl Iterator<Item = (&'static str, &'static str)> {
    let info = &node.status.node_info;
    [
        (&info.kubelet_version, "kubeletVersion", "kwatt"),
        (&info.operating_system, "operatingSystem", "linux"),
        (&info.architecture, "architecture", "amd64"),
    ]
    .into_iter()
    .filter_map(|(found, field, default)| found.is_empty().then_some((field, default)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(status: &Value) -> Node {
        serde_json::from_value(json!({"metadata": {"name": "a"}, "status": status})).unwrap()
    }

    fn patch(node: &Node) -> Value {
        status_patch(node, "240.0.0.1", &Time(Default::default()))["status"].take()
    }

    #[test]
    fn one_patch_leaves_nothing_lacking() {
        let new = node(&json!({}));
        assert!(lacks_status(&new) && !is_ready(&new));
        let patched = node(&patch(&new));
        assert!(!lacks_status(&patched) && is_ready(&patched));
    }

    #[test]
    fn what_the_author_set_stays() {
        let patch = patch(&node(&json!({
            "conditions": [
                {"type": "Ready", "status": "False"},
                {"type": "MemoryPressure", "status": "True"},
                {"type": "DiskPressure", "status": "Unknown"},
                {"type": "PIDPressure", "status": "False"},
            ],
            "nodeInfo": {"architecture": "arm64", "kubeletVersion": "v1.34.0"},
        })));
        let kinds = patch["conditions"].as_array().unwrap().iter().map(|it| &it["type"]);
        assert_eq!(kinds.collect::<Vec<_>>(), ["Ready", "DiskPressure"]);
        assert_eq!(patch["nodeInfo"], json!({"operatingSystem": "linux"}));
    }
}
