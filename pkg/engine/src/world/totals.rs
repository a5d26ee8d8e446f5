//! Running totals over all nodes, so that reading the cluster never scans it.

use kwatt_model::{Joules, Span, Time, Watts};
use kwatt_physics::{Facility, Hardware, Parts, relax};
use serde::{Deserialize, Serialize};

use super::node::{Flow, NodeState};
use super::tenant::share;
use super::{ByState, Footprint, Grid, Ledger};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) since: Time,
    pub(super) flow: Flow,
    pub(super) energy: Ledger,
    pub(super) facility_energy: Joules,
    pub(super) footprint: Footprint,
    /// The footprint of one IT watt since the start, with its cooling. A job's share of the
    /// cluster's footprint follows from this without a look at each job at each change.
    pub(super) per_watt: Footprint,
    pub(super) states: ByState<u32>,
    pub(super) peak_power: Watts,
    pub(super) nodes: usize,
    pub(super) cores: f64,
    pub(super) gpus: f64,
    installed_power: Watts,
    averages: Vec<Average>,
}

/// Averaging is linear, so all devices with the same telemetry window share one filter.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Average {
    window: Span,
    input: Watts,
    output: Watts,
}

impl Totals {
    pub(super) fn starting_at(since: Time) -> Self {
        Self { since, ..Self::default() }
    }

    /// Books the energy used since the last change. `start` is when the room's clock began.
    #[inline]
    pub(super) fn book(&mut self, now: Time, facility: &Facility, grid: &Grid, start: Time) {
        let elapsed = now - self.since;
        if elapsed == Span::ZERO {
            return;
        }
        let it = self.flow.power.parts.total();
        self.energy += self.flow.power * elapsed;
        self.facility_energy += facility.energy(self.since - start, elapsed, it, self.load(it));
        let mut from = self.since;
        while from < now && !grid.is_empty() {
            let until = grid.change_after(from).min(now);
            let energy = facility.energy(from - start, until - from, Watts(1.0), self.load(it));
            let per_watt = grid.footprint(from, energy);
            self.per_watt += per_watt;
            self.footprint += per_watt * it.0;
            from = until;
        }
        for average in &mut self.averages {
            average.output =
                Watts(relax(average.output.0, average.input.0, elapsed, average.window));
        }
        self.since = now;
    }

    /// `power` as a share of the installed power.
    #[inline]
    pub(super) fn load(&self, power: Watts) -> f64 {
        share(power.0, self.installed_power.0)
    }

    /// The IT power that telemetry reports. `surplus` is what the instant power has over the flow.
    pub(super) fn average_power(&self, surplus: Watts) -> Watts {
        let lagging = self.averages.iter().filter(|average| average.window > Span::ZERO);
        let behind: Watts = lagging.clone().map(|average| average.output - average.input).sum();
        let unfiltered = if lagging.count() == 0 { surplus } else { Watts::ZERO };
        self.flow.power.parts.total() + behind + unfiltered
    }

    /// Takes note that a node's flow has changed.
    #[inline]
    pub(super) fn replace_flow(&mut self, hardware: &Hardware, old: &Flow, new: &Flow) {
        let change = new.power - old.power;
        self.flow.power += change;
        self.flow.busy_cores += new.busy_cores - old.busy_cores;
        self.flow.busy_gpus += new.busy_gpus - old.busy_gpus;
        self.for_each_average(hardware, change.parts, |average, power| average.input += power);
    }

    /// Counts a node in.
    pub(super) fn add(&mut self, node: &NodeState) {
        self.nodes += 1;
        self.states[node.flow.state] += 1;
        self.replace_flow(node.machine.hardware(), &Flow::default(), &node.flow);
        self.resize(node, 1.0);
    }

    /// Counts a node out. The energy that it used stays.
    pub(super) fn remove(&mut self, node: &NodeState) {
        self.nodes -= 1;
        self.states[node.flow.state] -= 1;
        self.replace_flow(node.machine.hardware(), &node.flow, &Flow::default());
        self.resize(node, -1.0);
        if self.nodes == 0 {
            // Rounding would otherwise leave an empty cluster drawing a trace of power.
            (self.flow, self.installed_power) = Default::default();
            self.averages.clear();
        }
    }

    fn resize(&mut self, node: &NodeState, sign: f64) {
        let hardware = node.machine.hardware();
        self.cores += node.cores * sign;
        self.gpus += f64::from(hardware.gpu_count) * sign;
        self.installed_power += hardware.installed_power() * sign;
        let reported = if node.asleep.is_some() {
            node.flow.power.parts
        } else {
            node.machine.average_power()
        };
        self.for_each_average(hardware, reported, |average, power| average.output += power * sign);
    }

    #[inline]
    fn for_each_average(
        &mut self,
        hardware: &Hardware,
        power: Parts<Watts>,
        apply: impl Fn(&mut Average, Watts),
    ) {
        apply(self.average(hardware.cpu.window), power.cpu);
        if hardware.gpu_count > 0 {
            apply(self.average(hardware.gpu.window), power.gpu);
        }
    }

    #[inline]
    fn average(&mut self, window: Span) -> &mut Average {
        match self.averages.iter().position(|average| average.window == window) {
            Some(index) => &mut self.averages[index],
            None => self.averages.push_mut(Average { window, ..Average::default() }),
        }
    }
}
