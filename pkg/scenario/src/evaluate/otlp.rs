//! The OTLP files of a run, one line at a time.

use std::path::Path;

use kwatt_formats::text::{Lines, Source};
use kwatt_formats::{InputError, excerpt};
use kwatt_telemetry::otlp::read::{Attributes, Event, Group, Metric, Point, groups};
use serde::de::DeserializeOwned;

use crate::folder::{LARGEST_DOCUMENT, damaged};

/// The points of the metric with this name, and their values.
pub(super) fn points<'a>(
    metrics: &'a [Metric],
    name: &'a str,
) -> impl Iterator<Item = (&'a Point, f64)> {
    metrics.iter().filter(move |it| it.name == name).flat_map(Metric::points)
}

/// Shows `visit` each event, and the attributes of its resource.
pub(super) fn each_event(
    path: &Path,
    mut visit: impl FnMut(&Event, &Attributes) -> Result<(), String>,
) -> Result<(), InputError> {
    each_document(path, |groups| {
        groups
            .iter()
            .try_for_each(|it| it.items().try_for_each(|event| visit(event, it.resource())))
    })
}

/// Hands `visit` the metrics of each document. Their values are finite.
pub(super) fn each_export(
    path: &Path,
    mut visit: impl FnMut(Vec<Metric>),
) -> Result<(), InputError> {
    each_document(path, |groups| {
        let metrics: Vec<Metric> = groups.into_iter().flat_map(Group::into_items).collect();
        if let Some(metric) = metrics.iter().find(|it| it.points().any(|it| !it.1.is_finite())) {
            return Err(format!("{} has a value that is not finite", excerpt(&metric.name)));
        }
        visit(metrics);
        Ok(())
    })
}

fn each_document<T: DeserializeOwned>(
    path: &Path,
    mut visit: impl FnMut(Vec<Group<T>>) -> Result<(), String>,
) -> Result<(), InputError> {
    let mut lines = Lines::open(&Source::new(path)?)?.allowing(LARGEST_DOCUMENT);
    while lines.advance_past_blanks()? {
        let visited = groups(lines.line()).and_then(&mut visit);
        visited.map_err(|cause| damaged(path, cause).at_line(lines.number()))?;
    }
    Ok(())
}
