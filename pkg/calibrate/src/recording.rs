//! A sweep file in memory: the readings of one node, and the setpoints that it was held at.

mod csv;
mod otlp;
mod point;
mod series;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use kwatt_formats::text::{Lines, Source};
use kwatt_formats::{InputError, excerpt};
use kwatt_model::Time;

pub(crate) use point::{Kind, Quantity};
use series::Series;

use crate::names::Knob;

/// How a sweep file is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// OTLP JSON Lines.
    Otlp,
    /// A row for each point.
    Csv,
}

#[derive(Debug, Default)]
pub(crate) struct Recording {
    /// Empty if the file names none.
    pub(crate) node: String,
    pub(crate) setpoints: BTreeMap<Time, Setpoints>,
    /// By the id of the component, or the number of the logical CPU. The host's id is empty.
    series: BTreeMap<Quantity, BTreeMap<String, Series>>,
}

pub(crate) type Setpoints = BTreeMap<Knob, Setpoint>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Setpoint {
    pub(crate) value: f64,
    /// Of the load, if the knob sets one. Empty stands for the mixed class.
    pub(crate) class: String,
    pub(crate) memory_intensity: f64,
}

impl Recording {
    /// Without a `format` the content tells. Without a `node` the file must have only one.
    pub(crate) fn read(
        source: &Source,
        format: Option<Format>,
        node: Option<&str>,
    ) -> Result<Self, InputError> {
        let mut start = Lines::open(source)?;
        if !start.advance_past_blanks()? {
            return Err(InputError::new(source, "is empty"));
        }
        let is_json = start.line().trim_ascii_start().starts_with(b"{");
        match format.unwrap_or(if is_json { Format::Otlp } else { Format::Csv }) {
            Format::Csv => Ok(Self { node: node.unwrap_or_default().into(), ..csv::read(source)? }),
            Format::Otlp => {
                choose(otlp::read(source)?, node).map_err(|why| InputError::new(source, why))
            }
        }
    }

    pub(crate) fn series(&self, quantity: Quantity, id: &str) -> Option<&Series> {
        self.series.get(&quantity)?.get(id)
    }

    pub(crate) fn all(&self, quantity: Quantity) -> impl Iterator<Item = (&str, &Series)> {
        self.series.get(&quantity).into_iter().flatten().map(|(id, series)| (id.as_str(), series))
    }
}

fn choose(mut nodes: BTreeMap<String, Recording>, node: Option<&str>) -> Result<Recording, String> {
    let names = nodes.keys().map(|name| excerpt(name)).collect::<Vec<_>>().join(", ");
    let (node, recording) = match node {
        _ if nodes.len() > 1 && node.is_none() => {
            return Err(format!("has the nodes {names}: choose one with --node"));
        }
        Some(node) if !nodes.is_empty() => (nodes.remove_entry(node))
            .ok_or_else(|| format!("has no node {}, only {names}", excerpt(node)))?,
        _ => nodes.pop_first().ok_or("has none of the metrics of a sweep")?,
    };
    Ok(Recording { node, ..recording })
}
