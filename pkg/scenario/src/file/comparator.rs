//! What a figure must be: `>= 0.95`, `< 2.5 min`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use super::field::Field;

/// Longer signs come before their beginnings.
const SIGNS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// Each unit in seconds, joules or watts, as a fraction: so 9 ms is the same number as 0.009 s.
type Unit = (&'static str, f64, f64);
const UNITS: [Unit; 8] = [
    ("ms", 1.0, 1e3),
    ("s", 1.0, 1.0),
    ("min", 60.0, 1.0),
    ("h", 3_600.0, 1.0),
    ("J", 1.0, 1.0),
    ("kJ", 1e3, 1.0),
    ("MJ", 1e6, 1.0),
    ("W", 1.0, 1.0),
];

/// What a figure measures, and so which units its comparator may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dimension {
    Plain,
    Time,
    Energy,
    Unknown,
}

impl Dimension {
    fn units(self) -> &'static [Unit] {
        match self {
            Self::Plain => &[],
            Self::Time => &UNITS[..4],
            Self::Energy => &UNITS[4..7],
            Self::Unknown => &UNITS,
        }
    }

    fn expected(self) -> String {
        let units: Vec<_> = self.units().iter().map(|(unit, ..)| *unit).collect();
        let rest = match self {
            Self::Plain => "without a unit".to_owned(),
            _ => format!("with or without a unit ({})", units.join(" ")),
        };
        format!("one of <= >= < > == != and a number {rest}, such as \"<= 1.5\"")
    }
}

/// What a figure must be. It is shown as it was written.
#[derive(Debug, Clone)]
pub(crate) struct Comparator {
    accepted: &'static [Ordering],
    /// In seconds, joules or watts.
    pub(crate) threshold: f64,
    written: String,
}

impl Comparator {
    pub(crate) fn read(field: &Field, dimension: Dimension) -> Option<Self> {
        field.required(dimension.expected(), |text| Self::parse(text, dimension))
    }

    pub(crate) fn parse(text: &str, dimension: Dimension) -> Option<Self> {
        let (rest, accepted) = SIGNS
            .iter()
            .find_map(|(sign, accepted)| Some((text.strip_prefix(sign)?, *accepted)))?;
        let (number, unit) = rest.split_at(rest.trim_end_matches(char::is_alphabetic).len());
        let number: f64 = number.trim().parse().ok()?;
        let mut units = dimension.units().iter().chain([&("", 1.0, 1.0)]);
        let (_, numerator, denominator) = units.find(|(name, ..)| *name == unit)?;
        let threshold = number * numerator / denominator;
        threshold.is_finite().then(|| Self { accepted, threshold, written: text.to_owned() })
    }

    pub(crate) fn accepts(&self, figure: f64) -> bool {
        figure.partial_cmp(&self.threshold).is_some_and(|order| self.accepted.contains(&order))
    }
}

impl fmt::Display for Comparator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Comparator> {
        Comparator::parse(text, Dimension::Unknown)
    }

    #[test]
    fn each_sign_accepts_its_side() {
        let signs = ["<", "<=", "==", "!=", ">=", ">"];
        let picture = |sign| {
            let comparator = parse(&format!("{sign} 2")).unwrap();
            [1.0, 2.0, 3.0, f64::NAN]
                .map(|it| if comparator.accepts(it) { "x" } else { "." })
                .concat()
        };
        assert_eq!(signs.map(picture), ["x...", "xx..", ".x..", "x.x.", ".xx.", "..x."]);
    }

    #[test]
    fn units_become_seconds_joules_or_watts() {
        let texts = ["<100ms", "< 1.5 min", ">2h", "==-1e-3kJ", ">= +.5 MJ", "!=7W", "<3s", "<4J"];
        let expected = [0.1, 90.0, 7_200.0, -1.0, 5e5, 7.0, 3.0, 4.0];
        assert_eq!(texts.map(|text| parse(text).unwrap().threshold), expected);
        for text in ["", "5", "= 5", "<", "< inf", "< NaN", "< 1e999", "< 5 m", "< 5%", "< 0x10"] {
            assert!(parse(text).is_none(), "{text}");
        }
        assert!(Comparator::parse("< 5s", Dimension::Energy).is_none());
        assert!(Comparator::parse("< 5s", Dimension::Plain).is_none());
    }
}
