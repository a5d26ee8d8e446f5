//! Summaries for people to read.

mod power;

use std::fmt;

use kwatt_model::names::{counted, grouped};

use crate::words::{
    carbon, columns, cost, duration, labelled, list, prefixed, printable, watt_hours, wrapped,
};
use crate::{Agreement, Disruptions, Fidelity, Input, PowerSources, Summary};

/// `summary.json` lists them all.
const MOST_PARTITIONS: usize = 12;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { jobs, input, energy, settings, .. } = self;
        let mut line = |label: &str, text: String| labelled(f, label, &text);

        let gpus = (settings.gpus > 0).then(|| counted(settings.gpus, "GPU"));
        let size = [
            Some(counted(settings.nodes, "node")),
            Some(counted(settings.cores as u64, "core")),
            gpus,
        ];
        line("Cluster", list(size))?;
        let scheduling = match settings.details.get("replay") {
            Some(serde_json::Value::Bool(true)) => "recorded starts".into(),
            _ => format!("backfill {}, priority {}", settings.backfill, settings.priority),
        };
        let rules = [
            Some(scheduling),
            Some(format!("power policy {}", settings.power_policy)),
            settings.cpu_cap.as_ref().map(|cap| format!("CPU cap {cap}")),
            settings.gpu_cap.as_ref().map(|cap| format!("GPU cap {cap}")),
        ];
        line("Policy", wrapped(rules.into_iter().chain(power::rules(settings)).flatten()))?;
        line("Ignored", wrapped(settings.ignored.iter().map(|name| printable(name))))?;
        line("Rows", rows(input))?;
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
        let held = 100.0 * self.utilization;
        line(
            "Makespan",
            format!("{}, with {held:.1} % of the cores held", duration(self.makespan_s)),
        )?;
        line(
            "Wait",
            format!("mean {}, longest {}", duration(self.mean_wait_s), duration(self.max_wait_s)),
        )?;
        line("Waited for", self.wait_shares())?;
        line(
            "Slowdown",
            format!("mean {:.2}, bounded {:.2}", self.mean_slowdown, self.mean_bounded_slowdown),
        )?;
        line("Recorded", self.recorded.as_ref().map(against_recorded).unwrap_or_default())?;
        line("Setbacks", setbacks(&self.setbacks))?;
        line("Job power", power_sources(self.job_power))?;
        line("Node time", power::node_time(self.nodes))?;
        line("IT energy", power::it_energy(self))?;
        if let Some(joules) = self.energy_per_work() {
            line(
                "Per work",
                format!("{} for each core-second or GPU-second", prefixed(joules, "J")),
            )?;
        }
        line("Facility", format!("{} with cooling", watt_hours(energy.facility_j)))?;
        line("Carbon", self.carbon_g.map(carbon).unwrap_or_default())?;
        line("Cost", self.cost.map(cost).unwrap_or_default())?;
        line("Peak", prefixed(self.peak_power_w, "W"))?;
        line("Ramp", self.steepest_ramp_w.map(power::ramp).unwrap_or_default())?;
        line("Budget", self.budget.map(power::overdraft).unwrap_or_default())
    }
}

impl Summary {
    /// Each reason's part of all waiting, the largest first.
    fn wait_shares(&self) -> String {
        let mut reasons: Vec<_> = self.wait_reasons_s.iter().filter(|(_, s)| **s > 0.0).collect();
        reasons.sort_by(|a, b| b.1.total_cmp(a.1));
        let total: f64 = self.wait_reasons_s.values().sum();
        list(
            reasons.into_iter().map(|(reason, seconds)| {
                Some(format!("{reason} {:.1} %", 100.0 * seconds / total))
            }),
        )
    }
}

fn rows(input: &Input) -> String {
    let dropped = input.skipped.values().sum();
    let [rows, kept, dropped] = [input.rows, input.kept, dropped].map(grouped);
    let reasons = input.skipped.iter().map(|(why, n)| Some(format!("{} {why}", grouped(*n))));
    let colon = if input.skipped.is_empty() { "" } else { ": " };
    format!("{rows} read = {kept} kept + {dropped} dropped{colon}{}", list(reasons))
}

fn setbacks(setbacks: &Disruptions) -> String {
    let Disruptions { preemptions, lost_energy_j, jobs_moved, jobs_shrunk, .. } = *setbacks;
    let preempted = counted(setbacks.jobs_preempted, "job");
    let lost = watt_hours(lost_energy_j);
    list([
        (preemptions > 0)
            .then(|| format!("{} of {preempted} lost {lost}", counted(preemptions, "preemption"))),
        (jobs_moved > 0).then(|| format!("{} moved off a down node", counted(jobs_moved, "job"))),
        (jobs_shrunk > 0).then(|| format!("{} lost a node", counted(jobs_shrunk, "job"))),
    ])
}

fn power_sources(PowerSources { recorded, assumed, modelled }: PowerSources) -> String {
    if recorded + assumed == 0 {
        return String::new();
    }
    let sources = [(recorded, "recorded"), (assumed, "assumed"), (modelled, "modelled")];
    list(sources.map(|(jobs, source)| (jobs > 0).then(|| format!("{} {source}", grouped(jobs)))))
}

fn against_recorded(fidelity: &Fidelity) -> String {
    let Fidelity { all, partitions, trimmed, not_started, .. } = fidelity;
    let row = |name: &str, figures: &Agreement| {
        let Agreement { simulated, recorded, .. } = figures;
        let pair = |a, b| format!("{} / {}", duration(a), duration(b));
        vec![
            printable(name),
            grouped(figures.jobs),
            pair(simulated.mean_wait_s, recorded.mean_wait_s),
            pair(simulated.median_wait_s, recorded.median_wait_s),
            format!(
                "{:.2} / {:.2}",
                simulated.mean_bounded_slowdown, recorded.mean_bounded_slowdown
            ),
            duration(figures.mean_start_error_s),
        ]
    };
    let mut lines = vec![format!(
        "{} compared: start error mean {}, median {}",
        counted(all.jobs, "job"),
        duration(all.mean_start_error_s),
        duration(all.median_start_error_s)
    )];
    if *not_started > 0 {
        lines.push(format!("{} that really ran did not start", counted(*not_started, "job")));
    }
    let mut largest: Vec<_> = partitions.iter().filter(|_| partitions.len() > 1).collect();
    largest.sort_by_key(|(_, figures)| std::cmp::Reverse(figures.jobs));
    let parts = largest.into_iter().take(MOST_PARTITIONS).map(|(name, part)| row(name, part));
    let header =
        ["simulated / recorded", "jobs", "mean wait", "median wait", "slowdown", "start error"];
    lines.push(columns(&header, 1, [row("all", all)].into_iter().chain(parts)));
    lines.extend(trimmed.map(|middle| {
        format!(
            "without two days at each end: mean wait {} / {}, slowdown {:.2} / {:.2}",
            duration(middle.simulated_mean_wait_s),
            duration(middle.recorded_mean_wait_s),
            middle.simulated_mean_bounded_slowdown,
            middle.recorded_mean_bounded_slowdown,
        )
    }));
    lines.join("\n")
}
