//! What a GPU is, and where it sits.

use super::{Gpu, Slot, hexadecimal, pair};
use crate::{Result, file};

/// A place on the PCI bus.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PciAddress {
    /// The segment.
    pub domain: u32,
    /// The bus in it.
    pub bus: u32,
    /// The device on that.
    pub device: u32,
}

impl PciAddress {
    /// Reads `[domain:]bus:device[.0]`, in hexadecimal of any width.
    pub fn parse(text: &str) -> Option<Self> {
        let parts = text.strip_suffix(".0").unwrap_or(text).split(':');
        let numbers: Option<Vec<_>> =
            parts.map(|part| u32::from_str_radix(part, 16).ok()).collect();
        match numbers?[..] {
            [domain, bus, device] => Some(Self { domain, bus, device }),
            [bus, device] => Some(Self { domain: 0, bus, device }),
            _ => None,
        }
    }

    /// Such as `00000000:1A:00.0`.
    pub fn long(self) -> String {
        format!("{:08X}:{:02X}:{:02X}.0", self.domain, self.bus, self.device)
    }

    /// Such as `0000:1A:00.0`.
    pub fn short(self) -> String {
        format!("{:04X}:{:02X}:{:02X}.0", self.domain, self.bus, self.device)
    }
}

impl Slot {
    /// Known even when the GPU is lost.
    pub fn address(&self) -> Result<PciAddress> {
        file::read_with(&self.folder.join("pci_bus_id"), PciAddress::parse)
    }

    /// Known even when the GPU is lost.
    pub fn uuid(&self) -> Result<String> {
        file::read(&self.folder.join("uuid"))
    }

    /// In either case of letters.
    pub fn has_uuid(&self, uuid: &str) -> bool {
        self.uuid().is_ok_and(|own| own.eq_ignore_ascii_case(uuid))
    }
}

impl Gpu<'_> {
    /// The product.
    pub fn name(&self) -> Result<String> {
        self.read("name")
    }

    /// The device's id in the upper half, and the vendor's in the lower.
    pub fn pci_id(&self) -> Result<u32> {
        self.read_with("pci_device_id", |text| hexadecimal(text)?.try_into().ok())
    }

    /// Major and minor.
    pub fn compute_capability(&self) -> Result<(u32, u32)> {
        self.read_with("compute_capability", |text| pair(text, '.'))
    }

    /// In lower case, such as `hopper`.
    pub fn architecture(&self) -> Result<String> {
        // Profiles follow the node labeller, which counts Ada as Ampere. The driver does not.
        if self.compute_capability() == Ok((8, 9)) {
            return Ok("ada".into());
        }
        self.read_with("architecture", |text| Some(text.to_lowercase()))
    }

    /// Whether it is one of the data centre chips that can be split into instances.
    pub fn is_mig_capable(&self) -> Result<bool> {
        Ok(matches!(self.compute_capability()?, (8 | 9, 0) | (10, _)))
    }
}
