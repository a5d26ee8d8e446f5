//! The one description of a node's hardware. Labels, class files and profiles all resolve to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use kwatt_model::{Celsius, Node, ResponseId, Span, Watts};

use crate::device::derating;
use crate::{CapResponse, Governor, PeerLink, Pstates, Scaling, Sleep};

/// A node together with its hardware.
#[derive(Debug, Clone, PartialEq)]
pub struct Host {
    /// What it offers to jobs.
    pub node: Node,
    /// What it is made of. Equal nodes share one copy.
    pub hardware: Arc<Hardware>,
    /// How much warmer its inlet is than the room.
    pub inlet_offset: Celsius,
}

/// The figures that the device equations need. The default is a generic two-socket server.
///
/// The equations rely on the ranges given here; whoever builds a description checks them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hardware {
    /// All sockets together.
    pub cpu: CpuModel,
    /// Each GPU.
    pub gpu: GpuModel,
    /// How many GPUs there are.
    pub gpu_count: u32,
    /// The constant draw of everything else that is modelled, such as DRAM.
    pub platform: Watts,
    /// How it is switched off and on, if that is known. [`Hardware::sleep`] has a default.
    pub sleep: Option<Sleep>,
    /// Names and sources, which the equations never read.
    pub identity: Identity,
}

/// The CPUs of one node. Every power is that of all sockets together.
#[derive(Debug, Clone, PartialEq)]
pub struct CpuModel {
    /// At least 1.
    pub sockets: u32,
    /// The analytic model's power without load.
    pub idle: Watts,
    /// The analytic model's power at full load; at least `idle`.
    pub peak: Watts,
    /// Measured power against load. Unless it is empty, it replaces the analytic model.
    pub curve: Vec<CurvePoint>,
    /// The power never reads lower than this.
    pub floor: Watts,
    /// The analytic model's exponent of load; above 0.
    pub alpha: f64,
    /// The exponent of frequency; above 0.
    pub beta: f64,
    /// The lowest clock; above 0.
    pub min_mhz: f64,
    /// The highest clock; at least `min_mhz`.
    pub max_mhz: f64,
    /// Below this clock, memory-bound work slows faster. 0 puts it at 70 % of `max_mhz`.
    pub knee_mhz: f64,
    /// The time constant with which the clock follows its target.
    pub ramp: Span,
    /// What a cap may be.
    pub cap: CapRange,
    /// What a cap in percent is a share of.
    pub rating: Rating,
    /// The time constant of the reported power.
    pub window: Span,
    /// How it heats up.
    pub thermal: Thermal,
    /// Work done per core and second, relative to the trace's hardware; above 0.
    pub speed: f64,
    /// Fixed operating points. They replace the curve and the analytic model.
    pub pstates: Option<Box<Pstates>>,
    /// Its governors. Without them the CPUs run at the highest clock that their limits allow.
    pub scaling: Option<Box<Scaling>>,
}

/// One measurement of a load curve. Along a curve load rises, and power never falls.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CurvePoint {
    /// In [0, 1].
    pub load: f64,
    /// The power at that load.
    pub power: Watts,
}

/// What is known about the CPUs' rated power, for all sockets together.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rating {
    /// The vendor's thermal design power, from the catalog.
    Tdp(Watts),
    /// A long-term power limit that can be written, whose maximum is that of the [`CapRange`].
    PowerLimit,
    /// Nothing, so a power policy lowers the clock instead of the cap.
    Unrated,
}

/// One GPU board.
#[derive(Debug, Clone, PartialEq)]
pub struct GpuModel {
    /// The power without load.
    pub idle: Watts,
    /// The power that the heaviest load would draw without a cap.
    pub peak: Watts,
    /// What a cap may be.
    pub cap: CapRange,
    /// The exponent with which arithmetic slows under a cap; above 0.
    pub compute_gamma: f64,
    /// The most that memory-bound work loses under a cap; in [0, 1].
    pub memory_epsilon: f64,
    /// The exponent of that loss; above 0.
    pub memory_gamma: f64,
    /// Whether a job's GPU sensitivity softens a slowdown, as it does on profile nodes.
    pub heeds_sensitivity: bool,
    /// The time constant of the reported power.
    pub window: Span,
    /// How it heats up.
    pub thermal: Thermal,
    /// Work done per second, relative to the trace's hardware; above 0.
    pub speed: f64,
    /// What locked clocks do to it.
    pub clocks: GpuClocks,
    /// Its link to the node's other GPUs. Without one, transfers cost nothing.
    pub peer_link: Option<PeerLink>,
    /// The workloads that have been measured on it.
    pub responses: BTreeMap<ResponseId, CapResponse>,
}

