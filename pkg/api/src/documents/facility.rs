//! The four figures of the room.

use kwatt_engine::ClusterSnapshot;

use super::centiwatt_rounded;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Figure {
    Ambient,
    ItPower,
    CoolingPower,
    Pue,
}

impl Figure {
    pub(crate) fn of(self, cluster: &ClusterSnapshot) -> f64 {
        match self {
            Self::Ambient => cluster.ambient.0,
            Self::ItPower => centiwatt_rounded(cluster.average_power),
            Self::CoolingPower => centiwatt_rounded(cluster.cooling_power()),
            Self::Pue => (cluster.pue * 1e3).round() / 1e3,
        }
    }
}
