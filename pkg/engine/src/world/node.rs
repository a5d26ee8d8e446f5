//! One node: its hardware, its tenants and its meter.

use kwatt_model::{Celsius, JobKey, Joules, Slice, Span, Time, Watts};
use kwatt_physics::{CpuLoad, CpuPace, Hardware, Host, Inlet, Machine, Parts, Sensors, Speeds};
use serde::{Deserialize, Serialize};

use super::bands::{Seat, seats};
use super::boards::Boards;
use super::recorded::Contrast;
use super::tenant::{Occupancy, Tenant, share};
use super::transfers::Transfers;
use super::{Footprint, Ledger, Meter, PowerState};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct NodeState {
    pub(super) machine: Machine,
    pub(super) cores: f64,
    allocatable_cores: f64,
    pub(super) inlet_offset: Celsius,
    pub(super) tenants: Vec<Tenant>,
    boards: Boards,
    #[serde(default)]
    transfers: Transfers,
    /// What the node adds to the cluster's totals since its last change.
    pub(super) flow: Flow,
    /// What it has used up to `since`.
    pub(super) meter: Meter,
    pub(super) since: Time,
    /// The footprint of one watt from the world's start to `since`.
    pub(super) per_watt: Footprint,
    /// One of the three states in which it is not on.
    pub(super) asleep: Option<PowerState>,
    /// Whether it is on the list of nodes that changed in this instant.
    pub(super) is_changed: bool,
}

/// What holds from one change of a node to the next.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Flow {
    pub(super) power: Ledger<Watts>,
    pub(super) busy_cores: f64,
    pub(super) busy_gpus: f64,
    pub(super) state: PowerState,
}

/// What a job has used.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Used {
    pub(super) energy: Parts<Joules>,
    pub(super) footprint: Footprint,
}

impl NodeState {
    pub(super) fn new(host: &Host, now: Time, inlet: Inlet) -> Self {
        let machine = Machine::new(host.hardware.clone(), inlet);
        let parts = machine.power();
        let power = Ledger { parts, idle: parts.total(), ..Ledger::default() };
        Self {
            machine,
            cores: host.node.cores.as_f64(),
            allocatable_cores: host.node.allocatable.cores.as_f64(),
            inlet_offset: host.inlet_offset,
            tenants: Vec::new(),
            boards: Boards::new(host.hardware.gpu_count, host.node.gpu_offer.sharing),
            transfers: Transfers::default(),
            flow: Flow { power, ..Flow::default() },
            meter: Meter::default(),
            since: now,
            per_watt: Footprint::default(),
            asleep: None,
            is_changed: false,
        }
    }

    /// Books the energy used since the last change. Comes before any change.
    #[inline]
    pub(super) fn book(&mut self, now: Time) {
        let elapsed = now - self.since;
        if elapsed == Span::ZERO {
            return;
        }
        self.since = now;
        self.meter.energy += self.flow.power * elapsed;
        *match self.flow.state {
            PowerState::Computing => &mut self.meter.computing,
            PowerState::Idle => &mut self.meter.idle,
            PowerState::SwitchingOn => &mut self.meter.switching_on,
            PowerState::SwitchingOff => &mut self.meter.switching_off,
            PowerState::Off => {
                self.meter.off_energy += self.flow.power.idle * elapsed;
                &mut self.meter.off
            }
        } += elapsed;
        for tenant in &mut self.tenants {
            tenant.energy += tenant.power * elapsed;
        }
        self.machine.advance(elapsed);
        self.transfers.advance(elapsed);
    }

    pub(super) fn sensors(&self, inlet: Inlet) -> Sensors {
        let mut sensors = self.machine.sensors(inlet);
        sensors.platform_energy = self.meter.energy.parts.platform;
        for (gpu, held) in sensors.gpus.iter_mut().zip(self.boards.held_shares()) {
            gpu.held = held;
        }
        for (gpu, port) in sensors.gpus.iter_mut().zip(self.transfers.ports()) {
            (gpu.peer_sent, gpu.peer_received) = (port.sent, port.received);
        }
        sensors
    }

    /// Books the tenants' footprints, now that the footprint of one watt has grown to `per_watt`.
    pub(super) fn book_footprints(&mut self, per_watt: Footprint) {
        let growth = per_watt - std::mem::replace(&mut self.per_watt, per_watt);
        for tenant in &mut self.tenants {
            tenant.footprint += growth * tenant.power.total().0;
        }
    }

    /// Its state, with the changes of this instant.
    #[inline]
    pub(super) fn state(&self) -> PowerState {
        let on = if self.tenants.is_empty() { PowerState::Idle } else { PowerState::Computing };
        self.asleep.unwrap_or(on)
    }

    #[inline]
    pub(super) fn tenant(&self, job: JobKey) -> Option<&Tenant> {
        self.tenants.iter().find(|tenant| tenant.job == job)
    }

