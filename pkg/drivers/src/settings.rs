//! All that agents can change on one node.
//!
//! Settings are requests. What takes effect is worked out from them within the hardware's bounds,
//! so no value that a restart brings back can do harm.

use kwatt_hardware::Devices;
use kwatt_hardware::devices::Board;

use crate::cpu::cpufreq::DriverSettings;
use crate::cpu::policy::PolicySettings;
use crate::cpu::powercap::ZoneSettings;
use crate::cpu::uncore::{self, UncoreSettings};
use crate::cpu::zone::Zone;
use crate::gpu::dpm::DpmSettings;
use crate::gpu::microwatts;
use crate::gpu::nvidia::NvidiaSettings;

/// A list is empty if the node lacks that hardware.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Settings {
    /// Whether each is enabled.
    pub(crate) control_types: Vec<bool>,
    pub(crate) zones: Vec<ZoneSettings>,
    pub(crate) cpufreq: DriverSettings,
    pub(crate) tunables: Vec<u32>,
    pub(crate) policies: Vec<PolicySettings>,
    pub(crate) uncore: Vec<UncoreSettings>,
    pub(crate) hsmp_uw: Vec<u64>,
    pub(crate) gpu_limits_uw: Vec<u64>,
    /// AMD's second limit, which never binds.
    pub(crate) fast_limits_uw: Vec<u64>,
    pub(crate) nvidia: Vec<NvidiaSettings>,
    pub(crate) dpm: Vec<DpmSettings>,
}

impl Settings {
    pub(crate) fn at_power_on(devices: &Devices, zones: &[Zone], policies: usize) -> Self {
        let mut settings = Self {
            control_types: vec![true; devices.powercap.len()],
            zones: zones.iter().map(|zone| ZoneSettings::at_power_on(&zone.kind)).collect(),
            uncore: uncore::at_power_on(devices),
            ..Self::default()
        };
        if let Some(cpufreq) = &devices.cpufreq {
            settings.cpufreq = DriverSettings::at_power_on(cpufreq);
            settings.tunables = cpufreq.initial_values();
            settings.policies = vec![PolicySettings::at_power_on(cpufreq); policies];
        }
        if let Some(hsmp) = devices.hsmp {
            settings.hsmp_uw = vec![hsmp.default_uw; devices.cpu.sockets as usize];
        }
        let Some(gpus) = &devices.gpus else { return settings };
        let count = gpus.count as usize;
        settings.gpu_limits_uw = vec![microwatts(gpus.initial); count];
        match &gpus.board {
            Board::Nvidia(nvidia) => {
                settings.nvidia = vec![NvidiaSettings::at_power_on(nvidia); count]
            }
            Board::Amd(amd) => {
                settings.fast_limits_uw = vec![microwatts(gpus.max); count];
                let dpm = amd.dpm.as_ref().map(DpmSettings::at_power_on);
                settings.dpm = dpm.map_or_else(Vec::new, |dpm| vec![dpm; count]);
            }
            Board::Intel(_) => {}
        }
        settings
    }
}
