//! The files of amdgpu, and its power limit.

use kwatt_hardware::devices::{Amd, Dpm, Gpus};

use super::dpm::{Choosing, DpmFile};
use super::pci::Card;
use super::{GpuFile, Unit, microwatts};
use crate::blueprint::Register;
use crate::builder::{Builder, Folder, Hwmon};
use crate::text::{self, spaced};
use crate::{ClockDomain, Device, Outcome, Refusal};

const MICROWATTS_PER_WATT: u64 = 1_000_000;

/// Whether this GPU is the die that reports the power of its board.
pub(super) fn is_primary(amd: &Amd, index: usize) -> bool {
    index.is_multiple_of(amd.secondary_dies as usize + 1)
}

pub(super) fn lay_out(tree: &mut Builder, gpus: &Gpus, amd: &Amd, card: Card) {
    let (device, register) = (Device::Gpu(card.index), |file| Register::Gpu(card.index, file));
    let dpm = amd.dpm.as_ref();
    let mut folder = tree.folder(&card.path(), device);
    folder
        .fixed("product_name", &gpus.product)
        .fixed("vbios_version", &amd.vbios_version)
        .fixed("subsystem_vendor", format_args!("{:#06x}", gpus.pci.vendor))
        .fixed("subsystem_device", format_args!("{:#06x}", gpus.pci.device))
        .fixed("revision", "0x00")
        .derived("unique_id", register(GpuFile::Serial))
        .sensor("gpu_busy_percent", register(GpuFile::Busy))
        .sensor("mem_busy_percent", register(GpuFile::MemoryBusy))
        .fixed("mem_info_vram_total", gpus.memory_mib << 20)
        .sensor("mem_info_vram_used", register(GpuFile::MemoryUsed(1)));
    if let Some(dpm) = dpm {
        lay_out_dpm(&mut folder, dpm, card.index);
    }

    let mut hwmon =
        tree.hwmon(&card.path(), Hwmon { number: card.hwmon, name: "amdgpu", part: None }, device);
    hwmon
        .fixed("temp1_label", "edge")
        .sensor("temp1_input", register(GpuFile::Temperature(Unit::Milli)));
    if is_primary(amd, card.index) {
        lay_out_power(&mut hwmon, gpus, amd, card.index);
    }
    let clocks = [(ClockDomain::Graphics, "sclk"), (ClockDomain::Memory, "mclk")];
    for (channel, (domain, label)) in (1..).zip(clocks) {
        if dpm.is_some_and(|dpm| !domain.table(dpm).is_empty()) {
            hwmon.fixed(&format!("freq{channel}_label"), label);
            hwmon.sensor(
                &format!("freq{channel}_input"),
                register(GpuFile::Dpm(DpmFile::Hertz(domain))),
            );
        }
    }

    let levels = spaced(dpm.iter().flat_map(|dpm| &dpm.levels).map(|level| level.name()));
    tree.folder(&format!("state/amdgpu/card{}", card.number), device)
        .sensor("status", register(GpuFile::Status))
        .fixed("gfx_version", &amd.gfx_version)
        .fixed("perf_levels", levels.trim_end())
        .fixed("od_writable", u8::from(dpm.is_some_and(|dpm| dpm.overdrive_is_writable)))
        .fixed(
            "unprivileged_set_noop",
            u8::from(dpm.is_none_or(|dpm| dpm.unprivileged_set_is_noop)),
        );
}

fn lay_out_power(hwmon: &mut Folder<'_>, gpus: &Gpus, amd: &Amd, index: usize) {
    let register = |file| Register::Gpu(index, file);
    if amd.has_power_input {
        hwmon.sensor("power1_input", register(GpuFile::Power(Unit::Micro)));
    }
    if amd.has_power_average {
        hwmon.sensor("power1_average", register(GpuFile::LaggedPower));
    }
    let fast = amd.has_ppt1.then_some((GpuFile::FastLimit, gpus.max));
    for (channel, (file, default)) in
        (1..).zip([(GpuFile::Limit, gpus.default)].into_iter().chain(fast))
    {
        hwmon
            .setting(&format!("power{channel}_cap"), register(file))
            .fixed(&format!("power{channel}_cap_min"), microwatts(gpus.min))
            .fixed(&format!("power{channel}_cap_max"), microwatts(gpus.max))
            .fixed(&format!("power{channel}_cap_default"), microwatts(default));
    }
}

/// The level comes first, as a restart needs it for the others.
fn lay_out_dpm(folder: &mut Folder<'_>, dpm: &Dpm, index: usize) {
    let register = |file| Register::Gpu(index, GpuFile::Dpm(file));
    folder.setting("power_dpm_force_performance_level", register(DpmFile::Level));
    for (domain, name) in ClockDomain::AMD.into_iter().zip(["sclk", "mclk", "fclk", "socclk"]) {
        if !domain.table(dpm).is_empty() {
            folder.sensor(&format!("pp_dpm_{name}"), register(DpmFile::Table(domain)));
        }
    }
    if !dpm.pcie.is_empty() {
        folder.sensor("pp_dpm_pcie", register(DpmFile::Link));
    }
    if dpm.has_overdrive {
        folder.setting("pp_od_clk_voltage", register(DpmFile::Overdrive));
    }
    let names = ["pp_power_profile_mode", "pm_policy/soc_pstate", "pm_policy/xgmi_plpd"];
    for (choosing, name) in Choosing::ALL.into_iter().zip(names) {
        if choosing.options(dpm).is_some() {
            folder.setting(name, register(DpmFile::Choice(choosing)));
        }
    }
}

/// The microwatts that a write leaves as the limit.
pub(super) fn limit(gpus: &Gpus, present_uw: u64, text: &str) -> Result<(u64, Outcome), Refusal> {
    let asked = u64::from(text::decimal::<u32>(text)?);
    let cut = asked - asked % MICROWATTS_PER_WATT;
    match cut {
        _ if !(microwatts(gpus.min)..=microwatts(gpus.max)).contains(&cut) => {
            Err(Refusal::OutOfRange)
        }
        // The driver takes 0 for the limit that it has.
        0 => Ok((present_uw, Outcome::Resolved)),
        _ => Ok((cut, Outcome::of(asked, cut, cut))),
    }
}
