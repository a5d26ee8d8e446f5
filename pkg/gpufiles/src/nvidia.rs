//! NVIDIA's driver and GPUs: the files under `state/nvml`.

mod clocks;
mod identity;
mod power;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

pub use clocks::{Clock, ClockEvent, ClockPair};
pub use identity::PciAddress;

use crate::file::{self, Status};
use crate::{Error, Node, Result};

/// The driver of a node that has NVIDIA GPUs.
#[derive(Debug)]
pub struct Driver {
    /// Such as `590.48.01`.
    pub version: String,
    /// The newest CUDA that it runs, as major and minor.
    pub cuda: Result<(u32, u32)>,
    /// By index. A lost GPU keeps its place.
    pub slots: Vec<Slot>,
}

impl Driver {
    /// Nothing if the node has no such driver.
    pub fn of(node: &Node) -> Option<Self> {
        let folder = node.state.join("nvml");
        let slots = (0..).zip(file::numbered(&folder, "gpu"));
        Some(Self {
            version: file::read(&folder.join("driver_version")).ok()?,
            cuda: file::read_with(&folder.join("cuda_version"), |text| pair(text, '.')),
            slots: slots
                .map(|(index, folder)| Slot { index, folder, is_privileged: node.is_privileged })
                .collect(),
        })
    }

    /// The version of NVML, which is CUDA's major version and then the driver's.
    pub fn nvml_version(&self) -> Result<String> {
        Ok(format!("{}.{}", self.cuda?.0, self.version))
    }
}

/// Where a GPU is, or was before it was lost.
#[derive(Debug)]
pub struct Slot {
    /// Its place on the node.
    pub index: u32,
    folder: PathBuf,
    is_privileged: bool,
}

impl Slot {
    /// Fails if the GPU is lost.
    pub fn open(&self) -> Result<Gpu<'_>> {
        Ok(Gpu { slot: self, status: Status::of(&self.folder)?, texts: RefCell::default() })
    }
}

/// A GPU at one moment. It reads each file once, so open it anew for new readings.
#[derive(Debug)]
pub struct Gpu<'a> {
    /// Where it is.
    pub slot: &'a Slot,
    status: Status,
    texts: RefCell<BTreeMap<&'static str, String>>,
}

/// A GPU's own memory.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    /// All of it.
    pub total_mib: u64,
    /// What jobs hold.
    pub used_mib: u64,
    /// The rest.
    pub free_mib: u64,
}

/// A temperature that a GPU reports.
#[derive(Debug, Clone, Copy)]
pub enum Temperature {
    /// That of the die.
    Current,
    /// Where it lowers its clocks.
    Slowdown,
    /// Where it turns off.
    Shutdown,
}

impl Gpu<'_> {
    /// The share of time in which it computed.
    pub fn utilization_percent(&self) -> Result<u32> {
        self.read("utilization_gpu_pct")
    }

    /// The share of time in which its memory was read or written.
    pub fn memory_utilization_percent(&self) -> Result<u32> {
        self.read("utilization_memory_pct")
    }

    /// How full its memory is.
    pub fn memory(&self) -> Result<Memory> {
        let (total_mib, used_mib) = (self.read("memory_total_mib")?, self.read("memory_used_mib")?);
        Ok(Memory { total_mib, used_mib, free_mib: total_mib.saturating_sub(used_mib) })
    }

    /// In whole degrees.
    pub fn celsius(&self, temperature: Temperature) -> Result<u32> {
        let degrees: f64 = self.read(match temperature {
            Temperature::Current => "temperature_c",
            Temperature::Slowdown => "temperature_slowdown_c",
            Temperature::Shutdown => "temperature_shutdown_c",
        })?;
        Ok(degrees.round() as u32)
    }

    /// Whether the driver stays loaded, and so keeps the settings, while the GPU is idle.
    pub fn is_persistent(&self) -> Result<bool> {
        self.read_with("persistence_mode", |text| match text {
            "Enabled" => Some(true),
            "Disabled" => Some(false),
            _ => None,
        })
    }

    /// Turns persistence mode on or off.
    pub fn set_persistent(&self, is_on: bool) -> Result<()> {
        self.write("persistence_mode", if is_on { "Enabled" } else { "Disabled" })
    }

    fn read<T: FromStr>(&self, name: &'static str) -> Result<T> {
        self.read_with(name, |text| text.parse().ok())
    }

    fn read_with<T>(&self, name: &'static str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        if let Some(value) = self.texts.borrow().get(name).and_then(|text| parse(text)) {
            return Ok(value);
        }
        file::read_with(&self.slot.folder.join(name), |text| {
            self.texts.borrow_mut().insert(name, text.into());
            parse(text)
        })
    }

    /// A plain file takes any text, so what the driver would refuse is refused here.
    fn write(&self, name: &'static str, value: &str) -> Result<()> {
        match self.read::<String>(name) {
            Err(error @ (Error::Lost | Error::Unsupported)) => return Err(error),
            _ if !self.slot.is_privileged => return Err(Error::Denied),
            _ => self.texts.borrow_mut().remove(name),
        };
        file::write(&self.slot.folder.join(name), value)
    }
}

fn pair(text: &str, separator: char) -> Option<(u32, u32)> {
    let (first, second) = text.split_once(separator)?;
    Some((first.parse().ok()?, second.parse().ok()?))
}

fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}
