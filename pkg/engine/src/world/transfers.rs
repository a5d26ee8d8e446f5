//! The data that a job sends round the ring of its GPUs.

use kwatt_model::Span;
use kwatt_physics::Machine;
use serde::{Deserialize, Serialize};

use super::tenant::Tenant;

/// By GPU. It is empty until a job first sends anything.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Transfers(Vec<Port>);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Port {
    /// The share of its link that all senders together ask for.
    asked: f64,
    /// Bytes per second.
    sending: f64,
    receiving: f64,
    pub(super) sent: f64,
    pub(super) received: f64,
}

impl Transfers {
    pub(super) fn ports(&self) -> &[Port] {
        &self.0
    }

    #[inline]
    pub(super) fn advance(&mut self, elapsed: Span) {
        for port in &mut self.0 {
            port.sent += port.sending * elapsed.as_secs();
            port.received += port.receiving * elapsed.as_secs();
        }
    }

    /// Shares out the links from here on.
    pub(super) fn route(&mut self, tenants: &[Tenant], machine: &Machine) {
        let Some(link) = machine.hardware().gpu.peer_link else { return };
        for port in &mut self.0 {
            *port = Port { sent: port.sent, received: port.received, ..Port::default() };
        }
        for tenant in tenants {
            for [_, to] in hops(tenant) {
                self.0.resize(machine.hardware().gpu_count as usize, Port::default());
                self.0[to].asked += tenant.behaviour.peer_intensity;
            }
        }
        for tenant in tenants {
            for hop @ [from, to] in hops(tenant) {
                let asked = tenant.behaviour.peer_intensity * link.bytes_per_second;
                let rate = asked * self.granted_on(hop, machine);
                self.0[from].sending += rate;
                self.0[to].receiving += rate;
            }
        }
    }

    /// The share of what `tenant` asks that its slowest hop carries, if it sends anything.
    #[inline]
    pub(super) fn granted(&self, tenant: &Tenant, machine: &Machine) -> Option<f64> {
        if self.0.is_empty() {
            return None;
        }
        hops(tenant).map(|hop| self.granted_on(hop, machine)).reduce(f64::min)
    }

    fn granted_on(&self, hop @ [_, to]: [usize; 2], machine: &Machine) -> f64 {
        (machine.open_link_share(hop) / self.0[to].asked).min(1.0)
    }
}

/// From each of the tenant's GPUs to the next higher, and from the highest to the lowest.
fn hops(tenant: &Tenant) -> impl Iterator<Item = [usize; 2]> {
    let sends = tenant.activity.gpu && tenant.behaviour.peer_intensity > 0.0;
    let grants = if sends { &tenant.grants[..] } else { &[] };
    let boards = grants.iter().map(|grant| grant.board as usize);
    boards.clone().filter_map(move |from| {
        let others = boards.clone().filter(|to| *to != from);
        Some([from, others.min_by_key(|to| to.wrapping_sub(from))?])
    })
}
