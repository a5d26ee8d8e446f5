//! The CPUs of one package, each with its own load and its own clock.

use serde::{Deserialize, Serialize};

use crate::governor::Choice;
use crate::{CpuModel, CpuRun, Policy, Scaling};

/// Neighbouring CPUs with the same load. They are the same share of every package.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// Where they begin, as a share of the CPUs.
    pub from: f64,
    /// Where they end.
    pub to: f64,
    /// The share of the time for which each would be busy at its highest clock.
    pub demand: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cpufreq {
    /// Runs of equal policies, each with where it ends. The last ends at 1.
    policies: Vec<(f64, Policy)>,
    /// In order, and from 0 to 1 without a gap.
    bands: Vec<Band>,
    /// No CPU goes above this share of the highest clock.
    pub(crate) ceiling: f64,
}

impl Cpufreq {
    pub(crate) fn new(scaling: &Scaling, ceiling: f64) -> Self {
        let idle = Band { from: 0.0, to: 1.0, demand: 0.0 };
        Self { policies: vec![(1.0, scaling.initial)], bands: vec![idle], ceiling }
    }

    /// Takes `bands` that follow one another from 0 on. The CPUs after them are idle.
    pub(crate) fn set_bands(&mut self, bands: impl Iterator<Item = Band>) {
        self.bands.clear();
        self.bands.extend(bands);
        let from = self.bands.last().map_or(0.0, |band| band.to);
        self.bands.push(Band { from, to: 1.0, demand: 0.0 });
    }

    /// Takes a policy for each CPU, or none for those of power-on.
    pub(crate) fn set_policies(&mut self, scaling: &Scaling, policies: &[Policy]) {
        let mut end = 0;
        let runs = policies.chunk_by(PartialEq::eq).map(|run| {
            end += run.len();
            (end as f64 / policies.len() as f64, run[0])
        });
        self.policies =
            if policies.is_empty() { vec![(1.0, scaling.initial)] } else { runs.collect() };
    }

    /// The mean busy share of all CPUs, and their mean clock as a share of the highest.
    pub(crate) fn means(&self, model: &CpuModel) -> (f64, f64) {
        let pieces = self.bands.iter().flat_map(|band| self.pieces(model, *band));
        // Summing shortfalls keeps CPUs that are all at the highest clock exactly there.
        let (busy, shortfall) = pieces.fold((0.0, 0.0), |(busy, shortfall), (from, to, it)| {
            (busy + (to - from) * it.busy, shortfall + (to - from) * (1.0 - it.mhz / model.max_mhz))
        });
        (busy.min(1.0), 1.0 - shortfall)
    }

    /// The mean clock that the governors choose for `band`, as a share of the highest.
    pub(crate) fn clock_of(&self, model: &CpuModel, band: Band) -> f64 {
        let each = self.pieces(model, band).map(|(from, to, it)| (to - from) * it.mhz);
        each.sum::<f64>() / (band.to - band.from) / model.max_mhz
    }

    /// The CPUs one by one. `shown` turns the clock that a governor chooses into the real one.
    pub(crate) fn runs(&self, model: &CpuModel, shown: impl Fn(f64) -> f64) -> Vec<CpuRun> {
        let count = model.scaling.as_ref().map_or(1.0, |it| f64::from(it.cpus_per_socket));
        let mut runs: Vec<CpuRun> = Vec::new();
        for (from, to, choice) in self.bands.iter().flat_map(|band| self.pieces(model, *band)) {
            let mhz = shown(choice.mhz / model.max_mhz) * model.max_mhz;
            // A CPU on the edge of two bands works for both.
            let mut add = |from: f64, to: f64| {
                let cpus = from.floor() as u32..to.ceil() as u32;
                let weight = (to - from).min(1.0);
                match runs.last_mut() {
                    _ if weight <= 0.0 => {}
                    Some(last) if last.cpus == cpus => {
                        (last.busy, last.mhz) =
                            (last.busy + weight * choice.busy, last.mhz + weight * mhz)
                    }
                    _ => runs.push(CpuRun { cpus, busy: weight * choice.busy, mhz: weight * mhz }),
                }
            };
            let [from, to] = [from, to].map(|edge| without_rounding_error(edge * count));
            let whole_from = from.ceil().min(to);
            let whole_to = to.floor().max(whole_from);
            add(from, whole_from);
            add(whole_from, whole_to);
            add(whole_to, to);
        }
        runs
    }

    /// The parts of `band` that have one policy each.
    fn pieces(&self, model: &CpuModel, band: Band) -> impl Iterator<Item = (f64, f64, Choice)> {
        let ceiling_mhz = (self.ceiling * model.max_mhz).max(model.min_mhz);
        let mut start = 0.0;
        self.policies.iter().filter_map(move |(end, policy)| {
            let (from, to) =
                (band.from.max(std::mem::replace(&mut start, *end)), band.to.min(*end));
            let scaling = model.scaling.as_ref().filter(|_| from < to)?;
            Some((from, to, scaling.choose(policy, ceiling_mhz, band.demand)))
        })
    }
}

fn without_rounding_error(cpus: f64) -> f64 {
    if (cpus - cpus.round()).abs() < 1e-9 { cpus.round() } else { cpus }
}
