//! Summaries for people to read.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};

use crate::Summary;

const JOULES_PER_WATT_HOUR: f64 = 3_600.0;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { jobs, input, energy, settings, .. } = self;
        let mut line = |label: &str, text: String| writeln!(f, "{label:<10} {text}");

        let gpus = (settings.gpus > 0).then(|| count(settings.gpus, "GPU"));
        let size =
            [Some(count(settings.nodes, "node")), Some(count(settings.cores as u64, "core")), gpus];
        line("Cluster", list(size))?;
        let rules = [
            Some(format!("backfill {}", settings.backfill)),
            Some(format!("priority {}", settings.priority)),
            Some(format!("power policy {}", settings.power_policy)),
            settings.cpu_cap.as_ref().map(|cap| format!("CPU cap {cap}")),
            settings.gpu_cap.as_ref().map(|cap| format!("GPU cap {cap}")),
        ];
        line("Policy", list(rules))?;
        let outcomes = [
            (jobs.completed, "completed"),
            (jobs.killed, "killed at their limit"),
            (jobs.cancelled, "cancelled"),
            (jobs.rejected, "rejected"),
            (jobs.unfinished, "unfinished"),
        ];
        let outcomes =
            outcomes.map(|(n, outcome)| (n > 0).then(|| format!("{} {outcome}", grouped(n))));
        line("Jobs", format!("{}: {}", grouped(jobs.total), list(outcomes)))?;
        if !input.skipped.is_empty() {
            let reasons =
                input.skipped.iter().map(|(why, n)| Some(format!("{} {why}", grouped(*n))));
            line("Skipped", format!("of {}: {}", count(input.rows, "row"), list(reasons)))?;
        }
        let held = 100.0 * self.utilization;
        line(
            "Makespan",
            format!("{}, with {held:.1} % of the cores held", duration(self.makespan_s)),
        )?;
        line(
            "Wait",
            format!("mean {}, longest {}", duration(self.mean_wait_s), duration(self.max_wait_s)),
        )?;
        line(
            "Slowdown",
            format!("mean {:.2}, bounded {:.2}", self.mean_slowdown, self.mean_bounded_slowdown),
        )?;
        let (it, used, idle) =
            (watt_hours(energy.it_j), watt_hours(energy.jobs_j), watt_hours(energy.idle_j));
        line(
            "IT energy",
            format!("{it} over {}: jobs {used}, idle {idle}", duration(energy.window_s)),
        )?;
        if let Some(joules) = self.energy_per_work() {
            line(
                "Per work",
                format!("{} for each core-second or GPU-second", prefixed(joules, "J")),
            )?;
        }
        line("Facility", format!("{} with cooling", watt_hours(energy.facility_j)))?;
        line("Peak", prefixed(self.peak_power_w, "W"))
    }
}

/// A table of named runs. Changes are against the first.
pub fn comparison(runs: &[(&str, Summary)]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header([
        "policy",
        "IT energy",
        "change",
        "energy per work",
        "peak",
        "mean wait",
        "slowdown",
        "makespan",
    ]);
    for (index, (name, run)) in runs.iter().enumerate() {
        // Adding zero turns a rounded -0.0 into 0.0.
        let change = (1e3 * (run.energy.it_j / runs[0].1.energy.it_j - 1.0)).round() / 10.0 + 0.0;
        table.add_row([
            (*name).to_owned(),
            watt_hours(run.energy.it_j),
            if index > 0 && change.is_finite() { format!("{change:+.1} %") } else { String::new() },
            run.energy_per_work().map_or_else(String::new, |joules| prefixed(joules, "J")),
            prefixed(run.peak_power_w, "W"),
            duration(run.mean_wait_s),
            format!("{:.2}", run.mean_slowdown),
            duration(run.makespan_s),
        ]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn list(items: impl IntoIterator<Item = Option<String>>) -> String {
    items.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn count(number: u64, thing: &str) -> String {
    format!("{} {thing}{}", grouped(number), if number == 1 { "" } else { "s" })
}

fn grouped(number: u64) -> String {
    match number / 1_000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1_000),
    }
}

fn watt_hours(joules: f64) -> String {
    prefixed(joules / JOULES_PER_WATT_HOUR, "Wh")
}

/// Four digits and an SI prefix.
fn prefixed(mut value: f64, unit: &str) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G", "T"] {
        if value >= 999.95 {
            (value, prefix) = (value / 1e3, larger);
        }
    }
    let decimals = if value < 9.9995 {
        3
    } else if value < 99.995 {
        2
    } else {
        1
    };
    format!("{value:.decimals$} {prefix}{unit}")
}

/// The two largest units.
fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..60 => format!("{seconds:.1}s"),
        s @ ..3_600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86_400 => format!("{}h {:02}m", s / 3_600, s % 3_600 / 60),
        s => format!("{}d {:02}h", s / 86_400, s % 86_400 / 3_600),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_short_and_carry_their_units() {
        assert_eq!(count(1_004_005, "job"), "1,004,005 jobs");
        assert_eq!([watt_hours(3.6e6), prefixed(999_990.0, "W")], ["1.000 kWh", "1.000 MW"]);
        assert_eq!(
            [2.54, 59.7, 3_725.0, 90_000.0].map(duration),
            ["2.5s", "1m 00s", "1h 02m", "1d 01h"]
        );
    }
}
