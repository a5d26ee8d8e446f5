//! The cluster over time, in about as many slots as a chart has room for.

use std::path::Path;

use jiff::tz::TimeZone;
use kwatt_engine::ClusterSnapshot;
use kwatt_formats::InputError;
use kwatt_formats::table::{Precision, Table};
use serde::{Deserialize, Serialize};

use crate::figure::STATES;

/// A run's `timeseries.csv` cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct PageError(#[from] InputError);

/// Readings, joined into slots that grow longer as the run does. Times are seconds on the trace's
/// clock.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Timeline {
    start: f64,
    most_slots: usize,
    slot_length: f64,
    slots: Vec<Slot>,
    /// When the last slot is full.
    closes: f64,
    last: Reading,
}

/// The cluster just before `time`, and what it has used since the start.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Reading {
    time: f64,
    power_w: f64,
    budget_w: Option<f64>,
    amounts: Amounts,
    counts: Counts,
}

/// IT and facility joules, grams of CO2, and cost.
type Amounts = [f64; 4];
/// Nodes in each of [`STATES`], then waiting and running jobs.
type Counts = [f64; 7];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) from: f64,
    pub(crate) until: f64,
    pub(crate) lowest_w: f64,
    pub(crate) highest_w: f64,
    /// The highest, so that power never seems to break a budget that it kept. Infinite for none.
    pub(crate) budget_w: f64,
    amounts: Amounts,
    count_seconds: Counts,
}

impl Slot {
    #[inline]
    pub(crate) fn join(&mut self, next: &Self) {
        self.until = next.until;
        self.lowest_w = self.lowest_w.min(next.lowest_w);
        self.highest_w = self.highest_w.max(next.highest_w);
        self.budget_w = self.budget_w.max(next.budget_w);
        self.amounts.iter_mut().zip(next.amounts).for_each(|(sum, more)| *sum += more);
        self.count_seconds.iter_mut().zip(next.count_seconds).for_each(|(sum, more)| *sum += more);
    }

    pub(crate) fn mean_w(&self) -> f64 {
        self.amounts[0] / (self.until - self.from)
    }

    pub(crate) fn carbon_per_kwh(&self) -> f64 {
        self.per_kwh(self.amounts[2])
    }

    pub(crate) fn price_per_kwh(&self) -> f64 {
        self.per_kwh(self.amounts[3])
    }

    fn per_kwh(&self, amount: f64) -> f64 {
        if self.amounts[1] > 0.0 { 3.6e6 * amount / self.amounts[1] } else { 0.0 }
    }

    /// The mean number of nodes in the state at this index of [`STATES`].
    pub(crate) fn nodes(&self, state: usize) -> f64 {
        self.mean_count(state)
    }

    pub(crate) fn waiting(&self) -> f64 {
        self.mean_count(STATES.len())
    }

    pub(crate) fn running(&self) -> f64 {
        self.mean_count(STATES.len() + 1)
    }

    fn mean_count(&self, index: usize) -> f64 {
        self.count_seconds[index] / (self.until - self.from)
    }
}

impl Timeline {
    pub(crate) fn new(start: f64, most_slots: usize) -> Self {
        let last = Reading { time: start, ..Reading::default() };
        // A power of two, so that slots come to hold whole seconds.
        Self {
            start,
            most_slots,
            slot_length: 1.0 / 1_024.0,
            slots: Vec::new(),
            closes: start,
            last,
        }
    }

    pub(crate) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub(crate) fn start(&self) -> f64 {
        self.start
    }

    pub(crate) fn length(&self) -> f64 {
        self.last.time - self.start
    }

    #[inline]
    pub(crate) fn sample(&mut self, cluster: &ClusterSnapshot) {
        let ClusterSnapshot { footprint, states, waiting_jobs, running_jobs, .. } = cluster;
        let [a, b, c, d, e] = STATES.map(|state| f64::from(states[state]));
        let (it, facility) = (cluster.energy.parts.total(), cluster.facility_energy);
        self.add(Reading {
            time: cluster.time.offset().as_secs(),
            power_w: cluster.power.total().0,
            budget_w: cluster.budget.map(|budget| budget.0),
            amounts: [it.0, facility.0, footprint.carbon.0, footprint.cost.0],
            counts: [a, b, c, d, e, *waiting_jobs as f64, *running_jobs as f64],
        });
    }

