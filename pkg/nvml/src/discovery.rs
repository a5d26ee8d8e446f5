//! Finding GPUs, and telling what they are.

use kwatt_gpufiles::nvidia::{Gpu, PciAddress, Slot};

use crate::code::{Failure, Result};
use crate::pointers::{Place, Text};
use crate::session::{Device, driver};

const BRAND_NVIDIA: u32 = 14;
const COMPUTE_MODE_DEFAULT: u32 = 0;
const MIG_DISABLED: u32 = 0;
const MAX_MIG_DEVICES: u32 = 7;

/// All that the first two versions of `nvmlPciInfo_t` define. Old callers have room for no more.
#[derive(Clone, Copy)]
#[repr(C)]
struct OldPciInfo {
    short_bus_id: [u8; 16],
    domain: u32,
    bus: u32,
    device: u32,
    device_id: u32,
    subsystem_id: u32,
}

/// `nvmlPciInfo_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct PciInfo {
    old: OldPciInfo,
    bus_id: [u8; 32],
}

fn pci_info(gpu: &Gpu) -> Result<PciInfo> {
    let address @ PciAddress { domain, bus, device } = gpu.slot.address()?;
    let short_bus_id = terminated(&address.short());
    let old =
        OldPciInfo { short_bus_id, domain, bus, device, device_id: gpu.pci_id()?, subsystem_id: 0 };
    Ok(PciInfo { old, bus_id: terminated(&address.long()) })
}

fn terminated<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    bytes[..N - 1].iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
    bytes
}

fn architecture_code(name: &str) -> u32 {
    match name {
        "kepler" => 2,
        "maxwell" => 3,
        "pascal" => 4,
        "volta" => 5,
        "turing" => 6,
        "ampere" => 7,
        "ada" | "ada-lovelace" => 8,
        "hopper" => 9,
        "blackwell" => 10,
        "rubin" => 13,
        _ => u32::MAX,
    }
}

fn find(slots: &'static [Slot], is_wanted: impl Fn(&Slot) -> bool) -> Result<Device> {
    Device::of(slots.iter().find(|slot| is_wanted(slot)).ok_or(Failure::NotFound)?)
}

fn mig_capable(device: Device) -> Result {
    if device.gpu()?.is_mig_capable()? { Ok(()) } else { Err(Failure::NotSupported) }
}

export! {
    fn nvmlDeviceGetCount | nvmlDeviceGetCount_v2(count: Place<u32>) {
        count.set(driver()?.slots.len() as u32)
    }

    fn nvmlDeviceGetHandleByIndex
        | nvmlDeviceGetHandleByIndex_v2(index: u32, device: Place<Device>)
    {
        let slot = driver()?.slots.get(index as usize).ok_or(Failure::InvalidArgument)?;
        device.set(Device::of(slot)?)
    }

    fn nvmlDeviceGetHandleByUUID(uuid: Text, device: Place<Device>) {
        let (driver, uuid) = (driver()?, uuid.get()?);
        device.set(find(&driver.slots, |slot| slot.has_uuid(uuid))?)
    }

    fn nvmlDeviceGetHandleByPciBusId
        | nvmlDeviceGetHandleByPciBusId_v2(id: Text, device: Place<Device>)
    {
        let driver = driver()?;
        let address = PciAddress::parse(id.get()?).ok_or(Failure::InvalidArgument)?;
        device.set(find(&driver.slots, |slot| slot.address() == Ok(address))?)
    }

    fn nvmlDeviceGetIndex | nvmlDeviceGetMinorNumber(device: Device, index: Place<u32>) {
        index.set(device.gpu()?.slot.index)
    }

    fn nvmlDeviceGetName(device: Device, name: Place<u8>, length: u32) {
        name.set_text(length, &device.gpu()?.name()?)
    }

    fn nvmlDeviceGetUUID(device: Device, uuid: Place<u8>, length: u32) {
        uuid.set_text(length, &device.gpu()?.slot.uuid()?)
    }

    fn nvmlDeviceGetPciInfo | nvmlDeviceGetPciInfo_v2(device: Device, info: Place<OldPciInfo>) {
        info.set(pci_info(&device.gpu()?)?.old)
    }

    fn nvmlDeviceGetPciInfo_v3(device: Device, info: Place<PciInfo>) {
        info.set(pci_info(&device.gpu()?)?)
    }

    fn nvmlDeviceGetArchitecture(device: Device, architecture: Place<u32>) {
        architecture.set(architecture_code(&device.gpu()?.architecture()?))
    }

    fn nvmlDeviceGetCudaComputeCapability(device: Device, major: Place<u32>, minor: Place<u32>) {
        let capability = device.gpu()?.compute_capability()?;
        major.set(capability.0)?;
        minor.set(capability.1)
    }

    fn nvmlDeviceGetBrand(device: Device, brand: Place<u32>) {
        device.gpu()?;
        brand.set(BRAND_NVIDIA)
    }

    fn nvmlDeviceGetComputeMode(device: Device, mode: Place<u32>) {
        device.gpu()?;
        mode.set(COMPUTE_MODE_DEFAULT)
    }

    fn nvmlDeviceGetMigMode(device: Device, current: Place<u32>, pending: Place<u32>) {
        mig_capable(device)?;
        current.set(MIG_DISABLED)?;
        pending.set(MIG_DISABLED)
    }

    fn nvmlDeviceGetMaxMigDeviceCount(device: Device, count: Place<u32>) {
        count.set(if device.gpu()?.is_mig_capable()? { MAX_MIG_DEVICES } else { 0 })
    }

    fn nvmlDeviceGetMigDeviceHandleByIndex(device: Device, index: u32, _instance: Place<Device>) {
        mig_capable(device)?;
        Err(if index < MAX_MIG_DEVICES { Failure::NotFound } else { Failure::InvalidArgument })
    }

    fn nvmlDeviceIsMigDeviceHandle(device: Device, is_instance: Place<u32>) {
        device.gpu()?;
        is_instance.set(false.into())
    }
}
