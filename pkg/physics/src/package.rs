//! A CPU package in motion: its load, its clock and its cap.

use kwatt_model::{Span, Watts};
use serde::{Deserialize, Serialize};

use crate::cpu::pow;
use crate::cpufreq::Cpufreq;
use crate::device::{Point, Silicon, derating, shorter};
use crate::lag::Lag;
use crate::{Band, CpuLoad, CpuModel, CpuRun, Onset, PackageLimits, Policy, Pstate, Thermal};

/// Every power is that of a node whose sockets are all like this one, so that equal packages need
/// only one computation. With a curve or without, it is `unloaded + dynamic · clock^β`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Package {
    pub(crate) load: CpuLoad,
    dynamic: Watts,
    pub(crate) cap: Lag,
    /// Ramps to its target, and is pulled down at once whenever the cap demands it.
    clock: Lag,
    /// How many pstates are faster than the one that was set.
    pub(crate) rank: usize,
    /// Only where CPUs can have different clocks.
    #[serde(default)]
    cpufreq: Option<Box<Cpufreq>>,
    /// Only where a driver sets the limits, which the model's range then does not bind.
    #[serde(default)]
    driven: Option<Box<Driven>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Driven {
    settling: Span,
    instant_cap: Watts,
}

impl Package {
    pub(crate) fn idle(model: &CpuModel) -> Self {
        let mut package = Self::ungoverned(model);
        if model.is_governed() {
            package.set_policies(model, &[], Onset::Immediate);
        }
        package
    }

    /// Idle at the highest clock.
    #[inline]
    pub(crate) fn ungoverned(model: &CpuModel) -> Self {
        let (cap, clock) = (Lag::resting_at(model.cap.initial.0), Lag::resting_at(1.0));
        let rank = model.pstates.as_ref().and_then(|all| all.rank(all.initial().number));
        let (load, rank) = (CpuLoad::default(), rank.unwrap_or(0));
        Self { load, dynamic: Watts::ZERO, cap, clock, rank, cpufreq: None, driven: None }
    }

    #[inline]
    pub(crate) fn has_governors(&self) -> bool {
        self.cpufreq.is_some()
    }

    /// The highest clock that it is allowed, as a share of the highest there is.
    pub(crate) fn ceiling(&self) -> f64 {
        self.cpufreq.as_ref().map_or(self.clock.target, |it| it.ceiling)
    }

    pub(crate) fn set_ceiling(&mut self, model: &CpuModel, ceiling: f64, onset: Onset) {
        match &mut self.cpufreq {
            Some(cpufreq) => cpufreq.ceiling = ceiling,
            None => self.clock.aim(ceiling, onset),
        }
        self.follow_governors(model, self.load, onset);
    }

    /// Takes a policy for each CPU, or none for those of power-on.
    pub(crate) fn set_policies(&mut self, model: &CpuModel, policies: &[Policy], onset: Onset) {
        let (Some(scaling), ceiling) = (&model.scaling, self.ceiling()) else { return };
        let cpufreq = self.cpufreq.get_or_insert_with(|| Cpufreq::new(scaling, ceiling).into());
        cpufreq.set_policies(scaling, policies);
        self.follow_governors(model, self.load, onset);
    }

    pub(crate) fn set_limits(
        &mut self,
        model: &CpuModel,
        limits: Option<&PackageLimits>,
        onset: Onset,
    ) {
        let lifted = model.full_load().max(model.cap.max);
        let of_node =
            |limit: Option<Watts>| limit.map_or(lifted, |it| it * f64::from(model.sockets));
        self.cap.aim(limits.map_or(model.cap.initial, |it| of_node(it.sustained)).0, onset);
        self.driven = limits.map(|it| {
            let instant_cap = it.instant.map_or(Watts(f64::MAX), |limit| of_node(Some(limit)));
            Driven { settling: it.settling.unwrap_or(model.cap.settling), instant_cap }.into()
        });
    }