/// How a GPU responds to clocks that a driver has set. Left to itself, it feels none of this.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GpuClocks {
    /// The exponent with which its power above idle follows the compute clock.
    pub beta: f64,
    /// Below this share of the highest compute clock, memory-bound work slows too.
    pub knee: f64,
    /// The exponent with which it then does.
    pub knee_gamma: f64,
    /// What memory-bound work loses with the data path at its lowest; in [0, 1].
    pub low_path_loss: f64,
    /// What an idle board draws more with the data path held up.
    pub held_path: Watts,
    /// What it draws more with gating off.
    pub ungated: Watts,
}

/// The limits of a power cap, and how fast a new one takes hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CapRange {
    /// A lower cap is refused.
    pub min: Watts,
    /// A higher cap is cut to this; at least `min`.
    pub max: Watts,
    /// The cap at power-on.
    pub initial: Watts,
    /// The time constant with which the cap follows its target.
    pub settling: Span,
}

/// A device as one lump of heat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Thermal {
    /// The air around it when the node's inlet is at 20 °C.
    pub ambient: Celsius,
    /// The power that holds it one degree above that air; above 0.
    pub watts_per_degree: f64,
    /// The time constant of its temperature.
    pub lag: Span,
    /// Where it throttles, if it does.
    pub throttle: Option<ThrottleBand>,
}

/// The temperatures over which thermal throttling grows from none to full.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ThrottleBand {
    /// Throttling begins here.
    pub start: Celsius,
    /// It is complete here; above `start`.
    pub full: Celsius,
}

/// What the hardware is called and where its figures come from. Unknown text is empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Identity {
    /// The class name that is reported, such as `default+amd-epyc-9654` or `profile:<name>`.
    pub class: String,
    /// Nodes that a power policy treats as interchangeable: `gpu:<model>` or `cpu:<model>`.
    pub family: String,
    /// The CPU's catalog key or name.
    pub cpu_model: String,
    /// Where the CPU figures come from.
    pub cpu_provenance: String,
    /// Where the load curve comes from.
    pub cpu_curve_source: String,
    /// The family that stands in for a CPU without measurements.
    pub cpu_proxy_from: String,
    /// The cpufreq driver.
    pub cpu_driver: String,
    /// The highest cap shown for one socket.
    pub cpu_socket_cap: Watts,
    /// The overshoot that a cap is configured to allow. The exact cap solve never needs it.
    pub cpu_cap_headroom: Watts,
    /// `nvidia`, `amd` or `intel`.
    pub gpu_vendor: String,
    /// The GPU's catalog key or name.
    pub gpu_product: String,
    /// Where the GPU figures come from.
    pub gpu_provenance: String,
    /// Which figures nothing has set.
    pub defaulted: Defaulted,
}

/// For each figure that the catalog can supply, whether the built-in default still holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Defaulted {
    /// [`CpuModel::peak`].
    pub cpu_peak: bool,
    /// [`Identity::cpu_socket_cap`].
    pub cpu_socket_cap: bool,
    /// [`GpuModel::peak`].
    pub gpu_peak: bool,
    /// The minimum of [`GpuModel::cap`].
    pub gpu_min_cap: bool,
    /// [`GpuModel::window`].
    pub gpu_window: bool,
}

impl Hardware {
    /// The power without load.
    pub fn idle_power(&self) -> Watts {
        let cpu = match &self.cpu.pstates {
            Some(pstates) => pstates.initial().idle,
            None => self.cpu.lowest_power(0.0),
        };
        cpu + self.gpu.idle * f64::from(self.gpu_count) + self.platform
    }

    /// The power at full load without a cap.
    pub fn installed_power(&self) -> Watts {
        self.cpu.full_load() + self.gpu.peak * f64::from(self.gpu_count) + self.platform
    }

