//! What a series may hold, and the units that it comes in.

use kwatt_model::{BadValue, Watts};

use super::Row;
use crate::table::name_and_unit;

/// In grams.
const MASSES: [(&[&str], f64); 3] = [
    (&["kg", "kgs", "kilogram", "kilograms"], 1e3),
    (&["lb", "lbs", "pound", "pounds"], 453.592_37),
    (&["t", "mt", "ton", "tons", "tonne", "tonnes"], 1e6),
];
const CENTS: [&str; 10] =
    ["ct", "cts", "cent", "cents", "eurocent", "eurocents", "pence", "öre", "øre", "rp"];
/// In watts.
const POWERS: [(&[&str], f64); 4] = [
    (&["gw", "gigawatt", "gigawatts"], 1e9),
    (&["mw", "megawatt", "megawatts"], 1e6),
    (&["kw", "kilowatt", "kilowatts"], 1e3),
    (&["w", "watt", "watts"], 1.0),
];
const PREFIXES: [&str; 4] = ["milli", "kilo", "mega", "giga"];
/// Far beyond any grid or site, and small enough that no sum overflows.
const LARGEST: f64 = 4e9;

/// What a series holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// Grams of CO2 for each kilowatt-hour.
    Carbon,
    /// Money for each kilowatt-hour.
    Price,
    /// Watts. Such a series has no gaps, and its last value holds for good.
    Power,
}

/// The runs of letters and digits, in lower case. `budgetKW` has two, and `kW` is one.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        for (at, _) in run.match_indices(char::is_uppercase) {
            let word = &run[start..at];
            let is_prefix = PREFIXES.iter().any(|prefix| word.eq_ignore_ascii_case(prefix));
            if word.len() > 1 && word.ends_with(char::is_lowercase) && !is_prefix {
                words.push(word.to_lowercase());
                start = at;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

impl Quantity {
    /// Reads one value, such as `300`, `80 EUR/MWh` or `1.2MW`.
    pub fn parse(self, text: &str) -> Result<f64, BadValue> {
        let text = text.trim();
        let value = match (self, text.parse::<f64>()) {
            (Self::Power, _) => text.parse::<Watts>().ok().map(|watts| watts.0),
            (_, Ok(number)) => Some(number),
            (_, Err(_)) => {
                let end = text.find(|c: char| !matches!(c, '0'..='9' | '.' | '-'));
                let (number, unit) = text.split_at(end.unwrap_or(text.len()));
                let scale = self.scale_of(unit).filter(|_| !unit.contains('.'));
                number.parse::<f64>().ok().zip(scale).map(|(number, scale)| number * scale)
            }
        };
        value.filter(|value| self.allows(*value)).ok_or(BadValue { expected: self.expected() })
    }

    /// What a value of 1 stands for in the unit that `name` has, if it has one.
    pub fn scale_of(self, name: &str) -> Option<f64> {
        // A whole unit in brackets leaves nothing to the rest, such as `Zone C`.
        let (_, unit) = name_and_unit(name);
        let is_whole = self == Self::Power || unit.find('/').is_some_and(|slash| slash > 0);
        self.scale_in(unit).filter(|_| is_whole).or_else(|| self.scale_in(name))
    }

    fn scale_in(self, name: &str) -> Option<f64> {
        let words = words(name);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&&**word));
        let contains = |wanted: &str| words.iter().any(|word| word.contains(wanted));
        let per_kwh =
            [("kwh", 1.0), ("mwh", 1e-3)].into_iter().find(|it| contains(it.0)).map(|it| it.1);
        match self {
            Self::Carbon => {
                // Such as `kgco2eq` or `CO2kg`. A lone letter is a unit only before a slash.
                let units = words.iter().flat_map(|word| word.split("co"));
                let units = units.map(|unit| unit.trim_start_matches(['2', '₂']));
                let units: Vec<_> = units.filter(|it| it.len() > 1 || per_kwh.is_some()).collect();
                let mass = MASSES.iter().find(|it| it.0.iter().any(|name| units.contains(name)));
                per_kwh.or(mass.map(|_| 1.0)).map(|per| per * mass.map_or(1.0, |it| it.1))
            }
            Self::Price => {
                let is_letter = |pair: &[String]| {
                    matches!([&*pair[0], &*pair[1]], ["c" | "p", "per" | "kwh" | "mwh"])
                };
                let has_letter = per_kwh.is_some()
                    && (words.windows(2).any(is_letter)
                        || name.contains('¢')
                        || name.contains("GBp"));
                if has_letter || has(&CENTS) {
                    Some(per_kwh.unwrap_or(1.0) * 0.01)
                } else {
                    per_kwh
                }
            }
            Self::Power => POWERS.into_iter().find(|it| has(it.0)).map(|it| it.1),
        }
    }

    pub(super) fn allows(self, value: f64) -> bool {
        value.abs() <= LARGEST && (value >= 0.0 || self == Self::Price)
    }

    /// Whether a column of this name may hold it.
    pub(super) fn is_named(self, name: &str) -> bool {
        let name = name.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_share = has(&["percent", "%", "low carbon", "low_carbon", "zero_carbon", "free"]);
        match self {
            Self::Carbon => {
                has(&["carbon", "co2", "co₂", "intensity", "emission", "moer", "actual"])
                    && !is_share
            }
            Self::Price => {
                has(&["price", "preis", "prix", "cost", "tariff", "lmp", "rrp", "/mwh", "/kwh"])
                    && !has(&["co2", "co₂"])
            }
            Self::Power => has(&["budget", "power", "limit", "cap", "watt"]),
        }
    }

    /// What looks wrong about values whose unit is not stated.
    pub(super) fn doubt(self, rows: &[Row], has_unit: bool) -> Option<String> {
        let high = rows.iter().filter(|row| row.value > Some(5.0)).count();
        (self == Self::Price && !has_unit && 2 * high > rows.len()).then(|| {
            "states no unit, so its prices count for each kWh; if they are for a MWh, give --price-unit /MWh".into()
        })
    }

    pub(super) const fn expected(self) -> &'static str {
        match self {
            Self::Carbon => "grams for each kWh, such as 300 or 660lb/MWh",
            Self::Price => "a price for each kWh, such as 0.25 or 80EUR/MWh",
            Self::Power => "a power of up to 4GW, such as 250kW",
        }
    }

    /// That of a number without one.
    pub(super) const fn plain_unit(self) -> &'static str {
        match self {
            Self::Carbon => "grams for each kWh",
            Self::Price => "prices for each kWh",
            Self::Power => "watts",
        }
    }

    pub(super) const fn example(self) -> &'static str {
        match self {
            Self::Carbon => "time,carbon (g/kWh)",
            Self::Price => "time,price (EUR/MWh)",
            Self::Power => "time,budget (kW)",
        }
    }

    pub(super) const fn column_flag(self) -> &'static str {
        match self {
            Self::Carbon => "--carbon-column",
            Self::Price => "--price-column",
            Self::Power => "--budget-column",
        }
    }
}
