//! Hardware that is made to fail.

use std::iter;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Device, Drivers};

/// A way to fail. It lasts until it is cleared, or until a restart.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FaultKind")]
pub enum Fault {
    /// A GPU has fallen off the bus: it does no work, and its driver's files fail.
    GpuLost,
    /// An energy counter stands still. Once cleared, it goes on from where it stood.
    CounterStuck,
    /// The firmware refuses to change a power limit.
    LimitLocked,
    /// The node's fans have stopped.
    CoolingFailed,
}

/// The node has no such device, or that cannot fail in this way.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("on this node, {} applies to {}", fault.name(), listed(candidates))]
pub struct Inapplicable {
    fault: Fault,
    candidates: Vec<Device>,
}

impl Fault {
    /// Its word in the API.
    pub const fn name(self) -> &'static str {
        match self {
            Self::GpuLost => "gpu-lost",
            Self::CounterStuck => "counter-stuck",
            Self::LimitLocked => "limit-locked",
            Self::CoolingFailed => "cooling-failed",
        }
    }
}

impl Drivers {
    /// Makes `device` fail, or without one, every device that can fail in this way.
    pub fn set_fault(&mut self, fault: Fault, device: Option<Device>) -> Result<(), Inapplicable> {
        let sockets = 0..self.sensors.packages.len();
        let devices = iter::once(Device::Host)
            .chain(sockets.clone().map(Device::Cpu))
            .chain(sockets.map(Device::Memory))
            .chain((0..self.sensors.gpus.len()).map(Device::Gpu));
        let candidates: Vec<_> = devices.filter(|device| self.can_have(fault, *device)).collect();
        let chosen = candidates.iter().filter(|candidate| device.is_none_or(|d| d == **candidate));
        let faults: Vec<_> = chosen.map(|device| (fault, *device)).collect();
        if faults.is_empty() {
            return Err(Inapplicable { fault, candidates });
        }
        self.change_all(|drivers| drivers.faults.extend(faults));
        Ok(())
    }

    /// Mends everything.
    pub fn clear_faults(&mut self) {
        self.change_all(|drivers| drivers.faults.clear());
    }

    /// What has failed.
    pub fn faults(&self) -> impl Iterator<Item = (Fault, Device)> + '_ {
        self.faults.iter().copied()
    }

    pub(crate) fn has(&self, fault: Fault, device: Device) -> bool {
        self.faults.contains(&(fault, device))
    }

    fn can_have(&self, fault: Fault, device: Device) -> bool {
        let devices = &self.blueprint.devices;
        let mut zones = self.blueprint.zones.iter().filter(|zone| zone.device == device);
        match (fault, device) {
            (Fault::CoolingFailed, _) => device == Device::Host,
            (Fault::GpuLost | Fault::LimitLocked, Device::Gpu(_)) => true,
            (Fault::GpuLost, _) => false,
            // amdgpu has no file that counts energy, but the exporters show the board's counter.
            (Fault::CounterStuck, Device::Gpu(_)) => true,
            (Fault::CounterStuck, _) => zones.next().is_some(),
            (Fault::LimitLocked, Device::Cpu(_)) if devices.hsmp.is_some() => true,
            (Fault::LimitLocked, _) => zones.any(|zone| zone.is_writable()),
        }
    }
}

fn listed(devices: &[Device]) -> String {
    match devices {
        [] => "no device".to_owned(),
        _ => devices.iter().map(Device::to_string).collect::<Vec<_>>().join(", "),
    }
}
