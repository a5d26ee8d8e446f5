//! GPU board power and throughput.

use kwatt_model::{Behaviour, GpuClass, ResponseId, Span, Watts};
use serde::{Deserialize, Serialize};

use crate::device::{Point, Silicon, derating};
use crate::lag::Lag;
use crate::{CapResponse, DataPath, GpuControls, GpuModel, Onset, Thermal};

/// Below this utilisation, a board that is left to itself switches its idle parts off.
const NEARLY_IDLE: f64 = 0.05;

/// What a job asks of one GPU. Every number lies in [0, 1].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuLoad {
    /// The busy share of the board.
    pub utilization: f64,
    /// What limits the work.
    pub class: GpuClass,
    /// The share of time spent waiting for memory.
    pub memory_intensity: f64,
    /// How much the work depends on the CPU to feed it.
    pub cpu_feed: f64,
    /// What replaces all this while there is any load, if the board has it.
    #[serde(default)]
    pub response: Option<ResponseId>,
}

impl GpuLoad {
    /// Work like that of `job`, at this utilisation.
    #[inline]
    pub fn of(job: &Behaviour, utilization: f64) -> Self {
        let Behaviour { gpu_class: class, memory_intensity, cpu_feed, gpu_response, .. } = *job;
        Self { utilization, class, memory_intensity, cpu_feed, response: gpu_response }
    }

    /// The share of the work that is arithmetic. The rest is memory traffic.
    fn compute_share(self) -> f64 {
        let base = match self.class {
            GpuClass::ComputeBound => 0.8,
            GpuClass::MemoryBound | GpuClass::BandwidthBound => 0.2,
            GpuClass::Mixed => 0.5,
        };
        let compute = 0.6 * (base + 0.1 * self.cpu_feed) + 0.4 * (1.0 - self.memory_intensity);
        let memory = 0.6 * (1.0 - base) + 0.4 * self.memory_intensity;
        compute / (compute + memory)
    }
}

impl GpuModel {
    /// What `load` draws without a cap.
    #[inline]
    pub fn natural(&self, load: GpuLoad) -> Watts {
        if let Some(response) = self.response_to(load) {
            return response.natural.max(self.idle);
        }
        let (busy, compute) = (load.utilization, load.compute_share());
        let shape = compute * busy.powf(1.02) + (1.0 - compute) * memory_shape(busy);
        self.idle + (self.peak - self.idle).max(Watts::ZERO) * shape
    }

    /// No kind of work draws more at this utilisation, and the bounds of a board's parts add up to
    /// one for the whole.
    pub fn most(&self, busy: f64) -> Watts {
        self.idle + (self.peak - self.idle).max(Watts::ZERO) * busy.max(memory_shape(busy))
    }

    /// The lowest cap that `load` keeps to, and the most that it draws under any.
    #[inline]
    pub fn bounds(&self, load: GpuLoad) -> (Watts, Watts) {
        match self.response_to(load) {
            Some(response) => (response.floor, response.most().max(self.idle)),
            None => (Watts::ZERO, self.natural(load)),
        }
    }

    /// The share of its work that `load` gets done under `cap`.
    pub fn throughput_under(&self, load: GpuLoad, cap: Watts) -> f64 {
        let mut gpu = Gpu { cap: Lag::resting_at(cap.0), ..Gpu::idle(self) };
        gpu.set_load(self, load);
        gpu.point(self, Span::ZERO, 0.0).pace
    }

    #[inline]
    fn response_to(&self, load: GpuLoad) -> Option<&CapResponse> {
        self.responses.get(&load.response.filter(|_| load.utilization > 0.0)?)
    }
}

/// The share of a board's dynamic power that memory traffic draws.
#[inline]
fn memory_shape(busy: f64) -> f64 {
    0.35 * busy.sqrt() + 0.30 * busy
}

/// One board. Its power and its throughput come from the same load and the same cap.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Gpu {
    pub(crate) load: GpuLoad,
    /// What the load would draw without a cap.
    natural: Watts,
    cap: Lag,
    /// What its driver has set besides the cap, if anything.
    #[serde(default)]
    controls: Option<Box<GpuControls>>,
    /// Whether the operating point that was last worked out holds until the load or a setting
    /// changes. A job's start or end leaves most boards of a node so.
    #[serde(skip)]
    is_at_rest: bool,
}

impl Gpu {
    pub(crate) fn idle(model: &GpuModel) -> Self {
        let cap = Lag::resting_at(model.cap.initial.0);
        Self {
            load: GpuLoad::default(),
            natural: model.idle,
            cap,
            controls: None,
            is_at_rest: false,
        }
    }

    #[inline]
    pub(crate) fn is_at_rest(&self) -> bool {
        self.is_at_rest
    }

    /// Notes that its operating point has just been worked out.
    #[inline]
    pub(crate) fn rest_if_steady(&mut self, model: &GpuModel) {
        self.is_at_rest = self.cap.is_resting() && model.thermal.throttle.is_none();
    }

