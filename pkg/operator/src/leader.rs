//! Leader election on a Lease, so that only one replica writes.
//!
//! Clocks need not agree: a Lease has run out once we have watched it stay the same for its
//! duration. A leader that loses the API server goes on leading, since it can write nothing then,
//! and a rival does not count the time in which it could not look.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

const LEASE_SECONDS: i32 = 15;
const RENEW_EVERY: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

/// A Lease, and who we are in the contest for it.
#[derive(Clone, Debug)]
pub struct Election {
    /// The Lease's namespace.
    pub namespace: String,
    /// The Lease's name.
    pub name: String,
    /// Differs between replicas. One that restarts under the same identity need not wait.
    pub identity: String,
}

/// Another replica has the Lease, so this one must stop writing.
#[derive(Debug, thiserror::Error)]
#[error("{holder} has taken over the Lease {lease}")]
pub struct Deposed {
    lease: String,
    holder: String,
}

/// The right to write. It lasts while [`keep`](Self::keep) is polled.
pub struct Leadership {
    seat: Seat,
    /// Locked for each write, so that no renewal undoes the release.
    is_released: Mutex<bool>,
}

/// Waits until we hold the Lease, and writes nothing while another does. Where Leases are
/// forbidden, it warns and leads without one.
pub async fn lead(client: Client, election: Election) -> Leadership {
    let seat = Seat { api: Api::namespaced(client, &election.namespace), election };
    let lease = seat.name();
    let mut vigil = Vigil::default();
    let mut awaited = None;
    let mut is_failing = false;
    loop {
        let outcome = seat.claim(|found| vigil.has_run_out(found, Instant::now())).await;
        let was_failing = std::mem::replace(&mut is_failing, outcome.is_err());
        match outcome {
            Ok(Claim::Ours) => {
                tracing::info!("holding the Lease {lease} as {}", seat.election.identity);
                break;
            }
            Ok(Claim::Theirs(holder)) if awaited.as_ref() != Some(&holder) => {
                tracing::info!("waiting for {holder}, which holds the Lease {lease}");
                awaited = Some(holder);
            }
            Ok(Claim::Theirs(_) | Claim::Undecided) => {}
            // An API server that is starting forbids everything, so a known rival still counts.
            Err(failure) if failure.is_forbidden() && awaited.is_none() => {
                tracing::warn!(
                    "leading without the Lease {lease}, which is forbidden: run one replica only, \
                     or allow get, create and update on leases.coordination.k8s.io"
                );
                break;
            }
            Err(failure) => {
                vigil.interrupt();
                if !was_failing {
                    tracing::warn!("cannot take the Lease {lease}, will try again: {failure}");
                }
            }
        }
        sleep(LOOK_EVERY).await;
    }
    Leadership { seat, is_released: Mutex::new(false) }
}

impl Leadership {
    /// Renews the Lease, through any outage, until another replica is found to hold it.
    pub async fn keep(&self) -> Deposed {
        let lease = self.seat.name();
        let mut is_failing = false;
        loop {
            sleep(RENEW_EVERY).await;
            let is_released = self.is_released.lock().await;
            if *is_released {
                continue;
            }
            let outcome = self.seat.claim(|found| found.and_then(holder).is_none()).await;
            let was_failing = std::mem::replace(&mut is_failing, outcome.is_err());
            match outcome {
                Ok(Claim::Theirs(holder)) => return Deposed { lease, holder },
                Err(failure) if !was_failing && !failure.is_forbidden() => {
                    tracing::warn!("cannot renew the Lease {lease}, will try again: {failure}");
                }
                _ => {}
            }
        }
    }

    /// Gives the Lease up, so that a successor need not wait. It returns within two seconds.
    pub async fn release(&self) {
        let vacate = async {
            *self.is_released.lock().await = true;
            self.seat.vacate().await
        };
        match bounded(RELEASE_TIMEOUT, vacate).await {
            Err(failure) if !failure.is_forbidden() => {
                tracing::warn!("cannot release the Lease {}: {failure}", self.seat.name());
            }
            _ => {}
        }
    }
}

struct Seat {
    api: Api<Lease>,
    election: Election,
}

enum Claim {
    Ours,
    Theirs(String),
    /// Somebody else wrote first, or the Lease has only just vanished.
    Undecided,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Request(Box<kube::Error>),
    #[error("the API server does not answer")]
    Timeout,
}

impl Failure {
    fn is_forbidden(&self) -> bool {
        matches!(self, Self::Request(error) if has_code(error, 403))
    }
}

impl Seat {
    fn name(&self) -> String {
        format!("{}/{}", self.election.namespace, self.election.name)
    }

    /// Renews the Lease if it is ours, and takes it if `is_free` says so.
    async fn claim(&self, is_free: impl FnOnce(Option<&Lease>) -> bool) -> Result<Claim, Failure> {
        let Election { name, identity, .. } = &self.election;
        let attempt = async {
            let found = self.api.get_opt(name).await?;
            let holder = found.as_ref().and_then(holder);
            if holder != Some(identity) && !is_free(found.as_ref()) {
                return Ok(holder.cloned().map_or(Claim::Undecided, Claim::Theirs));
            }
            let (exists, params) = (found.is_some(), PostParams::default());
            let lease = claimed(found, &self.election, Timestamp::now());
            let written = if exists {
                self.api.replace(name, &params, &lease).await
            } else {
                self.api.create(&params, &lease).await
            };
            match written {
                Err(error) if has_code(&error, 409) => Ok(Claim::Undecided),
                written => written.map(|_| Claim::Ours),
            }
        };
        bounded(ATTEMPT_TIMEOUT, attempt).await
    }

