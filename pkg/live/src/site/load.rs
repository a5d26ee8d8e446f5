//! The load of a node that comes from no pod.

use kwatt_model::Behaviour;

use super::pods::Background;
use super::{Absent, Site};

impl Site {
    /// Sets how a node uses the cores and GPUs that its pods leave, while no run is active.
    pub fn set_base_load(&mut self, name: &str, load: Option<Behaviour>) -> Result<(), Absent> {
        self.nodes.get_mut(name).ok_or(Absent::Unknown)?.base_load = load;
        self.apply_load(name);
        Ok(())
    }

    /// Sets a load that takes the place of the base load, and holds during a run too.
    pub fn override_load(&mut self, name: &str, load: Option<Behaviour>) -> Result<(), Absent> {
        self.nodes.get_mut(name).ok_or(Absent::Unknown)?.load_override = load;
        self.apply_load(name);
        Ok(())
    }

    /// The load that a node has now beside its pods, and whether that is an override.
    pub fn load(&self, name: &str) -> Option<(Behaviour, bool)> {
        let node = self.nodes.get(name)?;
        let base_load = node.base_load.filter(|_| !self.has_active_run());
        Some((node.load_override.or(base_load)?, node.load_override.is_some()))
    }

    pub(super) fn apply_load(&mut self, name: &str) {
        let Some(node) = self.nodes.get(name) else { return };
        let background = self.load(name).map(|(load, _)| Background::new(&node.host, load));
        self.pods.set_background(node.id, background, &mut self.world);
    }

    /// Follows the start and the end of a run.
    pub(super) fn apply_base_loads(&mut self) {
        let loaded = self.nodes.iter().filter(|(_, node)| node.base_load.is_some());
        for name in loaded.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.apply_load(&name);
        }
    }
}