    pub(crate) fn aim_cap(&mut self, cap: f64, onset: Onset) {
        self.cap.aim(cap, onset);
        self.is_at_rest = false;
    }

    pub(crate) fn set_controls(
        &mut self,
        model: &GpuModel,
        controls: Option<&GpuControls>,
        onset: Onset,
    ) {
        let cap = controls.map_or(model.cap.initial, |it| it.cap.unwrap_or(model.cap.max));
        self.aim_cap(cap.max(model.cap.min).min(model.cap.max).0, onset);
        let others = controls.map(|it| GpuControls { cap: None, ..*it });
        self.controls = others.filter(|it| *it != GpuControls::default()).map(Box::new);
    }

    pub(crate) fn data_path(&self) -> DataPath {
        self.controls.as_ref().map_or(DataPath::Auto, |it| it.data_path)
    }

    pub(crate) fn clock_under_cap(&self, model: &GpuModel) -> f64 {
        let [cap, _] = self.caps(model);
        self.under(model, cap).1.0
    }

    #[inline]
    pub(crate) fn set_load(&mut self, model: &GpuModel, load: GpuLoad) {
        if load != self.load {
            (self.load, self.natural, self.is_at_rest) = (load, model.natural(load), false);
        }
    }

    /// The power under `cap`, and how fast arithmetic and memory traffic go there.
    #[inline]
    fn under(&self, model: &GpuModel, cap: Watts) -> (Watts, (f64, f64)) {
        if let Some((power, pace)) = model.response_to(self.load).map(|it| it.under(cap)) {
            return (power, (pace, pace));
        }
        if cap >= self.natural {
            return (self.natural, (1.0, 1.0));
        }
        let granted = cap / self.natural;
        let memory = 1.0 - model.memory_epsilon * (1.0 - granted).powf(model.memory_gamma);
        (cap, (granted.powf(model.compute_gamma), memory))
    }

    fn throughput(&self, (arithmetic, memory): (f64, f64)) -> f64 {
        let compute = self.load.compute_share();
        (compute * arithmetic + (1.0 - compute) * memory).clamp(0.0, 1.0)
    }

    /// The operating point under `cap` and the clocks of `controls`, before any throttling.
    fn clocked(&self, model: &GpuModel, cap: Watts, controls: &GpuControls) -> Point {
        if controls.is_lost {
            return Point { power: model.idle, pace: 0.0 };
        }
        let (clocks, clock) = (&model.clocks, controls.clock.clamp(0.0, 1.0));
        let (capped, (arithmetic, memory)) = self.under(model, cap);
        let scaled = |power: Watts, by: f64| {
            model.idle + (power - model.idle).max(Watts::ZERO) * by.min(1.0).powf(clocks.beta)
        };
        let mut power = scaled(capped, clock / arithmetic).min(scaled(self.natural, clock));
        if self.load.utilization < NEARLY_IDLE {
            power += clocks.held_path * f64::from(controls.data_path == DataPath::High);
            power += clocks.ungated * f64::from(controls.gating_is_off);
        }
        let loss = if controls.data_path == DataPath::Low { clocks.low_path_loss } else { 0.0 };
        let memory = memory.min((clock / clocks.knee).min(1.0).powf(clocks.knee_gamma));
        Point { power, pace: self.throughput((arithmetic.min(clock), memory * (1.0 - loss))) }
    }
}

impl Silicon for Gpu {
    type Model = GpuModel;

    #[inline]
    fn thermal(model: &GpuModel) -> &Thermal {
        &model.thermal
    }

    #[inline]
    fn window(model: &GpuModel) -> Span {
        model.window
    }

    fn caps(&self, model: &GpuModel) -> [Watts; 2] {
        [self.cap.after(Span::ZERO, model.cap.settling), self.cap.target].map(Watts)
    }

    #[inline]
    fn point(&self, model: &GpuModel, ahead: Span, throttle: f64) -> Point {
        let cap = Watts(self.cap.after(ahead, model.cap.settling));
        let Point { power, pace } = match &self.controls {
            Some(controls) => self.clocked(model, cap, controls),
            None => match self.under(model, cap) {
                (power, (1.0, 1.0)) => Point { power, pace: 1.0 },
                (power, paces) => Point { power, pace: self.throughput(paces) },
            },
        };
        Point { power: (power * derating(throttle)).max(model.idle), pace: pace * (1.0 - throttle) }
    }

    #[inline]
    fn lag_in_flight(&self, model: &GpuModel, _throttle: f64) -> Option<Span> {
        self.cap.in_flight(model.cap.settling).filter(|_| self.load.utilization > 0.0)
    }

    #[inline]
    fn advance(&mut self, model: &GpuModel, elapsed: Span, _: Point, _throttle: f64) {
        if !self.cap.is_resting() {
            self.cap.advance(elapsed, model.cap.settling);
        }
    }
}
