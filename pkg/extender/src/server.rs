//! kwatt's own extender: two routes over the live site.

mod assumed;
mod judge;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use k8s_openapi::api::core::v1::Pod;
use kwatt_live::{Handle, Site};
use kwatt_model::Text;
use kwatt_openapi::{Content, Endpoint, Failure, Json, Table, Unread, post, why_unread};
use kwatt_sched::{Claim, Usage};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::wire::{self, Args, Filtered, HostPriority, NodeList, Nodes};
use assumed::Assumed;
use judge::Census;

const CLOSED: &str = "node(s) were eco or draining, and closed to performance pods";

/// `POST /extender/filter` and `POST /extender/prioritize`, which answer from `site`.
pub fn routes(site: Handle) -> Table {
    let verb = |endpoint: Endpoint<_>| {
        endpoint
            .refuses(400, "The body lacks a valid Pod or the nodes, or has too many values.")
            .refuses(413, "The body is over 64 MiB.")
            .refuses(503, "Nodes and pods have not been listed yet.")
            .wrapped(|route| route.layer(DefaultBodyLimit::max(wire::LARGEST_BODY)))
    };
    let filter = post("filterNodes", "For kube-scheduler: the nodes open to a pod", filter);
    let score = post("prioritizeNodes", "For kube-scheduler: each node's score", prioritize);
    Table::default()
        .route("/extender/filter", verb(filter))
        .route("/extender/prioritize", verb(score))
        .with_state(Arc::new(Mutex::new(Extender { site, assumed: Assumed::default() })))
}

struct Extender {
    site: Handle,
    assumed: Assumed,
}

/// A request takes its turn before it is parsed, since it may then need ten times its size.
type InTurn = State<Arc<Mutex<Extender>>>;
type Posted = Result<Unread<Args<'static>>, BytesRejection>;

/// A status, and the reason for it as a line of text.
struct Refusal(StatusCode, String);

impl Failure for Refusal {
    const CONTENT: Content = Content::TEXT;
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

impl From<BytesRejection> for Refusal {
    fn from(rejection: BytesRejection) -> Self {
        refusal(rejection.status(), &why_unread(&rejection, wire::LARGEST_BODY, None))
    }
}

/// What a request says.
struct Question<'a> {
    /// A pod without one is in no API server, and will never be bound.
    uid: Option<String>,
    claim: Claim,
    names: Vec<Text>,
    /// In the order of the names, if the request has them.
    objects: Option<NodeList<'a>>,
}

async fn filter(State(extender): InTurn, body: Posted) -> Result<Json<Filtered<'static>>, Refusal> {
    let body = body?;
    let mut extender = extender.lock().await;
    let question = Question::read(&body.bytes)?;
    let open: Vec<bool> = extender
        .decide(&question, |census| {
            let is_open = |name: &Text| judge::is_open(census, question.claim, name);
            let open: Vec<_> = question.names.iter().map(is_open).collect();
            // With one node left the scheduler asks for no scores.
            let left = those(&question.names, &open, true);
            let only = if let [only] = &left[..] { Some(only.clone()) } else { None };
            (open, only)
        })
        .await?;

    let closed = those(&question.names, &open, false).into_iter();
    let failed_nodes: BTreeMap<_, _> = closed.map(|name| (name, CLOSED.to_owned())).collect();
    Ok(Json::of(&Filtered {
        passed: Nodes {
            objects: question.objects.map(|list| NodeList::new(those(&list.items, &open, true))),
            names: Some(those(&question.names, &open, true)),
        },
        // Where a node is in both maps, the scheduler goes by this one.
        failed_and_unresolvable_nodes: failed_nodes.clone(),
        failed_nodes,
        error: String::new(),
    }))
}

async fn prioritize(
    State(extender): InTurn,
    body: Posted,
) -> Result<Json<Vec<HostPriority>>, Refusal> {
    let body = body?;
    let mut extender = extender.lock().await;
    let question = Question::read(&body.bytes)?;
    let rank = |census: &Census| judge::rank(census, question.claim, &question.names);
    Ok(Json::of(&extender.decide(&question, rank).await?))
}

impl Extender {
    /// Shows `judge` the nodes as they are, with the pods that are on their way to them. It gives
    /// an answer, and the node that the pod is now expected on, if any.
    async fn decide<T>(
        &mut self,
        question: &Question<'_>,
        judge: impl FnOnce(&Census) -> (T, Option<Text>),
    ) -> Result<T, Refusal> {
        let unavailable = |why: &dyn ToString| refusal(StatusCode::SERVICE_UNAVAILABLE, why);
        let assumed = &mut self.assumed;
        let mut settled = assumed.uids();
        let look = move |site: &mut Site| {
            settled.retain(|uid| site.was_just_bound_or_deleted(uid));
            site.is_ready().then(|| (site.occupancy(), settled))
        };
        let found = self.site.call(look).await.map_err(|stopped| unavailable(&stopped))?;
        let (nodes, settled) = found.ok_or_else(|| unavailable(&"waiting for Nodes and pods"))?;
        let seen: Census = nodes
            .into_iter()
            .map(|it| {
                let (allocatable, requested, tier) = (it.allocatable, it.requested, it.tier);
                (it.name, Usage { allocatable, requested, tier })
            })
            .collect();

        let now = Instant::now();
        assumed.forget(settled.iter().chain(&question.uid), now);
        let (answer, winner) = judge(&assumed.added_to(seen));
        if let (Some(uid), Some(node)) = (&question.uid, winner) {
            assumed.expect(uid, question.claim.cores, node, now);
        }
        Ok(answer)
    }
}

impl<'a> Question<'a> {
    fn read(body: &'a [u8]) -> Result<Self, Refusal> {
        let bad = |why: &dyn ToString| refusal(StatusCode::BAD_REQUEST, why);
        let Args { pod, nodes: Nodes { objects, names } } =
            Args::read(body).map_err(|error| bad(&error))?;
        let pod: Pod = serde_json::from_str(pod.get())
            .map_err(|error| bad(&format_args!("Pod is no Pod: {error}")))?;
        let (cores, intent) = kwatt_operator::demand_of(&pod).map_err(|error| bad(&error))?;
        let names = match &objects {
            Some(list) => list.names().map_err(|error| bad(&error))?,
            None => names.unwrap_or_default(),
        };
        let claim = Claim { cores, performance: intent.is_performance() };
        Ok(Self { uid: pod.metadata.uid, claim, names, objects })
    }
}

/// The items whose mark is the `wanted` one.
fn those<T: Clone>(items: &[T], marks: &[bool], wanted: bool) -> Vec<T> {
    let marked = items.iter().zip(marks).filter(|(_, mark)| **mark == wanted);
    marked.map(|(item, _)| item.clone()).collect()
}

fn refusal(status: StatusCode, why: &dyn ToString) -> Refusal {
    Refusal(status, why.to_string() + "\n")
}
