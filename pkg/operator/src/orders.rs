//! Carries out what the site wants done: creates a run's objects, ends pods, and labels Nodes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{ApiResource, DynamicObject};
use kube::{Api, Client};
use kwatt_formats::{InputError, Variables};
use kwatt_live::{Handle, Order, Stopped};
use kwatt_model::{Tier, keys};
use kwatt_workload::{Answer, Engine, Owner, RUN_LABEL};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

/// Orders are taken in batches, because each batch costs a save.
const MOST_TAKEN: usize = 128;
const MOST_IN_FLIGHT: usize = 16;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// An API server that has just started forbids things until it has read its roles.
const TRIES_IF_FORBIDDEN: u32 = 4;

/// A limit on the rate of requests, by the wall clock. The default is none.
#[derive(Debug, Clone, Copy, Default)]
pub struct RateLimit {
    interval: Duration,
    burst: u32,
}

impl RateLimit {
    /// The limit that `SIM_WORKLOAD_KUBE_QPS` and `SIM_WORKLOAD_KUBE_BURST` set.
    pub fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let rate = variables
            .number("SIM_WORKLOAD_KUBE_QPS", "a number of at least 0.01", |n| n >= 0.01)?;
        let burst = variables.parse(
            "SIM_WORKLOAD_KUBE_BURST",
            "a whole number from 1 to 65535",
            |text| text.parse::<std::num::NonZeroU16>().ok(),
        )?;
        let interval = rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(1.0 / rate));
        Ok(Self { interval, burst: burst.map_or(50, |burst| burst.get().into()) })
    }

    /// When the next request may go. `earned` is when all requests so far will have been paid for.
    fn next_slot(self, earned: &mut Instant) -> Instant {
        let now = Instant::now();
        *earned = now.max(*earned) + self.interval;
        earned.checked_sub(self.interval * self.burst).unwrap_or(now)
    }
}

/// Works for as long as the site runs. A request that fails for now goes back to the site, which
/// gives it out again if it is still wanted.
pub async fn carry_out_orders(client: Client, site: Handle, limit: RateLimit) -> Stopped {
    let Err(stopped) = take_orders(client, site, limit).await;
    stopped
}

async fn take_orders(
    client: Client,
    site: Handle,
    limit: RateLimit,
) -> Result<Infallible, Stopped> {
    let (mut taken, mut earned) = (JoinSet::new(), Instant::now());
    let in_flight = Arc::new(Semaphore::new(MOST_IN_FLIGHT));
    loop {
        while taken.try_join_next().is_some() {}
        while taken.len() > MOST_TAKEN / 2 {
            taken.join_next().await;
        }
        let room = MOST_TAKEN - taken.len();
        let orders = site.call(move |site| site.take_orders(room)).await?;
        if orders.is_empty() {
            site.orders_ready().await;
            continue;
        }
        // After a crash, nothing may have happened in the cluster that the saved site does not expect.
        site.save().await?;
        for order in orders {
            sleep_until(limit.next_slot(&mut earned)).await;
            let permit = in_flight.clone().acquire_owned().await.map_err(|_| Stopped)?;
            let (client, site) = (client.clone(), site.clone());
            taken.spawn(async move {
                let answer = answer_to(&client, &order).await;
                drop(permit);
                site.call(move |site| site.answer(order, answer)).await
            });
        }
    }
}

