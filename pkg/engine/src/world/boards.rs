//! Who holds which of a node's GPUs, and what that asks of each.

use kwatt_model::{GpuSharing, Watts};
use kwatt_physics::{GpuLoad, Machine};
use serde::{Deserialize, Serialize};

use super::tenant::{Grant, Tenant, share};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Boards {
    sharing: GpuSharing,
    boards: Box<[Board]>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Board {
    held: u32,
    /// The sum of its holders' demands.
    busy: f64,
    /// The units of the holder that gives the board its kind of load.
    leading_units: u32,
    load: GpuLoad,
}

impl Boards {
    pub(super) fn new(count: u32, sharing: GpuSharing) -> Self {
        Self { sharing, boards: vec![Board::default(); count as usize].into() }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.boards.is_empty()
    }

    #[inline]
    pub(super) fn all_held(&self) -> bool {
        self.boards.iter().all(|board| board.held == self.sharing.units_per_device())
    }

    /// The share of each board that is held.
    pub(super) fn held_shares(&self) -> impl Iterator<Item = f64> {
        self.boards.iter().map(|board| self.in_boards(board.held))
    }

    /// So many units, in boards.
    pub(super) fn in_boards(&self, units: u32) -> f64 {
        let boards = f64::from(units) / f64::from(self.sharing.units_per_device());
        boards.min(self.boards.len() as f64)
    }

    /// Gives each tenant the units it lacks, lowest board first, as far as they go. A fractional
    /// share goes where the scheduler has counted it, and is split only if no board has room.
    pub(super) fn grant(&mut self, tenants: &mut [Tenant]) {
        for tenant in tenants {
            let mut lacking = tenant.gpus - granted_units(tenant);
            if self.sharing == GpuSharing::Fractional {
                lacking = self.grant_unsplit(tenant, lacking);
            }
            for (board, state) in (0..).zip(&mut self.boards) {
                if lacking == 0 {
                    break;
                }
                let units = lacking.min(self.sharing.units_per_device() - state.held);
                if units > 0 {
                    tenant.grants.push(Grant { board, units });
                    state.held += units;
                    lacking -= units;
                }
            }
        }
    }

    /// Gives the units that are still lacking afterwards.
    fn grant_unsplit(&mut self, tenant: &mut Tenant, mut lacking: u32) -> u32 {
        let whole = self.sharing.units_per_device();
        while let units @ 1.. = lacking.min(whole)
            && let free = self.boards.iter().map(|board| whole - board.held)
            && let Some(board) = GpuSharing::device_for(units, free)
        {
            tenant.grants.push(Grant { board: board as u32, units });
            self.boards[board].held += units;
            lacking -= units;
        }
        lacking
    }

    #[inline]
    pub(super) fn release(&mut self, tenant: &Tenant) {
        for grant in &tenant.grants {
            self.boards[grant.board as usize].held -= grant.units;
        }
    }

    /// Works out each board's load. A shared board takes its kind of load from its largest holder.
    pub(super) fn load(&mut self, tenants: &[Tenant]) -> impl Iterator<Item = GpuLoad> {
        for board in &mut self.boards {
            *board = Board { held: board.held, ..Board::default() };
        }
        for tenant in tenants.iter().filter(|tenant| tenant.activity.gpu) {
            for grant in &tenant.grants {
                let board = &mut self.boards[grant.board as usize];
                board.busy += demand(self.sharing, tenant, *grant);
                board.load.utilization = match self.sharing {
                    GpuSharing::Sliced(_) | GpuSharing::Fractional => {
                        share(board.busy, f64::from(self.sharing.units_per_device()))
                    }
                    GpuSharing::Whole | GpuSharing::TimeShared(_) => board.busy.min(1.0),
                };
                if grant.units > board.leading_units {
                    board.leading_units = grant.units;
                    board.load = GpuLoad::of(&tenant.behaviour, board.load.utilization);
                    // A response is measured on a board that does nothing else.
                    board.load.response.take_if(|_| self.sharing != GpuSharing::Whole);
                }
            }
        }
        self.boards.iter().map(|board| board.load)
    }

    /// The boards' utilisations added up.
    #[inline]
    pub(super) fn busy(&self) -> f64 {
        self.boards.iter().fold(0.0, |sum, board| sum + board.load.utilization)
    }

    /// The throughput of the slowest board that `tenant` holds.
    #[inline]
    pub(super) fn throughput(&self, tenant: &Tenant, machine: &Machine) -> f64 {
        let of = |grant: &Grant| machine.gpu_throughput(grant.board as usize);
        tenant.grants.iter().map(of).fold(1.0, f64::min)
    }

    /// The share of the GPU time it asked for that `tenant` gets.
    #[inline]
    pub(super) fn time_share(&self, tenant: &Tenant) -> f64 {
        if self.boards.is_empty() || tenant.gpus == 0 {
            return 1.0;
        }
        let contention = match self.sharing {
            GpuSharing::TimeShared(_) => {
                let busy = |grant: &Grant| self.boards[grant.board as usize].busy;
                tenant.grants.iter().map(busy).fold(1.0, f64::max)
            }
            GpuSharing::Whole | GpuSharing::Sliced(_) | GpuSharing::Fractional => 1.0,
        };
        f64::from(granted_units(tenant)) / f64::from(tenant.gpus) / contention
    }

    /// What `tenant` pays: idle power by the units it holds, and the rest by how busy they are.
    #[inline]
    pub(super) fn charge(&self, tenant: &Tenant, machine: &Machine) -> Watts {
        if tenant.gpus == 0 { Watts::ZERO } else { self.charge_for_grants(tenant, machine) }
    }

    fn charge_for_grants(&self, tenant: &Tenant, machine: &Machine) -> Watts {
        let on_board = |grant: &Grant| {
            let (index, units) = (grant.board as usize, f64::from(grant.units));
            let power = machine.gpu_power(index);
            let idle = machine.hardware().gpu.idle.min(power);
            idle * (units / f64::from(self.sharing.units_per_device()))
                + (power - idle)
                    * share(demand(self.sharing, tenant, *grant), self.boards[index].busy)
        };
        tenant.grants.iter().map(on_board).sum()
    }
}

/// What a tenant asks of one board. More turns on a time-shared board do not make a job busier.
fn demand(sharing: GpuSharing, tenant: &Tenant, grant: Grant) -> f64 {
    let units = if matches!(sharing, GpuSharing::TimeShared(_)) { 1 } else { grant.units };
    f64::from(units) * tenant.gpu_utilization()
}

fn granted_units(tenant: &Tenant) -> u32 {
    tenant.grants.iter().map(|grant| grant.units).sum()
}
