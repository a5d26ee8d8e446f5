//! The words of a sweep file, which the recorder and the readers share.

use kwatt_telemetry::otlp::{Instrument, Number, Shape};

/// The attribute of a resource that holds [`FORMAT`].
pub(crate) const FORMAT_KEY: &str = "kwatt.format";
pub(crate) const FORMAT: &str = "kwatt.calibration/v1";

pub(crate) const SETPOINT: Instrument = Instrument::new(
    "joulie.calibration.setpoint",
    "{setpoint}",
    Shape::Gauge(Number::Double),
    "The value at which a knob is held.",
);
pub(crate) const CPU_UTILIZATION: Instrument = Instrument::new(
    "system.cpu.utilization",
    "1",
    Shape::Gauge(Number::Double),
    "Share of the time since the last sample that a CPU spent in a mode.",
);

pub(crate) const ID: &str = "hw.id";
pub(crate) const TYPE: &str = "hw.type";
pub(crate) const LIMIT_TYPE: &str = "hw.limit_type";
pub(crate) const LIMIT_STATE: &str = "joulie.hw.limit.state";
pub(crate) const CPU_MODE: &str = "cpu.mode";
pub(crate) const CPU_NUMBER: &str = "cpu.logical_number";
pub(crate) const GPU_TASK: &str = "hw.gpu.task";
pub(crate) const KNOB: &str = "joulie.calibration.knob";
pub(crate) const CLASS: &str = "joulie.calibration.class";
pub(crate) const MEMORY_INTENSITY: &str = "joulie.calibration.memory_intensity";

/// What a sweep holds at a setpoint.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Knob {
    CpuLoad,
    GpuLoad,
    /// In hertz.
    ClockCeiling,
    /// In watts, for each package.
    CpuLimit,
    GpuLimit,
    /// One of another collector's, which only ends a segment.
    Other(String),
}

impl Knob {
    pub(crate) fn named(name: &str) -> Self {
        let known =
            [Self::CpuLoad, Self::GpuLoad, Self::ClockCeiling, Self::CpuLimit, Self::GpuLimit];
        let found = known.into_iter().find(|knob| knob.name() == name);
        found.unwrap_or_else(|| Self::Other(name.into()))
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::CpuLoad => "cpu.utilization",
            Self::GpuLoad => "gpu.utilization",
            Self::ClockCeiling => "cpu.frequency.max",
            Self::CpuLimit => "cpu.power.limit",
            Self::GpuLimit => "gpu.power.limit",
            Self::Other(name) => name,
        }
    }
}
