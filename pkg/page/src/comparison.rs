//! The page of a comparison.

use std::path::Path;

use kwatt_model::names::counted;
use kwatt_report::Summary;
use kwatt_report::words::printable;
use maud::{Markup, html};

use crate::chart::THIRD;
use crate::over_time::{OverTime, Scales};
use crate::rows::{self, Row};
use crate::run::clock_of;
use crate::timeline::Timeline;
use crate::{Estimate, Figure, PageError, layout, settings};

const MOST_TIMELINES: usize = 40;
const MOST_SLOTS: usize = 300;

/// One run of a comparison.
#[derive(Debug, Clone, Copy)]
pub struct ComparedRun<'a> {
    /// What the page calls it.
    pub name: &'a str,
    /// Its figures.
    pub summary: &'a Summary,
    /// Its results. Without a `timeseries.csv` there, the charts over time leave it out.
    pub folder: &'a Path,
}

/// The page of a comparison. The first run is the reference. `warnings` are those about the
/// comparison; each run's own are added.
pub fn comparison_page(runs: &[ComparedRun], warnings: &[String]) -> Result<String, PageError> {
    let rows: Vec<_> = runs.iter().map(row).collect();
    let columns: Vec<_> =
        runs.iter().map(|run| (run.name, settings::listed(&run.summary.settings))).collect();
    let body = html! {
        (rows::sections(&rows))
        h2 { "Over time" }
        (timelines(runs)?)
        h2 { "Settings" }
        (settings::tables(&columns))
    };
    let own = runs.iter().flat_map(|run| {
        run.summary.warnings.iter().map(|warning| format!("{}: {warning}", run.name))
    });
    let warnings: Vec<_> = warnings.iter().cloned().chain(own).collect();
    let title = format!("{} compared", counted(runs.len() as u64, "run"));
    Ok(layout::page(&title, "Changes are against the first row.", &warnings, &body))
}

fn row<'a>(run: &ComparedRun<'a>) -> Row<'a> {
    let known = |it: Figure| Some((it, Estimate { mean: it.of(run.summary)?, margin: None }));
    Row { label: run.name, parameters: &[], figures: Figure::all().filter_map(known).collect() }
}

/// A row of small charts for each run, which is easier to read than many lines in one.
fn timelines(runs: &[ComparedRun]) -> Result<Markup, PageError> {
    let shown = &runs[..runs.len().min(MOST_TIMELINES)];
    let read = |run: &ComparedRun| {
        let timeline = Timeline::read(&run.folder.join("timeseries.csv"), MOST_SLOTS)?;
        Ok(timeline.filter(|timeline| !timeline.slots().is_empty()))
    };
    let timelines: Vec<_> = shown.iter().map(read).collect::<Result<_, PageError>>()?;
    let scales = Scales::of(timelines.iter().flatten());
    Ok(html! {
        p.note {
            "All runs are drawn to the same scales. Each run's own report has its Gantt chart."
            @if shown.len() < runs.len() { " Only the first " (MOST_TIMELINES) " are shown." }
        }
        @for (number, (run, timeline)) in (1..).zip(shown.iter().zip(&timelines)) {
            h3 { (printable(run.name)) }
            @if let Some(timeline) = timeline {
                @let (clock, suffix) = (&clock_of(run.summary), format!("-{number}"));
                @let run = OverTime { timeline, clock, scales, width: THIRD, suffix };
                (layout::charts([run.power(), run.states(), run.queue()]))
            } @else {
                p.note { "This run has no time series with node states." }
            }
        }
    })
}
