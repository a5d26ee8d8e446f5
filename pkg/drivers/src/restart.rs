//! Going on after a restart: from what was saved, and from the text left in plain files.

use std::collections::BTreeMap;

use kwatt_tree::{Class, Errno, FileId, Files};
use serde::{Deserialize, Serialize};

use crate::blueprint::{Register, Slot};
use crate::cpu::cpufreq::DriverSettings;
use crate::cpu::policy::PolicySettings;
use crate::cpu::powercap::{ZoneFile, ZoneSettings};
use crate::cpu::uncore::UncoreSettings;
use crate::gpu::GpuFile;
use crate::gpu::dpm::DpmSettings;
use crate::gpu::nvidia::NvidiaSettings;
use crate::settings::Settings;
use crate::{Drivers, Refusal, text};

const VERSION: u32 = 1;
/// Far above any true total, and low enough for every counter's arithmetic.
const HIGHEST_TOTAL: f64 = 1e24;

/// What is stored does not belong to this node, or is damaged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    /// It was written by another release.
    #[error("its version is {0}, expected {VERSION}")]
    Version(u32),
    /// It has a setting of a device that the node lacks.
    #[error("it has {0} {1}, which the node lacks")]
    Device(&'static str, usize),
    /// Its totals are those of another node, or are no amounts.
    #[error("its totals are not {0} numbers from 0 up")]
    Totals(usize),
}

/// Declares [`Saved`] with one map for each of these lists of [`Settings`].
macro_rules! saved {
    ($($list:ident: $item:ty),* $(,)?) => {
        /// A node's totals, and those of its settings that differ from power-on.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub struct Saved {
            version: u32,
            cpufreq: DriverSettings,
            $(
                #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
                $list: BTreeMap<usize, $item>,
            )*
            totals: Vec<f64>,
        }

        impl Saved {
            fn new(now: &Settings, power_on: &Settings, totals: Vec<f64>) -> Self {
                Self {
                    version: VERSION,
                    cpufreq: now.cpufreq,
                    $($list: differences(&now.$list, &power_on.$list),)*
                    totals,
                }
            }

            fn over(&self, power_on: &Settings) -> Result<Settings, Misfit> {
                Ok(Settings {
                    cpufreq: self.cpufreq,
                    $($list: amended(&power_on.$list, &self.$list, stringify!($list))?,)*
                })
            }
        }
    };
}

saved! {
    control_types: bool,
    zones: ZoneSettings,
    tunables: u32,
    policies: PolicySettings,
    uncore: UncoreSettings,
    hsmp_uw: u64,
    gpu_limits_uw: u64,
    fast_limits_uw: u64,
    nvidia: NvidiaSettings,
    dpm: DpmSettings,
}

impl Drivers {
    /// All that a restart needs. Faults are not part of it.
    pub fn save(&self) -> Saved {
        Saved::new(&self.settings, &self.blueprint.power_on, self.totals.clone())
    }

    /// Takes the `saved` settings, and the totals as [`Drivers::set_totals`] does.
    pub fn restore(&mut self, saved: &Saved) -> Result<(), Misfit> {
        if saved.version != VERSION {
            return Err(Misfit::Version(saved.version));
        }
        let settings = saved.over(&self.blueprint.power_on)?;
        self.set_totals(&saved.totals)?;
        self.change_all(|drivers| drivers.settings = settings);
        Ok(())
    }

    /// Every number that only grows. All nodes of a blueprint have equally many.
    pub fn totals(&self) -> &[f64] {
        &self.totals
    }

    /// Goes on from these `totals`. One that is already higher stays.
    pub fn set_totals(&mut self, totals: &[f64]) -> Result<(), Misfit> {
        let is_amount = |total| (0.0..HIGHEST_TOTAL).contains(total);
        if totals.len() != self.totals.len() || !totals.iter().all(is_amount) {
            return Err(Misfit::Totals(self.totals.len()));
        }
        self.totals.iter_mut().zip(totals).for_each(|(own, stored)| *own = own.max(*stored));
        self.changes.note_observation(true);
        Ok(())
    }

    /// Lets a setting or a counter go on from the `text` that was left in its file. Call it after
    /// [`Drivers::restore`], in the order of the layout. It makes no event, and ignores other files.
    pub fn resume(&mut self, file: FileId, text: &str) -> Result<(), Errno> {
        let Slot::Live { register, .. } = *self.blueprint.slot(file) else { return Ok(()) };
        let mut shown = String::new();
        self.read(file, &mut shown)?;
        let resumed = match self.layout().class(file) {
            _ if shown == text => Ok(()),
            Some(Class::Counter) => self.resume_counter(register, text),
            Some(Class::Setting) => match register {
                Register::Gpu(_, GpuFile::Dpm(dpm)) => {
                    self.apply(file, dpm.write_for(text).as_bytes()).map(drop)
                }
                _ => self.apply(file, text.as_bytes()).map(drop),
            },
            _ => Ok(()),
        };
        resumed.map_err(Refusal::errno)
    }

    fn resume_counter(&mut self, register: Register, text: &str) -> Result<(), Refusal> {
        let count = || text::decimal::<u64>(text.trim());
        match register {
            Register::Stat => self.resume_stat(text)?,
            Register::Zone(zone, ZoneFile::Energy) => self.resume_zone(zone, count()?)?,
            Register::Gpu(gpu, GpuFile::Energy(unit)) => {
                let total = &mut self.totals[self.blueprint.totals.gpu_counters.start + gpu];
                // The middle of a step is safe from rounding.
                *total = total.max((count()? as f64 + 0.5) / unit.per_whole());
            }
            _ => {}
        }
        self.changes.note_observation(true);
        Ok(())
    }
}

fn differences<T: Copy + PartialEq>(now: &[T], power_on: &[T]) -> BTreeMap<usize, T> {
    let pairs = now.iter().zip(power_on).enumerate();
    pairs.filter(|(_, (now, then))| now != then).map(|(index, (now, _))| (index, *now)).collect()
}

fn amended<T: Copy>(
    power_on: &[T],
    differences: &BTreeMap<usize, T>,
    name: &'static str,
) -> Result<Vec<T>, Misfit> {
    let mut items = power_on.to_vec();
    for (&index, item) in differences {
        *items.get_mut(index).ok_or(Misfit::Device(name, index))? = *item;
    }
    Ok(items)
}
