//! Intel's uncore frequency driver. Its settings are kept, but change no power.

use std::ops::Range;

use kwatt_hardware::Devices;
use kwatt_hardware::devices::Uncore;
use kwatt_tree::Errno;
use serde::{Deserialize, Serialize};

use super::CPUS;
use crate::blueprint::Register;
use crate::builder::{Builder, Folder};
use crate::text::{self, Value};
use crate::{Device, Drivers, Outcome, Refusal};

const STEP_KHZ: u32 = 100_000;
const HIGHEST_RATIO: u32 = 127;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UncoreFile {
    Min,
    Max,
    Current,
    Floor,
    LowThreshold,
    HighThreshold,
    HighThresholdEnabled,
}

/// The dies or clusters that a folder stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Domains {
    socket: usize,
    first: usize,
    count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct UncoreSettings {
    min_khz: u32,
    max_khz: u32,
    floor_khz: u32,
    low_threshold_pct: u32,
    high_threshold_pct: u32,
    high_threshold_enabled: u32,
}

impl Domains {
    fn all(self) -> Range<usize> {
        self.first..self.first + self.count
    }
}

impl UncoreSettings {
    fn field(&mut self, file: UncoreFile) -> &mut u32 {
        match file {
            UncoreFile::Min => &mut self.min_khz,
            UncoreFile::Max | UncoreFile::Current => &mut self.max_khz,
            UncoreFile::Floor => &mut self.floor_khz,
            UncoreFile::LowThreshold => &mut self.low_threshold_pct,
            UncoreFile::HighThreshold => &mut self.high_threshold_pct,
            UncoreFile::HighThresholdEnabled => &mut self.high_threshold_enabled,
        }
    }
}

pub(crate) fn at_power_on(devices: &Devices) -> Vec<UncoreSettings> {
    let Some(Uncore { clusters, min_khz, max_khz, .. }) = devices.uncore else { return Vec::new() };
    let settings = UncoreSettings {
        min_khz,
        max_khz,
        floor_khz: min_khz,
        low_threshold_pct: 10,
        high_threshold_pct: 95,
        high_threshold_enabled: 1,
    };
    vec![settings; (devices.cpu.sockets * devices.cpu.dies * clusters.unwrap_or(1)) as usize]
}

pub(crate) fn lay_out(tree: &mut Builder, devices: &Devices) {
    let Some(uncore) = &devices.uncore else { return };
    let (dies, count) = (devices.cpu.dies as usize, uncore.clusters.unwrap_or(1) as usize);
    for number in 0..devices.cpu.sockets as usize * dies {
        let whole = Domains { socket: number / dies, first: number * count, count };
        tree.group(|tree| lay_out_die(tree, uncore, whole, number % dies));
    }
}

/// With clusters, the die's own folder sets them all.
fn lay_out_die(tree: &mut Builder, uncore: &Uncore, whole: Domains, die: usize) {
    let (root, socket) = (format!("{CPUS}/intel_uncore_frequency"), whole.socket);
    let path = format!("{root}/package_{socket:02}_die_{die:02}");
    let mut folder = tree.folder(&path, Device::Cpu(socket));
    lay_out_range(&mut folder, uncore, whole);
    if uncore.clusters.is_none() {
        folder.sensor("current_freq_khz", Register::Uncore(whole, UncoreFile::Current));
        return;
    }
    for (cluster, first) in whole.all().enumerate() {
        let domains = Domains { socket, first, count: 1 };
        let register = |file| Register::Uncore(domains, file);
        let mut folder = tree.folder(&format!("{root}/uncore{first:02}"), Device::Cpu(socket));
        lay_out_range(&mut folder, uncore, domains);
        folder
            .sensor("current_freq_khz", register(UncoreFile::Current))
            .fixed("package_id", socket)
            .fixed("domain_id", die)
            .fixed("fabric_cluster_id", cluster);
        if uncore.has_elc {
            folder
                .setting("elc_floor_freq_khz", register(UncoreFile::Floor))
                .setting("elc_low_threshold_percent", register(UncoreFile::LowThreshold))
                .setting("elc_high_threshold_percent", register(UncoreFile::HighThreshold))
                .setting("elc_high_threshold_enable", register(UncoreFile::HighThresholdEnabled));
        }
    }
}

fn lay_out_range(folder: &mut Folder<'_>, uncore: &Uncore, domains: Domains) {
    folder
        .fixed("initial_min_freq_khz", uncore.min_khz)
        .fixed("initial_max_freq_khz", uncore.max_khz)
        .setting("min_freq_khz", Register::Uncore(domains, UncoreFile::Min))
        .setting("max_freq_khz", Register::Uncore(domains, UncoreFile::Max));
}

impl Drivers {
    pub(crate) fn show_uncore(&self, domains: Domains, file: UncoreFile) -> Value {
        let read = |file| {
            self.settings.uncore[domains.all()].iter().copied().map(move |mut it| *it.field(file))
        };
        let highest = read(file).max().unwrap_or(0);
        let lowest = read(UncoreFile::Min).min().unwrap_or(0);
        match file {
            UncoreFile::Min => lowest,
            UncoreFile::Current => {
                let steps = f64::from(highest.saturating_sub(lowest) / STEP_KHZ);
                let load = self.sensors.packages[domains.socket].utilization.clamp(0.0, 1.0);
                (lowest + (steps * load).round() as u32 * STEP_KHZ).min(highest)
            }
            _ => highest,
        }
        .into()
    }

    pub(crate) fn store_uncore(
        &mut self,
        domains: Domains,
        file: UncoreFile,
        text: &str,
    ) -> Result<Outcome, Refusal> {
        let uncore = self.blueprint.devices.uncore.ok_or(Errno::NoDevice)?;
        let asked = match file {
            UncoreFile::LowThreshold | UncoreFile::HighThreshold => text::within(text, 0..=100)?,
            UncoreFile::HighThresholdEnabled => text::switch(text)?.into(),
            _ => text::within(text, STEP_KHZ..=(HIGHEST_RATIO + 1) * STEP_KHZ - 1)?,
        };
        let is_clock = matches!(file, UncoreFile::Min | UncoreFile::Max | UncoreFile::Floor);
        let cut = if is_clock { asked - asked % STEP_KHZ } else { asked };
        let kept = if is_clock { cut.clamp(uncore.min_khz, uncore.max_khz) } else { cut };
        self.settings.uncore[domains.all()].iter_mut().for_each(|it| *it.field(file) = kept);
        Ok(Outcome::of(asked, cut, kept))
    }
}
