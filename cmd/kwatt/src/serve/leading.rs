//! All that writes to the API server, which only the replica with the Lease may do.

use std::sync::Arc;

use anyhow::{Context, Error, Result};
use kwatt_formats::Variables;
use kwatt_hardware::Resolver;
use kwatt_live::{Handle, Runs};
use kwatt_operator::leader::{self, Election, Leadership};
use kwatt_operator::{Access, RateLimit};
use tokio::sync::OnceCell;

use super::settings::Kubelet;

const LEASE: &str = "kwatt";

/// This replica in the contest for the Lease.
pub(super) struct Candidate {
    pub(super) access: Access,
    election: Election,
    leadership: OnceCell<Leadership>,
}

/// What the leader works with.
pub(super) struct Duties {
    pub(super) site: Handle,
    pub(super) runs: Runs,
    pub(super) resolver: Arc<Resolver>,
    pub(super) kubelet: Kubelet,
    pub(super) rate_limit: RateLimit,
}

/// The pod's name, or else a name that no other process has.
pub(super) fn identity(variables: &Variables) -> Result<String> {
    Ok(match variables.text("POD_NAME") {
        Some(name) => name.to_owned(),
        None => format!("kwatt-{:016x}", getrandom::u64().context("cannot draw a name")?),
    })
}

/// Does slow `work` before [`Candidate::lead`], and meanwhile renews a Lease that is won already.
pub(super) async fn keeping_lease<T>(
    candidate: Option<&Candidate>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(leadership) = candidate.and_then(|it| it.leadership.get()) else { return work.await };
    tokio::select! {
        done = work => done,
        deposed = leadership.keep() => Err(deposed.into()),
    }
}

impl Candidate {
    pub(super) fn new(access: Access, identity: String, variables: &Variables) -> Self {
        let client = access.client();
        let namespace =
            variables.text("POD_NAMESPACE").unwrap_or(client.default_namespace()).to_owned();
        Self {
            access,
            election: Election { namespace, name: LEASE.into(), identity },
            leadership: OnceCell::new(),
        }
    }

    pub(super) async fn win(&self) -> &Leadership {
        self.leadership
            .get_or_init(|| leader::lead(self.access.client(), self.election.clone()))
            .await
    }

    /// Waits for the Lease, and then works until something goes wrong for good.
    pub(super) async fn lead(&self, duties: Duties) -> Error {
        let Duties { site, runs, resolver, kubelet, rate_limit } = duties;
        let (leadership, client) = (self.win().await, || self.access.client());
        let kubelet = async {
            match kubelet {
                Kubelet::Builtin => {
                    kwatt_kubelet::run(client(), self.election.identity.clone()).await
                }
                Kubelet::Kwok => kwatt_kubelet::check_stages(client()).await,
            }
        };
        tokio::select! {
            deposed = leadership.keep() => deposed.into(),
            stopped = kwatt_operator::carry_out_orders(client(), site.clone(), rate_limit) => stopped.into(),
            never = kubelet => match never {},
            never = kwatt_crds::run_cluster_specs(client(), resolver, site.clone()) => match never {},
            never = kwatt_crds::run_workload_runs(client(), runs) => match never {},
        }
    }

    pub(super) async fn resign(&self) {
        if let Some(leadership) = self.leadership.get() {
            leadership.release().await;
        }
    }
}