    /// The fraction of the CPUs, and the GPUs, that a slice holds.
    #[inline]
    pub(super) fn fractions_of(&self, slice: &Slice) -> (f64, f64) {
        (share(slice.cores.as_f64(), self.cores), self.boards.in_boards(slice.gpus))
    }

    /// Whether its power is all the machine's, which knows nothing of recordings or of sleep.
    pub(super) fn is_modelled(&self) -> bool {
        self.asleep.is_none() && self.tenants.iter().all(|tenant| tenant.recorded.is_none())
    }

    /// The power at this very instant. Next to a recording, the mean over the step has to do.
    pub(super) fn power_now(&self) -> Parts<Watts> {
        if !self.is_modelled() { self.flow.power.parts } else { self.machine.power_now() }
    }

    /// Removes a job, and adds what it used here to `used`.
    #[inline]
    pub(super) fn evict(&mut self, job: JobKey, used: &mut Used) {
        let Some(index) = self.tenants.iter().position(|tenant| tenant.job == job) else { return };
        let tenant = &self.tenants[index];
        self.boards.release(tenant);
        used.energy += tenant.energy;
        used.footprint += tenant.footprint;
        if index + 1 == self.tenants.len() {
            self.tenants.truncate(index);
        } else {
            self.tenants.swap_remove(index);
        }
    }

    /// Puts the tenants' present load on the hardware.
    #[inline]
    pub(super) fn apply_load(&mut self) -> Occupancy {
        let occupancy = Occupancy::of(&self.tenants);
        let load = CpuLoad {
            utilization: share(occupancy.busy_cores, self.cores).min(1.0),
            memory_intensity: occupancy.memory_intensity,
            io_intensity: occupancy.io_intensity,
        };
        if self.machine.has_governors() {
            self.machine.spread_cpu_load(load, seats(&self.tenants, self.cores).map(Seat::present));
        } else {
            self.machine.set_cpu_load(load);
        }
        if !self.boards.is_empty() {
            self.boards.grant(&mut self.tenants);
            self.machine.set_gpu_loads(self.boards.load(&self.tenants));
            self.transfers.route(&self.tenants, &self.machine);
        }
        occupancy
    }

    /// Works out power, speeds and who pays, from here on. Jobs whose speed changes are added to
    /// `respeeded`. Gives the length of the step if all this will change by itself.
    #[inline]
    pub(super) fn begin_step(
        &mut self,
        inlet: Inlet,
        respeeded: &mut Vec<(JobKey, Option<Speeds>)>,
    ) -> Option<Span> {
        let occupancy = self.apply_load();
        if let Some(state) = self.asleep {
            self.machine.settle(inlet);
            self.flow = Flow { power: self.power_asleep(state), state, ..Flow::default() };
            return None;
        }
        let step = self.machine.begin_step(inlet);
        let mut power = self.charge_tenants(occupancy);
        if occupancy.has_recordings {
            let contrast = Contrast::of(&self.machine);
            self.update_speeds(occupancy, Some(&contrast), respeeded);
            self.charge_recorded_power(occupancy, &contrast, &mut power);
        } else if self.holds_nobody_back(occupancy) {
            self.tenants.iter_mut().for_each(|tenant| tenant.set_speeds(Speeds::FULL, respeeded));
        } else if !self.tenants.is_empty() {
            self.update_speeds(occupancy, None, respeeded);
        }
        self.flow = Flow {
            power,
            busy_cores: occupancy.busy_cores.min(self.cores),
            busy_gpus: self.boards.busy(),
            state: self.state(),
        };
        step
    }

    /// Begins the step that `leader` has just begun, if the two are alike, and tells whether they
    /// are. So the nodes of a wide job share one computation.
    #[inline]
    pub(super) fn follow(
        &mut self,
        leader: &Self,
        respeeded: &mut Vec<(JobKey, Option<Speeds>)>,
    ) -> bool {
        let is_alike = self.tenants.len() == leader.tenants.len()
            && self.tenants.iter().zip(&leader.tenants).all(|(own, its)| own.is_like(its))
            && (self.asleep, leader.asleep) == (None, None)
            && (self.cores, self.allocatable_cores) == (leader.cores, leader.allocatable_cores)
            && self.machine.follow(&leader.machine);
        if is_alike {
            for (own, its) in self.tenants.iter_mut().zip(&leader.tenants) {
                own.power = its.power;
                own.set_speeds(its.speeds, respeeded);
            }
            self.flow = leader.flow;
        }
        is_alike
    }

    /// No one part can be blamed for it, so it counts as the platform's.
    fn power_asleep(&self, state: PowerState) -> Ledger<Watts> {
        let sleep = self.machine.hardware().sleep();
        let (idle, switching) = match state {
            PowerState::SwitchingOn => (Watts::ZERO, sleep.switching_on.power),
            PowerState::SwitchingOff => (Watts::ZERO, sleep.switching_off.power),
            _ => (sleep.off, Watts::ZERO),
        };
        let parts = Parts { platform: idle + switching, ..Parts::default() };
        Ledger { parts, jobs: Watts::ZERO, idle, switching }
    }

