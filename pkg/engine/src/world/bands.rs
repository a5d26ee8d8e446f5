//! Which of a node's CPUs each tenant keeps busy.

use kwatt_physics::Band;

use super::tenant::{Tenant, share};

/// The CPUs of one tenant.
#[derive(Debug, Clone, Copy)]
pub(super) struct Seat {
    /// With the load that the tenant has while it uses them, which sets its pace.
    pub(super) band: Band,
    is_loaded: bool,
}

impl Seat {
    /// With the load that it has now.
    pub(super) fn present(self) -> Band {
        Band { demand: if self.is_loaded { self.band.demand } else { 0.0 }, ..self.band }
    }
}

/// Gives each tenant whole CPUs of its own. If there are too few, all share the load evenly.
pub(super) fn seats(tenants: &[Tenant], cores: f64) -> impl Iterator<Item = Seat> + Clone {
    let cpus_of = |tenant: &Tenant| tenant.cores.ceil().max(1.0);
    let wanted: f64 = tenants.iter().map(cpus_of).sum();
    let busy: f64 = tenants.iter().map(Tenant::busy_cores).sum();
    let even = (wanted > cores).then(|| share(busy, cores).min(1.0));
    tenants.iter().scan(0.0, move |taken, tenant| {
        let from = std::mem::replace(taken, *taken + cpus_of(tenant));
        let [from, to] = [from, *taken].map(|edge| edge / wanted.max(cores));
        let own = tenant.cores * tenant.behaviour.cpu_utilization / cpus_of(tenant);
        let band = Band { from, to, demand: even.unwrap_or(own) };
        Some(Seat { band, is_loaded: tenant.activity.cpu || even.is_some() })
    })
}
