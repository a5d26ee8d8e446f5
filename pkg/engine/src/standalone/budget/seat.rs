//! The most that one node can draw with the jobs that it has.

use std::sync::Arc;

use kwatt_model::{Behaviour, GpuSharing, JobKey, Slice, Watts};
use kwatt_physics::{CpuLoad, CpuPace, GpuLoad, Hardware, Host, Speeds};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{BudgetMode, Floors, Nanowatts, nanowatts};
use crate::standalone::switchboard::Lamp;
use crate::world::utilization_for;
use crate::{Limits, PowerState};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Seat {
    /// The loosest that the node will have.
    pub(super) limits: Limits,
    mode: BudgetMode,
    /// The slowest that its CPUs go, and the lowest cap of its GPUs.
    slowest: (f64, Watts),
    may_sleep: bool,
    state: PowerState,
    is_rising: bool,
    /// The one that ends last comes first.
    claims: Vec<Claim>,
    /// What it adds to the floors now, and by how much that falls at which step.
    floor: Nanowatts,
    falls: SmallVec<[(u32, Nanowatts); 1]>,
    /// What the CPUs draw with all claims: under the caps of the floor, and under none.
    pub(super) cpu: (Watts, Watts),
    /// The sum of their excesses.
    excess: Watts,
}

/// What a job may ask of one node.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) job: JobKey,
    /// The first step of the budget that it is planned not to reach.
    pub(super) gone_by: u32,
    cpu: CpuLoad,
    /// How many GPUs it may touch, and the most that it makes each draw.
    boards: u32,
    each_board: Watts,
    /// A lower cap of a GPU counts as this one.
    #[serde(default)]
    board_floor: Watts,
    /// Recorded power beyond what the model explains, which no cap lowers.
    excess: Watts,
}

/// The last CPU range that was worked out. The nodes of a wide job ask for the same in turn.
#[derive(Debug, Clone, Default)]
pub(super) struct LastRange(Option<(Question, (Watts, Watts))>);

/// The address of the hardware, its limits, and its load.
type Question = (usize, Limits, CpuLoad);

impl Claim {
    /// For a `share` of this node, on which the job is known to draw `watts` if it is recorded.
    pub(super) fn new(host: &Host, share: &Slice, job: &Behaviour, watts: Option<Watts>) -> Self {
        let (hardware, sharing) = (&*host.hardware, host.node.gpu_offer.sharing);
        let cpus = (share.cores.as_f64() / host.node.cores.as_f64()).min(1.0);
        let gpus = f64::from(share.gpus) / f64::from(sharing.units_per_device());
        let gpus = gpus.min(hardware.gpu_count.into());
        let fitted = watts.map(|watts| utilization_for(hardware, watts, cpus, gpus, job));
        let Behaviour { memory_intensity, io_intensity, .. } = *job;
        let utilization = fitted.unwrap_or(job.cpu_utilization) * cpus;
        let busy = fitted.unwrap_or(job.gpu_utilization);
        let gpu_load = GpuLoad::of(job, busy);
        let whole = gpus.ceil() as u32;
        let mut board_floor = Watts::ZERO;
        let (boards, each_board) = match sharing {
            _ if whole == 0 => (0, Watts::ZERO),
            GpuSharing::Whole => {
                let (floor, most) = hardware.gpu.bounds(gpu_load);
                board_floor = floor;
                (whole, most)
            }
            GpuSharing::Fractional => (whole, hardware.gpu.most(busy * gpus.min(1.0))),
            // Their units may straddle two boards.
            GpuSharing::Sliced(_) => {
                (share.gpus.min(whole + 1), hardware.gpu.most(busy * gpus.min(1.0)))
            }
            GpuSharing::TimeShared(_) => (share.gpus.min(whole + 1), hardware.gpu.most(busy)),
        };
        let cpu = CpuLoad { utilization, memory_intensity, io_intensity };
        let excess = watts.map_or(Watts::ZERO, |watts| {
            let is_whole = cpus >= 1.0 && gpus >= hardware.gpu_count.into();
            let platform = if is_whole { hardware.platform } else { Watts::ZERO };
            let on_gpus = hardware.gpu.natural(gpu_load) * gpus;
            (watts - least_charge(hardware, cpu, cpus) - on_gpus - platform).max(Watts::ZERO)
        });
        Self { job: JobKey(0), gone_by: u32::MAX, cpu, boards, each_board, board_floor, excess }
    }
}

/// The least that the model charges a job for its share of the CPUs: alone, or on a node that is
/// full of work like its own.
fn least_charge(hardware: &Hardware, load: CpuLoad, cpus: f64) -> Watts {
    let cpu = &hardware.cpu;
    let at = |utilization| cpu.steady(CpuLoad { utilization, ..load }, 1.0, [cpu.cap.initial])[0].0;
    let (idle, alone) = (at(0.0), at(load.utilization));
    if cpu.is_governed() {
        // A governor may take away almost all that the load adds.
        return idle * cpus;
    }
    if cpus >= 1.0 {
        return alone;
    }
    idle * cpus + (alone - idle).min((at(1.0) - idle) * load.utilization)
}

