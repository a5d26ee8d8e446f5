//! Watches that come back soon after the API server does.

use std::fmt::Debug;
use std::future::ready;
use std::mem;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use kube::runtime::WatchStreamExt;
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{Config, Event, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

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

/// Never ends. Of failures in a row, it logs the first.
pub(crate) fn events<K>(client: &Client, config: Config) -> impl Stream<Item = Event<K>> + use<K>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let events = watcher(Api::all(client.clone()), config).backoff(Pause(Duration::from_secs(2)));
    let mut is_failing = false;
    events.filter_map(move |event| {
        match &event {
            // This one comes before the request, so it shows nothing.
            Ok(Event::Init) => {}
            Ok(_) => is_failing = false,
            Err(_) if mem::replace(&mut is_failing, true) => {}
            Err(error) => {
                let kind = K::plural(&());
                tracing::warn!("the kubelet cannot watch {kind}, will try again: {error}");
            }
        }
        ready(event.ok())
    })
}
