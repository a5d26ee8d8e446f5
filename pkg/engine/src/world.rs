//! The state machine that every mode drives.

mod agenda;
mod bands;
mod boards;
mod demand;
mod grid;
mod jobs;
mod ledger;
mod load;
mod node;
mod progress;
mod recorded;
mod snapshot;
mod stages;
mod state;
mod tenant;
#[cfg(test)]
mod tests;
mod totals;
mod transfers;

use std::sync::Arc;

use kwatt_model::{ByJob, JobKey, NodeId, Series, Span, Time, Watts};
use kwatt_physics::{Controls, Facility, Host, Limit, Onset, Refused, Speeds};
use serde::{Deserialize, Serialize};
use slab::Slab;

pub(crate) use agenda::Agenda;
use demand::Demand;
pub use demand::Strain;
pub use grid::{Footprint, Grid};
use jobs::Running;
pub use ledger::{Ledger, Meter};
pub use load::Load;
pub(crate) use load::split;
use node::NodeState;
pub(crate) use recorded::utilization_for;
pub use snapshot::{ClusterSnapshot, JobSnapshot, NodeLoad, NodeSnapshot};
pub use state::{ByState, PowerState};
use totals::Totals;

/// Why a [`World`] did not do as it was told. Nothing has changed.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    /// No node has this number.
    #[error("there is no node number {}", .0.0)]
    NoSuchNode(NodeId),
    /// The key belongs to a job that is still running.
    #[error("job key {} is in use", .0.0)]
    KeyInUse(JobKey),
    /// A job was to start on a node that is not on.
    #[error("node number {} is not on", .0.0)]
    NotOn(NodeId),
    /// A node was to be switched off under a job.
    #[error("a job runs on node number {}", .0.0)]
    InUse(NodeId),
    /// The hardware does not take the limit.
    #[error(transparent)]
    Refused(#[from] Refused),
}

/// Nodes, the jobs that run on them, and the energy that they use.
///
/// A driver makes changes, which happen at [`World::now`], and moves time on with
/// [`World::advance_to`]. The changes of one instant take effect together, so their order does not
/// matter and a state that lasts no time leaves no trace. A node is worked on only when it changes:
/// results do not depend on how time is cut up, or on how often anything is read.
///
/// The world does not check that jobs fit. An overcommitted node shares out what it has.
///
/// It is serialized without its nodes' hardware, so only as part of a [`Saved`](crate::Saved) run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct World {
    start: Time,
    now: Time,
    facility: Facility,
    grid: Grid,
    demand: Demand,
    nodes: Slab<NodeState>,
    jobs: ByJob<Running>,
    totals: Totals,
    /// When each job next runs out of a kind of work.
    work_ends: Agenda,
    /// When each node that is in a transient begins its next step.
    steps: Agenda,
    changed: Vec<NodeId>,
    /// Jobs whose speed on some node has changed, and to what. `None` is on all, to any.
    respeeded: Vec<(JobKey, Option<Speeds>)>,
    /// The jobs whose stage, or one of whose nodes' pstates, may have changed.
    unbalanced: Vec<JobKey>,
}

impl World {
    /// An empty room, whose clock and meters begin at `start`.
    pub fn new(start: Time, facility: Facility) -> Self {
        Self {
            start,
            now: start,
            facility,
            grid: Grid::default(),
            demand: Demand::default(),
            nodes: Slab::new(),
            jobs: ByJob::new(),
            totals: Totals::starting_at(start),
            work_ends: Agenda::default(),
            steps: Agenda::default(),
            changed: Vec::new(),
            respeeded: Vec::new(),
            unbalanced: Vec::new(),
        }
    }

    /// When the clock and the meters began.
    #[inline]
    pub fn start(&self) -> Time {
        self.start
    }

    /// The present instant.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// How many jobs are running.
    #[inline]
    pub fn running_jobs(&self) -> usize {
        self.jobs.count()
    }

    /// Replaces the room from now on.
    pub fn set_facility(&mut self, facility: Facility) {
        if facility == self.facility {
            return;
        }
        self.book_totals();
        self.facility = facility;
        for id in self.nodes.iter().map(|(id, _)| NodeId(id as u32)).collect::<Vec<_>>() {
            self.change(id);
        }
    }

