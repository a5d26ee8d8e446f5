//! The files from which `nvidia-smi` and NVML answer, and what a write to them does.

use kwatt_hardware::devices::{Clocks, Gpus, Nvidia, NvidiaField};
use kwatt_model::{Celsius, Watts};
use kwatt_physics::ThrottleBand;
use kwatt_tree::{Class, Errno};
use serde::{Deserialize, Serialize};

use super::locks::{self, Lock};
use super::pci::Address;
use super::view::{Gpu, in_milliwatt_steps};
use super::{GpuFile, Unit, microwatts};
use crate::blueprint::Register;
use crate::builder::Builder;
use crate::text::{self, Value, spaced};
use crate::{Device, Outcome, Refusal};

const NOT_AVAILABLE: &str = "[N/A]";
/// The model never shuts a GPU down, so this lies beyond the heat at which it throttles fully.
const SHUTDOWN_MARGIN: Celsius = Celsius(5.0);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NvidiaFile {
    /// A setting that the board lacks.
    Unsupported,
    Persistence,
    GpuLock,
    MemLock,
    EnforcedLimit,
    /// Over the averaging window.
    MeanPower,
    SmClock,
    MemClock,
    Pstate,
    Reasons,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NvidiaSettings {
    pub(super) is_persistent: bool,
    pub(super) gpu_lock: Option<Lock>,
    pub(super) mem_lock: Option<Lock>,
}

pub(super) fn lay_out_driver(tree: &mut Builder, nvidia: &Nvidia) {
    tree.folder("dev", Device::Host).verbatim("nvidiactl", String::new());
    tree.folder("state/nvml", Device::Host)
        .fixed("driver_version", &nvidia.driver_version)
        .fixed("cuda_version", nvidia.cuda_version);
}

pub(super) fn lay_out(tree: &mut Builder, gpus: &Gpus, nvidia: &Nvidia, index: usize) {
    let mut folder = tree.folder(&format!("state/nvml/gpu{index}"), Device::Gpu(index));
    let register = |file| Register::Gpu(index, file);
    folder.derived("uuid", register(GpuFile::Uuid));
    let has = |field| !nvidia.unsupported.contains(&NvidiaField(field));
    for (name, field, text) in fixed_files(gpus, nvidia, index) {
        let text = text.filter(|text| has(field) && !text.is_empty());
        folder.fixed(name, text.as_deref().unwrap_or(NOT_AVAILABLE));
    }
    for (name, field, class, file) in LIVE_FILES {
        let is_there = has(field)
            && match file {
                GpuFile::Nvidia(file) => file.goes_with(nvidia.clocks.as_ref()),
                _ => true,
            };
        match (class, is_there) {
            (Class::Setting, true) => folder.setting(name, register(file)),
            (Class::Setting, false) => {
                folder.setting(name, register(GpuFile::Nvidia(NvidiaFile::Unsupported)))
            }
            (Class::Counter, true) => folder.counter(name, register(file)),
            (_, true) => folder.sensor(name, register(file)),
            (_, false) => folder.fixed(name, NOT_AVAILABLE),
        };
    }
}

/// Each file's name, the field of `nvidia-smi` that a board may lack it with, and its meaning.
#[rustfmt::skip]
const LIVE_FILES: [(&str, &str, Class, GpuFile); 17] = {
    use {Class::{Counter, Sensor, Setting}, GpuFile::Nvidia as Own, NvidiaFile as N};
    [
        ("status", "", Sensor, GpuFile::Status),
        ("persistence_mode", "persistence_mode", Setting, Own(N::Persistence)),
        ("power_limit_mw", "power.limit", Setting, GpuFile::Limit),
        ("locked_gpu_clocks", "clocks.sm", Setting, Own(N::GpuLock)),
        ("locked_mem_clocks", "clocks.mem", Setting, Own(N::MemLock)),
        ("enforced_power_limit_mw", "enforced.power.limit", Sensor, Own(N::EnforcedLimit)),
        ("power_draw_mw", "power.draw", Sensor, Own(N::MeanPower)),
        ("power_instant_mw", "power.draw.instant", Sensor, GpuFile::Power(Unit::Milli)),
        ("total_energy_mj", "total_energy_consumption", Counter, GpuFile::Energy(Unit::Milli)),
        ("utilization_gpu_pct", "utilization.gpu", Sensor, GpuFile::Busy),
        ("utilization_memory_pct", "utilization.memory", Sensor, GpuFile::MemoryBusy),
        ("memory_used_mib", "", Sensor, GpuFile::MemoryUsed(1 << 20)),
        ("temperature_c", "temperature.gpu", Sensor, GpuFile::Temperature(Unit::Whole)),
        ("clocks_sm_mhz", "clocks.sm", Sensor, Own(N::SmClock)),
        ("clocks_mem_mhz", "clocks.mem", Sensor, Own(N::MemClock)),
        ("pstate", "pstate", Sensor, Own(N::Pstate)),
        ("clocks_event_reasons", "clocks_event_reasons.active", Sensor, Own(N::Reasons)),
    ]
};

/// Each file's name, its field as in [`LIVE_FILES`], and its text if that is known.
fn fixed_files(
    gpus: &Gpus,
    nvidia: &Nvidia,
    index: usize,
) -> [(&'static str, &'static str, Option<String>); 14] {
    let clocks = nvidia.clocks.as_ref();
    let milliwatts = |power: Watts| Some((microwatts(power) / 1_000).to_string());
    let highest =
        |table: fn(&Clocks) -> &[u32]| clocks.and_then(|it| table(it).last()).map(u32::to_string);
    [
        ("name", "", Some(gpus.product.clone())),
        ("pci_bus_id", "", Some(Address::of_gpu(index).nvml_name())),
        ("pci_device_id", "", Some(format!("0x{:04X}{:04X}", gpus.pci.device, gpus.pci.vendor))),
        ("architecture", "", Some(nvidia.architecture.clone())),
        ("compute_capability", "", Some(nvidia.compute_capability.clone())),
        ("memory_total_mib", "", (gpus.memory_mib > 0).then(|| gpus.memory_mib.to_string())),
        ("temperature_slowdown_c", "temperature.gpu", Some(ThrottleBand::GPU.start.0.to_string())),
        (
            "temperature_shutdown_c",
            "temperature.gpu",
            Some((ThrottleBand::GPU.full + SHUTDOWN_MARGIN).0.to_string()),
        ),
        ("power_min_limit_mw", "power.min_limit", milliwatts(gpus.min)),
        ("power_max_limit_mw", "power.max_limit", milliwatts(gpus.max)),
        ("power_default_limit_mw", "power.default_limit", milliwatts(gpus.default)),
        ("clocks_max_sm_mhz", "clocks.max.sm", highest(|clocks| &clocks.sm_mhz)),
        ("clocks_max_mem_mhz", "clocks.max.mem", highest(|clocks| &clocks.mem_mhz)),
        ("supported_clocks", "", clocks.map(supported_clocks)),
    ]
}

fn supported_clocks(clocks: &Clocks) -> String {
    let line = |memory: &u32| {
        let ceiling = locks::sm_ceiling(clocks, *memory);
        let graphics = spaced(clocks.sm_mhz.iter().rev().filter(|mhz| **mhz <= ceiling));
        format!("{memory}: {}", graphics.trim_end())
    };
    clocks.mem_mhz.iter().rev().map(line).collect::<Vec<_>>().join("\n")
}

/// The microwatts that a write leaves as the limit.
pub(super) fn limit(gpus: &Gpus, text: &str) -> Result<(u64, Outcome), Refusal> {
    let milliwatts =
        text::within(text, microwatts(gpus.min) / 1_000..=microwatts(gpus.max) / 1_000)?;
    Ok((milliwatts * 1_000, Outcome::Accepted))
}

impl NvidiaFile {
    /// Whether a board with these `clocks` has it.
    fn goes_with(self, clocks: Option<&Clocks>) -> bool {
        match self {
            Self::Persistence | Self::EnforcedLimit | Self::MeanPower => true,
            Self::MemLock => clocks.is_some_and(|clocks| clocks.mem_is_lockable),
            _ => clocks.is_some(),
        }
    }
}

impl NvidiaSettings {
    pub(crate) fn at_power_on(nvidia: &Nvidia) -> Self {
        Self { is_persistent: nvidia.is_persistent, gpu_lock: None, mem_lock: None }
    }

    pub(super) fn store(&mut self, file: NvidiaFile, text: &str) -> Result<Outcome, Refusal> {
        match (file, text.trim()) {
            (NvidiaFile::Persistence, "Enabled") => self.is_persistent = true,
            (NvidiaFile::Persistence, "Disabled") => self.is_persistent = false,
            (NvidiaFile::Persistence, _) => return Err(Refusal::Malformed),
            (NvidiaFile::GpuLock, text) => self.gpu_lock = Lock::parse(text)?,
            (NvidiaFile::MemLock, text) => self.mem_lock = Lock::parse(text)?,
            _ => return Err(Refusal::UNSUPPORTED),
        }
        Ok(Outcome::Accepted)
    }
}

impl Gpu<'_> {
    pub(super) fn show_nvidia(self, file: NvidiaFile) -> Result<Value, Errno> {
        let settings = &self.drivers.settings.nvidia[self.index];
        let locked = || self.locked().ok_or(Errno::Unsupported);
        let lock = |lock: Option<Lock>| lock.map_or("none".into(), |lock| lock.to_string().into());
        Ok(match file {
            NvidiaFile::Unsupported => NOT_AVAILABLE.into(),
            NvidiaFile::Persistence => {
                if settings.is_persistent { "Enabled" } else { "Disabled" }.into()
            }
            NvidiaFile::GpuLock => lock(settings.gpu_lock),
            NvidiaFile::MemLock => lock(settings.mem_lock),
            NvidiaFile::EnforcedLimit => (self.limit_uw() / 1_000).into(),
            NvidiaFile::MeanPower => {
                let mean = self.history().mean_power(self.gpus.window);
                in_milliwatt_steps(mean.unwrap_or(self.sensors.reading.average_power), Unit::Milli)
            }
            NvidiaFile::SmClock => locked()?.sm_mhz().into(),
            NvidiaFile::MemClock => locked()?.mem_mhz().into(),
            NvidiaFile::Pstate => locked()?.pstate().to_owned().into(),
            NvidiaFile::Reasons => format!("{:#018x}", locked()?.event_reasons()).into(),
        })
    }
}
