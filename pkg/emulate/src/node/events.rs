//! What happens to a node, in the words of telemetry.

use kwatt_drivers::{Device, Fault, Outcome, Refusal};
use kwatt_model::{Text, Time};
use kwatt_telemetry::{self as telemetry, ComponentKind, Event, EventKind, Excerpt, Write};
use kwatt_tree::{FileId, Files};

use super::Node;

impl Node {
    fn note(&mut self, kind: EventKind) {
        self.pending_events.push(Event { time: self.observed.0, node: self.name.clone(), kind });
    }

    pub(super) fn profile(&self) -> Text {
        self.drivers.blueprint().devices().profile.as_str().into()
    }

    /// Comes first among the events of this process, which had no time before.
    pub(crate) fn note_ready(&mut self, now: Time) {
        let (profile, pool) = (self.profile(), self.place.pool.clone());
        let (resumed, added) = (self.resumed.is_some(), self.resumed.unwrap_or(0));
        self.observed.0 = now;
        self.note(EventKind::NodeReady { profile, pool, resumed, added });
        self.pending_events.rotate_right(1);
        self.pending_events.iter_mut().for_each(|event| event.time = now);
    }

    /// Takes the profile that its Node states, or `None` if there is no such Node.
    pub(crate) fn note_listing(&mut self, stated: Option<Text>) {
        let profile = self.profile();
        let mismatch = match stated {
            None => Some(EventKind::NodeMissing { profile }),
            Some(node_profile) if node_profile == profile => None,
            Some(node_profile) => Some(EventKind::ProfileMismatch { profile, node_profile }),
        };
        if self.mismatch != mismatch {
            self.mismatch.clone_from(&mismatch);
            mismatch.into_iter().for_each(|kind| self.note(kind));
        }
    }

    /// Says whether one of them has changed a setting.
    pub(super) fn take_driver_events(&mut self) -> bool {
        let mut has_changed = false;
        for event in self.drivers.take_events() {
            has_changed |= event.result.is_ok();
            let kind = match event.result {
                Err(_) => EventKind::WriteRejected,
                Ok(Outcome::ResetPersistenceOff) if event.is_power_limit => EventKind::CapReset,
                Ok(_) if event.is_power_limit => EventKind::CapApplied,
                Ok(_) => EventKind::SettingApplied,
            };
            self.note(kind(Write {
                device: device(event.device),
                file: event.file.into(),
                outcome: event.result.map_or_else(Refusal::name, Outcome::name).into(),
                written: Excerpt::of(event.written),
                effective: Excerpt::of(event.effective),
            }));
        }
        has_changed
    }

    /// For an entry that nobody may change, and that has been put back.
    pub(super) fn note_restored(&mut self, file: FileId) {
        self.note_reverted(file, "");
    }

    /// For a file in which this `text` was found, and which gets its own text back.
    pub(super) fn note_reverted(&mut self, file: FileId, text: &str) {
        let mut effective = String::new();
        // A folder or a link has no text.
        let _ = self.drivers.read(file, &mut effective);
        self.note(EventKind::WriteRejected(Write {
            device: device(self.drivers.blueprint().device_of(file)),
            file: self.drivers.layout().entries[file.0 as usize].path.as_str().into(),
            outcome: Refusal::ReadOnly.name().into(),
            written: Excerpt::of(text),
            effective: Excerpt::of(effective),
        }));
    }

    /// Tells of every fault that has begun or ended since there were those `before`.
    pub(crate) fn note_faults(&mut self, before: &[(Fault, Device)]) {
        let now: Vec<_> = self.drivers.faults().collect();
        let cleared = before.iter().filter(|it| !now.contains(it));
        let injected = now.iter().filter(|it| !before.contains(it));
        let told = |&(fault, at): &(Fault, Device)| telemetry::Fault {
            kind: fault.name().into(),
            device: device(at),
        };
        cleared.for_each(|it| self.note(EventKind::FaultCleared(told(it))));
        injected.for_each(|it| self.note(EventKind::FaultInjected(told(it))));
    }
}

/// The host is no component.
pub(super) fn device(device: Device) -> Option<telemetry::Device> {
    let kind = match device {
        Device::Host => return None,
        Device::Cpu(_) => ComponentKind::Cpu,
        Device::Memory(_) => ComponentKind::Memory,
        Device::Gpu(_) => ComponentKind::Gpu,
    };
    Some(telemetry::Device { kind, index: device.index() as u32 })
}
