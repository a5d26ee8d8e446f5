//! The page of one run.

mod breakdown;
mod gantt;
mod jobs;
mod occupancy;

use kwatt_engine::{ClusterSnapshot, JobRecord};
use kwatt_model::Time;
use kwatt_model::names::{counted, grouped};
use kwatt_physics::Host;
use kwatt_report::{Clock, Summary};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use crate::chart::FULL;
use crate::layout::{self, charts};
use crate::over_time::{OverTime, Scales};
use crate::timeline::{Slot, Timeline};
use crate::{Figure, settings};
use gantt::Gantt;
use jobs::Jobs;

const MOST_SLOTS: usize = 700;

/// Gathers what the page of a run shows, in memory that does not grow with the run.
///
/// It is its own saved state, which only the release that made it can restore.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunPage {
    timeline: Timeline,
    gantt: Gantt,
    jobs: Jobs,
}

impl RunPage {
    /// For a run that begins at `start`.
    pub fn new(start: Time) -> Self {
        Self {
            timeline: Timeline::new(start.offset().as_secs(), MOST_SLOTS),
            gantt: Gantt::new(start),
            jobs: Jobs::default(),
        }
    }

    /// Takes note of a job that has left the run on `hosts`.
    #[inline]
    pub fn job(&mut self, record: JobRecord<'_>, hosts: &[Host]) {
        if let Some(run) = record.run {
            self.jobs.add(record.job, run);
            self.gantt.add(record, run, hosts);
        }
    }

    /// Takes a reading of the cluster. They come in order of time.
    #[inline]
    pub fn sample(&mut self, cluster: &ClusterSnapshot) {
        self.timeline.sample(cluster);
    }

    /// The page of the run that left the cluster as `end`.
    pub fn finish(mut self, summary: &Summary, end: &ClusterSnapshot, hosts: &[Host]) -> String {
        self.sample(end);
        let clock = clock_of(summary);
        let over_time = OverTime {
            timeline: &self.timeline,
            clock: &clock,
            scales: Scales::of([&self.timeline]),
            width: FULL,
            suffix: String::new(),
        };
        let waits = self.jobs.waits().into_iter().chain(breakdown::wait_reasons(summary));
        let energy = breakdown::energy(summary).into_iter().chain(self.jobs.scatter());
        let body = html! {
            (headlines(summary))
            @if !self.timeline.slots().is_empty() {
                h2 { "Over time" }
                (timelines(&over_time, summary))
                .charts { @if let Some(chart) = self.gantt.chart(over_time.axis(), &clock, hosts) {
                    (chart.figure())
                } }
            }
            h2 { "Waits" }
            @if self.jobs.waits().is_none() { p { "No job waited before it started." } }
            (charts(waits))
            h2 { "Energy" }
            (charts(energy))
            h2 { "Settings" }
            (settings::tables(&[("", settings::listed(&summary.settings))]))
        };
        let (jobs, nodes) =
            (counted(summary.jobs.total, "job"), counted(summary.settings.nodes, "node"));
        layout::page(&format!("{jobs} on {nodes}"), &outcomes(summary), &summary.warnings, &body)
    }
}

/// A zone that this release does not know leaves the times as offsets.
pub(crate) fn clock_of(summary: &Summary) -> Clock {
    Clock::new(summary.settings.timezone.as_deref(), summary.first_submit_s)
        .unwrap_or(Clock::Offsets)
}

fn timelines(over_time: &OverTime, summary: &Summary) -> Markup {
    let varies = |setting| summary.settings.details.get(setting).is_some_and(|it| it.is_object());
    let carbon = varies("carbon_g_per_kwh")
        .then(|| over_time.rate("carbon", "Carbon intensity", "g/kWh", Slot::carbon_per_kwh));
    let price = varies("price_per_kwh")
        .then(|| over_time.rate("price", "Price", "per kWh", Slot::price_per_kwh));
    let rest = [over_time.states(), over_time.queue()];
    charts([over_time.power()].into_iter().chain(carbon).chain(price).chain(rest))
}

fn headlines(summary: &Summary) -> Markup {
    // The line below the title counts the jobs.
    let is_count = |figure: &Figure| matches!(figure, Figure::Completed | Figure::Unfinished);
    html! {
        dl.headlines {
            @for figure in Figure::HEADLINES.into_iter().filter(|it| !is_count(it)) {
                @if let Some(value) = figure.of(summary) {
                    div title=[figure.meaning()] {
                        dt { (figure.name()) }
                        dd { (figure.quantity().show(value)) }
                    }
                }
            }
        }
    }
}

fn outcomes(Summary { jobs, settings, .. }: &Summary) -> String {
    let outcomes = [
        (jobs.killed, "killed at their limit"),
        (jobs.cancelled, "cancelled"),
        (jobs.rejected, "rejected"),
        (jobs.unfinished, "unfinished"),
    ];
    let others = outcomes.into_iter().filter(|(jobs, _)| *jobs > 0);
    let others: String = others.map(|(jobs, what)| format!(", {} {what}", grouped(jobs))).collect();
    let (completed, cores) = (grouped(jobs.completed), counted(settings.cores as u64, "core"));
    let gpus = if settings.gpus > 0 {
        format!(" and {}", counted(settings.gpus, "GPU"))
    } else {
        String::new()
    };
    format!("{completed} completed{others}. The cluster has {cores}{gpus}.")
}
