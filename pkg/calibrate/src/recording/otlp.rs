//! A sweep as OTLP JSON Lines: one `MetricsData` on each line.

use std::collections::BTreeMap;

use kwatt_formats::text::{Lines, Source};
use kwatt_formats::{InputError, excerpt};
use kwatt_telemetry::otlp::NODE_NAME;
use kwatt_telemetry::otlp::read::{Metric, groups};

use super::Recording;
use super::point::Point;
use super::series::Sample;
use crate::names::{FORMAT, FORMAT_KEY};

/// The recording of each node that has any, by its name.
pub(super) fn read(source: &Source) -> Result<BTreeMap<String, Recording>, InputError> {
    let (mut lines, mut nodes) = (Lines::open(source)?, BTreeMap::new());
    while lines.advance_past_blanks()? {
        let added = add_line(&mut nodes, lines.line());
        added.map_err(|problem| InputError::new(source, problem).at_line(lines.number()))?;
    }
    nodes.retain(|_, recording| !recording.is_empty());
    Ok(nodes)
}

fn add_line(nodes: &mut BTreeMap<String, Recording>, line: &[u8]) -> Result<(), String> {
    for group in groups(line).map_err(|problem| format!("bad OTLP JSON: {problem}"))? {
        let resource = group.resource();
        // Other collectors name no format.
        if let Some(format) = resource.text(FORMAT_KEY).filter(|format| *format != FORMAT) {
            return Err(format!("{FORMAT_KEY} is {}, expected {FORMAT}", excerpt(format)));
        }
        let node = resource.text(NODE_NAME).or(resource.text("host.name")).unwrap_or_default();
        let recording = nodes.entry(node.into()).or_default();
        group.items().flat_map(points).try_for_each(|point| recording.add(&point))?;
    }
    Ok(())
}

fn points(metric: &Metric) -> impl Iterator<Item = Point<'_>> {
    let is_delta = metric.is_delta();
    metric.points().map(move |(point, value)| Point {
        metric: &metric.name,
        unit: &metric.unit,
        attributes: point.attributes.pairs().collect(),
        time: point.time,
        sample: Sample { value, start: point.start(), is_delta },
    })
}
