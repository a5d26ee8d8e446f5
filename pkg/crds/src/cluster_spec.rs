//! The controller that keeps a fake Node for each member of a ClusterSpec.

mod nodes;
mod resource;

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DynamicObject, ListParams};
use kube::core::PartialObjectMeta;
use kube::{Api, Client, ResourceExt};
use kwatt_hardware::Resolver;
use kwatt_hardware::spec::{API_VERSION, KIND};
use kwatt_live::Handle;
use kwatt_physics::Facility;

use crate::mirror::{Mirror, Objects, trimmed, uid, untyped};
use crate::render;
use crate::retry::{self, Retry};
use crate::status::{self, Finding};
use nodes::{Owned, Wanted};
pub(crate) use resource::ClusterSpec;
use resource::Status;

/// The most Nodes that one spec may have: twice what Kubernetes supports. A slip in a count must
/// not use up our memory.
pub const MOST_NODES: u32 = 10_000;
const CALLS_IN_FLIGHT: usize = 16;

/// Keeps the Nodes of every ClusterSpec as it describes them, and gives `site` the facility of the
/// first that has one. Only the leader may call this.
pub async fn run_cluster_specs(
    client: Client,
    resolver: Arc<Resolver>,
    site: Handle,
) -> Infallible {
    let specs = untyped::<ClusterSpec>(&client, None);
    let (mut specs, feed_specs) = Mirror::new(specs, "ClusterSpecs", trimmed);
    let control = async {
        // Without the CRD there is no reason to watch Nodes.
        specs.objects().await;
        let nodes = Api::<PartialObjectMeta<Node>>::all(client.clone());
        let (mut nodes, feed_nodes) = Mirror::new(nodes, "Nodes", Owned::summarize);
        let mut controller =
            Controller { client, resolver, site, plans: HashMap::new(), facility: None };
        let mut retry = Retry::default();
        let passes = async {
            loop {
                // Nodes first, so that the owner of each is among the specs unless it is gone.
                let found = nodes.objects().await;
                let outcome = controller.reconcile(&specs.objects().await, &found).await;
                tokio::select! {
                    () = specs.changed() => {}
                    () = nodes.changed() => {}
                    () = retry.after(outcome) => {}
                }
            }
        };
        tokio::select! { never = feed_nodes => never, never = passes => never }
    };
    tokio::select! { never = feed_specs => never, never = control => never }
}

/// Whether some spec's Nodes are still being written. Specs that cannot be listed have none.
pub(crate) async fn is_any_underway(client: &Client) -> bool {
    let specs = untyped::<ClusterSpec>(client, None).list(&ListParams::default()).await;
    specs.into_iter().flatten().any(|spec| {
        let seen = status::read::<Status>(&spec).observed_generation;
        spec.metadata.deletion_timestamp.is_none() && seen != spec.metadata.generation
    })
}

/// Every Node, with a summary if a ClusterSpec owns it.
type Found = Objects<Option<Owned>>;

struct Controller {
    client: Client,
    resolver: Arc<Resolver>,
    site: Handle,
    /// By the spec's uid.
    plans: HashMap<String, Plan>,
    /// The one that a spec has given the site.
    facility: Option<Facility>,
}

/// What one generation of a spec asks for.
struct Plan {
    generation: Option<i64>,
    nodes: Result<BTreeMap<String, Wanted>, Finding>,
    /// That of the last valid generation.
    facility: Option<Facility>,
}

/// How the Nodes of one spec stand after a pass.
#[derive(Default)]
struct Progress {
    owned: usize,
    /// The names that are another's.
    clashes: Vec<String>,
    errors: BTreeMap<String, kube::Error>,
}

impl Controller {
    async fn reconcile(&mut self, specs: &Objects<DynamicObject>, found: &Found) -> retry::Outcome {
        let mut earlier = std::mem::take(&mut self.plans);
        for spec in specs.values() {
            let uid = uid(spec).to_owned();
            let plan = match earlier.remove(&uid) {
                Some(plan) if plan.generation == spec.metadata.generation => plan,
                outdated => Plan::new(&self.resolver, spec, outdated.and_then(|it| it.facility)),
            };
            self.plans.insert(uid, plan);
        }
        let plans = specs.values().filter_map(|spec| self.plans.get(uid(spec)));
        self.set_facility(plans.filter_map(|plan| plan.facility).next()).await;

        let mut outcome = retry::Outcome::default();
        let orphans = self.prune(found, |_, owner| !self.plans.contains_key(owner)).await;
        if let Some((name, error)) = orphans.first_key_value() {
            outcome.note(format_args!("delete Node {name}"), error);
        }
        // The Nodes of a spec that is being deleted may be about to be orphaned on purpose.
        for spec in specs.values().filter(|spec| spec.metadata.deletion_timestamp.is_none()) {
            self.reconcile_spec(spec, found, &mut outcome).await;
        }
        outcome
    }

    async fn set_facility(&mut self, facility: Option<Facility>) {
        if std::mem::replace(&mut self.facility, facility) != facility {
            let facility = facility.unwrap_or_else(|| self.resolver.facility());
            // A site that has stopped takes the whole program with it.
            let _ = self.site.call(move |site| site.set_facility(facility)).await;
        }
    }

