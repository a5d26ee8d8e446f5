//! Initialisation, versions and device handles.

use std::env;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use kwatt_gpufiles::Node;
use kwatt_gpufiles::nvidia::{Driver, Gpu, Slot};

use crate::code::{Failure, Result};
use crate::pointers::{Place, own_path};

/// A process is on one node, and that node's GPUs do not change.
static DRIVER: OnceLock<Driver> = OnceLock::new();
/// The calls of `nvmlInit` that have not been shut down.
static USERS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn driver() -> Result<&'static Driver> {
    DRIVER.get().filter(|_| USERS.load(SeqCst) > 0).ok_or(Failure::Uninitialized)
}

/// For the few calls that need no `nvmlInit`.
fn any_driver() -> Result<&'static Driver> {
    if let Some(driver) = DRIVER.get() {
        return Ok(driver);
    }
    let node = Node::find(own_path().as_deref(), |name| env::var_os(name));
    let driver = Driver::of(&node).ok_or(Failure::DriverNotLoaded)?;
    Ok(DRIVER.get_or_init(|| driver))
}

fn initialize() -> Result {
    any_driver()?;
    USERS.fetch_add(1, SeqCst);
    Ok(())
}

/// `nvmlDevice_t`. It is compared with the driver's slots, and never followed.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Device(*const Slot);

impl Device {
    /// Fails if the GPU is lost.
    pub(crate) fn of(slot: &'static Slot) -> Result<Self> {
        slot.open()?;
        Ok(Self(slot))
    }

    /// Fails if the GPU is lost.
    pub(crate) fn gpu(self) -> Result<Gpu<'static>> {
        let slot = driver()?.slots.iter().find(|slot| self.0 == *slot);
        Ok(slot.ok_or(Failure::InvalidArgument)?.open()?)
    }
}

export! {
    fn nvmlInit | nvmlInit_v2() {
        initialize()
    }

    fn nvmlInitWithFlags(_flags: u32) {
        initialize()
    }

    fn nvmlShutdown() {
        let before = USERS.try_update(SeqCst, SeqCst, |users| users.checked_sub(1));
        before.map(drop).map_err(|_| Failure::Uninitialized)
    }

    fn nvmlSystemGetDriverVersion(version: Place<u8>, length: u32) {
        version.set_text(length, &driver()?.version)
    }

    fn nvmlSystemGetNVMLVersion(version: Place<u8>, length: u32) {
        version.set_text(length, &any_driver()?.nvml_version()?)
    }

    fn nvmlSystemGetCudaDriverVersion | nvmlSystemGetCudaDriverVersion_v2(version: Place<u32>) {
        let (major, minor) = any_driver()?.cuda?;
        version.set(major * 1000 + minor * 10)
    }
}
