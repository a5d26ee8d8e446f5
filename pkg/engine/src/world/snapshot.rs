//! Reading a [`World`]. A reading works on a copy, so it can never change a result.

use std::sync::Arc;

use kwatt_model::{
    Celsius, CpuClass, GpuClass, JobKey, Joules, NodeId, Placement, Span, Time, Watts, Work,
};
use kwatt_physics::{CpuReading, GpuReading, Hardware, Inlet, Parts, Sensors};
use serde::{Deserialize, Serialize};

use super::node::{NodeState, Used};
use super::tenant::{Occupancy, dominant_classes, mean_cpu_feed, share};
use super::totals::Totals;
use super::{ByState, Footprint, Ledger, Meter, PowerState, Strain, World};

/// The whole cluster at one instant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClusterSnapshot {
    /// The instant.
    pub time: Time,
    /// How many nodes there are.
    pub nodes: usize,
    /// How many jobs are running.
    pub running_jobs: usize,
    /// IT power at this instant.
    pub power: Parts<Watts>,
    /// IT power as telemetry reports it.
    pub average_power: Watts,
    /// The highest instant IT power so far.
    pub peak_power: Watts,
    /// The busy share of all cores.
    pub cpu_utilization: f64,
    /// The busy share of all GPUs.
    pub gpu_utilization: f64,
    /// The room's temperature.
    pub ambient: Celsius,
    /// Facility power over IT power.
    pub pue: f64,
    /// IT energy since the start, that of removed nodes included.
    pub energy: Ledger,
    /// IT and cooling energy since the start.
    pub facility_energy: Joules,
    /// The carbon and the cost of that energy.
    #[serde(default)]
    pub footprint: Footprint,
    /// How many nodes are in each state.
    #[serde(default)]
    pub states: ByState<u32>,
    /// How many jobs wait, if the driver tells.
    #[serde(default)]
    pub waiting_jobs: usize,
    /// The most IT power that the site may draw now.
    #[serde(default)]
    pub budget: Option<Watts>,
}

impl ClusterSnapshot {
    /// The power that it takes to cool the reported IT power.
    pub fn cooling_power(&self) -> Watts {
        self.average_power * (self.pue - 1.0)
    }
}

/// One node at one instant.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NodeSnapshot {
    /// What it is made of.
    pub hardware: Arc<Hardware>,
    /// Whether it is on.
    pub state: PowerState,
    /// How many jobs run on it.
    pub running_jobs: usize,
    /// What they ask of it.
    pub load: NodeLoad,
    /// Its CPUs.
    pub cpu: CpuReading,
    /// Each of its GPUs.
    pub gpus: Vec<GpuReading>,
    /// Its power at this instant.
    pub power: Parts<Watts>,
    /// Its power as telemetry reports it.
    pub average_power: Parts<Watts>,
    /// The air that enters it.
    pub inlet: Celsius,
    /// What it has used since it was added.
    pub meter: Meter,
}

/// The load on a node: means over its jobs, weighted by what they hold.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct NodeLoad {
    /// The busy share of its cores.
    pub cpu_utilization: f64,
    /// The busy share of its GPUs.
    pub gpu_utilization: f64,
    /// The class that has most of the CPU work, or else mixed.
    pub cpu_class: CpuClass,
    /// The class that has most of the GPU work, or else mixed.
    pub gpu_class: GpuClass,
    /// The share of time spent waiting for memory.
    pub memory_intensity: f64,
    /// The share of time spent waiting for storage or the network.
    pub io_intensity: f64,
    /// How much the GPU work depends on the CPU.
    pub cpu_feed: f64,
}

/// What a job has done and used, from its start to `time`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobSnapshot {
    /// The job.
    pub key: JobKey,
    /// When it started.
    pub started: Time,
    /// When this was taken: the job's end, if it has ended.
    pub time: Time,
    /// What it holds or held.
    pub placement: Placement,
    /// The work that it has yet to do.
    pub work_left: Work,
    /// The energy charged to it.
    pub energy: Parts<Joules>,
    /// The carbon and the cost of that energy, and of the cooling for it.
    #[serde(default)]
    pub footprint: Footprint,
}

impl World {
    /// The cluster now. Power reflects the changes that have been [committed](World::commit).
    pub fn cluster(&self) -> ClusterSnapshot {
        self.cluster_at(self.now)
    }

    /// The cluster as it will be just before anything happens at `time`, which lies between now
    /// and the next deadline.
    pub fn cluster_at(&self, time: Time) -> ClusterSnapshot {
        let time = time.max(self.now);
        let totals = self.totals_at(time);

        // The totals hold each node's mean over its step; only a node in a transient differs.
        let mut surplus = Parts::default();
        for node in self.steps.owners().into_iter().filter_map(|id| self.node_at(NodeId(id), time))
        {
            surplus += node.power_now() - node.flow.power.parts;
        }
        let mut power = totals.flow.power.parts;
        power += surplus;
        let average_power = totals.average_power(surplus.total());
        let just_before = self.now.max(time + Span::from_micros(-1));
        ClusterSnapshot {
            time,
            nodes: totals.nodes,
            running_jobs: self.running_jobs(),
            power,
            average_power,
            peak_power: totals.peak_power,
            cpu_utilization: share(totals.flow.busy_cores, totals.cores).clamp(0.0, 1.0),
            gpu_utilization: share(totals.flow.busy_gpus, totals.gpus).clamp(0.0, 1.0),
            ambient: self.facility.ambient(time - self.start),
            pue: self.facility.pue(time - self.start, totals.load(average_power)),
            energy: totals.energy,
            facility_energy: totals.facility_energy,
            footprint: totals.footprint,
            states: totals.states,
            waiting_jobs: 0,
            budget: self.demand.budget.as_ref().and_then(|it| it.at(just_before)).map(Watts),
        }
    }