    async fn vacate(&self) -> kube::Result<()> {
        let Election { name, identity, .. } = &self.election;
        while let Some(mut lease) = self.api.get_opt(name).await?
            && holder(&lease) == Some(identity)
        {
            lease.spec.get_or_insert_default().holder_identity = None;
            match self.api.replace(name, &PostParams::default(), &lease).await {
                // A renewal that was given up on has landed after all.
                Err(error) if has_code(&error, 409) => {}
                written => return written.map(drop),
            }
        }
        Ok(())
    }
}

/// A rival's Lease as we have seen it over time.
#[derive(Default)]
struct Vigil {
    /// The duration that the last holder asked for.
    term: Option<Duration>,
    unchanged: Option<(Option<LeaseSpec>, Instant)>,
}

impl Vigil {
    fn has_run_out(&mut self, found: Option<&Lease>, now: Instant) -> bool {
        let spec = found.and_then(|lease| lease.spec.clone());
        // Deleting a Lease does not stop its holder, so the term stands until it is made anew.
        if let Some(lease) = found {
            let seconds = spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
            let term = Duration::from_secs(seconds.unwrap_or(LEASE_SECONDS).unsigned_abs().into());
            self.term = holder(lease).map(|_| term);
        }
        self.unchanged.take_if(|(seen, _)| *seen != spec);
        let (_, since) = self.unchanged.get_or_insert((spec, now));
        self.term.is_none_or(|term| now - *since >= term)
    }

    /// What kept us from looking may have kept the holder from renewing.
    fn interrupt(&mut self) {
        self.unchanged = None;
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

/// The Lease as ours. It keeps its resource version, so that of two rivals one gets a conflict.
fn claimed(found: Option<Lease>, election: &Election, now: Timestamp) -> Lease {
    let mut lease = found.unwrap_or_else(|| Lease {
        metadata: ObjectMeta { name: Some(election.name.clone()), ..ObjectMeta::default() },
        spec: None,
    });
    let spec = lease.spec.get_or_insert_default();
    if spec.holder_identity.as_ref() != Some(&election.identity) {
        spec.holder_identity = Some(election.identity.clone());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
    }
    spec.lease_duration_seconds = Some(LEASE_SECONDS);
    spec.renew_time = Some(MicroTime(now));
    lease
}

fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

async fn bounded<T>(
    limit: Duration,
    requests: impl Future<Output = kube::Result<T>>,
) -> Result<T, Failure> {
    let answer = timeout(limit, requests).await.map_err(|_| Failure::Timeout)?;
    answer.map_err(|error| Failure::Request(error.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(found: Option<Lease>, identity: &str, second: i64) -> Lease {
        let election =
            Election { namespace: "ns".into(), name: "kwatt".into(), identity: identity.into() };
        claimed(found, &election, Timestamp::from_second(second).unwrap())
    }

    fn clock() -> impl Fn(u64) -> Instant {
        let start = Instant::now();
        move |seconds| start + Duration::from_secs(seconds)
    }

    #[test]
    fn a_lease_runs_out_by_our_clock_whatever_time_it_states() {
        let (mut vigil, at) = (Vigil::default(), clock());
        let (first, renewed) = (claim(None, "a", 0), claim(None, "a", 4_000_000_000));
        assert!(!vigil.has_run_out(Some(&first), at(0)));
        assert!(!vigil.has_run_out(Some(&renewed), at(14)));
        assert!(!vigil.has_run_out(Some(&renewed), at(28)));
        assert!(vigil.has_run_out(Some(&renewed), at(29)));
    }

    #[test]
    fn an_outage_does_not_count_against_the_holder() {
        let (mut vigil, at, lease) = (Vigil::default(), clock(), claim(None, "a", 0));
        assert!(!vigil.has_run_out(Some(&lease), at(0)));
        vigil.interrupt();
        assert!(!vigil.has_run_out(Some(&lease), at(100)));
        assert!(vigil.has_run_out(Some(&lease), at(115)));
    }

    #[test]
    fn a_released_lease_is_free_at_once_but_a_deleted_one_is_not() {
        let (mut vigil, at, mut lease) = (Vigil::default(), clock(), claim(None, "a", 0));
        assert!(vigil.has_run_out(None, at(0)));
        assert!(!vigil.has_run_out(Some(&lease), at(1)));
        assert!(!vigil.has_run_out(None, at(2)));
        assert!(vigil.has_run_out(None, at(17)));
        lease.spec.as_mut().unwrap().holder_identity = Some(String::new());
        assert!(vigil.has_run_out(Some(&lease), at(18)));
    }

    #[test]
    fn only_a_change_of_holder_is_a_transition() {
        let history = |lease: &Lease| {
            let spec = lease.spec.clone().unwrap();
            (spec.lease_transitions.unwrap(), spec.acquire_time.unwrap().0.as_second())
        };
        let renewed = claim(Some(claim(None, "a", 1)), "a", 2);
        assert_eq!(history(&renewed), (0, 1));
        assert_eq!(history(&claim(Some(renewed), "b", 3)), (1, 3));
    }
}
