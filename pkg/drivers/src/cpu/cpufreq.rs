//! The files of cpufreq, and the settings that all policies share.

use kwatt_hardware::Devices;
use kwatt_hardware::devices::{BoostScope, Cpufreq, Family, Governor, Place};
use kwatt_tree::Errno;
use serde::{Deserialize, Serialize};

use super::policy::PolicyFile;
use super::{CPUS, topology};
use crate::blueprint::Register;
use crate::builder::{Builder, Folder};
use crate::text::{self, Value, spaced};
use crate::{Device, Drivers, Outcome, Refusal};

const PASSIVE_LATENCY_NS: u32 = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DriverFile {
    Boost,
    NoTurbo,
    MaxPerf,
    MinPerf,
    DynamicBoost,
    /// The profile's tunable with this number.
    Tunable(usize),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DriverSettings {
    pub(super) boost: bool,
    max_perf_pct: u32,
    min_perf_pct: u32,
    dynamic_boost: bool,
}

impl DriverSettings {
    pub(crate) fn at_power_on(cpufreq: &Cpufreq) -> Self {
        let min_perf_pct = lowest_percent(cpufreq);
        Self { boost: cpufreq.boost, max_perf_pct: 100, min_perf_pct, dynamic_boost: false }
    }
}

/// The CPUs of each policy, in the order of their first.
pub(crate) fn policies(devices: &Devices, places: &[Place]) -> Vec<Vec<usize>> {
    let mut policies: Vec<_> = match &devices.cpufreq {
        None => Vec::new(),
        Some(cpufreq) if cpufreq.is_per_core => {
            topology::grouped(places, |place| (place.socket, place.core)).into_values().collect()
        }
        Some(_) => (0..places.len()).map(|cpu| vec![cpu]).collect(),
    };
    policies.sort_unstable();
    policies
}

pub(crate) fn lay_out(
    tree: &mut Builder,
    devices: &Devices,
    policies: &[Vec<usize>],
    places: &[Place],
) {
    let Some(cpufreq) = &devices.cpufreq else { return };
    tree.group(|tree| {
        lay_out_driver(tree, cpufreq);
        for (index, cpus) in policies.iter().enumerate() {
            let path = format!("{CPUS}/cpufreq/policy{}", cpus[0]);
            let package = Device::Cpu(places[cpus[0]].socket as usize);
            tree.group(|tree| {
                lay_out_policy(&mut tree.folder(&path, package), cpufreq, index, cpus)
            });
            for cpu in cpus {
                tree.link(&format!("{CPUS}/cpu{cpu}/cpufreq"), &path);
            }
        }
    });
}

fn lay_out_driver(tree: &mut Builder, cpufreq: &Cpufreq) {
    let mut folder = tree.folder(CPUS, Device::Host);
    match cpufreq.boost_scope {
        Some(BoostScope::NoTurbo) => {
            folder.setting("intel_pstate/no_turbo", Register::Cpufreq(DriverFile::NoTurbo))
        }
        Some(_) => folder.setting("cpufreq/boost", Register::Cpufreq(DriverFile::Boost)),
        None => &mut folder,
    };
    match cpufreq.family {
        Family::IntelPstate => folder
            .fixed("intel_pstate/status", &cpufreq.mode)
            .setting("intel_pstate/max_perf_pct", Register::Cpufreq(DriverFile::MaxPerf))
            .setting("intel_pstate/min_perf_pct", Register::Cpufreq(DriverFile::MinPerf)),
        Family::AmdPstate => folder.fixed("amd_pstate/status", &cpufreq.mode),
        Family::Generic => &mut folder,
    };
    if cpufreq.family == Family::IntelPstate && cpufreq.has_hwp {
        folder
            .setting("intel_pstate/hwp_dynamic_boost", Register::Cpufreq(DriverFile::DynamicBoost));
    }
    for (number, tunable) in cpufreq.tunables.iter().enumerate() {
        let name = format!("cpufreq/{}/{}", tunable.governor.name(), tunable.file);
        folder.setting(&name, Register::Cpufreq(DriverFile::Tunable(number)));
    }
}

/// A setting comes after those that decide whether it can be written, as a restart needs it.
fn lay_out_policy(folder: &mut Folder<'_>, cpufreq: &Cpufreq, index: usize, cpus: &[usize]) {
    let register = |file| Register::Policy(index, file);
    if cpufreq.policy_boost.is_some() {
        folder.setting("boost", register(PolicyFile::Boost));
    }
    folder
        .fixed("scaling_driver", &cpufreq.driver)
        .fixed("cpuinfo_min_freq", cpufreq.min_khz)
        .derived("cpuinfo_max_freq", register(PolicyFile::Ceiling))
        .setting("scaling_governor", register(PolicyFile::Governor))
        .setting("scaling_max_freq", register(PolicyFile::Max))
        .setting("scaling_min_freq", register(PolicyFile::Min))
        .sensor("scaling_cur_freq", register(PolicyFile::Current));
    if cpufreq.is_minimal {
        return;
    }
    let governors = spaced(cpufreq.governors.iter().map(|governor| governor.name()));
    let is_active = cpufreq.governors == Governor::ACTIVE;
    let latency_ns = if cpufreq.driver == "intel_cpufreq" { PASSIVE_LATENCY_NS } else { 0 };
    folder
        .fixed(
            "scaling_available_governors",
            if is_active { governors.trim_end() } else { &governors },
        )
        .fixed("cpuinfo_transition_latency", latency_ns)
        .fixed("affected_cpus", spaced(cpus).trim_end())
        .fixed("related_cpus", spaced(cpus).trim_end())
        .setting("scaling_setspeed", register(PolicyFile::Speed));
    if !cpufreq.table_khz.is_empty() {
        folder.fixed("scaling_available_frequencies", spaced(cpufreq.table_khz.iter().rev()));
    }
    if cpufreq.family == Family::IntelPstate && cpufreq.has_hwp {
        folder.fixed("base_frequency", cpufreq.base_khz);
    }
    if cpufreq.epp.is_some() {
        folder
            .derived("energy_performance_available_preferences", register(PolicyFile::Preferences))
            .setting("energy_performance_preference", register(PolicyFile::Preference));
    }
}

impl Drivers {
    pub(crate) fn show_cpufreq(&self, file: DriverFile) -> Value {
        let settings = &self.settings.cpufreq;
        match file {
            DriverFile::Boost => settings.boost.into(),
            DriverFile::NoTurbo => (!settings.boost).into(),
            DriverFile::MaxPerf => settings.max_perf_pct.into(),
            DriverFile::MinPerf => settings.min_perf_pct.into(),
            DriverFile::DynamicBoost => settings.dynamic_boost.into(),
            DriverFile::Tunable(number) => self.settings.tunables[number].into(),
        }
    }

    pub(crate) fn store_cpufreq(
        &mut self,
        file: DriverFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        let cpufreq = self.blueprint.devices.cpufreq.as_ref().ok_or(Errno::NoDevice)?;
        let asked: u32 = text::decimal(text)?;
        let kept = match file {
            DriverFile::Boost | DriverFile::DynamicBoost => text::switch(text)?.into(),
            DriverFile::NoTurbo => asked.min(1),
            DriverFile::MaxPerf => asked.max(self.settings.cpufreq.min_perf_pct).min(100),
            DriverFile::MinPerf => {
                asked.max(lowest_percent(cpufreq)).min(self.settings.cpufreq.max_perf_pct)
            }
            DriverFile::Tunable(number) => self.fit_tunable(cpufreq, number, asked)?,
        };
        let settings = &mut self.settings;
        match file {
            DriverFile::Boost | DriverFile::NoTurbo => {
                let boost = (kept == 1) == (file == DriverFile::Boost);
                if std::mem::replace(&mut settings.cpufreq.boost, boost) != boost {
                    settings.policies.iter_mut().for_each(|policy| policy.set_boost(boost));
                }
            }
            DriverFile::MaxPerf => settings.cpufreq.max_perf_pct = kept,
            DriverFile::MinPerf => settings.cpufreq.min_perf_pct = kept,
            DriverFile::DynamicBoost => settings.cpufreq.dynamic_boost = kept == 1,
            DriverFile::Tunable(number) => settings.tunables[number] = kept,
        }
        Ok(Outcome::of(asked, asked, kept))
    }

    /// What a governor makes of a value for one of its files.
    fn fit_tunable(&self, cpufreq: &Cpufreq, number: usize, asked: u32) -> Result<u32, Refusal> {
        let tunable = &cpufreq.tunables[number];
        let other = |file| cpufreq.tunable(&self.settings.tunables, tunable.governor, file);
        let is_allowed = match tunable.file.as_str() {
            "up_threshold" => asked <= 100 && asked > other("down_threshold").unwrap_or(0),
            "down_threshold" => asked >= 1 && asked < other("up_threshold").unwrap_or(100),
            "sampling_rate" => asked > 0,
            "freq_step" => return Ok(asked.min(100)),
            _ => true,
        };
        if is_allowed { Ok(asked) } else { Err(Refusal::OutOfRange) }
    }
}

fn lowest_percent(cpufreq: &Cpufreq) -> u32 {
    (u64::from(cpufreq.min_khz) * 100 / u64::from(cpufreq.max_khz.max(1))) as u32
}