    /// The IT energy since the start. This is much faster than a whole snapshot.
    #[inline]
    pub fn energy(&self) -> Ledger {
        let mut energy = self.totals.energy;
        energy += self.totals.flow.power * (self.now - self.totals.since);
        energy
    }

    /// How many nodes are in each state, with the changes that have been committed.
    #[inline]
    pub fn states(&self) -> ByState<u32> {
        self.totals.states
    }

    /// The state of a node, unless there is none with this number.
    #[inline]
    pub fn state(&self, id: NodeId) -> Option<PowerState> {
        self.nodes.get(id.index()).map(NodeState::state)
    }

    /// The number of the pstate in which a node computes while it is on: 0 if it has no pstates.
    /// `None` if there is no such node. [`Hardware`](kwatt_physics::Hardware) has the one for off.
    pub fn pstate(&self, id: NodeId) -> Option<u32> {
        self.nodes.get(id.index()).map(|node| node.machine.pstate())
    }

    /// The ramps and the time over budget until now.
    pub fn strain(&self) -> Strain {
        let mut demand = self.demand.clone();
        if self.totals.since < self.now {
            demand.note(self.totals.since, self.now, self.totals.flow.power.parts.total());
        }
        demand.strain
    }

    fn totals_at(&self, time: Time) -> Totals {
        let mut totals = self.totals.clone();
        totals.book(time, &self.facility, &self.grid, self.start);
        totals
    }

    /// A node now, unless there is none with this number.
    pub fn node(&self, id: NodeId) -> Option<NodeSnapshot> {
        let (node, inlet) = self.node_now(id)?;
        let NodeState { machine, tenants, flow, meter, .. } = &node;
        let (occupancy, power) = (Occupancy::of(tenants), node.power_now());
        let (cpu_class, gpu_class) = dominant_classes(tenants);
        Some(NodeSnapshot {
            hardware: machine.hardware().clone(),
            state: node.state(),
            running_jobs: tenants.len(),
            load: NodeLoad {
                cpu_utilization: share(flow.busy_cores, node.cores),
                gpu_utilization: share(flow.busy_gpus, f64::from(machine.hardware().gpu_count)),
                cpu_class,
                gpu_class,
                memory_intensity: occupancy.memory_intensity,
                io_intensity: occupancy.io_intensity,
                cpu_feed: mean_cpu_feed(tenants),
            },
            cpu: machine.read_cpu(inlet),
            gpus: machine.read_gpus(inlet),
            power,
            average_power: if node.is_modelled() { machine.average_power() } else { power },
            inlet: inlet.now(),
            meter: *meter,
        })
    }

    /// A node's devices one by one, unless there is no node with this number.
    pub fn sensors(&self, id: NodeId) -> Option<Sensors> {
        self.node_now(id).map(|(node, inlet)| node.sensors(inlet))
    }

    /// A job now, unless it is not running.
    pub fn job(&self, key: JobKey) -> Option<JobSnapshot> {
        let job = self.jobs.get(key)?;
        let (mut job, per_watt) = (job.clone(), self.totals_at(self.now).per_watt);
        let Used { energy, footprint } = &mut job.used;
        for node in job.placement.nodes().filter_map(|id| self.nodes.get(id.index())) {
            let tenant = node.tenant(key)?;
            *energy += tenant.energy;
            *energy += tenant.power * (self.now - node.since);
            *footprint += tenant.footprint;
            *footprint += (per_watt - node.per_watt) * tenant.power.total().0;
        }
        Some(job.into_snapshot(key, self.now))
    }

    /// What a job holds, unless it is not running.
    #[inline]
    pub fn placement(&self, key: JobKey) -> Option<&Placement> {
        Some(&self.jobs.get(key)?.placement)
    }

    /// The numbers of the GPUs that a job holds on its first node.
    pub fn gpus_of(&self, key: JobKey) -> Vec<u32> {
        let job = self.jobs.get(key);
        let node = job.and_then(|job| self.node_at(job.placement.nodes().next()?, self.now));
        let Some(mut node) = node else { return Vec::new() };
        node.apply_load();
        node.tenant(key)
            .into_iter()
            .flat_map(|tenant| &tenant.grants)
            .map(|grant| grant.board)
            .collect()
    }

    /// With the changes of this instant.
    fn node_now(&self, id: NodeId) -> Option<(NodeState, Inlet<'_>)> {
        let mut node = self.node_at(id, self.now)?;
        let inlet = self.facility.inlet(self.now - self.start, node.inlet_offset);
        if node.is_changed {
            node.begin_step(inlet, &mut Vec::new());
        }
        Some((node, inlet))
    }

    fn node_at(&self, id: NodeId, time: Time) -> Option<NodeState> {
        let mut node = self.nodes.get(id.index())?.clone();
        node.book(time);
        Some(node)
    }
}
