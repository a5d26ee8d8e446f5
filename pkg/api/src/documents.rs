//! Reports in the shapes that clients expect. Units become plain numbers here.

pub(crate) mod debug;
pub(crate) mod emulated;
pub(crate) mod facility;
pub(crate) mod jobs;
pub(crate) mod legacy;
mod model;
pub(crate) mod otlp;
pub(crate) mod state;

use kwatt_formats::epoch::timestamp;
use kwatt_model::{Time, Watts};

/// Watts as they are published where they are rounded.
pub(crate) fn centiwatt_rounded(power: Watts) -> f64 {
    (power.0 * 100.0).round() / 100.0
}

/// RFC 3339, cut to the second.
pub(crate) fn whole_seconds(time: Time) -> String {
    format!("{:.0}", timestamp(time))
}
