//! Writing and deleting one fake Node.
//!
//! A Node belongs to the ClusterSpec that is its controlling owner. The mirror may be behind, so
//! each write first reads the Node, and holds only if that is still the same.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams, Preconditions};
use kube::core::PartialObjectMeta;
use kube::{Api, ResourceExt};
use kwatt_hardware::spec::{API_VERSION, KIND};
use kwatt_model::{Labels, Tier};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::status::MANAGER;

/// The annotation that holds a [`Receipt`].
const RECEIPT: &str = "sim.joulie.io/applied";

/// What we last gave a Node, where server-side apply cannot keep track of it: taints are one value
/// to it, and it does not record the status that a Node is created with.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Receipt {
    /// Of the whole rendered Node, so that its metadata alone shows whether it is current.
    digest: String,
    /// Each as `key:effect`.
    taints: BTreeSet<String>,
    resources: BTreeSet<String>,
}

/// What the mirror keeps of a Node that a ClusterSpec owns.
#[derive(Debug, PartialEq)]
pub(super) struct Owned {
    /// The spec's uid.
    pub(super) owner: String,
    labels: Labels,
    annotations: Labels,
}

impl Owned {
    pub(super) fn summarize(node: PartialObjectMeta<Node>) -> Option<Self> {
        Self::of(node.metadata)
    }

    fn of(node: ObjectMeta) -> Option<Self> {
        Some(Self {
            owner: owner_of(&node)?.to_owned(),
            labels: node.labels.unwrap_or_default(),
            annotations: node.annotations.unwrap_or_default(),
        })
    }

    /// Whether the Node has all that is `wanted`. The tier that a spec gives is only the first one:
    /// after that it is the power policy's to set.
    pub(super) fn is_as(&self, wanted: &Wanted) -> bool {
        let has = |found: &Labels, (key, value): (&String, &String)| {
            found.get(key).is_some_and(|found| found == value || key == Tier::LABEL)
        };
        wanted.0.labels().iter().all(|label| has(&self.labels, label))
            && wanted.0.annotations().iter().all(|annotation| has(&self.annotations, annotation))
    }
}

fn owner_of(node: &ObjectMeta) -> Option<&str> {
    let is_spec = |owner: &&OwnerReference| {
        owner.controller == Some(true) && owner.kind == KIND && owner.api_version == API_VERSION
    };
    node.owner_references.iter().flatten().find(is_spec).map(|owner| owner.uid.as_str())
}

/// A rendered Node with its owner and its receipt.
#[derive(Debug)]
pub(super) struct Wanted(Box<Node>);

impl Wanted {
    pub(super) fn new(mut node: Node, owner: OwnerReference) -> Self {
        let digest = Sha256::digest(json!(node).to_string());
        let receipt = Receipt {
            digest: digest[..8].iter().map(|byte| format!("{byte:02x}")).collect(),
            taints: taints(&node).iter().map(taint_id).collect(),
            resources: (node.status.iter().flat_map(|status| status.capacity.iter().flatten()))
                .map(|(name, _)| name.clone())
                .collect(),
        };
        node.annotations_mut().insert(RECEIPT.to_owned(), json!(receipt).to_string());
        node.metadata.owner_references = Some(vec![owner]);
        Self(Box::new(node))
    }

    /// What to apply over the Node that was `found`, so that what others have set there stays.
    fn over(&self, found: &Node, receipt: &Receipt) -> Node {
        let mut node = Node { status: None, ..(*self.0).clone() };
        node.metadata.resource_version = found.resource_version();
        if let (Some(tier), Some(set)) =
            (node.labels_mut().get_mut(Tier::LABEL), found.labels().get(Tier::LABEL))
        {
            tier.clone_from(set);
        }
        let ours = taints(&self.0);
        let is_ours =
            |id: String| receipt.taints.contains(&id) || ours.iter().any(|it| taint_id(it) == id);
        let theirs = taints(found).iter().filter(|taint| !is_ours(taint_id(taint)));
        node.spec.get_or_insert_default().taints =
            Some(ours.iter().chain(theirs).cloned().collect());
        node
    }

    /// The merge patch that sets our resources, and removes those that were ours.
    fn status_patch(&self, found: &Node, receipt: &Receipt) -> Value {
        let wanted = json!(self.0.status);
        let amounts = |list: &str| {
            let gone = receipt.resources.iter().map(|name| (name.clone(), Value::Null));
            let now = wanted[list].as_object().cloned().unwrap_or_default();
            gone.chain(now).collect::<serde_json::Map<_, _>>()
        };
        let mut status =
            json!({"capacity": amounts("capacity"), "allocatable": amounts("allocatable")});
        if let Some(architecture) = wanted.pointer("/nodeInfo/architecture") {
            status["nodeInfo"] = json!({"architecture": architecture});
        }
        json!({"metadata": {"resourceVersion": found.resource_version()}, "status": status})
    }
}

fn taints(node: &Node) -> &[Taint] {
    node.spec.as_ref().and_then(|spec| spec.taints.as_deref()).unwrap_or_default()
}

fn taint_id(taint: &Taint) -> String {
    format!("{}:{}", taint.key, taint.effect)
}

/// Creates or updates a Node. It answers false, and writes nothing, if the name is another's.
pub(super) async fn apply(api: &Api<Node>, wanted: &Wanted) -> kube::Result<bool> {
    let (name, params) = (wanted.0.name_any(), PatchParams::apply(MANAGER));
    let Some(found) = api.get_opt(&name).await? else {
        api.patch_metadata(&name, &params, &Patch::Apply(&wanted.0)).await?;
        return Ok(true);
    };
    let ours = Owned::of(found.metadata.clone());
    let Some(ours) = ours.filter(|it| Some(&*it.owner) == owner_of(&wanted.0.metadata)) else {
        return Ok(false);
    };
    if !ours.is_as(wanted) {
        let receipt = ours.annotations.get(RECEIPT);
        let receipt = receipt.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        // The new receipt goes last, so that an update that is cut short is made again.
        let status = Patch::Merge(wanted.status_patch(&found, &receipt));
        let as_us = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        let found = api.patch_status(&name, &as_us, &status).await?;
        let node = Patch::Apply(wanted.over(&found, &receipt));
        api.patch_metadata(&name, &params.force(), &node).await?;
    }
    Ok(true)
}

/// Deletes a Node, if the spec with the uid `owner` still owns it.
pub(super) async fn delete(api: &Api<Node>, name: &str, owner: &str) -> kube::Result<()> {
    let found = api.get_metadata_opt(name).await?.map(|node| node.metadata);
    let is_due = |it: &ObjectMeta| owner_of(it) == Some(owner) && it.deletion_timestamp.is_none();
    let Some(ObjectMeta { uid, resource_version, .. }) = found.filter(is_due) else {
        return Ok(());
    };
    let unchanged = DeleteParams::default().preconditions(Preconditions { uid, resource_version });
    match api.delete(name, &unchanged).await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        outcome => outcome.map(drop),
    }
}

#[cfg(test)]
mod tests;