    /// Spreads `load` over the CPUs as `bands` say. Governors follow a load without delay.
    #[inline]
    pub(crate) fn set_bands(
        &mut self,
        model: &CpuModel,
        load: CpuLoad,
        bands: impl Iterator<Item = Band>,
    ) {
        let Some(cpufreq) = &mut self.cpufreq else { return self.set_load(model, load) };
        cpufreq.set_bands(bands);
        let is_as_before = cpufreq.means(model).1 == self.clock.target;
        self.follow_governors(
            model,
            load,
            if is_as_before { Onset::Lagged } else { Onset::Immediate },
        );
    }

    fn follow_governors(&mut self, model: &CpuModel, load: CpuLoad, onset: Onset) {
        let Some((utilization, clock)) = self.cpufreq.as_ref().map(|it| it.means(model)) else {
            return;
        };
        self.set_load(model, CpuLoad { utilization, ..load });
        self.clock.aim(clock, onset);
    }

    /// The clock of `band` while the mean of all CPUs is `mean`.
    pub(crate) fn clock_of(&self, model: &CpuModel, band: Band, mean: f64) -> f64 {
        self.cpufreq.as_ref().map_or(mean, |it| self.shown(model, it.clock_of(model, band), mean))
    }

    /// The clock that its limits leave the fastest CPU while the mean of all is `mean`.
    pub(crate) fn highest_clock(&self, model: &CpuModel, mean: f64) -> f64 {
        let highest = |it: &Cpufreq| self.shown(model, it.ceiling.max(model.lowest_clock()), mean);
        self.cpufreq.as_deref().map_or(mean, highest)
    }

    pub(crate) fn runs(&self, model: &CpuModel, mean: f64) -> Vec<CpuRun> {
        let runs = |it: &Cpufreq| it.runs(model, |chosen| self.shown(model, chosen, mean));
        self.cpufreq.as_deref().map(runs).unwrap_or_default()
    }

    /// A cap or a ramp moves the `mean` clock away from the governors' own. Every CPU then gives
    /// up the same share of its way to the end of the range.
    fn shown(&self, model: &CpuModel, chosen: f64, mean: f64) -> f64 {
        let wanted = self.clock.target.max(model.lowest_clock());
        let end = if mean < wanted { model.lowest_clock() } else { 1.0 };
        if (mean - wanted).abs() < 1e-12 {
            chosen
        } else {
            end + (chosen - end) * (mean - end) / (wanted - end)
        }
    }

