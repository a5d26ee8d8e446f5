//! What the GPUs of all vendors have.

use kwatt_formats::InputError;
use kwatt_model::{Span, Watts};
use kwatt_physics::GpuModel;
use serde::Serialize;

use super::{Amd, Nvidia};
use crate::vendor::Vendor;
use crate::yaml::Field;

const VGA_CLASS: u32 = 0x03_00_00;

/// The GPUs of one node.
#[derive(Debug, Clone, PartialEq)]
pub struct Gpus {
    /// At least 1.
    pub count: u32,
    /// The product's name.
    pub product: String,
    /// What each is on the bus.
    pub pci: Pci,
    /// The lowest power limit.
    pub min: Watts,
    /// The limit to which a reset goes back.
    pub default: Watts,
    /// The limit at power-on.
    pub initial: Watts,
    /// The highest power limit.
    pub max: Watts,
    /// The memory of each; 0 if it is not known.
    pub memory_mib: u64,
    /// The time over which the reported power is averaged.
    pub window: Span,
    /// The vendor's programs that are installed.
    pub tools: Vec<Tool>,
    /// What only this vendor has.
    pub board: Board,
}

/// A GPU as its vendor's driver sees it.
#[derive(Debug, Clone, PartialEq)]
pub enum Board {
    /// Reached through NVML.
    Nvidia(Box<Nvidia>),
    /// Reached through amdgpu's files.
    Amd(Box<Amd>),
    /// Reached through hwmon.
    Intel(Intel),
}

/// An Intel GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Intel {
    /// Whether its driver is `xe`, and not `i915`.
    pub is_xe: bool,
    /// A limit's step is a watt, halved this often; at most 16.
    pub power_unit_shift: u32,
    /// The time over which the limit is averaged.
    pub interval_ms: u64,
}

/// A PCI device. An id that is not known is 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pci {
    /// Its class, subclass and interface.
    pub class: u32,
    /// Its maker's id.
    pub vendor: u32,
    /// Its own id.
    pub device: u32,
    /// Whether it is a DRM card, as a GPU always is.
    pub is_card: bool,
}

/// A vendor's program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tool {
    /// Such as `nvidia-smi`.
    pub name: String,
    /// Which release it imitates.
    pub variant: String,
    /// What it needs in order to start.
    pub requires: Vec<Prerequisite>,
}

/// A file that a tool needs, and how it fails without it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Prerequisite {
    /// Any one of these will do.
    pub paths: Vec<String>,
    /// Its exit status.
    pub exit: u8,
    /// Its complaint.
    pub stderr: String,
}

impl Gpus {
    pub(super) fn read(gpus: &Field<'_>, model: &GpuModel) -> Result<Self, InputError> {
        let vendor = gpus.get("vendor").parse(Vendor::parse)?.unwrap_or_default();
        let limit = |key| gpus.get("limits").get(key).figure().map(|watts| watts.map(Watts));
        let default = limit("defaultW")?.unwrap_or(model.cap.max);
        let pci = Pci::read(&gpus.get("pci"), hexadecimal(vendor.pci_id()))?;
        Ok(Self {
            count: gpus.get("count").required_whole()?,
            product: gpus.get("product").string()?,
            pci: Pci { is_card: true, ..pci },
            min: limit("minW")?.unwrap_or_default(),
            default,
            initial: limit("currentW")?.unwrap_or(default),
            max: model.cap.max,
            memory_mib: gpus.get("memoryMiB").whole::<u32>()?.map_or(0, u64::from),
            window: model.window,
            tools: gpus.get("tools").distinct("name", Tool::read)?,
            board: match vendor {
                Vendor::Nvidia => Board::Nvidia(Box::new(Nvidia::read(gpus)?)),
                Vendor::Amd => Board::Amd(Box::new(Amd::read(gpus)?)),
                Vendor::Intel => Board::Intel(Intel::read(&gpus.get("intel"))?),
            },
        })
    }

    /// The maker, as people call it.
    pub fn vendor(&self) -> &'static str {
        match self.board {
            Board::Nvidia(_) => "NVIDIA",
            Board::Amd(_) => "AMD",
            Board::Intel(_) => "Intel",
        }
    }
}

impl Intel {
    fn read(intel: &Field<'_>) -> Result<Self, InputError> {
        let shift = intel.get("powerUnitShift");
        let power_unit_shift = shift.whole()?.unwrap_or(3);
        shift.must(power_unit_shift <= 16, "at most 16")?;
        Ok(Self {
            is_xe: intel.get("driver").text()? == "xe",
            power_unit_shift,
            interval_ms: intel.get("maxIntervalMS").whole()?.unwrap_or(1_000),
        })
    }
}

impl Pci {
    pub(super) fn read(pci: &Field<'_>, implied_vendor: u32) -> Result<Self, InputError> {
        let digits = |key| pci.get(key).text().map(|text| text.trim_start_matches("0x"));
        let id = |key, implied| match digits(key)? {
            "" => Ok(implied),
            id => {
                pci.get(key).must(id.len() == 4, "4 hexadecimal digits").map(|()| hexadecimal(id))
            }
        };
        Ok(Self {
            class: match digits("class")? {
                "" => VGA_CLASS,
                class => hexadecimal(&format!("{class:0<6}")),
            },
            vendor: id("vendor", implied_vendor)?,
            device: id("device", 0)?,
            is_card: pci.get("drm").flag()?.unwrap_or(false),
        })
    }
}

/// The schema has checked the digits.
fn hexadecimal(digits: &str) -> u32 {
    u32::from_str_radix(digits, 16).unwrap_or_default()
}

impl Tool {
    fn read(tool: &Field<'_>) -> Result<Self, InputError> {
        let prerequisite = |field: &Field<'_>| {
            let paths = field.get("paths").each(Field::string)?;
            field.get("paths").must(!paths.is_empty(), "at least one path")?;
            let exit = field.get("exit").whole()?.unwrap_or(127);
            Ok(Prerequisite { paths, exit, stderr: field.get("stderr").string()? })
        };
        let name = tool.get("name");
        Ok(Self {
            name: name.file_name(name.text()?)?,
            variant: tool.get("variant").string()?,
            requires: tool.get("requires").each(prerequisite)?,
        })
    }
}
