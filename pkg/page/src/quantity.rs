//! Values in the units that people read.

use kwatt_model::names::grouped;
use kwatt_report::words::{duration, mass, prefixed, watt_hours};

use crate::Estimate;

/// What a value measures, which decides how it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quantity {
    Energy,
    EnergyPerWork,
    Power,
    Ramp,
    Mass,
    Duration,
    Share,
    Count,
    Number,
}

impl Quantity {
    /// The size and name of the unit that suits values up to `largest`.
    pub(crate) fn unit(self, largest: f64) -> (f64, &'static str) {
        let units: &[(f64, &str)] = match self {
            Self::Energy => &[(3.6e3, "Wh"), (3.6e6, "kWh"), (3.6e9, "MWh"), (3.6e12, "GWh")],
            Self::EnergyPerWork => &[(1.0, "J"), (1e3, "kJ"), (1e6, "MJ")],
            Self::Power => &[(1.0, "W"), (1e3, "kW"), (1e6, "MW")],
            Self::Ramp => &[(1.0, "W/min"), (1e3, "kW/min"), (1e6, "MW/min")],
            Self::Mass => &[(1.0, "g"), (1e3, "kg"), (1e6, "t")],
            Self::Duration => {
                &[(1.0, "seconds"), (60.0, "minutes"), (3_600.0, "hours"), (86_400.0, "days")]
            }
            Self::Share => &[(0.01, "%")],
            Self::Count | Self::Number if largest < 1e5 => &[(1.0, "")],
            Self::Count | Self::Number => &[(1e3, "thousands"), (1e6, "millions")],
        };
        let least = if self == Self::Duration { 4.0 } else { 1.0 };
        *units.iter().rfind(|(size, _)| largest >= least * size).unwrap_or(&units[0])
    }

    pub(crate) fn show(self, value: f64) -> String {
        match self {
            Self::Energy => watt_hours(value),
            Self::EnergyPerWork => prefixed(value, "J"),
            Self::Power => prefixed(value, "W"),
            Self::Ramp => prefixed(value, "W/min"),
            Self::Mass => mass(value),
            Self::Duration if value >= 1e3 * 86_400.0 => {
                format!("{} days", grouped((value / 86_400.0).round() as u64))
            }
            Self::Duration => duration(value),
            Self::Share => format!("{:.1} %", 100.0 * value),
            Self::Count if value.fract() != 0.0 && value < 100.0 => format!("{value:.1}"),
            Self::Count => grouped(value.round() as u64),
            Self::Number if value >= 1_000.0 => grouped(value.round() as u64),
            Self::Number if value != 0.0 && value.abs() < 0.1 => format!("{value:.4}"),
            Self::Number => format!("{value:.2}"),
        }
    }

    pub(crate) fn show_estimate(self, Estimate { mean, margin }: Estimate) -> String {
        match margin {
            Some(margin) if margin > 0.0 => format!("{} ± {}", self.show(mean), self.show(margin)),
            _ => self.show(mean),
        }
    }
}

/// Such as `12.5 %`.
pub(crate) fn percent(part: f64, whole: f64) -> String {
    Quantity::Share.show(if whole > 0.0 { part / whole } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mass_that_rounds_to_a_tonne_is_shown_as_one() {
        let shown = [999_900.0, 999_960.0, 1e6].map(|grams| Quantity::Mass.show(grams));
        assert_eq!(shown, ["999.9 kg", "1.000 t", "1.000 t"]);
    }
}
