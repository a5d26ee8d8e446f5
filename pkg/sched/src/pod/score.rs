//! How much a pod wants a node.

use kwatt_model::{Cores, Tier};

/// What the score depends on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Prospect {
    /// The node's allocatable cores.
    pub(super) node_cores: Cores,
    /// What its pods already request.
    pub(super) used_cores: Cores,
    pub(super) tier: Tier,
    /// What the new pod requests.
    pub(super) pod_cores: Cores,
    /// Whether the new pod's class is `performance`.
    pub(super) performance: bool,
    /// The mean share of cores requested on the nodes that are not eco, in percent.
    pub(super) pressure: f64,
}

/// From 0 to 100; the highest wins. Emptier nodes score more, and pods that can bear it are steered
/// to eco nodes, the more so as the others fill.
///
/// Rounding decides near ties, and one changed placement changes all that follow, so the order of
/// the operations is part of the definition.
pub(super) fn score(prospect: Prospect) -> f64 {
    let Prospect { node_cores, used_cores, tier, pod_cores, performance, pressure } = prospect;
    let filled = match node_cores {
        Cores::ZERO => 1.0,
        _ => (used_cores.as_f64() + pod_cores.as_f64()) / node_cores.as_f64(),
    };
    let steering = match tier {
        _ if performance => 0.0,
        Tier::Eco => 10.0,
        Tier::Performance | Tier::Draining => -0.3 * pressure,
    };
    ((1.0 - filled) * 100.0 * 0.7 + 15.0 + steering).clamp(0.0, 100.0)
}
