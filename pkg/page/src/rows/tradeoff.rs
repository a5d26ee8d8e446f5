//! Energy against slowdown, with a dot for each row.

use super::Row;
use crate::chart::{Axis, Chart, FULL, Mark, Point, colours, shortened};
use crate::{Estimate, Figure};

const X: Figure = Figure::BoundedSlowdown;
const Y: Figure = Figure::ItEnergy;
const LONGEST_LABEL: usize = 48;
/// With more dots, names are left to the tooltips.
const MOST_LABELS: usize = 60;

struct Dot<'a> {
    row: &'a Row<'a>,
    x: Estimate,
    y: Estimate,
}

impl Dot<'_> {
    fn at(&self) -> Point {
        (self.x.mean, self.y.mean)
    }

    /// Dots that differ only in the last parameter belong together.
    fn family(&self) -> &[(String, String)] {
        self.row.parameters.split_last().map_or(&[], |(_, others)| others)
    }
}

pub(super) fn chart(rows: &[Row]) -> Option<Chart> {
    let dots: Vec<_> =
        rows.iter().filter_map(|row| Some(Dot { row, x: row.get(X)?, y: row.get(Y)? })).collect();
    dots.first()?;
    let margin = |estimate: Estimate| estimate.margin.unwrap_or(0.0);
    let ends = |it: Estimate| [(it.mean - margin(it)).max(0.0), it.mean + margin(it)];
    let x = Axis::around(&X.name(), X.quantity(), dots.iter().flat_map(|dot| ends(dot.x)));
    let y = Axis::around(&Y.name(), Y.quantity(), dots.iter().flat_map(|dot| ends(dot.y)));
    let mut chart = Chart::new("tradeoff", "Energy against slowdown", (FULL, 380), x, y);

    let mut families = Vec::new();
    for dot in &dots {
        // One more than there are colours shows that they are too many. A sweep may have thousands.
        if families.len() <= colours::SERIES.len() && !families.contains(&dot.family()) {
            families.push(dot.family());
        }
    }
    let has_families = (2..=colours::SERIES.len()).contains(&families.len());
    let mut note = String::from("Lower and further left is better. The axes do not start at zero.");
    if has_families {
        for (family, colour) in families.iter().zip(colours::SERIES) {
            let members = dots.iter().filter(|dot| dot.family() == *family);
            chart.line(members.map(Dot::at).collect(), colour, 1);
            let name: Vec<_> =
                family.iter().map(|(name, value)| format!("{name} {value}")).collect();
            chart.key(shortened(&name.join(", "), 2 * LONGEST_LABEL), colour);
        }
        if let Some((name, _)) = dots[0].row.parameters.last() {
            note.extend([" Each dot is marked with its ", &shortened(name, LONGEST_LABEL), "."]);
        }
    }
    if dots.iter().any(|dot| margin(dot.x) + margin(dot.y) > 0.0) {
        note.push_str(" Crosses are 95 % intervals.");
    }

    for dot in &dots {
        let family = families.iter().position(|it| *it == dot.family()).filter(|_| has_families);
        let colour = colours::SERIES[family.unwrap_or(0)];
        if margin(dot.x) + margin(dot.y) > 0.0 {
            chart.interval(dot.at(), (margin(dot.x), margin(dot.y)), colour);
        }
        chart.dot(dot.at(), 4, colour);
        let value = family.and(dot.row.parameters.last()).map(|(_, value)| value.as_str());
        if dots.len() <= MOST_LABELS {
            chart.label(dot.at(), shortened(value.unwrap_or(dot.row.label), LONGEST_LABEL));
        }
        let [x, y] = [(X, dot.x), (Y, dot.y)].map(|(figure, estimate)| {
            format!("{} {}", figure.name(), figure.quantity().show_estimate(estimate))
        });
        let name = shortened(dot.row.label, 4 * LONGEST_LABEL);
        chart.mark(Mark::hover([dot.at(); 2], format!("{name}\n{y}\n{x}")));
    }
    Some(chart.noting(note))
}
