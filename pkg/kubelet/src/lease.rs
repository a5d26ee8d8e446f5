//! A Node's Lease: its heartbeat, and the sign of who plays its kubelet.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, OwnerReference};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::time::Instant;

const NAMESPACE: &str = "kube-node-lease";
const LEASE_SECONDS: i32 = 40;
const RENEW_EVERY: Duration = Duration::from_secs(10);
/// Starts every holder's name that a kwatt writes.
const OUR_KIND: &str = "kwatt/";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tenure {
    Unknown,
    Ours { version: Option<String> },
    Theirs { holder: String },
}

/// One heartbeat of one Node.
#[derive(Debug)]
pub(crate) struct Renewal {
    pub node: String,
    pub uid: String,
    pub tenure: Tenure,
}

impl Renewal {
    /// A steady renewal is one request. The Lease is read only if that shows it to have changed.
    pub(crate) async fn send(&self, client: &Client, identity: &str) -> kube::Result<Tenure> {
        let api = Api::<Lease>::namespaced(client.clone(), NAMESPACE);
        let us = format!("{OUR_KIND}{identity}");
        if let Tenure::Ours { version } = &self.tenure {
            match self.write(&api, &us, version.clone()).await {
                Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
                written => return written,
            }
        }
        let found = api.get_opt(&self.node).await?.unwrap_or_default();
        match self.rival(&found, &us, Timestamp::now()) {
            Some(holder) => Ok(Tenure::Theirs { holder: holder.to_owned() }),
            None => self.write(&api, &us, found.metadata.resource_version).await,
        }
    }

    /// Another holder that is alive. At first sight, a kwatt is taken for the leader before us.
    fn rival<'a>(&self, lease: &'a Lease, us: &str, now: Timestamp) -> Option<&'a str> {
        let spec = lease.spec.as_ref()?;
        let holder = spec.holder_identity.as_deref().filter(|&it| !it.is_empty() && it != us)?;
        let is_predecessor = self.tenure == Tenure::Unknown && holder.starts_with(OUR_KIND);
        let age = now.as_second() - spec.renew_time.as_ref()?.0.as_second();
        let is_alive = age <= spec.lease_duration_seconds.unwrap_or(LEASE_SECONDS).into();
        (is_alive && !is_predecessor).then_some(holder)
    }

    async fn write(
        &self,
        api: &Api<Lease>,
        us: &str,
        version: Option<String>,
    ) -> kube::Result<Tenure> {
        let owner = OwnerReference {
            api_version: "v1".into(),
            kind: "Node".into(),
            name: self.node.clone(),
            uid: self.uid.clone(),
            ..OwnerReference::default()
        };
        let lease = Lease {
            metadata: ObjectMeta {
                name: Some(self.node.clone()),
                resource_version: version,
                owner_references: Some(vec![owner]),
                ..ObjectMeta::default()
            },
            spec: Some(LeaseSpec {
                holder_identity: Some(us.to_owned()),
                lease_duration_seconds: Some(LEASE_SECONDS),
                renew_time: Some(MicroTime(Timestamp::now())),
                ..LeaseSpec::default()
            }),
        };
        let written = match lease.metadata.resource_version {
            Some(_) => api.replace(&self.node, &PostParams::default(), &lease).await?,
            None => api.create(&PostParams::default(), &lease).await?,
        };
        Ok(Tenure::Ours { version: written.metadata.resource_version })
    }
}

/// Each Node has its own moment in the period, so Nodes that came together do not beat together.
pub(crate) fn next_renewal(node: &str, epoch: Instant, now: Instant) -> Instant {
    let mut hasher = DefaultHasher::new();
    node.hash(&mut hasher);
    let period = RENEW_EVERY.as_millis();
    let into_period = ((now - epoch).as_millis() + u128::from(hasher.finish())) % period;
    now + Duration::from_millis((period - into_period) as u64)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_live_stranger_is_a_rival() {
        let held = Tenure::Ours { version: None };
        for (tenure, holder, age, is_rival) in [
            (Tenure::Unknown, "kwok", 40, true),
            (Tenure::Unknown, "kwok", 41, false),
            (Tenure::Unknown, "", 0, false),
            (Tenure::Unknown, "kwatt/earlier", 0, false),
            (held.clone(), "kwatt/other", 0, true),
            (held, "kwatt/us", 0, false),
        ] {
            let spec =
                json!({"holderIdentity": holder, "renewTime": "1970-01-01T00:00:00.000000Z"});
            let lease = serde_json::from_value(json!({"spec": spec})).unwrap();
            let renewal = Renewal { node: "a".into(), uid: "1".into(), tenure };
            let rival = renewal.rival(&lease, "kwatt/us", Timestamp::from_second(age).unwrap());
            assert_eq!(rival.is_some(), is_rival, "{holder} after {age} s");
        }
    }

    #[test]
    fn renewals_are_spread_over_the_period_and_do_not_drift() {
        let epoch = Instant::now();
        let mut per_second = [0; 11];
        for node in (0..1000).map(|i| format!("node-{i}")) {
            let first = next_renewal(&node, epoch, epoch);
            per_second[(first - epoch).as_secs() as usize] += 1;
            let answered = first + Duration::from_millis(700);
            assert_eq!(next_renewal(&node, epoch, answered), first + RENEW_EVERY);
        }
        assert!(per_second.iter().all(|&count| count < 150), "{per_second:?}");
    }
}
