//! Joulie's idea of each node, against the truth.

use std::collections::BTreeMap;

use kwatt_formats::InputError;
use kwatt_model::names::counted;
use kwatt_model::{Span, Text, Time};
use kwatt_telemetry::otlp::NODE_NAME;
use kwatt_telemetry::otlp::read::Point;

use super::observe::Observer;
use super::otlp;
use super::sample::Sample;
use super::verdict::{Observation, no_data};
use crate::file::assertion::TwinPower;
use crate::folder::harness::{SCHEDULABLE_CLASS, TWIN_CLASS, TWIN_POWER};

/// What the twins said, by node and in the order of time.
#[derive(Default)]
pub(super) struct TwinSamples {
    watts: BTreeMap<Text, Vec<(Time, f64)>>,
    pub(super) classes: BTreeMap<Text, Vec<(Time, Text)>>,
}

impl Observer<'_> {
    pub(super) fn twin_samples(&self) -> Result<TwinSamples, InputError> {
        let (path, mut samples) = (self.folder.harness_metrics(), TwinSamples::default());
        if !path.exists() {
            return Ok(samples);
        }
        let text = |point: &Point, key| Text::from(point.attributes.text(key).unwrap_or_default());
        otlp::each_export(&path, |metrics| {
            for (point, watts) in otlp::points(&metrics, TWIN_POWER) {
                let series = samples.watts.entry(text(point, NODE_NAME)).or_default();
                series.push((point.time, watts));
            }
            for (point, _) in otlp::points(&metrics, TWIN_CLASS).filter(|it| it.1 > 0.0) {
                let series = samples.classes.entry(text(point, NODE_NAME)).or_default();
                series.push((point.time, text(point, SCHEDULABLE_CLASS)));
            }
        })?;
        Ok(samples)
    }

    pub(super) fn twin_power(&self, test: &TwinPower) -> Observation {
        self.needs_joulie()?;
        let window = self.scenario.timing.rate_window();
        let warm = self.facts.start + test.warmup.unwrap_or(window + window);
        let mut errors = BTreeMap::new();
        for (node, samples) in self.twin_samples()?.watts {
            let is_wanted = test.nodes.is_empty() || test.nodes.iter().any(|name| *name == node);
            let Some(meter) = self.facts.meters.get(&node).filter(|_| is_wanted) else { continue };
            let error = |&(time, watts): &(Time, f64)| {
                let truth =
                    rate(meter, time, window).filter(|truth| time >= warm && *truth > 0.0)?;
                Some((watts - truth).abs() / truth)
            };
            errors.insert(node, samples.iter().filter_map(error).collect::<Vec<_>>());
        }
        let is_silent = |name: &&String| errors.get(name.as_str()).is_none_or(Vec::is_empty);
        if let Some(name) = test.nodes.iter().find(is_silent) {
            return Err(no_data(format!("the twin of {name} has no sample after the warm-up")));
        }
        let sample: Sample = errors.values().flatten().copied().collect();
        let figure = sample.quantile(test.quantile);
        let figure = figure.ok_or_else(|| no_data("no twin has a sample after the warm-up"))?;
        let beyond = test.tolerance.map(|tolerance| {
            let count = errors.values().flatten().filter(|error| **error > tolerance).count();
            format!(", {count} beyond {tolerance}")
        });
        let (quantile, samples) = (test.quantile, counted(sample.size(), "sample"));
        let beyond = beyond.unwrap_or_default();
        Ok((figure, format!("relative error at quantile {quantile} of {samples}{beyond}")))
    }
}

/// The watts over the `window` that ends at `end`, if the meter covers it.
fn rate(meter: &[(Time, f64)], end: Time, window: Span) -> Option<f64> {
    let start = Time::at(end.offset() - window);
    Some((reading(meter, end)? - reading(meter, start)?) / window.as_secs())
}

/// The joules at `time`, between those of two exports.
fn reading(meter: &[(Time, f64)], time: Time) -> Option<f64> {
    let next = meter.partition_point(|(exported, _)| *exported < time);
    let (to, after) = *meter.get(next)?;
    if to == time {
        return Some(after);
    }
    let (from, before) = meter[next.checked_sub(1)?];
    Some(before + (after - before) * (time - from).as_secs() / (to - from).as_secs())
}
