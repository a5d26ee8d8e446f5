//! Initialisation, versions and device handles.

use std::env;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kwatt_gpufiles::Node;
use kwatt_gpufiles::nvidia::{Driver, Gpu};

use crate::code::{Failure, Result};
use crate::pointers::{Place, own_path};

/// One entry for each `nvmlInit` that has not been shut down, all with the same driver.
static USERS: Mutex<Vec<Arc<Driver>>> = Mutex::new(Vec::new());

fn users() -> MutexGuard<'static, Vec<Arc<Driver>>> {
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn driver() -> Result<Arc<Driver>> {
    users().last().cloned().ok_or(Failure::Uninitialized)
}

fn load_driver() -> Result<Arc<Driver>> {
    let node = Node::find(own_path().as_deref(), |name| env::var_os(name));
    Driver::of(&node).map(Arc::new).ok_or(Failure::DriverNotLoaded)
}

/// For the few calls that need no `nvmlInit`.
fn any_driver() -> Result<Arc<Driver>> {
    driver().or_else(|_| load_driver())
}

fn initialize() -> Result {
    let driver = any_driver()?;
    users().push(driver);
    Ok(())
}

/// Handles are addresses in here, since Go's runtime stops at a pointer that is a small number.
static SLOTS: [u64; 256] = [0; 256];

/// `nvmlDevice_t`. It is compared, and never followed.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Device(*const u64);

impl Device {
    pub(crate) fn of(gpu: &Gpu) -> Result<Self> {
        gpu.status()?;
        SLOTS.get(gpu.index as usize).map(|slot| Self(slot)).ok_or(Failure::Unknown)
    }

    /// Fails if the GPU is lost.
    pub(crate) fn gpu(self) -> Result<Gpu> {
        let driver = driver()?;
        let mut slots = SLOTS.iter().zip(&driver.gpus);
        let (_, gpu) = slots.find(|(slot, _)| self.0 == *slot).ok_or(Failure::InvalidArgument)?;
        gpu.status()?;
        Ok(gpu.clone())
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
        users().pop().map(drop).ok_or(Failure::Uninitialized)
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