    /// The rates at which carbon and cost are counted.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Counts carbon and cost at these rates from now on.
    pub fn set_grid(&mut self, grid: Grid) {
        self.book_totals();
        self.grid = grid;
    }

    /// Counts the time over this budget, in watts, from now on. Keeping to it is up to the driver.
    pub fn watch_budget(&mut self, budget: Arc<Series>) {
        self.book_totals();
        self.demand.budget = Some(budget);
    }

    /// Puts a node without jobs into a state, where it stays: the driver times the switches.
    /// Both states of a node that is on mean the same here.
    pub fn set_state(&mut self, id: NodeId, state: PowerState) -> Result<(), WorldError> {
        let node = self.try_change(id)?;
        if !node.tenants.is_empty() && !state.is_on() {
            return Err(WorldError::InUse(id));
        }
        let is_switch = matches!(state, PowerState::SwitchingOn | PowerState::SwitchingOff);
        node.meter.switches += u64::from(is_switch);
        node.asleep = Some(state).filter(|state| !state.is_on());
        Ok(())
    }

    /// Adds an idle node. Numbers count from 0, and those of removed nodes are used again.
    pub fn add_node(&mut self, host: &Host) -> NodeId {
        self.book_totals();
        let inlet = self.facility.inlet(self.now - self.start, host.inlet_offset);
        let node = NodeState::new(host, self.now, inlet);
        self.totals.add(&node);
        let id = NodeId(self.nodes.insert(node) as u32);
        self.change(id);
        id
    }

    /// Removes a node and stops the jobs on it. Its energy stays in the cluster's total.
    pub fn remove_node(&mut self, id: NodeId) -> Result<Vec<JobSnapshot>, WorldError> {
        let keys: Vec<_> = self.try_change(id)?.tenants.iter().map(|tenant| tenant.job).collect();
        let stopped = keys.into_iter().filter_map(|key| self.stop_job(key)).collect();
        self.book_totals();
        self.totals.remove(&self.nodes.remove(id.index()));
        self.steps.set(id.0, Time::NEVER);
        Ok(stopped)
    }

    /// Sets a limit on a node.
    pub fn set_limit(&mut self, id: NodeId, limit: Limit, onset: Onset) -> Result<(), WorldError> {
        self.try_change(id)?.machine.set_limit(limit, onset)?;
        let node = &self.nodes[id.index()];
        if node.machine.hardware().cpu.pstates.is_some() {
            self.unbalanced.extend(node.tenants.iter().map(|tenant| tenant.job));
        }
        Ok(())
    }

    /// Replaces all that a node's drivers set, which takes the place of its caps.
    pub fn set_controls(
        &mut self,
        id: NodeId,
        controls: &Controls,
        onset: Onset,
    ) -> Result<(), WorldError> {
        self.try_change(id)?.machine.set_controls(controls, onset);
        Ok(())
    }

    /// Ends a node's lags, as if its jobs and limits had always been there. This is for load that
    /// is found already running.
    pub fn settle(&mut self, id: NodeId) -> Result<(), WorldError> {
        self.try_change(id)?;
        self.book_totals();
        let node = &mut self.nodes[id.index()];
        self.totals.remove(node);
        node.apply_load();
        node.machine.settle(self.facility.inlet(self.now - self.start, node.inlet_offset));
        self.totals.add(node);
        Ok(())
    }

    /// Forgets the highest power so far, so that the peak is that of what follows.
    pub fn reset_peak_power(&mut self) {
        self.commit();
        self.totals.peak_power = self.totals.flow.power.parts.total();
    }

