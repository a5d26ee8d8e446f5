//! Keeps a site in step with the API server.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::Debug;
use std::mem;
use std::pin::pin;

use futures_util::{Stream, StreamExt};
use k8s_openapi::serde::de::DeserializeOwned;
use kube::Resource;
use kube::runtime::watcher::{Config, Event};
use kwatt_formats::InputError;
use kwatt_live::{Handle, Site, Stopped};
use kwatt_model::Text;

use crate::pod::Pods;
use crate::streams::{events, full_name};
use crate::{Access, NodeModels};

/// A kind of object, and how the site learns of it.
pub(crate) trait Kind: 'static {
    const NAME: &'static str;
    type Object: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static;
    type Summary: Send + 'static;

    /// What the site needs to know of the object, or `None` if it plays no part.
    fn summarize(&self, object: &Self::Object) -> Result<Option<Self::Summary>, InputError>;
    /// Sets or removes one object.
    fn update(site: &mut Site, name: Text, summary: Option<Self::Summary>);
    /// Makes these the only objects of the kind.
    fn replace(site: &mut Site, summaries: BTreeMap<Text, Self::Summary>);
}

/// Follows Nodes and pods for as long as the site runs, and marks it ready once both have been
/// listed. If the API server is lost, the site goes on as it was until the server is back.
pub async fn watch(Access(client): Access, nodes: NodeModels, site: Handle) -> Stopped {
    let unlisted = Cell::new(2);
    let Err(stopped) = tokio::select! {
        end = follow(nodes, events(&client, Config::default()), &site, &unlisted) => end,
        end = follow(Pods, events(&client, Config::default()), &site, &unlisted) => end,
    };
    stopped
}

/// `unlisted` counts the kinds whose first list is still to come.
async fn follow<K: Kind>(
    kind: K,
    events: impl Stream<Item = Event<K::Object>>,
    site: &Handle,
    unlisted: &Cell<u8>,
) -> Result<Infallible, Stopped> {
    let mut events = pin!(events);
    // A list is gathered aside and swapped in whole, which also removes what was deleted unseen.
    let mut list = BTreeMap::new();
    let mut is_first_list = true;
    loop {
        match events.next().await.ok_or(Stopped)? {
            Event::Init => list.clear(),
            Event::InitApply(object) => {
                list.extend(summarize(&kind, &object).map(|it| (full_name(&object).into(), it)));
            }
            Event::InitDone => {
                tracing::info!("listed {} {}s", list.len(), K::NAME);
                let list = mem::take(&mut list);
                site.call(|site| K::replace(site, list)).await?;
                if mem::take(&mut is_first_list) && unlisted.replace(unlisted.get() - 1) == 1 {
                    site.call(Site::mark_ready).await?;
                }
            }
            Event::Apply(object) => {
                let (name, summary) = (full_name(&object).into(), summarize(&kind, &object));
                site.call(|site| K::update(site, name, summary)).await?;
            }
            Event::Delete(object) => {
                let name = full_name(&object).into();
                site.call(|site| K::update(site, name, None)).await?;
            }
        }
    }
}

fn summarize<K: Kind>(kind: &K, object: &K::Object) -> Option<K::Summary> {
    kind.summarize(object).unwrap_or_else(|error| {
        tracing::warn!("skipping {} {}: {error}", K::NAME, full_name(object));
        None
    })
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use kwatt_live::Clock;
    use kwatt_physics::Facility;
    use serde_json::json;

    use super::*;

    fn pod(name: &str, cpu: &str) -> Pod {
        serde_json::from_value(json!({
            "metadata": {"name": name, "namespace": "default"},
            "spec": {
                "nodeName": "a",
                "containers": [{"name": "work", "resources": {"requests": {"cpu": cpu}}}],
            },
            "status": {"phase": "Running"},
        }))
        .unwrap()
    }

    /// The cores in use on a 16-core node after these events, and whether the site is ready.
    async fn after(events: Vec<Event<Pod>>, unlisted: u8) -> (f64, bool) {
        let clock = Clock::starting_now();
        let mut site = Site::new(clock.now(), Facility::default());
        let resolver = kwatt_hardware::Resolver::from_variables(&Default::default());
        let host = resolver.unwrap().host("a", &Default::default(), &Default::default());
        site.set_node(host.unwrap(), kwatt_live::Origin::ApiServer);
        let (site, _task) = kwatt_live::start(site, clock);
        let events = futures_util::stream::iter(events);
        follow(Pods, events, &site, &Cell::new(unlisted)).await.unwrap_err();
        site.call(|site| (site.cluster().cpu_utilization * 16.0, site.is_ready())).await.unwrap()
    }

    #[tokio::test]
    async fn a_relist_counts_only_when_whole() {
        use Event::{Apply, Init, InitApply, InitDone};
        let mut events = vec![Init, InitApply(pod("p", "1")), InitDone, Apply(pod("q", "2"))];
        events.extend([Init, InitApply(pod("r", "4"))]);
        assert_eq!(after(events.clone(), 1).await, (3.0, true));
        events.extend([Init, InitApply(pod("q", "2")), InitApply(pod("bad", "-1")), InitDone]);
        assert_eq!(after(events, 2).await, (2.0, false));
    }
}
