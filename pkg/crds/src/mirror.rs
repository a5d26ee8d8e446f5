//! A local copy of all the objects of one kind.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::client::Body;
use kube::core::Request;
use kube::runtime::watcher::{self, Config, Event};
use kube::{Api, Client, Resource};
use kwatt_operator::streams::{events_until, full_name};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

/// How often to ask whether a kind can be listed yet.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);
/// Keeps small what a list holds in memory at one time.
const PAGE_SIZE: u32 = 100;
/// Changes come in bursts, and one look at the whole burst is enough.
const SETTLING: Duration = Duration::from_millis(100);

/// Summaries by `name` or `namespace/name`.
pub(crate) type Objects<S> = Arc<BTreeMap<String, Arc<S>>>;

/// The summaries of one kind's objects, as the API server last told them.
pub(crate) struct Mirror<S>(watch::Receiver<Option<Objects<S>>>);

impl<S: PartialEq> Mirror<S> {
    /// A mirror, and the future that keeps it up to date.
    pub(crate) fn new<K>(
        api: Api<K>,
        plural: &str,
        summarize: fn(K) -> S,
    ) -> (Self, impl Future<Output = Infallible>)
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let (sender, receiver) = watch::channel(None);
        let feed = async move {
            loop {
                wait_until_listable(&api, plural).await;
                follow(api.clone(), plural, summarize, &sender).await;
            }
        };
        (Self(receiver), feed)
    }

    /// The objects now. This waits for as long as they cannot be listed.
    pub(crate) async fn objects(&mut self) -> Objects<S> {
        loop {
            if let Some(objects) = self.0.borrow_and_update().clone() {
                return objects;
            }
            self.changed().await;
        }
    }

    /// Waits until a summary differs from what [`Mirror::objects`] last gave.
    pub(crate) async fn changed(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
        // Being cancelled below must not lose the change.
        self.0.mark_changed();
        tokio::time::sleep(SETTLING).await;
    }
}

/// One of our own resources. It is not typed, so that an odd one cannot fail the list of them all.
pub(crate) fn untyped<K: Resource<DynamicType = ()>>(
    client: &Client,
    namespace: Option<&str>,
) -> Api<DynamicObject> {
    let kind = ApiResource::erase::<K>(&());
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &kind),
        None => Api::all_with(client.clone(), &kind),
    }
}

/// The summary of one of our own resources, which is all of it but its bookkeeping.
pub(crate) fn trimmed(mut object: DynamicObject) -> DynamicObject {
    (object.metadata.managed_fields, object.metadata.annotations) = (None, None);
    object
}

async fn wait_until_listable<K: Resource + Clone>(api: &Api<K>, plural: &str) {
    let mut has_told = false;
    loop {
        // The typed calls would log each refusal.
        let request = Request::new(api.resource_url()).list(&ListParams::default().limit(1));
        let Ok(request) = request else { return };
        let answer = api.clone().into_client().send(request.map(Body::from)).await;
        let Some(why) = answer.ok().and_then(|answer| obstacle(answer.status().as_u16())) else {
            return;
        };
        if !std::mem::replace(&mut has_told, true) {
            tracing::info!("waiting to watch {plural}: {why}");
        }
        tokio::time::sleep(PROBE_INTERVAL).await;
    }
}

/// What an HTTP status says of a kind that an administrator has yet to make available.
fn obstacle(status: u16) -> Option<&'static str> {
    match status {
        403 => Some("kwatt may not list them"),
        404 => Some("their CustomResourceDefinition is not installed"),
        _ => None,
    }
}

/// Follows the kind until it meets an [`obstacle`].
async fn follow<K, S: PartialEq>(
    api: Api<K>,
    plural: &str,
    summarize: fn(K) -> S,
    mirror: &watch::Sender<Option<Objects<S>>>,
) where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let config = Config::default().page_size(PAGE_SIZE);
    let is_obstacle = |error: &watcher::Error| status_of(error).and_then(obstacle).is_some();
    let mut events = pin!(events_until(api, config, plural.to_owned(), is_obstacle));
    // A list is gathered aside and swapped in whole, which also removes what was deleted unseen.
    let mut list = BTreeMap::new();
    let set = |key: String, summary: Option<S>| {
        mirror.send_if_modified(|objects| {
            let Some(objects) = objects else { return false };
            if objects.get(&key).map(Arc::as_ref) == summary.as_ref() {
                return false;
            }
            match summary {
                Some(summary) => Arc::make_mut(objects).insert(key, Arc::new(summary)),
                None => Arc::make_mut(objects).remove(&key),
            };
            true
        });
    };
    while let Some(event) = events.next().await {
        match event {
            Event::Init => list.clear(),
            Event::InitApply(object) => {
                list.insert(full_name(&object), Arc::new(summarize(object)));
            }
            Event::InitDone => {
                mirror.send_replace(Some(Arc::new(std::mem::take(&mut list))));
            }
            Event::Apply(object) => set(full_name(&object), Some(summarize(object))),
            Event::Delete(object) => set(full_name(&object), None),
        }
    }
    // Nobody may go on acting on objects that can no longer be seen.
    mirror.send_replace(None);
    tokio::time::sleep(PROBE_INTERVAL).await;
}

fn status_of(error: &watcher::Error) -> Option<u16> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => Some(status.code),
        _ => None,
    }
}

/// The API server gives every object one.
pub(crate) fn uid(object: &DynamicObject) -> &str {
    object.metadata.uid.as_deref().unwrap_or_default()
}
