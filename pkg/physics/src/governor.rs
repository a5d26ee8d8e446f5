//! The clock at which a cpufreq governor settles.
//!
//! A governor reacts within milliseconds, so only its fixed point is modelled.

use crate::{Governor, Policy};

/// How a node's CPUs scale their clocks.
#[derive(Debug, Clone, PartialEq)]
pub struct Scaling {
    /// The logical CPUs of one socket; at least 1.
    pub cpus_per_socket: u32,
    /// The policy of every CPU at power-on.
    pub initial: Policy,
    /// The only clocks that a governor may ask for, lowest first. If empty, it may ask for any.
    pub table_mhz: Vec<f64>,
    /// How much sooner a preference for performance reaches the highest clock.
    pub preference_gain: f64,
    /// The share of the clock's range that the middle preference gives up.
    pub preference_drop: f64,
}

/// Where one CPU settles.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Choice {
    pub(crate) mhz: f64,
    /// A lower clock keeps the CPU busy for longer.
    pub(crate) busy: f64,
}

impl Scaling {
    /// For a CPU that is never let above `ceiling_mhz`, and that would be busy for `demand` of the
    /// time at the highest clock that it is allowed.
    pub(crate) fn choose(&self, policy: &Policy, ceiling_mhz: f64, demand: f64) -> Choice {
        let top = self.table_mhz.last().copied().unwrap_or(f64::INFINITY);
        let high = policy.max_mhz.min(top).min(ceiling_mhz);
        let low = policy.min_mhz.min(high);
        let runs_at = |mhz: f64| if policy.boost && mhz >= top { ceiling_mhz } else { mhz };
        let needed = demand * runs_at(high);
        // The clock `low + rise · busy`, where `busy` is `needed` over that very clock.
        let balance = |rise: f64| 0.5 * (low + (low * low + 4.0 * rise * needed).sqrt());

        let target = match policy.governor {
            Governor::Performance => high,
            Governor::Powersave => low,
            Governor::Userspace { mhz } => mhz,
            Governor::Autonomous { preference } => {
                let preference = f64::from(preference);
                let rise =
                    (high - low) * (1.0 - self.preference_drop * preference / 128.0).max(0.5);
                let eagerness = 1.0 + self.preference_gain * (255.0 - preference) / 255.0;
                balance(rise * eagerness).min(low + rise)
            }
            Governor::Schedutil => 1.25 * needed,
            Governor::Ondemand { up_threshold } => match balance(high - low) {
                mhz if needed > up_threshold * mhz => high,
                mhz => self.nearest_entry(mhz),
            },
            Governor::Conservative { up_threshold, step } => {
                let (lacking, step) = (needed / up_threshold - low, step * high);
                if step > 0.0 { low + (lacking / step).ceil() * step } else { low }
            }
        };
        let mhz = runs_at(self.entry_from(target.max(low)).min(high));
        Choice { mhz, busy: (needed / mhz).min(1.0) }
    }

    fn entry_from(&self, mhz: f64) -> f64 {
        self.table_mhz.iter().copied().find(|entry| *entry >= mhz).unwrap_or(mhz)
    }

    fn nearest_entry(&self, mhz: f64) -> f64 {
        let entries = self.table_mhz.iter().copied();
        entries.min_by(|a, b| (a - mhz).abs().total_cmp(&(b - mhz).abs())).unwrap_or(mhz)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(table_mhz: &[f64], governor: Governor, demand: f64) -> Choice {
        let initial = Policy { governor, min_mhz: 1_000.0, max_mhz: 4_000.0, boost: true };
        let scaling = Scaling {
            cpus_per_socket: 1,
            initial,
            table_mhz: table_mhz.into(),
            preference_gain: 1.0,
            preference_drop: 0.2,
        };
        scaling.choose(&initial, 4_000.0, demand)
    }

    #[test]
    fn each_governor_rests_where_its_rule_leaves_the_clock_alone() {
        for demand in [0.0, 0.1, 0.3, 0.6, 1.0] {
            let rests = |governor, rule: &dyn Fn(Choice) -> f64| {
                let found = choice(&[], governor, demand);
                let next = rule(found).clamp(1_000.0, 4_000.0);
                assert!((next - found.mhz).abs() < 1e-9, "{governor:?} at {demand}: {found:?}");
                assert!((found.busy - (demand * 4_000.0 / found.mhz).min(1.0)).abs() < 1e-12);
            };
            rests(Governor::Performance, &|_| 4_000.0);
            rests(Governor::Powersave, &|_| 1_000.0);
            rests(Governor::Userspace { mhz: 2_200.0 }, &|_| 2_200.0);
            rests(Governor::Schedutil, &|it| 1.25 * it.mhz * it.busy);
            rests(Governor::Ondemand { up_threshold: 0.95 }, &|it| 1_000.0 + 3_000.0 * it.busy);
            rests(Governor::Autonomous { preference: 128 }, &|it| {
                1_000.0 + 3_000.0 * 0.8 * (it.busy * (1.0 + 127.0 / 255.0)).min(1.0)
            });
            rests(Governor::Conservative { up_threshold: 0.8, step: 0.05 }, &|it| {
                it.mhz + if it.busy > 0.8 { 200.0 } else { 0.0 }
            });
        }
    }

    #[test]
    fn a_table_is_snapped_up_and_its_top_entry_boosts() {
        let table = [1_000.0, 1_900.0, 2_400.0];
        let clocks = [0.1, 0.3, 0.4].map(|demand| choice(&table, Governor::Schedutil, demand).mhz);
        assert_eq!(clocks, [1_000.0, 1_900.0, 4_000.0]);
    }
}
