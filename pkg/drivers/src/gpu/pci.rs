//! Devices on the PCI bus, and the DRM cards among them.

use kwatt_hardware::devices::{Board, Gpus, Pci};

use crate::Device;
use crate::builder::Builder;

const FIRST_BUS: usize = 0x02;
const FIRST_GPU_BUS: usize = 0x10;
/// Those of the display adapters on server boards, by vendor.
const DISPLAY_DRIVERS: [(u32, &str); 2] = [(0x1a03, "ast"), (0x102b, "mgag200")];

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

/// A device with the driver that is bound to it.
struct Function<'a> {
    address: Address,
    pci: &'a Pci,
    driver: Option<&'a str>,
}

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
        let known = DISPLAY_DRIVERS.iter().find(|(vendor, _)| pci.is_card && *vendor == pci.vendor);
        let function =
            Function { address: Address(bus), pci, driver: known.map(|(_, name)| *name) };
        function.lay_out(tree, Device::Host, cards);
        cards += usize::from(pci.is_card);
    }
    cards
}

impl Card {
    pub(super) fn path(self) -> String {
        Address::of_gpu(self.index).path()
    }

    pub(super) fn lay_out(self, tree: &mut Builder, gpus: &Gpus) {
        let driver = match gpus.board {
            Board::Nvidia(_) => "nvidia",
            Board::Amd(_) => "amdgpu",
            Board::Intel(intel) => super::intel::driver(intel),
        };
        let address = Address::of_gpu(self.index);
        let function = Function { address, pci: &gpus.pci, driver: Some(driver) };
        function.lay_out(tree, Device::Gpu(self.index), self.number);
    }
}

impl Function<'_> {
    fn lay_out(&self, tree: &mut Builder, owner: Device, card: usize) {
        let Pci { class, vendor, device, is_card } = *self.pci;
        let (name, path) = (self.address.name(), self.address.path());
        let bound = self.driver.map(|driver| format!("DRIVER={driver}\n")).unwrap_or_default();
        let ids = format!("PCI_CLASS={class:X}\nPCI_ID={vendor:04X}:{device:04X}");
        tree.folder(&path, owner)
            .fixed("vendor", format_args!("{vendor:#06x}"))
            .fixed("device", format_args!("{device:#06x}"))
            .fixed("class", format_args!("{class:#08x}"))
            .fixed("uevent", format_args!("{bound}{ids}\nPCI_SLOT_NAME={name}"));
        tree.link(&format!("sys/bus/pci/devices/{name}"), &path);
        if let Some(driver) = self.driver {
            let folder = format!("sys/bus/pci/drivers/{driver}");
            tree.folder(&folder, Device::Host);
            tree.link(&format!("{path}/driver"), &folder);
        }
        if is_card {
            let folder = format!("{path}/drm/card{card}");
            tree.link(&format!("{folder}/device"), &path);
            tree.link(&format!("sys/class/drm/card{card}"), &folder);
        }
    }
}
