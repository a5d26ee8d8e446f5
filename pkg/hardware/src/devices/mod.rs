//! What a profile's node shows in its files: the devices that an emulation of its drivers needs.
//!
//! Whole numbers are in the unit of the kernel's file, which their names end in. All is checked:
//! ranges are in order, and a name that becomes a file's name is safe as one.

mod amd;
mod cpu;
mod cpufreq;
mod digest;
mod fields;
mod governor;
mod gpus;
mod nvidia;
mod powercap;
mod uncore;

use kwatt_formats::InputError;
use kwatt_model::Watts;
use kwatt_physics::Hardware;

pub use amd::{Amd, Choice, Dpm, Level, PinnedClocks, Rejection};
pub use cpu::{Cpu, Numbering, Place};
pub use cpufreq::{BoostScope, Cpufreq, Family, Request, megahertz};
pub use governor::{Epp, Governor, Tunable};
pub use gpus::{Board, Gpus, Intel, Pci, Prerequisite, Tool};
pub use nvidia::{Clocks, Nvidia, NvidiaField};
pub use powercap::{Constraint, ControlType, Domain, Repeat, Term, Zone};
pub use uncore::Uncore;

use crate::spec::PersistenceMode;
use crate::yaml::Field;

/// Their buses lie below those of the GPUs.
const MOST_PCI_DEVICES: usize = 14;

/// The devices of one node.
#[derive(Debug, Clone, PartialEq)]
pub struct Devices {
    /// The profile's name.
    pub profile: String,
    /// `sha256:` and the hash of the profile's figures.
    pub digest: String,
    /// What the processors are.
    pub cpu: Cpu,
    /// RAPL.
    pub powercap: Vec<ControlType>,
    /// Frequency scaling.
    pub cpufreq: Option<Cpufreq>,
    /// The scaling of what lies between the cores.
    pub uncore: Option<Uncore>,
    /// AMD's power limit for each socket.
    pub hsmp: Option<Hsmp>,
    /// PCI devices other than the GPUs.
    pub pci: Vec<Pci>,
    /// The GPUs, which are all alike.
    pub gpus: Option<Gpus>,
    /// The draw of one socket's memory.
    pub dram: Watts,
    /// The draw of the rest of the platform.
    pub other: Watts,
    /// The cores' share of a package's power.
    pub core_fraction: f64,
    /// Whether a long-term limit takes hold over its time window, and not over a fixed time.
    pub window_sets_settling: bool,
}

/// The limit of one socket, through AMD's Host System Management Port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hsmp {
    /// At power-on.
    pub default_uw: u64,
    /// The highest.
    pub max_uw: u64,
}

impl Devices {
    /// Reads a merged profile, from which `hardware` has been read.
    pub(crate) fn read(root: &Field<'_>, hardware: &Hardware) -> Result<Self, InputError> {
        let (physics, pci) = (root.get("physics"), root.get("pci").items()?);
        if pci.len() > MOST_PCI_DEVICES {
            return Err(root.get("pci").error(format_args!("has over {MOST_PCI_DEVICES} devices")));
        }
        let cpufreq = root.get("cpufreq").section(|field| Cpufreq::read(field, &hardware.cpu))?;
        let control_types = root.get("powercap.controlTypes");
        let figure = |keys| physics.get(keys).figure().map(Option::unwrap_or_default);
        Ok(Self {
            profile: root.get("name").text()?.to_owned(),
            digest: digest::of(root),
            cpu: Cpu::read(&root.get("cpu"), cpufreq.as_ref(), hardware.cpu.max_mhz)?,
            powercap: control_types.distinct("name", ControlType::read)?,
            cpufreq,
            uncore: root.get("cpufreq.uncore").section(Uncore::read)?,
            hsmp: root.get("hsmp").section(Hsmp::read)?,
            pci: pci.iter().map(|device| Pci::read(device, 0)).collect::<Result<_, _>>()?,
            gpus: root.get("gpus").section(|gpus| Gpus::read(gpus, &hardware.gpu))?,
            dram: Watts(figure("dram.wattsPerSocket")?),
            other: Watts(figure("platform.otherW")?),
            core_fraction: figure("cpu.coreFraction")?,
            window_sets_settling: ["", "timeWindow"]
                .contains(&physics.get("rapl.settleTau").text()?),
        })
    }

    /// These devices, with NVIDIA's driver started in another `mode`.
    pub(crate) fn with_persistence(&self, mode: PersistenceMode) -> Self {
        let mut devices = self.clone();
        if let Some(Gpus { board: Board::Nvidia(nvidia), .. }) = &mut devices.gpus {
            nvidia.is_persistent = mode == PersistenceMode::Enabled;
        }
        devices
    }
}

impl Hsmp {
    fn read(hsmp: &Field<'_>) -> Result<Self, InputError> {
        let (default, max) = (hsmp.get("capDefaultUW"), hsmp.get("capMaxUW"));
        let stated = |field: &Field<'_>| field.whole().map(|uw| uw.filter(|uw: &u64| *uw > 0));
        let max_uw = stated(&max)?.or(stated(&default)?).ok_or_else(|| max.refuse("a limit"))?;
        let default_uw = stated(&default)?.unwrap_or(max_uw);
        default.must(default_uw <= max_uw, "at most capMaxUW")?;
        Ok(Self { default_uw, max_uw })
    }
}
