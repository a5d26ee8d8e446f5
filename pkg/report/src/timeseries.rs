//! `timeseries.csv`: the cluster at regular intervals.

use std::io::Write;

use jiff::Timestamp;
use kwatt_engine::{ClusterSnapshot, PowerState};
use kwatt_model::{Span, Time};
use serde::{Deserialize, Serialize};

use crate::output::Draft;
use crate::row::Row;
use crate::{ReportError, Samples};

/// The first line of `timeseries.csv`, without its line ending.
pub const TIMESERIES_HEADER: &str = "timestamp_utc,elapsed_sec,it_power_w,cpu_power_w,gpu_power_w,\
    pue,cooling_power_w,facility_power_w,ambient_temp_c,cluster_cpu_util,cluster_gpu_util,\
    nodes_active,pods_running,energy_cumulative_j,instant_power_w,power_budget_w,jobs_waiting,\
    nodes_off,nodes_switching_on,nodes_idle,nodes_computing,nodes_switching_off,carbon_cumulative_g,\
    cost_cumulative";

/// The most rows of a series whose interval nobody chose.
const AUTOMATIC_ROWS: usize = 10_000;
/// The most rows of any series: about 2 GB.
pub const MOST_TIMESERIES_ROWS: u64 = 20_000_000;

/// One line of `timeseries.csv`.
#[derive(Debug, Clone)]
pub struct TimeseriesRow {
    cluster: ClusterSnapshot,
    elapsed: Span,
    timestamp: Time,
}

impl TimeseriesRow {
    /// The cluster `elapsed` after the start. `timestamp` is counted from the Unix epoch.
    pub fn new(cluster: &ClusterSnapshot, elapsed: Span, timestamp: Time) -> Self {
        Self { cluster: cluster.clone(), elapsed, timestamp }
    }

    /// Appends the line, with its ending.
    pub fn write(&self, out: &mut Vec<u8>) {
        let Self { cluster, elapsed, timestamp } = self;
        let second = timestamp.offset().as_micros().div_euclid(1_000_000);
        let timestamp = Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
        let (it, cooling) = (cluster.average_power.0, cluster.cooling_power().0);
        let mut row = Row::new(out);
        // Writing to a vector cannot fail.
        row.cell(|out| drop(write!(out, "{timestamp:.0}")));
        if elapsed.as_micros() % 100_000 == 0 {
            row.fixed::<1>(elapsed.as_secs());
        } else {
            row.seconds(*elapsed);
        }
        row.fixed::<1>(it).fixed::<1>(cluster.power.cpu.0).fixed::<1>(cluster.power.gpu.0);
        row.fixed::<4>((cluster.pue * 1e3).round() / 1e3)
            .fixed::<1>(cooling)
            .fixed::<1>(it + cooling);
        row.fixed::<2>(cluster.ambient.0);
        row.fixed::<4>(cluster.cpu_utilization).fixed::<4>(cluster.gpu_utilization);
        row.integer(cluster.nodes as u64).integer(cluster.running_jobs as u64);
        row.fixed::<1>(cluster.energy.parts.total().0).fixed::<1>(cluster.power.total().0);
        match cluster.budget {
            Some(budget) => row.fixed::<1>(budget.0),
            None => row.empty(1),
        };
        row.integer(cluster.waiting_jobs as u64);
        for state in PowerState::ALL {
            row.integer(cluster.states[state].into());
        }
        row.number(cluster.footprint.carbon.0).number(cluster.footprint.cost.0).end();
    }
}

/// The series of one run, whose length is not known until it ends.
#[derive(Debug)]
pub(crate) struct Timeseries {
    pub(crate) file: Draft,
    pub(crate) pace: Pace,
    start: Time,
}

/// When samples are due, and those that are not yet written.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Pace {
    /// The latest sample is held back, because the run's end may replace it.
    Chosen {
        interval: Span,
        rows: u64,
        latest: Option<Box<ClusterSnapshot>>,
    },
    Automatic(Samples),
}

impl Pace {
    pub(crate) fn chosen_interval(&self) -> Option<Span> {
        match self {
            Self::Chosen { interval, .. } => Some(*interval),
            Self::Automatic(_) => None,
        }
    }
}

impl Timeseries {
    pub(crate) fn new(file: Draft, start: Time, interval: Option<Span>) -> Self {
        let pace = match interval {
            Some(interval) => {
                Pace::Chosen { interval: interval.max(Span::MICROSECOND), rows: 0, latest: None }
            }
            None => Pace::Automatic(Samples::new(start, AUTOMATIC_ROWS)),
        };
        Self { file, pace, start }
    }

    #[inline]
    pub(crate) fn next_sample(&self) -> Time {
        match &self.pace {
            Pace::Chosen { interval, latest, .. } => {
                latest.as_ref().map_or(self.start, |row| row.time) + *interval
            }
            Pace::Automatic(samples) => samples.next_due(),
        }
    }

    pub(crate) fn sample(&mut self, cluster: &ClusterSnapshot) -> Result<(), ReportError> {
        match &mut self.pace {
            Pace::Chosen { rows: MOST_TIMESERIES_ROWS.., .. } => {
                Err(ReportError::TooManySamples { limit: MOST_TIMESERIES_ROWS })
            }
            Pace::Chosen { rows, latest, .. } => {
                *rows += 1;
                let earlier = latest.replace(Box::new(cluster.clone()));
                earlier.map_or(Ok(()), |row| append(&mut self.file, self.start, &row))
            }
            Pace::Automatic(samples) => {
                samples.push(cluster.clone());
                Ok(())
            }
        }
    }

    /// Ends the series with the cluster as the run left it.
    pub(crate) fn finish(mut self, end: &ClusterSnapshot) -> Result<Draft, ReportError> {
        let held = match &self.pace {
            Pace::Chosen { latest, .. } => latest.as_deref().map_or(&[][..], std::slice::from_ref),
            Pace::Automatic(samples) => samples.rows(),
        };
        for row in held.iter().filter(|row| row.time < end.time).chain([end]) {
            append(&mut self.file, self.start, row)?;
        }
        Ok(self.file)
    }
}

fn append(file: &mut Draft, start: Time, cluster: &ClusterSnapshot) -> Result<(), ReportError> {
    file.append(|out| TimeseriesRow::new(cluster, cluster.time - start, cluster.time).write(out))
}
