//! The room, from variables and from a cluster spec.

use kwatt_formats::{InputError, Variables};
use kwatt_model::{Celsius, Span};
use kwatt_physics::Facility;

use crate::range::Range;

/// A temperature of the air, or a difference between two.
pub(crate) const DEGREES: Range = Range::new(-100.0, 100.0);
pub(crate) const HOURS: Range = Range::new(0.0001, 1e6);
const PERIOD: &str = "SIM_FACILITY_TEMP_PERIOD_H";

pub(crate) fn from_variables(variables: &Variables) -> Result<Facility, InputError> {
    // Joulie's settings ask for the usual period with a zero.
    let is_zero = variables.text(PERIOD).is_some_and(|text| text.parse() == Ok(0.0));
    let hours = if is_zero { None } else { HOURS.variable(variables, PERIOD)? };
    Ok(amended(
        Facility::default(),
        DEGREES.variable(variables, "SIM_FACILITY_AMBIENT_TEMP_C")?,
        DEGREES.variable(variables, "SIM_FACILITY_TEMP_AMPLITUDE_C")?,
        hours,
    ))
}

/// `base` with the figures that are given.
pub(crate) fn amended(
    base: Facility,
    mean: Option<f64>,
    amplitude: Option<f64>,
    hours: Option<f64>,
) -> Facility {
    Facility {
        mean: mean.map_or(base.mean, Celsius),
        amplitude: amplitude.map_or(base.amplitude, Celsius),
        period: hours.map_or(base.period, |hours| Span::from_secs(3_600).scaled(hours)),
    }
}
