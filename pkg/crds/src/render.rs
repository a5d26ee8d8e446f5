//! From a cluster file to Node objects.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, NodeSpec, NodeStatus, NodeSystemInfo, Taint};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::ObjectMeta;
use kwatt_hardware::{Cluster, Registration};
use kwatt_model::{Bytes, Resources, TaintEffect, keys};
use kwatt_physics::Host;

const ARCHITECTURE: &str = "kubernetes.io/arch";
/// The kubelet's default.
const PODS: u32 = 110;
/// Stands for no limit. The scheduler multiplies it by 100 in 64 bits, so it cannot be much more.
const VAST_MEMORY: &str = "1Pi";

/// The cluster's Node objects, sorted by name. They have no conditions: those are a kubelet's.
pub fn render_nodes(cluster: &Cluster) -> Vec<Node> {
    sorted(cluster).collect()
}

/// The same Nodes as a YAML `List`, in pieces, so that a large cluster need not be held whole.
pub fn render_yaml(
    cluster: &Cluster,
) -> impl Iterator<Item = Result<String, impl std::error::Error + Send + Sync + 'static>> {
    let head = "apiVersion: v1\nkind: List\nitems:\n".to_owned();
    let items = sorted(cluster).map(|node| serde_saphyr::to_string(&[node].as_slice()));
    std::iter::once(Ok(head)).chain(items)
}

fn sorted(cluster: &Cluster) -> impl Iterator<Item = Node> {
    let mut members: Vec<_> = cluster.registrations().collect();
    members.sort_by_key(|(host, _)| &host.node.name);
    members.into_iter().map(|(host, registration)| node(host, registration))
}

pub(crate) fn node(host: &Host, registration: &Registration) -> Node {
    let node = &host.node;
    let mut annotations = registration.annotations.clone();
    let mut taints: Vec<_> =
        node.taints.iter().map(|set| taint(&set.key, &set.value, set.effect)).collect();
    if registration.is_kwok {
        annotations.insert(keys::FAKE_NODE.to_owned(), keys::FAKE.to_owned());
        taints.push(taint(keys::FAKE_NODE, keys::FAKE, TaintEffect::NoSchedule));
    }
    let mut capacity = node.allocatable;
    capacity += registration.reserved;
    let offer = |resources| Some(quantities(resources, &node.gpu_offer.resource, registration));
    Node {
        metadata: ObjectMeta {
            name: Some(node.name.clone()),
            labels: Some(node.labels.clone()),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        },
        spec: Some(NodeSpec {
            taints: Some(taints).filter(|taints| !taints.is_empty()),
            ..NodeSpec::default()
        }),
        status: Some(NodeStatus {
            capacity: offer(capacity),
            allocatable: offer(node.allocatable),
            node_info: node.labels.get(ARCHITECTURE).map(|architecture| NodeSystemInfo {
                architecture: architecture.clone(),
                ..NodeSystemInfo::default()
            }),
            ..NodeStatus::default()
        }),
    }
}

fn taint(key: &str, value: &str, effect: TaintEffect) -> Taint {
    Taint {
        key: key.to_owned(),
        value: (!value.is_empty()).then(|| value.to_owned()),
        effect: effect.name().to_owned(),
        time_added: None,
    }
}

fn quantities(
    resources: Resources,
    gpu_resource: &str,
    registration: &Registration,
) -> BTreeMap<String, Quantity> {
    let cpu = resources.cores.quantity();
    let memory = match resources.memory.get() {
        _ if resources.memory == Bytes::UNLIMITED => VAST_MEMORY.to_owned(),
        bytes if bytes % 1_024 == 0 => format!("{}Ki", bytes / 1_024),
        bytes => bytes.to_string(),
    };
    let gpus = (resources.gpus > 0).then(|| (gpu_resource, resources.gpus.to_string()));
    let own = [("cpu", cpu), ("memory", memory), ("pods", PODS.to_string())];
    let own = own.into_iter().chain(gpus).map(|(name, amount)| (name.to_owned(), amount));
    let all = registration.extended_resources.clone().into_iter().chain(own);
    all.map(|(name, amount)| (name, Quantity(amount))).collect()
}

#[cfg(test)]
mod tests;
