//! How one workload responds to a GPU's cap, as fitted to measurements.

use kwatt_model::{GpuSharing, ResponseId, Watts};
use serde::{Deserialize, Serialize};

use crate::Host;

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

    /// The most that it draws under any cap, which a steep `fill_gamma` puts above `natural`.
    pub(crate) fn most(&self) -> Watts {
        let steepness = (1.0 - self.natural / self.peak) * (1.0 + self.fill_gamma);
        self.under(self.peak * steepness.max(1.0).powf(-1.0 / self.fill_gamma)).0
    }
}

impl Host {
    /// The responses that a job can name here. Each was measured on a board that did nothing else.
    pub fn responses(&self) -> impl Iterator<Item = ResponseId> {
        let is_whole = self.node.gpu_offer.sharing == GpuSharing::Whole;
        self.hardware.gpu.responses.keys().copied().filter(move |_| is_whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRAINING: CapResponse = CapResponse {
        natural: Watts(240.0),
        peak: Watts(300.0),
        floor: Watts::ZERO,
        lowest_cap: Watts(100.0),
        loss: 0.4,
        loss_gamma: 2.0,
        fill_gamma: 1.0,
    };

    #[track_caller]
    fn assert_under(response: CapResponse, cap: f64, (watts, pace): (f64, f64)) {
        let found = response.under(Watts(cap));
        assert!((found.0.0 - watts).abs() < 1e-9 && (found.1 - pace).abs() < 1e-12, "{found:?}");
    }

    #[test]
    fn a_cap_is_felt_from_the_peak_down() {
        assert_under(TRAINING, 1e4, (240.0, 1.0));
        assert_under(TRAINING, 300.0, (240.0, 1.0));
        assert_under(TRAINING, 150.0, (135.0, 1.0 - 0.4 * 0.75 * 0.75));
        assert_under(TRAINING, 100.0, (100.0 - 20.0 / 3.0, 0.6));
        assert_under(TRAINING, 75.0, (71.25, 0.6 * 0.75));
    }

    #[test]
    fn no_cap_goes_below_the_floor() {
        assert_under(CapResponse { floor: Watts(120.0), ..TRAINING }, 90.0, (110.4, 0.6));
    }

    #[test]
    fn the_most_is_the_top_of_the_curve() {
        assert_eq!(TRAINING.most(), TRAINING.natural);
        let humped = CapResponse { fill_gamma: 9.0, ..TRAINING };
        let top = (0..400).map(|cap| humped.under(Watts(cap.into())).0.0).fold(0.0, f64::max);
        assert!(top > 245.0 && (0.0..0.01).contains(&(humped.most().0 - top)), "{top}");
    }

    #[test]
    fn work_that_no_measured_cap_touched_keeps_its_speed() {
        assert_under(CapResponse { lowest_cap: Watts(350.0), ..TRAINING }, 350.0, (240.0, 1.0));
    }
}
