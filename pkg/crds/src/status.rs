//! Telling users how their resource is doing: its status, its conditions and warning Events.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use kube::{Client, Resource, ResourceExt};
use kwatt_operator::streams::full_name;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::mirror::untyped;

/// Our name as the manager of fields, and as the source of Events. The built-in kubelet and the
/// power policy write to the same Nodes, so it is not theirs.
pub(crate) const MANAGER: &str = "kwatt-crds";
/// The API server's bound on the note of an Event.
const LONGEST_MESSAGE: usize = 1_024;

/// Why a resource is as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Finding {
    /// One word in camel case, for programs.
    pub(crate) reason: &'static str,
    pub(crate) message: String,
}

impl Finding {
    pub(crate) fn new(reason: &'static str, message: impl ToString) -> Self {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        Self { reason, message }
    }

    /// The condition `name` of `object`. Its time is that of the last change of its truth.
    pub(crate) fn condition(&self, object: &DynamicObject, name: &str, holds: bool) -> Condition {
        let status = if holds { "True" } else { "False" };
        let earlier = conditions(object).find(|old| old.type_ == name && old.status == status);
        Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: self.reason.to_owned(),
            message: self.message.clone(),
            observed_generation: object.metadata.generation,
            last_transition_time: earlier
                .map_or_else(|| Time(Timestamp::now()), |old| old.last_transition_time),
        }
    }
}

/// The status that `object` has. One that cannot be read counts as none, and so is replaced.
pub(crate) fn read<S: DeserializeOwned + Default>(object: &DynamicObject) -> S {
    S::deserialize(&object.data["status"]).unwrap_or_default()
}

fn conditions(object: &DynamicObject) -> impl Iterator<Item = Condition> {
    let all = object.data["status"]["conditions"].as_array().into_iter().flatten();
    all.filter_map(|condition| serde_json::from_value(condition.clone()).ok())
}

/// Gives `object`, which is a `K`, this status unless it has it. A `warning` that its conditions
/// did not show before also becomes an Event.
///
/// The write fails if `object` is out of date, so neither is ever made twice.
pub(crate) async fn write<K, S>(
    client: &Client,
    object: &DynamicObject,
    status: &S,
    warning: Option<&Finding>,
) -> kube::Result<()>
where
    K: Resource<DynamicType = ()>,
    S: Serialize + DeserializeOwned + Default + PartialEq,
{
    if read::<S>(object) == *status {
        return Ok(());
    }
    let patch = Patch::Apply(json!({
        "apiVersion": K::api_version(&()),
        "kind": K::kind(&()),
        "metadata": {"resourceVersion": object.metadata.resource_version},
        "status": status,
    }));
    let api = untyped::<K>(client, object.metadata.namespace.as_deref());
    api.patch_status(&object.name_any(), &PatchParams::apply(MANAGER).force(), &patch).await?;
    let is_known = |it: &Finding| conditions(object).any(|old| old.message == it.message);
    if let Some(warning) = warning.filter(|warning| !is_known(warning)) {
        warn::<K>(client, object, warning).await;
    }
    Ok(())
}

async fn warn<K: Resource<DynamicType = ()>>(
    client: &Client,
    object: &DynamicObject,
    it: &Finding,
) {
    let name = format!("{} {}", K::kind(&()), full_name(object));
    tracing::warn!(resource = name, "{}", it.message);
    let event = Event {
        type_: EventType::Warning,
        reason: it.reason.to_owned(),
        note: Some(it.message.clone()),
        action: "Reconcile".to_owned(),
        secondary: None,
    };
    // A recorder that is kept would count a new message as a repeat of the first with its reason.
    let recorder = Recorder::new(client.clone(), Reporter::from(MANAGER.to_owned()));
    let regarding = object.object_ref(&ApiResource::erase::<K>(&()));
    if let Err(error) = recorder.publish(&event, &regarding).await {
        tracing::warn!("cannot record an Event for {name}: {error}");
    }
}
