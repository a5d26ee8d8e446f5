//! How one workload responds to a GPU's cap, as fitted to measurements.

use kwatt_model::Watts;
use serde::{Deserialize, Serialize};

/// Takes the place of the class equations for a job that names it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CapResponse {
    /// The mean power without a cap; above 0.
    pub natural: Watts,
    /// The power of the work's busiest moments, below which a cap is felt; at least `natural`.
    pub peak: Watts,
    /// What the board draws at its lowest clock. A lower cap counts as this one.
    pub floor: Watts,
    /// The lowest cap that was measured; above 0. Below it, throughput is in proportion to the cap.
    pub lowest_cap: Watts,
    /// The share of its throughput that is lost there; in [0, 1).
    pub loss: f64,
    /// The exponent with which the loss grows on the way there from `peak`; above 0.
    pub loss_gamma: f64,
    /// The exponent with which the mean power comes to fill a falling cap; above 0.
    pub fill_gamma: f64,
}

impl CapResponse {
    /// The mean power under `cap`, and the share of its uncapped work that the job gets done.
    pub fn under(&self, cap: Watts) -> (Watts, f64) {
        let cap = cap.max(self.floor).min(self.peak);
        let unused = (1.0 - self.natural / self.peak) * (cap / self.peak).powf(self.fill_gamma);
        let lowest = self.lowest_cap.max(self.floor).min(self.peak * 0.999);
        let way_down = (self.peak - cap.max(lowest)) / (self.peak - lowest);
        let throughput = 1.0 - self.loss * way_down.powf(self.loss_gamma);
        (cap * (1.0 - unused), throughput * (cap / lowest).min(1.0))
    }
}
