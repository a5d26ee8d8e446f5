//! Connects the kubelet to the API server and the clock.

use std::convert::Infallible;
use std::mem;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::watcher::Config;
use kube::{Api, Client};
use kwatt_operator::streams;
use tokio::time::{Instant, sleep_until, timeout};

use crate::kubelet::{Kubelet, PodKey, Write};
use crate::lease::Tenure;
use crate::slim::{Node, Pod};

const WRITE_TIMEOUT: Duration = Duration::from_secs(15);

enum Failure {
    /// The API server objects to this write.
    Refused(String),
    /// No write would have got through.
    Outage(String),
}

/// Plays the kubelet of every Node annotated `kwok.x-k8s.io/node: fake` whose Lease nobody else
/// renews. Only one replica may call this at a time, and `identity` names it in the Leases.
pub async fn run(client: Client, identity: String) -> Infallible {
    let mut nodes = pin!(streams::events(&client, Config::default()));
    let mut pods = pin!(streams::events(&client, Config::default().fields("spec.nodeName!=")));
    let mut kubelet = Kubelet::new(Instant::now());
    let mut in_flight = FuturesUnordered::new();
    let mut is_cut_off = false;
    loop {
        while let Some(write) = kubelet.next_write(Instant::now(), &Time(Timestamp::now())) {
            in_flight.push(attempt(&client, &identity, write));
        }
        let due = kubelet.next_due();
        tokio::select! {
            Some(event) = nodes.next() => kubelet.on_node(event, Instant::now()),
            Some(event) = pods.next() => kubelet.on_pod(event, Instant::now()),
            Some((write, outcome)) = in_flight.next() => match outcome {
                Ok(tenure) => {
                    is_cut_off = false;
                    kubelet.on_written(&write, tenure, Instant::now());
                }
                Err(failure) => {
                    let is_first = kubelet.on_failed(&write, Instant::now());
                    let (is_news, cause) = match failure {
                        Failure::Refused(cause) => (is_first, cause),
                        Failure::Outage(cause) => {
                            (!mem::replace(&mut is_cut_off, true) && is_first, cause)
                        }
                    };
                    if is_news {
                        tracing::warn!("cannot {write}, will try again: {cause}");
                    }
                }
            },
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
        }
    }
}

async fn attempt(
    client: &Client,
    identity: &str,
    write: Write,
) -> (Write, Result<Option<Tenure>, Failure>) {
    // Only the objects that we watch will come back to us by themselves.
    let is_watched = !matches!(write, Write::Lease(_));
    let outcome = match timeout(WRITE_TIMEOUT, send(client, identity, &write)).await {
        Ok(Ok(tenure)) => Ok(tenure),
        Ok(Err(kube::Error::Api(status))) => match status.code {
            404 | 409 if is_watched => Ok(None),
            429 | 500.. => Err(Failure::Outage(status.message)),
            _ => Err(Failure::Refused(status.message)),
        },
        Ok(Err(error)) => Err(Failure::Outage(error.to_string())),
        Err(_) => Err(Failure::Outage("the API server does not answer".into())),
    };
    (write, outcome)
}

async fn send(client: &Client, identity: &str, write: &Write) -> kube::Result<Option<Tenure>> {
    let pods = |key: &PodKey| Api::<Pod>::namespaced(client.clone(), &key.namespace);
    let params = PatchParams { field_manager: Some("kwatt-kubelet".into()), ..Default::default() };
    match write {
        Write::Lease(renewal) => return renewal.send(client, identity).await.map(Some),
        Write::NodeStatus { name, patch } => {
            let nodes = Api::<Node>::all(client.clone());
            nodes.patch_status(name, &params, &Patch::Strategic(patch)).await?;
        }
        Write::PodStatus { key, patch } => {
            pods(key).patch_status(&key.name, &params, &Patch::Strategic(patch)).await?;
        }
        Write::DeletePod { key, uid } => {
            let this_pod = Preconditions { uid: uid.clone(), resource_version: None };
            let params = DeleteParams::default().grace_period(0).preconditions(this_pod);
            pods(key).delete(&key.name, &params).await?;
        }
    }
    Ok(None)
}
