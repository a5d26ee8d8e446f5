//! What a GPU's driver remembers of the recent past.

use std::collections::VecDeque;

use kwatt_model::{Joules, Span, Time, Watts};
use kwatt_physics::GpuSensors;

/// The busy share of the memory from which the data path counts as used.
const DATA_PATH_IN_USE: f64 = 0.1;

#[derive(Debug, Clone, Default)]
pub(crate) struct History {
    /// The observations within the averaging window, and one before it.
    energies: VecDeque<(Time, Joules)>,
    data_path_used_at: Option<Time>,
}

impl History {
    pub(super) fn add(&mut self, now: Time, sensors: &GpuSensors, window: Span) {
        if self.energies.back().is_some_and(|(then, _)| *then == now) {
            self.energies.pop_back();
        }
        self.energies.push_back((now, sensors.energy));
        while self.energies.get(1).is_some_and(|(then, _)| now - *then >= window) {
            self.energies.pop_front();
        }
        if memory_busy(sensors) >= DATA_PATH_IN_USE {
            self.data_path_used_at = Some(now);
        }
    }

    /// The mean power over the last `window`, unless observations are too sparse to tell.
    pub(super) fn mean_power(&self, window: Span) -> Option<Watts> {
        let (&(first_at, first), &(second_at, second)) =
            (self.energies.front()?, self.energies.get(1)?);
        let &(now, last) = self.energies.back()?;
        if second_at - first_at > window + window {
            return None;
        }
        let span = window.min(now - first_at);
        let outside = (now - first_at - span).as_secs() / (second_at - first_at).as_secs();
        let at_start = first + (second - first) * outside;
        Some(Watts((last - at_start).0 / span.as_secs()))
    }

    /// Whether the data path was in use at the last observation, or within `hold` before.
    pub(super) fn data_path_is_up(&self, hold: Span) -> bool {
        let times = self.energies.back().zip(self.data_path_used_at);
        times.is_some_and(|((now, _), then)| *now == then || *now - then < hold)
    }
}

/// The busy share of the memory.
pub(super) fn memory_busy(sensors: &GpuSensors) -> f64 {
    sensors.load.utilization * sensors.load.memory_intensity
}