    /// A reading stands for the time since the one before.
    #[inline]
    fn add(&mut self, reading: Reading) {
        let length = reading.time - self.last.time;
        if length <= 0.0 {
            return;
        }
        let slot = Slot {
            from: self.last.time,
            until: reading.time,
            lowest_w: reading.power_w,
            highest_w: reading.power_w,
            budget_w: reading.budget_w.unwrap_or(f64::INFINITY),
            amounts: std::array::from_fn(|it| reading.amounts[it] - self.last.amounts[it]),
            count_seconds: reading.counts.map(|count| count * length),
        };
        self.last = reading;
        match self.slots.last_mut() {
            Some(open) if slot.until <= self.closes => open.join(&slot),
            _ => self.open(slot),
        }
    }

    fn open(&mut self, slot: Slot) {
        self.slots.push(slot);
        let start = self.start;
        let number = |slot: &Slot, length: f64| ((slot.until - start) / length).ceil();
        while self.slots.len() > self.most_slots {
            self.slot_length *= 2.0;
            self.slots.dedup_by(|next, kept| {
                let is_same = number(next, self.slot_length) == number(kept, self.slot_length);
                if is_same {
                    kept.join(next);
                }
                is_same
            });
        }
        self.closes = start + number(&slot, self.slot_length) * self.slot_length;
    }

    /// Reads a `timeseries.csv`. `None` if there is none, or it is older than the columns needed.
    pub(crate) fn read(path: &Path, most_slots: usize) -> Result<Option<Self>, PageError> {
        if path.try_exists().is_ok_and(|exists| !exists) {
            return Ok(None);
        }
        let mut table = Table::open(path, &["timestamp_utc"])?;
        let states = STATES.map(|state| format!("nodes_{}", state.name()));
        let names = ["timestamp_utc", "elapsed_sec", "instant_power_w", "power_budget_w"]
            .into_iter()
            .chain(["energy_cumulative_j"])
            .chain(states.iter().map(String::as_str))
            .chain(["jobs_waiting", "pods_running"]);
        let columns =
            names.map(|name| table.column(&[name])).collect::<Result<Option<Vec<_>>, _>>();
        let Some(columns) = columns? else { return Ok(None) };

        let mut timeline = None;
        while table.advance()? {
            let number = |table: &Table, index: usize| {
                let number = table.number(columns[index], Precision::Fractional)?;
                number.ok_or_else(|| table.bad_cell(columns[index], "a number"))
            };
            let elapsed = number(&table, 1)?;
            let timeline = match &mut timeline {
                Some(timeline) => timeline,
                None => {
                    let time = table.readings(columns[0], &TimeZone::UTC)?;
                    let time = time.ok_or_else(|| table.bad_cell(columns[0], "a time"))?.earlier;
                    timeline
                        .insert(Self::new(time.as_second() as f64 - elapsed.floor(), most_slots))
                }
            };
            let number = |index| number(&table, index);
            let mut counts = Counts::default();
            for (index, count) in (5..).zip(&mut counts) {
                *count = number(index)?;
            }
            timeline.add(Reading {
                time: timeline.start + elapsed,
                power_w: number(2)?,
                budget_w: table.filled(Some(columns[3])).map(|_| number(3)).transpose()?,
                amounts: [number(4)?, 0.0, 0.0, 0.0],
                counts,
            });
        }
        Ok(timeline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_slots_keep_the_energy_the_peak_and_the_waiting() {
        let (mut timeline, mut joules) = (Timeline::new(50.0, 100), 0.0);
        for second in 1..=10_000 {
            let power_w = if second == 4_321 { 900.0 } else { 100.0 };
            joules += power_w;
            let (time, amounts) = (50.0 + f64::from(second), [joules, 0.0, 0.0, 0.0]);
            let counts = [f64::from(second % 2); 7];
            timeline.add(Reading { time, power_w, budget_w: None, amounts, counts });
        }
        let slots = timeline.slots();
        assert_eq!((slots.len(), slots[0].from, slots[78].until), (79, 50.0, 10_050.0));
        assert!(slots.windows(2).all(|pair| pair[0].until == pair[1].from));
        assert!(slots.iter().all(|slot| slot.waiting() == 0.5));
        let spikes: Vec<_> = slots.iter().filter(|slot| slot.highest_w > 100.0).collect();
        assert_eq!((spikes.len(), spikes[0].highest_w), (1, 900.0));
        assert_eq!((spikes[0].from, spikes[0].mean_w()), (50.0 + 4_224.0, 106.25));
    }
}
