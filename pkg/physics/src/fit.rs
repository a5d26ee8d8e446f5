//! From a measured power back to the load that explains it.

use kwatt_model::{Behaviour, Watts};

use crate::{CpuLoad, GpuLoad, Hardware};

/// The relative error in power at which a fit is done.
const TOLERANCE: f64 = 1e-9;
/// Far more than a smooth model needs.
const MOST_ITERATIONS: usize = 50;

impl Hardware {
    /// The utilisation at which `cpus` of this node's CPUs, as a share, and so many of its `gpus`
    /// come nearest to drawing `power` without a cap, for work like `job`.
    pub fn utilization_at(&self, power: Watts, cpus: f64, gpus: f64, job: &Behaviour) -> f64 {
        let Behaviour { memory_intensity, io_intensity, .. } = *job;
        let excess = |utilization| {
            let mut drawn =
                self.cpu.natural(CpuLoad { utilization, memory_intensity, io_intensity }) * cpus;
            if gpus > 0.0 {
                drawn += self.gpu.natural(GpuLoad::of(job, utilization)) * gpus;
            }
            (drawn - power).0
        };
        nearest_root(excess, power.0 * TOLERANCE)
    }
}

/// Where in [0, 1] a rising function is nearest to zero, by the Illinois form of false position.
fn nearest_root(function: impl Fn(f64) -> f64, tolerance: f64) -> f64 {
    let (mut other, mut latest) = ((0.0, function(0.0)), (1.0, function(1.0)));
    if other.1 >= 0.0 {
        return 0.0;
    }
    if latest.1 <= 0.0 {
        return 1.0;
    }
    for _ in 0..MOST_ITERATIONS {
        let x = (other.0 * latest.1 - latest.0 * other.1) / (latest.1 - other.1);
        let y = function(x);
        other = if (y < 0.0) == (latest.1 < 0.0) { (other.0, other.1 / 2.0) } else { latest };
        latest = (x, y);
        if y.abs() <= tolerance {
            break;
        }
    }
    latest.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_inverts_the_model_and_stops_at_its_ends() {
        let at = |watts| {
            Hardware::default().utilization_at(Watts(watts), 1.0, 0.0, &Behaviour::FULL_LOAD)
        };
        for utilization in [0.001_f64, 0.3, 0.999] {
            let found = at(80.0 + 340.0 * utilization.powf(1.15));
            assert!((found - utilization).abs() < 1e-8, "{found} for {utilization}");
        }
        assert_eq!([0.0, 80.0, 420.0, 9_000.0].map(at), [0.0, 0.0, 1.0, 1.0]);
    }
}
