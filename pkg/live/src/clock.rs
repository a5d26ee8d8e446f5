//! Simulated time that keeps pace with the wall clock.

use std::time::Duration;

use jiff::Timestamp;
use kwatt_formats::epoch::time_of;
use kwatt_model::{Span, Time};
use tokio::time::Instant;

/// Counts from the Unix epoch. Every reading is measured from the start, so error never adds up,
/// and setting the system's clock does not disturb it.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    origin: Instant,
    start: Time,
    pub(crate) speed: f64,
}

impl Clock {
    /// A clock that starts at the present date and time.
    pub fn starting_now() -> Self {
        let start = time_of(Timestamp::now());
        Self { origin: Instant::now(), start, speed: 1.0 }
    }

    /// The same, with `speed` simulated seconds to each real one. That must be above 0.
    #[must_use]
    pub fn at_speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }

    /// The same, but starting at `time` if that is later. A faster clock runs ahead of the date.
    #[must_use]
    pub fn not_before(self, time: Time) -> Self {
        Self { start: self.start.max(time), ..self }
    }

    /// Its first reading.
    pub fn start(self) -> Time {
        self.start
    }

    /// The same, as if it had started only now.
    pub(crate) fn restarted(self) -> Self {
        Self { origin: Instant::now(), ..self }
    }

    /// The present instant.
    pub fn now(self) -> Time {
        let micros = i64::try_from(self.origin.elapsed().as_micros());
        self.start + micros.map_or(Span::FOREVER, Span::from_micros).scaled(self.speed)
    }

    /// How long it is by the wall clock until `time`; zero if that has passed.
    pub(crate) fn until(self, time: Time) -> Duration {
        (time - self.now()).scaled(1.0 / self.speed).as_duration()
    }
}