async fn answer_to(client: &Client, order: &Order) -> Answer {
    for tries in 1.. {
        let (code, cause) = match timeout(REQUEST_TIMEOUT, request(client.clone(), order)).await {
            Ok(Ok(())) => return Answer::Done,
            Ok(Err(kube::Error::Api(status))) => (status.code, status.message),
            Ok(Err(error)) => (0, error.to_string()),
            Err(elapsed) => (0, elapsed.to_string()),
        };
        let answer = match (code, order) {
            (409, Order::Create { .. } | Order::Complete { .. }) => return Answer::AlreadySo,
            (404, Order::Complete { .. } | Order::Label { .. } | Order::CleanUp { .. }) => {
                return Answer::AlreadySo;
            }
            (403, _) if tries < TRIES_IF_FORBIDDEN => {
                sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
            (400 | 403 | 404 | 405 | 413 | 422, _) => Answer::Refused,
            _ => Answer::TryAgain,
        };
        tracing::warn!("cannot {}: {cause}", describe(order));
        if answer == Answer::Refused {
            return answer;
        }
        break;
    }
    sleep(PAUSE_AFTER_FAILURE).await;
    Answer::TryAgain
}

async fn request(client: Client, order: &Order) -> kube::Result<()> {
    let at_once = DeleteParams::background().grace_period(0);
    match order {
        Order::Create { plan, group } => {
            let kind = match plan.options.owner {
                Owner::Job => ApiResource::erase::<Job>(&()),
                Owner::Pod => ApiResource::erase::<Pod>(&()),
            };
            let object =
                serde_json::from_value(plan.manifest(*group)).map_err(kube::Error::SerdeError)?;
            let api = Api::<DynamicObject>::namespaced_with(
                client,
                &plan.groups[*group].namespace,
                &kind,
            );
            let create = async || api.create(&PostParams::default(), &object).await.map(drop);
            match create().await {
                // A legacy pod's name does not depend on its run, so an earlier run's may be in the way.
                Err(kube::Error::Api(status))
                    if status.code == 409 && plan.options.engine == Engine::Legacy =>
                {
                    let name = format!("metadata.name={}", plan.groups[*group].name);
                    api.delete_collection(
                        &at_once,
                        &ListParams::default().fields(&name).labels(&plan.other_runs()),
                    )
                    .await?;
                    create().await
                }
                outcome => outcome,
            }
        }
        Order::Complete { pod, uid, energy, by_deletion, .. } => {
            let (namespace, name) = pod.split_once('/').unwrap_or(("default", pod));
            let pods = Api::<Pod>::namespaced(client, namespace);
            if *by_deletion {
                let same_pod = Preconditions { uid: Some(uid.to_string()), resource_version: None };
                return pods.delete(name, &at_once.preconditions(same_pod)).await.map(drop);
            }
            let patch = json!({"metadata": {"uid": uid, "annotations": {
                (keys::COMPLETE): "true",
                "sim.joulie.io/completed-at": format!("{:.9}", Timestamp::now()),
                "sim.joulie.io/energy-joules": format!("{:.3}", energy.0),
            }}});
            pods.patch_metadata(name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
        }
        Order::Label { node, value } => {
            let patch = Patch::Merge(json!({"metadata": {"labels": {Tier::LABEL: value}}}));
            Api::<Node>::all(client)
                .patch_metadata(node, &PatchParams::default(), &patch)
                .await
                .map(drop)
        }
        Order::CleanUp { label, namespaces } => {
            let of_run = ListParams::default().labels(&format!("{RUN_LABEL}={label}"));
            for namespace in namespaces {
                Api::<Job>::namespaced(client.clone(), namespace)
                    .delete_collection(&at_once, &of_run)
                    .await?;
                Api::<Pod>::namespaced(client.clone(), namespace)
                    .delete_collection(&at_once, &of_run)
                    .await?;
            }
            Ok(())
        }
    }
}

fn describe(order: &Order) -> String {
    match order {
        Order::Create { plan, group } => {
            format!("create {}/{}", plan.groups[*group].namespace, plan.groups[*group].name)
        }
        Order::Complete { pod, .. } => format!("end pod {pod}"),
        Order::Label { node, .. } => format!("label Node {node}"),
        Order::CleanUp { label, .. } => {
            format!("delete the Jobs and pods with {RUN_LABEL}={label}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_rate_limit_lets_a_burst_through_and_spaces_the_rest() {
        let variables = [("SIM_WORKLOAD_KUBE_QPS", "10"), ("SIM_WORKLOAD_KUBE_BURST", "2")];
        let limit = RateLimit::from_variables(&variables.into_iter().collect()).unwrap();
        let (start, mut earned) = (Instant::now(), Instant::now());
        let waits =
            [(); 4].map(|()| limit.next_slot(&mut earned).duration_since(start).as_millis());
        assert_eq!(waits, [0, 0, 100, 200]);
    }
}
