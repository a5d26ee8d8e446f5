//! What a fit has found, and how it is printed.

use std::fmt;

use kwatt_report::words::{columns, printable};
use serde_json::{Value, json};

/// The outcome of a fit. It displays as a row for each parameter, then the notes.
#[derive(Debug, Default)]
pub struct Fit {
    /// What was measured, for the profile's source.
    pub(crate) origin: String,
    pub(crate) parameters: Vec<Parameter>,
    /// Further values for the profile, which have no row, by their keys under `physics`.
    pub(crate) extras: Vec<(String, Value)>,
    /// The cpufreq governor that the values need, if the base profile has another.
    pub(crate) governor: Option<&'static str>,
    pub(crate) notes: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    /// Under `physics`, such as `cpu.idlePkgW`.
    pub(crate) key: String,
    pub(crate) unit: Unit,
    /// The base profile's value, if it has one.
    pub(crate) base: Option<f64>,
    /// The id of the fit, which the value's source names.
    pub(crate) method: &'static str,
    /// The value, or why there is none.
    pub(crate) outcome: Result<Estimate, String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    /// How many readings it rests on.
    pub(crate) samples: usize,
}

/// Decides how a value is rounded.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Unit {
    Watts,
    Factor,
    Milliseconds,
}

impl Unit {
    pub(crate) fn round(self, value: f64) -> f64 {
        let scale = match self {
            Self::Watts => 100.0,
            Self::Factor => 1_000.0,
            Self::Milliseconds => 1.0,
        };
        // Adding zero turns a rounded -0.0 into 0.0.
        (value * scale).round() / scale + 0.0
    }
}

impl Parameter {
    /// The rounded estimate, or why there is none.
    pub(crate) fn fitted(&self) -> Result<Estimate, &str> {
        match &self.outcome {
            Ok(it) if it.value.is_finite() => {
                Ok(Estimate { value: self.unit.round(it.value), ..*it })
            }
            Ok(_) => Err("the result is not finite"),
            Err(reason) => Err(reason),
        }
    }

    fn row(&self) -> Vec<String> {
        let base = self.base.map_or("-".into(), |base| self.unit.round(base).to_string());
        let (value, support) = match self.fitted() {
            Ok(Estimate { value, samples }) => (value.to_string(), samples.to_string()),
            Err(reason) => ("-".into(), format!("not fitted: {}", printable(reason))),
        };
        vec![format!("physics.{}", printable(&self.key)), base, value, self.method.into(), support]
    }
}

impl Fit {
    /// All that the profile is to hold, by the keys under `physics`. Each estimate names `source`.
    pub(crate) fn values(&self, source: &str) -> Vec<(&str, Value)> {
        let estimates = self.parameters.iter().filter_map(|parameter| {
            let value = parameter.fitted().ok()?.value;
            let src = format!("measured:{source}#{}", parameter.method);
            Some((parameter.key.as_str(), json!({"v": value, "src": src})))
        });
        let extras = self.extras.iter().map(|(key, value)| (key.as_str(), value.clone()));
        estimates.chain(extras).collect()
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["PARAMETER", "BASE", "FITTED", "METHOD", "SAMPLES"];
        let rows = self.parameters.iter().map(Parameter::row);
        writeln!(f, "{}", columns(&header, header.len(), rows))?;
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}