impl Seat {
    /// For a node whose limits will lie between the `tightest` and the `loosest`.
    pub(super) fn new(
        host: &Host,
        (tightest, loosest): (Limits, Limits),
        mode: BudgetMode,
        may_sleep: bool,
    ) -> Self {
        let Hardware { cpu, gpu, .. } = &*host.hardware;
        let (cpu_cap, gpu_cap) = match mode {
            BudgetMode::Delay => (tightest.cpu_cap, tightest.gpu_cap),
            BudgetMode::Cap => (cpu.cap.min, gpu.cap.min),
        };
        let full = CpuLoad { utilization: 1.0, ..CpuLoad::default() };
        let [(_, clock)] = cpu.steady(full, tightest.cpu_clock, [cpu_cap]);
        let clock = if cpu.is_governed() { cpu.lowest_clock() } else { clock };
        Self {
            limits: loosest,
            mode,
            slowest: (clock, gpu_cap),
            may_sleep,
            state: PowerState::Idle,
            is_rising: false,
            claims: Vec::new(),
            floor: 0,
            falls: SmallVec::new(),
            cpu: Default::default(),
            excess: Watts::ZERO,
        }
    }

    /// Tells whether that may change its floor.
    pub(super) fn set_lamp(&mut self, lamp: Lamp) -> bool {
        let old = (self.state, self.is_rising);
        (self.state, self.is_rising) = (lamp.state, lamp.is_rising());
        old != (self.state, self.is_rising)
    }

    /// The job that loads its CPUs most. Among equals, the `former` one.
    pub(super) fn main_job(&self, former: Option<JobKey>) -> Option<JobKey> {
        let rank = |claim: &Claim| (claim.cpu.utilization.to_bits(), Some(claim.job) == former);
        self.claims.iter().max_by_key(|claim| rank(claim)).map(|claim| claim.job)
    }

    fn has_claims(&self) -> bool {
        !self.claims.is_empty()
    }

    pub(super) fn floor(&self) -> Nanowatts {
        self.floor
    }

    pub(super) fn add(&mut self, claim: Claim) {
        let place = self.claims.partition_point(|other| other.gone_by >= claim.gone_by);
        self.claims.insert(place, claim);
    }

    pub(super) fn remove(&mut self, job: JobKey) {
        self.claims.retain(|claim| claim.job != job);
    }

    /// The most times longer than at full speed that a job takes here.
    pub(super) fn stretch(&self, host: &Host, job: &Behaviour, has_gpus: bool) -> f64 {
        let (hardware, (clock, gpu_cap)) = (&*host.hardware, self.slowest);
        let load = GpuLoad::of(job, 1.0);
        let throughput = if has_gpus { hardware.gpu.throughput_under(load, gpu_cap) } else { 1.0 };
        // A recorded job's load is fitted, and may be full.
        let job = Behaviour { cpu_utilization: 1.0, ..*job };
        let speeds = Speeds::of(&job, hardware, CpuPace { clock, throttle: 0.0 }, throughput);
        1.0 / if has_gpus { speeds.cpu.min(speeds.gpu) } else { speeds.cpu }
    }

    /// The most that the node draws while it is on and has no job.
    pub(super) fn idle(&self, host: &Host) -> Watts {
        match host.hardware.cpu.pstates {
            Some(_) => {
                power_on(host, &[], self.cpu_range(host, load_of(&[])).0, self.limits.gpu_cap)
            }
            None => host.hardware.idle_power(),
        }
    }

    /// The least that the node ever draws.
    pub(super) fn least(&self, host: &Host) -> Watts {
        let idle = self.idle(host);
        if self.may_sleep { host.hardware.sleep().off.min(idle) } else { idle }
    }

    /// The floor of the node if it were on, with only this claim.
    pub(super) fn floor_with(&self, host: &Host, claim: Claim) -> Watts {
        let (cpu, _) = self.cpu_range(host, load_of(&[claim]));
        power_on(host, &[claim], cpu + claim.excess, self.lowest_gpu_cap(host))
    }

    /// Brings its part of the `floors` up to date.
    pub(super) fn recount(
        &mut self,
        host: &Host,
        floors: &mut Floors,
        LastRange(last): &mut LastRange,
    ) {
        let load = load_of(&self.claims);
        let question = (Arc::as_ptr(&host.hardware).addr(), self.limits, load);
        last.take_if(|(asked, _)| *asked != question);
        self.cpu = last.get_or_insert_with(|| (question, self.cpu_range(host, load))).1;
        self.excess = excess_of(&self.claims);
        let floor = nanowatts(self.ceiling(host, self.cpu.0, self.lowest_gpu_cap(host)));
        floors.now += floor - std::mem::replace(&mut self.floor, floor);
        self.falls.drain(..).for_each(|(step, fall)| floors.falls[step as usize] -= fall);

        let (mut staying, mut before) = (&self.claims[..], floor);
        while let Some(last) =
            staying.last().filter(|it| it.gone_by as usize + 1 < floors.falls.len())
        {
            staying = &staying[..staying.partition_point(|it| it.gone_by > last.gone_by)];
            let (cpu, _) = self.cpu_range(host, load_of(staying));
            let power =
                power_on(host, staying, cpu + excess_of(staying), self.lowest_gpu_cap(host));
            let after = nanowatts(power.max(self.switching(host, !staying.is_empty())));
            self.falls.push((last.gone_by, before - after));
            floors.falls[last.gone_by as usize] += before - after;
            before = after;
        }
    }

