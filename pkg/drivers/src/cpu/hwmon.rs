//! The hwmon devices of the packages: HSMP's power limit, and a thermometer.

use kwatt_hardware::Devices;
use kwatt_tree::Errno;

use crate::blueprint::Register;
use crate::builder::{Builder, Hwmon};
use crate::text::{self, Value};
use crate::{Device, Drivers, Fault, Outcome, Refusal};

/// HSMP counts in milliwatts.
const STEP_UW: u64 = 1_000;
/// The PCI device of the first socket's data fabric.
const FIRST_NORTHBRIDGE: usize = 0x18;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SocketFile {
    Power,
    Cap,
    Temperature,
}

/// The number of the first GPU's hwmon. HSMP has those below, and the thermometers follow the GPUs.
pub(crate) fn first_for_gpus(devices: &Devices) -> usize {
    devices.hsmp.map_or(0, |_| devices.cpu.sockets as usize).max(2)
}

pub(crate) fn lay_out(tree: &mut Builder, devices: &Devices) {
    let first_free =
        first_for_gpus(devices) + devices.gpus.as_ref().map_or(0, |gpus| gpus.count as usize);
    for socket in 0..devices.cpu.sockets as usize {
        let (package, register) = (Device::Cpu(socket), |file| Register::Socket(socket, file));
        if let Some(hsmp) = devices.hsmp {
            let part = format!("socket{socket}");
            let hwmon = Hwmon { number: socket, name: "amd_hsmp_hwmon", part: Some(&part) };
            tree.hwmon("sys/devices/platform/amd_hsmp", hwmon, package)
                .sensor("power1_input", register(SocketFile::Power))
                .setting("power1_cap", register(SocketFile::Cap))
                .fixed("power1_cap_max", hsmp.max_uw);
        }
        let (parent, name, label) = match devices.cpu.vendor() {
            _ if devices.cpu.is_virtual => continue,
            "Intel" => {
                (format!("platform/coretemp.{socket}"), "coretemp", format!("Package id {socket}"))
            }
            "AMD" => {
                let slot = FIRST_NORTHBRIDGE + socket;
                (format!("pci0000:00/0000:00:{slot:02x}.3"), "k10temp", "Tctl".to_owned())
            }
            _ => continue,
        };
        let hwmon = Hwmon { number: first_free + socket, name, part: None };
        tree.hwmon(&format!("sys/devices/{parent}"), hwmon, package)
            .fixed("temp1_label", label)
            .sensor("temp1_input", register(SocketFile::Temperature));
    }
}

impl Drivers {
    pub(crate) fn show_socket(&self, socket: usize, file: SocketFile) -> Value {
        let reading = &self.sensors.packages[socket].reading;
        match file {
            SocketFile::Power => Value::rounded((reading.power.0 * 1e3).round() * 1e3),
            SocketFile::Cap => self.settings.hsmp_uw[socket].into(),
            SocketFile::Temperature => Value::rounded(reading.temperature.0.round() * 1e3),
        }
    }

    pub(crate) fn store_hsmp(&mut self, package: Device, text: &str) -> Result<Outcome, Refusal> {
        let hsmp = self.blueprint.devices.hsmp.ok_or(Errno::NoDevice)?;
        let asked: u64 = text::decimal(text)?;
        if self.has(Fault::LimitLocked, package) {
            return Err(Refusal::UNSUPPORTED);
        }
        let cut = asked - asked % STEP_UW;
        let kept = cut.min(hsmp.max_uw);
        self.settings.hsmp_uw[package.index()] = kept;
        Ok(Outcome::of(asked, cut, kept))
    }
}