    /// The same with its fans stopped.
    pub(crate) fn without_cooling(&self) -> Self {
        let mut hardware = self.clone();
        let Self { cpu, gpu, .. } = &mut hardware;
        cpu.thermal = cpu.thermal.failed(cpu.full_load().min(cpu.cap.initial), ThrottleBand::CPU);
        gpu.thermal = gpu.thermal.failed(gpu.peak.min(gpu.cap.initial), ThrottleBand::GPU);
        hardware
    }
}

impl ThrottleBand {
    /// The usual one of a CPU.
    pub const CPU: Self = Self { start: Celsius(85.0), full: Celsius(97.0) };
    /// The usual one of a GPU.
    pub const GPU: Self = Self { start: Celsius(82.0), full: Celsius(92.0) };
}

impl CpuModel {
    /// Whether a governor lowers the clocks of CPUs that nobody has set.
    pub fn is_governed(&self) -> bool {
        self.scaling.as_ref().is_some_and(|it| it.initial.governor != Governor::Performance)
    }

    /// The power at full load and the highest clock.
    pub fn full_load(&self) -> Watts {
        self.curve.last().map_or(self.peak, |point| point.power)
    }
}

impl Thermal {
    /// The inlet temperature at which [`Thermal::ambient`] is stated.
    const REFERENCE_INLET: Celsius = Celsius(20.0);

    /// CPU cooling that is sized for `full_load`, which then settles at most 52.5 °C above the air.
    pub fn for_cpu(full_load: Watts) -> Self {
        Self::sized((full_load.0 / 52.5).max(8.0), Span::from_millis(4_000))
    }

    /// GPU cooling that is sized for `full_load`, which then settles at most 45 °C above the air.
    pub fn for_gpu(full_load: Watts) -> Self {
        Self::sized((full_load.0 / 45.0).max(12.0), Span::from_millis(2_500))
    }

    /// The air around the device when the node's inlet is at `inlet`.
    pub(crate) fn air(&self, inlet: Celsius) -> Celsius {
        self.ambient + (inlet - Self::REFERENCE_INLET)
    }

    /// What is left of the cooling lets `full_load` settle half throttled.
    fn failed(self, full_load: Watts, usual: ThrottleBand) -> Self {
        let band = self.throttle.unwrap_or(usual);
        let rise = ((band.start + band.full) * 0.5 - self.ambient).0.max(1.0);
        let watts_per_degree =
            (full_load.0.max(1.0) * derating(0.5) / rise).min(self.watts_per_degree);
        let lag = self.lag.scaled(self.watts_per_degree / watts_per_degree);
        Self { watts_per_degree, lag, throttle: Some(band), ..self }
    }

    fn sized(watts_per_degree: f64, lag: Span) -> Self {
        Self { ambient: Celsius(24.0), watts_per_degree, lag, throttle: None }
    }
}

impl Default for CpuModel {
    fn default() -> Self {
        let (peak, no_cap) = (Watts(420.0), Watts(5_000.0));
        let settling = Span::from_millis(250);
        Self {
            sockets: 2,
            idle: Watts(80.0),
            peak,
            curve: Vec::new(),
            floor: Watts(20.0),
            alpha: 1.15,
            beta: 1.43,
            min_mhz: 1_200.0,
            max_mhz: 3_200.0,
            knee_mhz: 1_800.0,
            ramp: Span::from_millis(500),
            cap: CapRange { min: Watts::ZERO, max: no_cap, initial: no_cap, settling },
            rating: Rating::Unrated,
            window: Span::from_millis(250),
            thermal: Thermal::for_cpu(peak),
            speed: 1.0,
            pstates: None,
            scaling: None,
        }
    }
}

impl Default for GpuModel {
    fn default() -> Self {
        let peak = Watts(300.0);
        let settling = Span::from_millis(150);
        Self {
            idle: Watts(30.0),
            peak,
            cap: CapRange { min: Watts(80.0), max: peak, initial: peak, settling },
            compute_gamma: 1.0,
            memory_epsilon: 0.2,
            memory_gamma: 1.2,
            heeds_sensitivity: false,
            window: Span::from_millis(1_000),
            thermal: Thermal::for_gpu(peak),
            speed: 1.0,
            clocks: GpuClocks {
                beta: 1.5,
                knee: 0.65,
                knee_gamma: 1.0,
                low_path_loss: 0.3,
                held_path: Watts::ZERO,
                ungated: Watts::ZERO,
            },
            peer_link: None,
            responses: BTreeMap::new(),
        }
    }
}
