//! The links over which the GPUs of a node send each other data.

use crate::{DataPath, GpuLoad};

/// Below this product of utilisation and memory intensity, a data path left to itself slows down.
const LEAST_TRAFFIC: f64 = 0.1;

/// The link into each GPU.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PeerLink {
    /// What it carries at most.
    pub bytes_per_second: f64,
    /// How a receiver with slow clocks narrows it, if it does.
    pub gate: Option<ReceiverGate>,
}

/// The share of a link that is left when the receiver's data path is not at its fastest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ReceiverGate {
    /// At its lowest clocks; above 0.
    pub slow: f64,
    /// At those between; above 0.
    pub middle: f64,
    /// The share of the pairs of GPUs that get `middle` from a receiver that has dozed off.
    pub middle_pairs: f64,
}

impl PeerLink {
    /// The share of the link that is open from one GPU to another with this path and load.
    pub(crate) fn open_share(&self, pair: [usize; 2], path: DataPath, load: GpuLoad) -> f64 {
        let Some(gate) = self.gate else { return 1.0 };
        // Multiples of the golden ratio scatter evenly over [0, 1).
        let lot = ((pair[0] * 64 + pair[1]) as f64 * 0.618_033_988_749_895).fract();
        match path {
            DataPath::High => 1.0,
            DataPath::Auto if load.utilization * load.memory_intensity >= LEAST_TRAFFIC => 1.0,
            DataPath::Auto if lot < gate.middle_pairs => gate.middle,
            DataPath::Middle => gate.middle,
            DataPath::Auto | DataPath::Low => gate.slow,
        }
    }
}
