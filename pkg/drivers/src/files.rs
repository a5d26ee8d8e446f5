//! Reads and writes: from a file to the driver that it belongs to.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use kwatt_tree::{Class, Errno, FileId, Files, Layout};

use crate::blueprint::{Register, Slot};
use crate::cpu::hwmon::SocketFile;
use crate::cpu::powercap::ZoneFile;
use crate::event::excerpt;
use crate::text::{self, Value};
use crate::{Device, Drivers, Event, Outcome, Refusal};

type Shown = Result<Value, Errno>;

/// What [`Files::take_changed`] has yet to tell.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// Those that writes and faults have changed.
    files: Vec<FileId>,
    /// What each of the blueprint's sensors showed when it was last told. Empty before that.
    told: Vec<Option<Shown>>,
    sensors_may_differ: bool,
    time_has_passed: bool,
}

impl Changes {
    pub(crate) fn note_observation(&mut self, time_has_passed: bool) {
        self.sensors_may_differ = true;
        self.time_has_passed |= time_has_passed;
    }

    fn note(&mut self, file: FileId) {
        // Nobody may ever ask, so a file is kept only once.
        if let Err(place) = self.files.binary_search(&file) {
            self.files.insert(place, file);
        }
    }
}

impl Files for Drivers {
    fn layout(&self) -> &Arc<Layout> {
        &self.blueprint.layout
    }

    fn read(&self, file: FileId, text: &mut String) -> Result<(), Errno> {
        match self.blueprint.slot(file) {
            Slot::NoFile => return Err(Errno::Invalid),
            Slot::Text { text: fixed, .. } => text.push_str(fixed),
            Slot::Live { register, .. } => self.show(*register)?.append_to(text),
        }
        Ok(())
    }

    fn write(&mut self, file: FileId, bytes: &[u8]) -> Result<(), Errno> {
        let result = self.apply(file, bytes);
        self.report(file, result, excerpt(bytes));
        result.map(drop).map_err(Refusal::errno)
    }

    fn take_changed(&mut self, files: &mut Vec<FileId>) {
        files.append(&mut self.changes.files);
        if !mem::take(&mut self.changes.sensors_may_differ) {
            return;
        }
        let time_has_passed = mem::take(&mut self.changes.time_has_passed);
        let mut told = mem::take(&mut self.changes.told);
        told.resize(self.blueprint.sensors.len(), None);
        for (&file, told) in self.blueprint.sensors.iter().zip(&mut told) {
            let differs = match self.blueprint.slot(file) {
                // Too long to be made twice, and it follows the clock.
                Slot::Live { register: Register::Stat, .. } => time_has_passed,
                Slot::Live { register, .. } => told.replace(self.show(*register)) != *told,
                _ => false,
            };
            if differs {
                files.push(file);
            }
        }
        self.changes.told = told;
    }
}

impl Drivers {
    /// A write without its event.
    pub(crate) fn apply(&mut self, file: FileId, bytes: &[u8]) -> Result<Outcome, Refusal> {
        let (Slot::Live { register, group, .. }, Some(Class::Setting)) =
            (self.blueprint.slot(file), self.layout().class(file))
        else {
            return Err(Refusal::ReadOnly);
        };
        let (register, text) = (*register, text::written(bytes)?);
        let own = file.0 as usize;
        let group = if group.is_empty() { own..own + 1 } else { group.clone() };
        self.change(group, |drivers| drivers.store(register, text))
    }

    /// Makes a change of settings or faults that shows only in these `entries`, and in sensors.
    pub(crate) fn change<T>(
        &mut self,
        entries: Range<usize>,
        change: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let files = entries.map(|entry| FileId(entry as u32));
        let steady = files.filter_map(|file| {
            match (self.blueprint.slot(file), self.layout().class(file)?) {
                (Slot::Live { register, .. }, Class::Setting | Class::Fixed) => {
                    Some((file, *register, self.show(*register)))
                }
                _ => None,
            }
        });
        let before: Vec<_> = steady.collect();
        let result = change(self);
        for (file, register, shown) in before {
            if self.show(register) != shown {
                self.changes.note(file);
            }
        }
        (self.is_touched, self.changes.sensors_may_differ) = (true, true);
        result
    }

    /// The same, for a change that may show anywhere.
    pub(crate) fn change_all<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        self.change(0..self.blueprint.slots.len(), change)
    }

    /// Adds an event, with what the file now holds.
    pub(crate) fn report(
        &mut self,
        file: FileId,
        result: Result<Outcome, Refusal>,
        written: String,
    ) {
        let (device, is_power_limit) = match self.blueprint.slot(file) {
            Slot::NoFile => return,
            Slot::Text { device, .. } => (*device, false),
            Slot::Live { device, register, .. } => (*device, register.is_power_limit()),
        };
        self.events.push(Event {
            device,
            file: self.blueprint.layout.entries[file.0 as usize].path.clone(),
            is_power_limit,
            result,
            written,
            effective: self.excerpt_of(file),
        });
    }

    /// The start of what a file holds, or nothing if it cannot be read.
    pub(crate) fn excerpt_of(&self, file: FileId) -> String {
        let mut text = String::new();
        self.read(file, &mut text).map(|()| excerpt(text.as_bytes())).unwrap_or_default()
    }

    fn show(&self, register: Register) -> Shown {
        Ok(match register {
            Register::Marker => self.blueprint.marker(&self.node).into(),
            Register::Stat => self.stat().into(),
            Register::ControlType(index) => self.settings.control_types[index].into(),
            Register::Zone(zone, file) => self.show_zone(zone, file),
            Register::Cpufreq(file) => self.show_cpufreq(file),
            Register::Policy(policy, file) => self.show_policy(policy, file)?,
            Register::Uncore(domains, file) => self.show_uncore(domains, file),
            Register::Socket(socket, file) => self.show_socket(socket, file),
            Register::Gpu(gpu, file) => self.gpu(gpu)?.show(file)?,
        })
    }

    fn store(&mut self, register: Register, text: &str) -> Result<Outcome, Refusal> {
        match register {
            Register::Marker | Register::Stat => Err(Refusal::ReadOnly),
            Register::ControlType(index) => self.store_control_type(index, text),
            Register::Zone(zone, file) => self.store_zone(zone, file, text),
            Register::Cpufreq(file) => self.store_cpufreq(file, text),
            Register::Policy(policy, file) => self.store_policy(policy, file, text),
            Register::Uncore(domains, file) => self.store_uncore(domains, file, text),
            Register::Socket(socket, _) => self.store_hsmp(Device::Cpu(socket), text),
            Register::Gpu(gpu, file) => self.store_gpu(gpu, file, text),
        }
    }
}

impl Register {
    fn is_power_limit(self) -> bool {
        match self {
            Self::Zone(_, ZoneFile::Limit(_)) | Self::Socket(_, SocketFile::Cap) => true,
            Self::Gpu(_, file) => file.is_power_limit(),
            _ => false,
        }
    }
}
