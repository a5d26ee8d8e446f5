//! Nodes whose drivers are emulated. They exist whatever the API server lists, and only those
//! drivers set their limits.

use kwatt_model::{Text, Time};
use kwatt_physics::{Controls, Host, Onset, Sensors};
use kwatt_telemetry::Event;

use super::{Absent, Origin, Site};

impl Site {
    /// Adds an emulated node, which keeps this hardware for good.
    pub fn add_emulated_node(&mut self, host: Host) {
        if let Some(saved) = self.restored.nodes.get_mut(host.node.name.as_str()) {
            saved.limits.clear();
        }
        self.set_node(host, Origin::Emulated);
    }

    /// Replaces all the settings of a node.
    pub fn set_controls(
        &mut self,
        name: &str,
        controls: &Controls,
        onset: Onset,
    ) -> Result<(), Absent> {
        let node = self.nodes.get(name).ok_or(Absent::Unknown)?;
        self.world.set_controls(node.id, controls, onset).map_err(|_| Absent::Unknown)
    }

    /// What the devices of a node show now.
    pub fn sensors(&mut self, name: &str) -> Option<Sensors> {
        self.world.commit();
        self.world.sensors(self.nodes.get(name)?.id)
    }

    /// The profile that the Node of this name states, which may be empty. `None` unless the API
    /// server lists it.
    pub fn listed_profile(&self, name: &str) -> Option<&Text> {
        self.nodes.get(name)?.listed_profile.as_ref()
    }

    /// Has these events copied into the log of the run, if one is active.
    pub fn note_hardware_events(&mut self, events: Vec<Event>) {
        if let Some(active) = self.run.as_mut().filter(|active| !active.is_over()) {
            active.hardware_events.extend(events);
        }
    }

    pub(crate) fn take_hardware_events(&mut self) -> Vec<Event> {
        self.run.as_mut().map(|it| std::mem::take(&mut it.hardware_events)).unwrap_or_default()
    }

    /// The present instant.
    pub fn now(&self) -> Time {
        self.world.now()
    }
}
