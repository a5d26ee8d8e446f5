//! What a node's devices show one by one, for a driver that emulates them.

use std::ops::Range;

use kwatt_model::{Celsius, Joules, Watts};

use crate::{GpuLoad, Reading};

/// A node at one instant. Energies count from when the node was added.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sensors {
    /// By socket.
    pub packages: Vec<PackageSensors>,
    /// By GPU.
    pub gpus: Vec<GpuSensors>,
    /// The constant draw of everything else, DRAM included.
    pub platform: Watts,
    /// The energy of that.
    pub platform_energy: Joules,
    /// The air that enters it.
    pub inlet: Celsius,
}

/// One CPU package.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PackageSensors {
    /// Power, cap and heat, of this package alone. The cap is the lowest limit in force.
    pub reading: Reading,
    /// What it has used.
    pub energy: Joules,
    /// The mean busy share of its CPUs.
    pub utilization: f64,
    /// Their mean clock.
    pub mhz: f64,
    /// All its CPUs in order, as runs of those that are in the same state.
    pub cpus: Vec<CpuRun>,
}

/// Neighbouring CPUs of one package that are in the same state.
#[derive(Debug, Clone, PartialEq)]
pub struct CpuRun {
    /// Their numbers within the package.
    pub cpus: Range<u32>,
    /// The busy share of each.
    pub busy: f64,
    /// The clock of each.
    pub mhz: f64,
}

/// One GPU.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct GpuSensors {
    /// Power, cap and heat.
    pub reading: Reading,
    /// What it has used.
    pub energy: Joules,
    /// What is asked of it.
    pub load: GpuLoad,
    /// The share of its highest compute clock that its cap leaves it: 1 unless the cap binds.
    pub clock_under_cap: f64,
    /// The share of its units that jobs hold.
    pub held: f64,
    /// The bytes that it has received from other GPUs.
    pub peer_received: f64,
    /// The bytes that it has sent to them.
    pub peer_sent: f64,
}