    /// The most that the node draws if its CPUs draw at most `cpu`, and each GPU `gpu_cap`.
    #[inline]
    pub(super) fn ceiling(&self, host: &Host, cpu: Watts, gpu_cap: Watts) -> Watts {
        if self.state == PowerState::Off && !self.has_claims() {
            return host.hardware.sleep().off;
        }
        let will_boot = self.is_rising || self.has_claims();
        power_on(host, &self.claims, cpu + self.excess, gpu_cap)
            .max(self.switching(host, will_boot))
    }

    /// The cap below which the GPUs begin to be held back.
    pub(super) fn hungriest_gpu(&self) -> Watts {
        let each = self.claims.iter().map(|claim| claim.each_board);
        each.fold(Watts::ZERO, Watts::max).min(self.limits.gpu_cap)
    }

    /// The most that a switch ahead of the node draws. Power is kept for it, so none ever waits.
    #[inline]
    fn switching(&self, host: &Host, will_boot: bool) -> Watts {
        if !self.may_sleep {
            return Watts::ZERO;
        }
        let sleep = host.hardware.sleep();
        let boot =
            if will_boot && !self.state.is_on() { sleep.switching_on.power } else { sleep.off };
        boot.max(sleep.switching_off.power)
    }

    #[inline]
    fn lowest_gpu_cap(&self, host: &Host) -> Watts {
        match self.mode {
            BudgetMode::Delay => self.limits.gpu_cap,
            BudgetMode::Cap => host.hardware.gpu.cap.min,
        }
    }

    /// What the CPUs draw at most: under the caps of the floor, and under none.
    fn cpu_range(&self, host: &Host, load: CpuLoad) -> (Watts, Watts) {
        let (cpu, Limits { cpu_cap, cpu_clock, .. }) = (&host.hardware.cpu, self.limits);
        if let Some(pstates) = &cpu.pstates {
            // Pstates differ in idle power too, and a node without jobs gets no caps.
            let most = |utilization| pstates.most(utilization, cpu_clock, cpu_cap);
            let least = match self.mode {
                BudgetMode::Delay => most(load.utilization),
                BudgetMode::Cap => pstates.slowest().most(load.utilization).max(most(0.0)),
            };
            return (least, most(load.utilization));
        }
        // A governor's lower clock keeps the CPUs busier, and no cap takes that back.
        let busiest = cpu.is_governed().then(|| {
            let utilization = (load.utilization / cpu.lowest_clock()).min(1.0);
            cpu.steady(CpuLoad { utilization, ..load }, 0.0, [cpu_cap])[0].0
        });
        let most = |(power, _): (Watts, f64)| busiest.map_or(power, |it| power.max(it));
        match self.mode {
            BudgetMode::Delay => {
                let [most] = cpu.steady(load, cpu_clock, [cpu_cap]).map(most);
                (most, most)
            }
            BudgetMode::Cap => cpu.steady(load, cpu_clock, [cpu.cap.min, cpu_cap]).map(most).into(),
        }
    }
}

/// Taking the lowest intensities makes this a bound that no job's leaving can raise.
#[inline]
fn load_of(claims: &[Claim]) -> CpuLoad {
    let none = CpuLoad { utilization: 0.0, memory_intensity: 1.0, io_intensity: 1.0 };
    claims.iter().fold(none, |sum, Claim { cpu, .. }| CpuLoad {
        utilization: (sum.utilization + cpu.utilization).min(1.0),
        memory_intensity: sum.memory_intensity.min(cpu.memory_intensity),
        io_intensity: sum.io_intensity.min(cpu.io_intensity),
    })
}

#[inline]
fn excess_of(claims: &[Claim]) -> Watts {
    claims.iter().map(|claim| claim.excess).sum()
}

/// The power of a node that is on, and whose `cpu` power includes the claims' excess.
#[inline]
fn power_on(host: &Host, claims: &[Claim], cpu: Watts, gpu_cap: Watts) -> Watts {
    let Hardware { gpu, gpu_count, platform, .. } = &*host.hardware;
    let mut power = cpu + *platform;
    if *gpu_count > 0 {
        let above_idle =
            |each: Watts, boards: u32| (each - gpu.idle).max(Watts::ZERO) * f64::from(boards);
        let capped = |it: &Claim| it.each_board.min(gpu_cap.max(it.board_floor));
        let claimed: Watts = claims.iter().map(|it| above_idle(capped(it), it.boards)).sum();
        let hungriest = claims.iter().map(capped).fold(gpu.peak.min(gpu_cap), Watts::max);
        power += gpu.idle * f64::from(*gpu_count) + claimed.min(above_idle(hungriest, *gpu_count));
    }
    power
}
