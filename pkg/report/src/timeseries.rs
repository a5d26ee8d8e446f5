//! `timeseries.csv`: the cluster at regular intervals.

use std::io::Write;

use jiff::Timestamp;
use kwatt_engine::ClusterSnapshot;
use kwatt_model::{Span, Time};

use crate::ReportError;
use crate::output::Draft;
use crate::row::Row;

/// The first line of `timeseries.csv`, without its line ending.
pub const TIMESERIES_HEADER: &str = "timestamp_utc,elapsed_sec,it_power_w,cpu_power_w,gpu_power_w,\
    pue,cooling_power_w,facility_power_w,ambient_temp_c,cluster_cpu_util,cluster_gpu_util,\
    nodes_active,pods_running,energy_cumulative_j";

/// The most rows of a series whose interval nobody chose.
const AUTOMATIC_ROWS: usize = 10_000;
/// Such a series begins at one second and is thinned by these factors, then by two each time, which
/// keeps its interval a round one: 5 s, 10 s, 30 s, 1 min and so on to a day.
const THINNING: [usize; 12] = [5, 2, 3, 2, 5, 2, 3, 2, 2, 3, 2, 2];
/// About 2 GB.
const MOST_ROWS: u64 = 20_000_000;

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
        row.fixed::<1>(cluster.energy.parts.total().0).end();
    }
}

/// The series of one run, whose length is not known until it ends.
#[derive(Debug)]
pub(crate) struct Timeseries {
    file: Draft,
    start: Time,
    interval: Span,
    /// The rows not yet written: all of an automatic series, and the latest of any other.
    held: Vec<TimeseriesRow>,
    pace: Pace,
    next: Time,
}

#[derive(Debug)]
enum Pace {
    Chosen { rows: u64 },
    Automatic { thinnings: usize },
}

impl Timeseries {
    pub(crate) fn new(file: Draft, start: Time, interval: Option<Span>) -> Self {
        let (pace, interval) = match interval {
            Some(interval) => (Pace::Chosen { rows: 0 }, interval.max(Span::MICROSECOND)),
            None => (Pace::Automatic { thinnings: 0 }, Span::from_secs(1)),
        };
        Self { file, start, interval, held: Vec::new(), pace, next: start + interval }
    }

    #[inline]
    pub(crate) fn next_sample(&self) -> Time {
        self.next
    }

    pub(crate) fn sample(&mut self, cluster: &ClusterSnapshot) -> Result<(), ReportError> {
        match &mut self.pace {
            Pace::Chosen { rows: MOST_ROWS.. } => {
                return Err(ReportError::TooManySamples { limit: MOST_ROWS });
            }
            Pace::Chosen { rows } => {
                *rows += 1;
                self.write_held()?;
                self.hold(cluster);
            }
            Pace::Automatic { thinnings } if self.held.len() + 1 == AUTOMATIC_ROWS => {
                let factor = THINNING.get(*thinnings).copied().unwrap_or(2);
                *thinnings += 1;
                self.interval = self.interval.scaled(factor as f64);
                self.hold(cluster);
                self.held.retain(|row| row.elapsed.as_micros() % self.interval.as_micros() == 0);
            }
            Pace::Automatic { .. } => self.hold(cluster),
        }
        self.next = self.held.last().map_or(self.start, |row| row.timestamp) + self.interval;
        Ok(())
    }

    /// Ends the series with the cluster as the run left it.
    pub(crate) fn finish(mut self, end: &ClusterSnapshot) -> Result<Draft, ReportError> {
        self.held.pop_if(|row| row.timestamp == end.time);
        self.hold(end);
        self.write_held()?;
        Ok(self.file)
    }

    fn hold(&mut self, cluster: &ClusterSnapshot) {
        self.held.push(TimeseriesRow::new(cluster, cluster.time - self.start, cluster.time));
    }

    fn write_held(&mut self) -> Result<(), ReportError> {
        self.held.drain(..).try_for_each(|row| self.file.append(|out| row.write(out)))
    }
}
