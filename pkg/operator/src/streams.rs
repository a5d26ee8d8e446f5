//! Watches that come back soon after the API server does.

use std::fmt::Debug;
use std::future::ready;
use std::mem;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use k8s_openapi::serde::de::DeserializeOwned;
use kube::runtime::WatchStreamExt;
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{self, Config, Event};
use kube::{Api, Client, Resource, ResourceExt};

/// kube's own backoff grows to a minute, in which no pod would start or end.
struct Pause(Duration);

impl Iterator for Pause {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        Some(self.0)
    }
}

impl Backoff for Pause {
    fn reset(&mut self) {}
}

/// The events of a watch, and each failure to get them. Never ends.
pub fn attempts<K>(api: Api<K>, config: Config) -> impl Stream<Item = watcher::Result<Event<K>>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    watcher::watcher(api, config).backoff(Pause(Duration::from_secs(2)))
}

/// The events of all objects of a kind. Never ends. Of failures in a row, it logs the first.
pub fn events<K>(client: &Client, config: Config) -> impl Stream<Item = Event<K>> + use<K>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let events = attempts(Api::all(client.clone()), config);
    let mut is_failing = false;
    events.filter_map(move |event| {
        match &event {
            // This one comes before the request, so it shows nothing.
            Ok(Event::Init) => {}
            Ok(_) => is_failing = false,
            Err(_) if mem::replace(&mut is_failing, true) => {}
            Err(error) => {
                let kind = K::plural(&());
                tracing::warn!("cannot watch {kind}, will try again: {error}");
            }
        }
        ready(event.ok())
    })
}

/// What a watched object is called: `name`, or `namespace/name`.
pub fn full_name(object: &impl Resource) -> String {
    match object.namespace() {
        Some(namespace) => format!("{namespace}/{}", object.name_any()),
        None => object.name_any(),
    }
}
