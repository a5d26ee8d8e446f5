//! Watches that come back soon after the API server does.

use std::fmt::Debug;
use std::future::ready;
use std::time::{Duration, Instant};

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

/// The events of all objects of a kind. Never ends. Of failures in a row, it logs the first.
pub fn events<K>(client: &Client, config: Config) -> impl Stream<Item = Event<K>> + use<K>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    events_until(Api::all(client.clone()), config, K::plural(&()).into_owned(), |_| false)
}

/// The same for the objects of `api`, up to a failure that `is_final`. That one is not logged.
pub fn events_until<K>(
    api: Api<K>,
    config: Config,
    plural: String,
    is_final: fn(&watcher::Error) -> bool,
) -> impl Stream<Item = Event<K>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let attempts = watcher::watcher(api, config).backoff(Pause(Duration::from_secs(2)));
    let mut outage = Outage::default();
    let goes_on = move |event: &watcher::Result<_>| ready(!event.as_ref().is_err_and(is_final));
    attempts.take_while(goes_on).filter_map(move |event| {
        if let Some(error) = outage.begins_with(&event, Instant::now()) {
            tracing::warn!("cannot watch {plural}, will try again: {error}");
        }
        ready(event.ok())
    })
}

/// Failures in a row.
#[derive(Default)]
struct Outage {
    last_failure: Option<Instant>,
}

impl Outage {
    /// A watch that is back has no event to show for it while nothing changes.
    const OVER_AFTER: Duration = Duration::from_secs(60);

    /// Takes note of an event, and gives its error if that is the first of a row.
    fn begins_with<'a, K>(
        &mut self,
        event: &'a watcher::Result<Event<K>>,
        now: Instant,
    ) -> Option<&'a watcher::Error> {
        // This one comes before the request, so it shows nothing.
        if matches!(event, Ok(Event::Init)) {
            return None;
        }
        let was_on = self.last_failure.is_some_and(|last| now - last < Self::OVER_AFTER);
        self.last_failure = event.is_err().then_some(now);
        event.as_ref().err().filter(|_| !was_on)
    }
}

/// What a watched object is called: `name`, or `namespace/name`.
pub fn full_name(object: &impl Resource) -> String {
    match object.namespace() {
        Some(namespace) => format!("{namespace}/{}", object.name_any()),
        None => object.name_any(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_outage_is_told_once() {
        let failure = || Err(watcher::Error::NoResourceVersion);
        let events = [failure(), Ok(Event::Init), failure(), Ok(Event::Apply(())), failure()];
        let (mut outage, now) = (Outage::default(), Instant::now());
        let is_told = events.map(|event| outage.begins_with(&event, now).is_some());
        assert_eq!(is_told, [true, false, false, false, true]);
        assert!(outage.begins_with(&failure(), now + Outage::OVER_AFTER).is_some());
    }
}
