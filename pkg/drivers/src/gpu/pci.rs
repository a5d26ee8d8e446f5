//! Devices on the PCI bus, and the DRM cards among them.

use kwatt_hardware::devices::{Board, Gpus, Pci};

use crate::Device;
use crate::builder::Builder;

const FIRST_BUS: usize = 0x02;
const FIRST_GPU_BUS: usize = 0x10;

/// Where a GPU appears.
#[derive(Debug, Clone, Copy)]
pub(super) struct Card {
    pub(super) index: usize,
    /// Among the DRM cards.
    pub(super) number: usize,
    pub(super) hwmon: usize,
}

/// A device that has a bus to itself. Buses beyond the 256th are in further domains.
#[derive(Debug, Clone, Copy)]
pub(super) struct Address(usize);

impl Address {
    pub(super) fn of_gpu(index: usize) -> Self {
        Self(FIRST_GPU_BUS + index)
    }

    /// As the kernel writes it.
    pub(super) fn name(self) -> String {
        format!("{:04x}:{:02x}:00.0", self.0 >> 8, self.0 & 0xff)
    }

    /// As NVML writes it.
    pub(super) fn nvml_name(self) -> String {
        format!("0000{}", self.name().to_uppercase())
    }

    pub(super) fn path(self) -> String {
        let name = self.name();
        format!("sys/devices/pci{}/{name}", name.trim_end_matches(":00.0"))
    }
}

/// Adds the devices that are no GPUs, and gives the number of cards among them.
pub(super) fn lay_out_others(tree: &mut Builder, devices: &[Pci]) -> usize {
    tree.folder("sys/bus/pci/devices", Device::Host);
    let mut cards = 0;
    for (bus, pci) in (FIRST_BUS..).zip(devices) {
        lay_out(tree, Address(bus), pci, Device::Host, cards);
        cards += usize::from(pci.is_card);
    }
    cards
}

impl Card {
    pub(super) fn path(self) -> String {
        Address::of_gpu(self.index).path()
    }

    pub(super) fn lay_out(self, tree: &mut Builder, gpus: &Gpus) {
        let (address, Pci { class, vendor, device, .. }) = (Address::of_gpu(self.index), gpus.pci);
        lay_out(tree, address, &gpus.pci, Device::Gpu(self.index), self.number);
        let driver = match gpus.board {
            Board::Nvidia(_) => "nvidia",
            Board::Amd(_) => "amdgpu",
            Board::Intel(intel) => super::intel::driver(intel),
        };
        let (name, path) = (address.name(), address.path());
        let uevent = format!(
            "DRIVER={driver}\nPCI_CLASS={class:X}\nPCI_ID={vendor:04X}:{device:04X}\nPCI_SLOT_NAME={name}"
        );
        tree.folder(&path, Device::Gpu(self.index)).fixed("uevent", uevent);
        let driver = format!("sys/bus/pci/drivers/{driver}");
        tree.folder(&driver, Device::Host);
        tree.link(&format!("{path}/driver"), &driver);
    }
}

fn lay_out(tree: &mut Builder, address: Address, pci: &Pci, device: Device, card: usize) {
    let path = address.path();
    tree.folder(&path, device)
        .fixed("vendor", format_args!("{:#06x}", pci.vendor))
        .fixed("device", format_args!("{:#06x}", pci.device))
        .fixed("class", format_args!("{:#08x}", pci.class));
    tree.link(&format!("sys/bus/pci/devices/{}", address.name()), &path);
    if pci.is_card {
        let folder = format!("{path}/drm/card{card}");
        tree.link(&format!("{folder}/device"), &path);
        tree.link(&format!("sys/class/drm/card{card}"), &folder);
    }
}
