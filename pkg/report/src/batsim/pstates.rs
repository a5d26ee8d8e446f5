//! `pstate_changes.csv`: which nodes go into which power state.

use kwatt_engine::{ByState, Instant, PowerState};
use kwatt_model::{NodeId, Time, Watts};
use kwatt_physics::{Hardware, Host};
use serde::{Deserialize, Serialize};

use crate::row::Row;

pub(super) const HEADER: &str = "time,machine_id,new_pstate";

const SWITCHING_ON: i64 = -1;
const SWITCHING_OFF: i64 = -2;

/// Changes are held back until time moves on. evalys does not keep the order of rows that have the
/// same time, so each node may have only one of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PstateTable {
    nodes: Vec<Node>,
    time: Time,
    /// The nodes that have changed at `time`, and what to.
    changed: Vec<(i64, u32)>,
    least_power: Watts,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Node {
    levels: ByState<Level>,
    level: Level,
    written: Option<i64>,
}

/// A pstate, and what a node draws in it as its load nears zero.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Level {
    number: i64,
    least_power: Watts,
}

/// For a node that is in `pstate` while it is on.
fn levels_of(hardware: &Hardware, pstate: u32) -> ByState<Level> {
    let (sleep, mut levels) = (hardware.sleep(), ByState::default());
    let on = hardware.cpu.pstate(pstate).map_or_else(|| hardware.idle_power(), |it| it.middle);
    for state in PowerState::ALL {
        let (number, least_power) = match state {
            PowerState::Idle | PowerState::Computing => (pstate.into(), on),
            PowerState::Off => (hardware.sleep_pstate().into(), sleep.off),
            PowerState::SwitchingOn => (SWITCHING_ON, sleep.switching_on.power),
            PowerState::SwitchingOff => (SWITCHING_OFF, sleep.switching_off.power),
        };
        levels[state] = Level { number, least_power };
    }
    levels
}

impl PstateTable {
    /// evalys looks for the first states at time 0, whenever the run starts.
    pub(super) fn new(hosts: &[Host]) -> Self {
        let node = |host: &Host| {
            let levels = levels_of(&host.hardware, host.hardware.initial_pstate());
            Node { levels, level: levels[PowerState::Idle], written: None }
        };
        let nodes: Vec<_> = hosts.iter().map(node).collect();
        Self {
            time: Time::ZERO,
            changed: nodes.iter().map(|node| node.level.number).zip(0..).collect(),
            least_power: nodes.iter().map(|node| node.level.least_power).sum(),
            nodes,
        }
    }

    /// What all nodes would draw in their present pstates under next to no load.
    #[inline]
    pub(super) fn least_power(&self) -> Watts {
        self.least_power
    }

    #[inline]
    pub(super) fn advance(&mut self, out: &mut Vec<u8>, instant: Instant, hosts: &[Host]) {
        let Instant { world, switches, pstates, .. } = instant;
        if world.now() > self.time {
            self.write_rows(out);
            self.time = world.now();
        }
        for &(id, state) in switches {
            // It may have been given another pstate while it was off.
            if let Some(pstate) = world.pstate(id).filter(|_| state.is_on()) {
                self.run_at(id, pstate, hosts);
            }
            self.enter(id, state);
        }
        for &(id, pstate) in pstates {
            self.run_at(id, pstate, hosts);
            self.enter(id, PowerState::Idle);
        }
    }

    #[inline]
    fn run_at(&mut self, id: NodeId, pstate: u32, hosts: &[Host]) {
        let levels = &mut self.nodes[id.index()].levels;
        if levels[PowerState::Idle].number != i64::from(pstate) {
            *levels = levels_of(&hosts[id.index()].hardware, pstate);
        }
    }

    #[inline]
    fn enter(&mut self, id: NodeId, state: PowerState) {
        let node = &mut self.nodes[id.index()];
        let old = std::mem::replace(&mut node.level, node.levels[state]);
        self.least_power += node.level.least_power - old.least_power;
        self.changed.push((node.level.number, id.0));
    }

    pub(super) fn finish(mut self, out: &mut Vec<u8>) {
        self.write_rows(out);
    }

    fn write_rows(&mut self, out: &mut Vec<u8>) {
        self.changed.retain(|&(number, id)| {
            let node = &mut self.nodes[id as usize];
            node.level.number == number && node.written.replace(number) != Some(number)
        });
        self.changed.sort_unstable();
        for alike in self.changed.chunk_by(|a, b| a.0 == b.0) {
            let number = alike[0].0;
            let mut row = Row::new(out);
            row.seconds(self.time.offset());
            row.cell(|pen| _ = pen.node_set(alike.iter().map(|&(_, id)| id..id + 1)));
            row.cell(|pen| _ = pen.sign(number < 0).integer(number.unsigned_abs()));
            row.end();
        }
        self.changed.clear();
    }
}