    /// Whether every job has full speed here. That is the usual case, and spares asking for each.
    #[inline]
    fn holds_nobody_back(&self, occupancy: Occupancy) -> bool {
        let Hardware { cpu, gpu, .. } = &**self.machine.hardware();
        self.boards.is_empty()
            && occupancy.wanted_cores <= self.cores
            && (cpu.speed, gpu.speed) == (1.0, 1.0)
            && cpu.pstates.is_none()
            && !self.machine.has_governors()
            && self.machine.cpu_pace() == CpuPace::FULL
    }

    fn update_speeds(
        &mut self,
        occupancy: Occupancy,
        contrast: Option<&Contrast>,
        respeeded: &mut Vec<(JobKey, Option<Speeds>)>,
    ) {
        let cpu_share = if occupancy.wanted_cores > self.cores {
            self.cores / occupancy.wanted_cores
        } else {
            1.0
        };
        let mut bands = Vec::new();
        if self.machine.has_governors() {
            bands.extend(seats(&self.tenants, self.cores).map(|seat| seat.band));
        }
        let hardware = self.machine.hardware();
        for (index, tenant) in self.tenants.iter_mut().enumerate() {
            let pace_on = |machine: &Machine| {
                let pace =
                    bands.get(index).map_or(machine.cpu_pace(), |band| machine.pace_in(*band));
                (pace, self.boards.throughput(tenant, machine))
            };
            let (pace, throughput) = match tenant.recorded.and(contrast) {
                Some(contrast) => contrast.pace(pace_on),
                None => pace_on(&self.machine),
            };
            let mut speeds = Speeds::of(&tenant.behaviour, hardware, pace, throughput);
            if let Some(granted) = self.transfers.granted(tenant, &self.machine) {
                speeds = speeds.with_transfers(&tenant.behaviour, hardware, throughput, granted);
            }
            if tenant.feels_crowding {
                speeds.cpu *= cpu_share;
                speeds.gpu *= self.boards.time_share(tenant);
            }
            tenant.set_speeds(speeds, respeeded);
        }
    }

    /// Charges every tenant as the model has it.
    #[inline]
    fn charge_tenants(&mut self, occupancy: Occupancy) -> Ledger<Watts> {
        let parts = self.machine.power();
        let mut jobs = Watts::ZERO;
        if !self.tenants.is_empty() {
            let tariff = self.tariff(occupancy, &self.machine);
            for tenant in &mut self.tenants {
                tenant.power = tariff.charge(tenant, &self.boards, &self.machine);
                jobs += tenant.power.total();
            }
        }
        Ledger { parts, jobs, idle: parts.total() - jobs, switching: Watts::ZERO }
    }

    /// Puts recorded power in place of the model's charges, in `ledger` as well.
    fn charge_recorded_power(
        &mut self,
        occupancy: Occupancy,
        contrast: &Contrast,
        ledger: &mut Ledger<Watts>,
    ) {
        for index in 0..self.tenants.len() {
            let tenant = &self.tenants[index];
            let Some(watts) = tenant.recorded else { continue };
            let power = contrast.power(watts, |machine| {
                self.tariff(occupancy, machine).charge(tenant, &self.boards, machine)
            });
            let modelled = std::mem::replace(&mut self.tenants[index].power, power);
            ledger.parts = ledger.parts - modelled;
            ledger.parts += power;
            ledger.jobs = ledger.jobs - modelled.total() + power.total();
        }
    }

    #[inline(always)]
    fn tariff(&self, occupancy: Occupancy, machine: &Machine) -> Tariff {
        let parts = machine.power();
        match &self.tenants[..] {
            [only] if only.cores >= self.cores && self.boards.all_held() => Tariff::Whole(parts),
            _ => {
                let idle = machine.cpu_idle_power();
                Tariff::Shared {
                    per_held: idle * share(1.0, self.allocatable_cores.max(occupancy.held_cores)),
                    per_busy: (parts.cpu - idle) * share(1.0, occupancy.busy_cores),
                }
            }
        }
    }
}

/// Who pays for a node's power.
#[derive(Debug, Clone, Copy)]
enum Tariff {
    /// A job that holds the whole node pays for all of it.
    Whole(Parts<Watts>),
    /// The CPUs' idle power goes by cores held, and the rest by cores kept busy.
    Shared { per_held: Watts, per_busy: Watts },
}

impl Tariff {
    #[inline]
    fn charge(self, tenant: &Tenant, boards: &Boards, machine: &Machine) -> Parts<Watts> {
        match self {
            Self::Whole(parts) => parts,
            Self::Shared { per_held, per_busy } => Parts {
                cpu: per_held * tenant.cores + per_busy * tenant.busy_cores(),
                gpu: boards.charge(tenant, machine),
                platform: Watts::ZERO,
            },
        }
    }
}