    /// The pstate that its settings lead to, if it has any.
    #[inline]
    pub(crate) fn pstate<'m>(&self, model: &'m CpuModel) -> Option<&'m Pstate> {
        let pstates = model.pstates.as_ref()?;
        Some(pstates.pick(self.rank, self.clock.target, self.enforced_cap(model, Span::FOREVER)))
    }

    #[inline]
    pub(crate) fn set_load(&mut self, model: &CpuModel, load: CpuLoad) {
        if load != self.load {
            (self.load, self.dynamic) = (load, model.dynamic(load));
        }
    }

    /// Takes the load of `other` if the two are set alike, and tells whether they are. Packages
    /// under a governor or a driver never count as alike.
    #[inline]
    pub(crate) fn follow(&mut self, other: &Self) -> bool {
        let settings = |it: &Self| {
            (it.cpufreq.is_none() && it.driven.is_none()).then_some((it.cap, it.clock, it.rank))
        };
        let is_alike = settings(self).is_some_and(|own| Some(own) == settings(other));
        if is_alike {
            (self.load, self.dynamic) = (other.load, other.dynamic);
        }
        is_alike
    }

    /// What these CPUs would draw without load.
    #[inline]
    pub(crate) fn unloaded(&self, model: &CpuModel) -> Watts {
        self.pstate(model).map_or_else(|| model.unloaded().max(model.floor), |state| state.idle)
    }

    #[inline]
    pub(crate) fn enforced_cap(&self, model: &CpuModel, ahead: Span) -> Watts {
        let cap = Watts(self.cap.after(ahead, self.settling(model)));
        match &self.driven {
            Some(driven) => cap.min(driven.instant_cap),
            None => cap.max(model.cap.min).min(model.cap.max),
        }
    }

    #[inline]
    fn settling(&self, model: &CpuModel) -> Span {
        self.driven.as_ref().map_or(model.cap.settling, |driven| driven.settling)
    }

    /// The highest clock up to `wanted` at which power stays under `cap`; the lowest if none does.
    #[inline]
    pub(crate) fn solve(&self, model: &CpuModel, wanted: f64, cap: Watts, throttle: f64) -> Point {
        if let Some(pstates) = &model.pstates {
            let state = pstates.pick(self.rank, wanted, cap);
            return Point { power: state.power(self.load.utilization), pace: pstates.clock(state) };
        }
        let (unloaded, kept) = (model.unloaded(), derating(throttle));
        let at = |clock: f64| {
            let power = (unloaded + self.dynamic * pow(clock, model.beta)) * kept;
            Point { power: power.max(model.floor), pace: clock }
        };
        let uncapped = at(wanted);
        if uncapped.power <= cap || self.dynamic <= Watts::ZERO {
            return uncapped;
        }
        let room = (Watts(cap.0 / kept) - unloaded).max(Watts::ZERO);
        let clock = (room / self.dynamic).powf(1.0 / model.beta);
        if clock > model.lowest_clock() {
            Point { power: cap.max(model.floor), pace: clock.min(wanted) }
        } else {
            at(model.lowest_clock())
        }
    }
}

impl Silicon for Package {
    type Model = CpuModel;

    #[inline]
    fn thermal(model: &CpuModel) -> &Thermal {
        &model.thermal
    }

    #[inline]
    fn window(model: &CpuModel) -> Span {
        model.window
    }

    fn caps(&self, model: &CpuModel) -> [Watts; 2] {
        let instant = self.driven.as_ref().map_or(f64::MAX, |driven| driven.instant_cap.0);
        [self.cap.after(Span::ZERO, self.settling(model)), self.cap.target]
            .map(|cap| Watts(cap.min(instant)))
    }

    #[inline]
    fn point(&self, model: &CpuModel, ahead: Span, throttle: f64) -> Point {
        let wanted = self.clock.after(ahead, model.ramp).max(model.lowest_clock());
        self.solve(model, wanted, self.enforced_cap(model, ahead), throttle)
    }

    #[inline]
    fn lag_in_flight(&self, model: &CpuModel, throttle: f64) -> Option<Span> {
        if self.load.utilization <= 0.0 {
            return None;
        }
        // A clock that the cap holds down is not on its way anywhere.
        let ramp = self.clock.in_flight(model.ramp).filter(|_| {
            let (cap, goal) = (self.enforced_cap(model, Span::ZERO), self.clock.target);
            let reachable = self.solve(model, goal.max(model.lowest_clock()), cap, throttle).pace;
            goal < self.clock.value || self.clock.value < reachable
        });
        shorter(ramp, self.cap.in_flight(self.settling(model)))
    }

    #[inline]
    fn advance(&mut self, model: &CpuModel, elapsed: Span, step: Point, throttle: f64) {
        let is_steady =
            self.cap.is_resting() && self.clock.after(elapsed, model.ramp) == self.clock.target;
        let held_to = if is_steady { step } else { self.point(model, elapsed, throttle) }.pace;
        if !self.clock.is_resting() {
            self.clock.advance(elapsed, model.ramp);
        }
        self.clock.value = self.clock.value.min(held_to).max(model.lowest_clock());
        if !self.cap.is_resting() {
            self.cap.advance(elapsed, self.settling(model));
        }
    }
}
