//! The metrics of the emulator's ticks.

use std::fmt;

use kwatt_emulate::Ticks;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType::{Counter, Gauge};

use super::series::Series;

#[derive(Debug)]
pub(super) struct TickMetrics(pub(super) Ticks);

impl Collector for TickMetrics {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        let Ticks { durations, total_duration, overruns, files_written, errors, .. } = &self.0;
        Series::new(&mut out, "emulate_nodes", "Emulated nodes", Gauge)?
            .put(&[], errors.len() as f64)?;
        let (name, help) = ("emulate_tick_duration_seconds", "Time taken by a tick");
        Series::histogram(
            &mut out,
            name,
            help,
            &Ticks::BOUNDS,
            durations,
            total_duration.as_secs_f64(),
        )?;
        let help = "Ticks that took longer than the time between two";
        Series::new(&mut out, "emulate_tick_overruns", help, Counter)?
            .put(&[], *overruns as f64)?;
        let help = "Files of node trees that ticks have written";
        Series::new(&mut out, "emulate_files_written", help, Counter)?
            .put(&[], *files_written as f64)?;
        let help = "Ticks in which a node's files could not all be written";
        let mut series = Series::new(&mut out, "emulate_node_step_errors", help, Counter)?;
        errors.iter().try_for_each(|(node, count)| series.put(&[("node", node)], *count as f64))
    }
}