    async fn reconcile_spec(
        &self,
        spec: &DynamicObject,
        found: &Found,
        outcome: &mut retry::Outcome,
    ) {
        let (name, uid) = (spec.name_any(), uid(spec));
        let Some(plan) = self.plans.get(uid) else { return };
        let (owned, problem) = match &plan.nodes {
            Ok(wanted) => {
                let progress = self.converge(uid, wanted, found).await;
                if let Some((node, error)) = progress.errors.first_key_value() {
                    outcome.note(format_args!("write Node {node} of {KIND} {name}"), error);
                    if !progress.errors.values().any(is_refusal) {
                        return;
                    }
                }
                (progress.owned, progress.problem())
            }
            Err(flaw) => {
                (owned(found).filter(|(_, it)| it.owner == uid).count(), Some(flaw.clone()))
            }
        };
        let valid = Finding::new("Valid", "the spec breaks no rule");
        let applied = Finding::new("Applied", "every Node exists as the spec describes it");
        let flaw = plan.nodes.as_ref().err();
        let status = Status {
            observed_generation: plan.generation,
            desired_nodes: plan.nodes.as_ref().ok().map(BTreeMap::len),
            nodes: owned,
            conditions: vec![
                flaw.unwrap_or(&valid).condition(spec, "Valid", flaw.is_none()),
                problem.as_ref().unwrap_or(&applied).condition(spec, "Ready", problem.is_none()),
            ],
        };
        let written =
            status::write::<ClusterSpec, _>(&self.client, spec, &status, problem.as_ref());
        if let Err(error) = written.await {
            outcome.note(format_args!("write the status of {KIND} {name}"), &error);
        }
    }

    /// Makes `wanted` the only Nodes of the spec with this `uid`.
    async fn converge(
        &self,
        uid: &str,
        wanted: &BTreeMap<String, Wanted>,
        found: &Found,
    ) -> Progress {
        let errors = self.prune(found, |name, owner| owner == uid && !wanted.contains_key(name));
        let mut progress = Progress { errors: errors.await, ..Progress::default() };
        progress.owned = progress.errors.len();

        let api = Api::all(self.client.clone());
        let mut calls = Vec::new();
        for (name, node) in wanted {
            let existing = found.get(name).map(|existing| existing.as_ref().as_ref());
            let is_vacated = |it: &Owned| !self.plans.contains_key(&it.owner);
            match existing {
                Some(Some(it)) if it.owner == uid && it.is_as(node) => progress.owned += 1,
                Some(it) if !it.is_some_and(|it| it.owner == uid || is_vacated(it)) => {
                    progress.clashes.push(name.clone());
                }
                _ => {
                    let (api, was_ours) =
                        (&api, existing.flatten().is_some_and(|it| it.owner == uid));
                    calls.push(async move { (name, was_ours, nodes::apply(api, node).await) });
                }
            }
        }
        for (name, was_ours, applied) in concurrently(calls).await {
            match applied {
                Ok(true) => progress.owned += 1,
                Ok(false) => progress.clashes.push(name.clone()),
                Err(error) => {
                    progress.owned += usize::from(was_ours);
                    progress.errors.insert(name.clone(), error);
                }
            }
        }
        progress
    }

    /// Deletes the Nodes that `is_surplus` picks by name and owner, and tells which remain and why.
    async fn prune(
        &self,
        found: &Found,
        is_surplus: impl Fn(&str, &str) -> bool,
    ) -> BTreeMap<String, kube::Error> {
        let api = &Api::all(self.client.clone());
        let mut calls = Vec::new();
        for (name, Owned { owner, .. }) in owned(found) {
            if is_surplus(name, owner) {
                let delete = nodes::delete(api, name, owner);
                calls.push(async { delete.await.err().map(|error| (name.to_owned(), error)) });
            }
        }
        concurrently(calls).await.into_iter().flatten().collect()
    }
}

impl Plan {
    fn new(resolver: &Resolver, spec: &DynamicObject, earlier: Option<Facility>) -> Self {
        let (name, generation) = (spec.name_any(), spec.metadata.generation);
        let cluster = match resolver.expand_resource(&name, &spec.data["spec"], MOST_NODES) {
            Ok(cluster) => cluster,
            Err(error) => {
                let flaw = Finding::new("InvalidSpec", error);
                return Self { generation, nodes: Err(flaw), facility: earlier };
            }
        };
        let owner = OwnerReference {
            api_version: API_VERSION.to_owned(),
            kind: KIND.to_owned(),
            name,
            uid: uid(spec).to_owned(),
            controller: Some(true),
            block_owner_deletion: None,
        };
        let nodes = cluster.registrations().map(|(host, registration)| {
            (host.node.name.clone(), Wanted::new(render::node(host, registration), owner.clone()))
        });
        let facility = spec.data["spec"]["facility"].is_object().then_some(cluster.facility);
        Self { generation, nodes: Ok(nodes.collect()), facility }
    }
}

impl Progress {
    /// What keeps the spec from being ready, and will not pass by itself.
    fn problem(&self) -> Option<Finding> {
        if let Some((name, error)) = self.errors.iter().find(|(_, error)| is_refusal(error)) {
            return Some(Finding::new(
                "NodeRefused",
                format!("Node {name}: {}", retry::why(error)),
            ));
        }
        let name = self.clashes.iter().min()?;
        let message = match self.clashes.len() - 1 {
            0 => format!("Node {name} exists and is not this spec's"),
            more => format!("Node {name} and {more} more exist and are not this spec's"),
        };
        Some(Finding::new("NameClash", message))
    }
}

/// Whether the API server has turned a request down, and will again.
fn is_refusal(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if [400, 403, 413, 422].contains(&status.code))
}

fn owned(found: &Found) -> impl Iterator<Item = (&str, &Owned)> {
    found.iter().filter_map(|(name, node)| Some((name.as_str(), node.as_ref().as_ref()?)))
}

async fn concurrently<T>(calls: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(calls).buffer_unordered(CALLS_IN_FLIGHT).collect().await
}
