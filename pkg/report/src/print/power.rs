//! What a printed summary says of shutdown, budgets and the energy window.

use kwatt_model::names::counted;
use serde_json::Value;

use crate::words::{duration, list, prefixed, watt_hours};
use crate::{NodeTimes, Overdraft, RunSettings, Summary};

/// The power rules that the run had, besides its caps.
pub(super) fn rules(RunSettings { details, .. }: &RunSettings) -> [Option<String>; 5] {
    let seconds = |name| details.get(name).and_then(Value::as_f64).map(duration);
    let warm = details.get("keep_warm").and_then(Value::as_u64).filter(|nodes| *nodes > 0);
    let mode = details.get("budget_mode").and_then(Value::as_str);
    let budget = details.get("power_budget_w").and_then(watts_or_range).zip(mode);
    [
        seconds("shutdown_after_s").map(|idle| format!("shutdown after {idle}")),
        warm.map(|nodes| format!("{} kept warm", counted(nodes, "node"))),
        budget.map(|(watts, mode)| format!("budget {watts} by {mode}")),
        seconds("max_shift_s").map(|most| format!("jobs shifted by up to {most}")),
        details
            .get("policy_command")
            .and_then(Value::as_str)
            .map(|it| format!("policy command {it:?}")),
    ]
}

fn watts_or_range(outline: &Value) -> Option<String> {
    let watts = |value: &Value| value.as_f64().map(|watts| prefixed(watts, "W"));
    watts(outline).or_else(|| Some([watts(&outline["min"])?, watts(&outline["max"])?].join(" to ")))
}

/// Nothing, unless nodes were switched.
pub(super) fn node_time(nodes: NodeTimes) -> String {
    let states = [
        ("computing", nodes.computing_s),
        ("idle", nodes.idle_s),
        ("off", nodes.off_s),
        ("switching", nodes.switching_on_s + nodes.switching_off_s),
    ];
    let total: f64 = states.iter().map(|(_, seconds)| seconds).sum();
    if nodes.switches == 0 || total == 0.0 {
        return String::new();
    }
    let shares = states.map(|(state, s)| Some(format!("{state} {:.1} %", 100.0 * s / total)));
    format!("{} ({})", list(shares), counted(nodes.switches, "time"))
}

/// Shutdowns go on after the last job, so a run with them is given in both windows.
pub(super) fn it_energy(Summary { energy, nodes, batsim, .. }: &Summary) -> String {
    let was_switched = nodes.switches > 0;
    let uses = list([
        Some(format!("jobs {}", watt_hours(energy.jobs_j))),
        Some(format!("idle {}", watt_hours((energy.idle_j - energy.off_j).max(0.0)))),
        was_switched.then(|| format!("off {}", watt_hours(energy.off_j))),
        was_switched.then(|| format!("switching {}", watt_hours(energy.switching_j))),
    ]);
    let whole = format!("{} over {}: {uses}", watt_hours(energy.it_j), duration(energy.window_s));
    match batsim.as_ref().filter(|figures| figures.batsim_makespan < energy.window_s) {
        Some(figures) => format!(
            "{whole}\n{} up to the last job's end, {} earlier",
            watt_hours(figures.consumed_joules_to_last_end),
            duration(energy.window_s - figures.batsim_makespan)
        ),
        None => whole,
    }
}

pub(super) fn ramp(watts: f64) -> String {
    format!("at most {} within a minute", prefixed(watts, "W"))
}

pub(super) fn overdraft(Overdraft { time_over_s, energy_over_j }: Overdraft) -> String {
    if time_over_s == 0.0 {
        return "never exceeded".into();
    }
    format!("exceeded for {}, by {} in all", duration(time_over_s), watt_hours(energy_over_j))
}