    /// Lets the changes made so far take effect. Moving on or asking for the next deadline does
    /// this too, so it is needed only before reading the cluster in the instant of a change.
    pub fn commit(&mut self) {
        if self.changed.is_empty() {
            return;
        }
        if !self.unbalanced.is_empty() {
            self.balance();
        }
        self.book_totals();
        let mut surplus = Watts::ZERO;
        let mut last: Option<(NodeId, Option<Span>)> = None;
        for id in self.changed.drain(..) {
            let (node, leader) = match last.filter(|(leader, _)| *leader != id) {
                Some((leader, step)) => match self.nodes.get2_mut(id.index(), leader.index()) {
                    Some((node, leader)) => (Some(node), Some((&*leader, step))),
                    None => (None, None),
                },
                None => (self.nodes.get_mut(id.index()), None),
            };
            let Some(node) = node else { continue };
            node.is_changed = false;
            let old = node.flow;
            let step = match leader {
                Some((leader, step)) if node.follow(leader, &mut self.respeeded) => step,
                _ => {
                    let inlet = self.facility.inlet(self.now - self.start, node.inlet_offset);
                    node.begin_step(inlet, &mut self.respeeded)
                }
            };
            last = Some((id, step));
            self.totals.replace_flow(node.machine.hardware(), &old, &node.flow);
            self.totals.states[old.state] -= 1;
            self.totals.states[node.flow.state] += 1;
            self.steps.set(id.0, step.map_or(Time::NEVER, |step| self.now + step));
            if step.is_some() {
                surplus += (node.power_now() - node.flow.power.parts).total();
            }
        }
        let power = self.totals.flow.power.parts.total() + surplus;
        self.totals.peak_power = self.totals.peak_power.max(power);
        self.update_progress();
    }

    /// When something next happens by itself: work runs out, or a transient takes its next step.
    #[inline]
    pub fn next_deadline(&mut self) -> Option<Time> {
        self.commit();
        Some(self.work_ends.next().min(self.steps.next())).filter(|next| *next != Time::NEVER)
    }

    /// When a job next runs out of work at the committed speeds. `None` if none ever will.
    #[inline]
    pub fn next_work_end(&self) -> Option<Time> {
        Some(self.work_ends.next()).filter(|next| *next != Time::NEVER)
    }

    /// Moves on to `time`, and adds the jobs that finish by then to `finished`, earliest first.
    /// Time never goes back.
    pub fn advance_to(&mut self, time: Time, finished: &mut Vec<JobSnapshot>) {
        while let Some(deadline) = self.next_deadline().filter(|deadline| *deadline <= time) {
            self.now = deadline;
            while let Some(id) = self.steps.pop_due(deadline) {
                self.change(NodeId(id));
            }
            while let Some(key) = self.work_ends.pop_due(deadline) {
                finished.extend(self.run_out_of_work(JobKey(key)));
            }
            if deadline == time {
                // The driver may add to this instant's changes.
                return;
            }
        }
        self.now = self.now.max(time);
    }

    /// Gives deserialized nodes their hardware back, and tells whether these can be their hosts.
    pub(crate) fn refit(&mut self, hosts: &[Host]) -> bool {
        let refit = |((_, node), host): ((_, &mut NodeState), &Host)| {
            node.cores == host.node.cores.as_f64() && node.machine.refit(host.hardware.clone())
        };
        self.nodes.len() == hosts.len() && self.nodes.iter_mut().zip(hosts).all(refit)
    }

    /// The way to every change of a node: it books the past, and notes the node for the commit.
    #[inline(always)]
    fn change(&mut self, id: NodeId) -> &mut NodeState {
        if !self.grid.is_empty() {
            self.book_footprints(id);
        }
        let node = &mut self.nodes[id.index()];
        if !node.is_changed {
            node.book(self.now);
            node.is_changed = true;
            self.changed.push(id);
        }
        node
    }

    #[inline(never)]
    fn book_footprints(&mut self, id: NodeId) {
        self.book_totals();
        self.nodes[id.index()].book_footprints(self.totals.per_watt);
    }

    fn try_change(&mut self, id: NodeId) -> Result<&mut NodeState, WorldError> {
        if self.nodes.contains(id.index()) {
            Ok(self.change(id))
        } else {
            Err(WorldError::NoSuchNode(id))
        }
    }

    #[inline]
    fn book_totals(&mut self) {
        if self.totals.since < self.now {
            self.demand.note(self.totals.since, self.now, self.totals.flow.power.parts.total());
            self.totals.book(self.now, &self.facility, &self.grid, self.start);
        }
    }
}
