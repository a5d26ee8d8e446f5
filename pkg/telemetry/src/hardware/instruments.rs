//! The names, units and ranges of the hardware metrics.

use crate::otlp::Instrument;
use crate::otlp::Number::{Double, Integer};
use crate::otlp::Shape::{Counter, Gauge, UpDown};

/// `hw.power`.
pub const POWER: Instrument = watts("hw.power", "Power drawn by the component.");
/// `hw.host.power`.
pub const HOST_POWER: Instrument = watts("hw.host.power", "Power drawn by the whole host.");

pub(super) const HOST_ENERGY: Instrument =
    Instrument::new("hw.host.energy", "J", Counter(Integer), "Energy used by the whole host.");
pub(super) const HOST_AMBIENT: Instrument =
    celsius("hw.host.ambient_temperature", "Temperature of the air that enters the host.");
/// `hw.energy`.
pub const ENERGY: Instrument = joules("hw.energy", "Energy used by the component.");
pub(super) const TEMPERATURE: Instrument =
    celsius("hw.temperature", "Temperature of the component.");
/// `joulie.hw.power.limit`.
pub const POWER_LIMIT: Instrument = watts("joulie.hw.power.limit", "Power limit of the component.");
pub(super) const GOVERNOR: Instrument =
    Instrument::new("joulie.hw.governor", "1", UpDown, "1 for the governor, 0 for former ones.");

/// `hw.cpu.speed`.
pub const CPU_SPEED: Instrument = hertz("hw.cpu.speed", "Mean clock of the package.");
/// `hw.cpu.speed.limit`.
pub const CPU_SPEED_LIMIT: Instrument =
    hertz("hw.cpu.speed.limit", "Highest clock of the package.");

pub(super) const GPU_SPEED: Instrument = hertz("joulie.hw.gpu.speed", "Clock of the domain.");
pub(super) const GPU_SPEED_LIMIT: Instrument =
    hertz("joulie.hw.gpu.speed.limit", "Highest clock of the domain.");
pub(super) const GPU_UTILIZATION: Instrument =
    Instrument::new("hw.gpu.utilization", "1", Gauge(Double), "Busy share of the GPU.")
        .between(0.0, 1.0);
pub(super) const GPU_IO: Instrument =
    Instrument::new("hw.gpu.io", "By", Counter(Integer), "Bytes exchanged with other GPUs.");

pub(super) const IT_ENERGY: Instrument =
    joules("joulie.facility.it.energy", "Energy used by all hosts.");
pub(super) const IT_POWER: Instrument =
    watts("joulie.facility.it.power", "Power drawn by all hosts.");
pub(super) const COOLING_ENERGY: Instrument =
    joules("joulie.facility.cooling.energy", "Energy used for cooling.");
pub(super) const COOLING_POWER: Instrument =
    watts("joulie.facility.cooling.power", "Power drawn for cooling.");
pub(super) const FACILITY_AMBIENT: Instrument =
    celsius("joulie.facility.ambient_temperature", "Temperature of the room.");
pub(super) const PUE: Instrument =
    Instrument::new("joulie.facility.pue", "1", Gauge(Double), "Facility power over IT power.")
        .between(1.0, f64::MAX);
pub(super) const ZONE_AMBIENT: Instrument =
    celsius("joulie.cooling_zone.ambient_temperature", "Temperature of the cooling zone.");
pub(super) const RACK_ENERGY: Instrument = joules("joulie.rack.energy", "Energy used by the rack.");
pub(super) const RACK_POWER: Instrument = watts("joulie.rack.power", "Power drawn by the rack.");

const fn watts(name: &'static str, description: &'static str) -> Instrument {
    Instrument::new(name, "W", Gauge(Double), description)
}

const fn joules(name: &'static str, description: &'static str) -> Instrument {
    Instrument::new(name, "J", Counter(Double), description)
}

const fn hertz(name: &'static str, description: &'static str) -> Instrument {
    Instrument::new(name, "Hz", Gauge(Integer), description)
}

const fn celsius(name: &'static str, description: &'static str) -> Instrument {
    const ABSOLUTE_ZERO: f64 = -273.15;
    Instrument::new(name, "Cel", Gauge(Double), description).between(ABSOLUTE_ZERO, f64::MAX)
}
