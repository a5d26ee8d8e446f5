//! A site to and from its saved form.

use super::Site;
use super::pods::Task;
use crate::Saved;

impl Site {
    /// Takes over the counters of an earlier site. Its nodes get their meters and limits back when
    /// they are set, and its pods their work. Comes before either.
    ///
    /// No energy is counted for the time between the two.
    pub(crate) fn restore(&mut self, mut saved: Saved) {
        self.counters = std::mem::take(&mut saved.counters);
        self.restored = saved;
    }

    /// All that a later site needs to carry on from here.
    pub fn save(&mut self) -> Saved {
        let cluster = self.cluster();
        let (mut nodes, mut tasks) = (self.restored.nodes.clone(), self.restored.tasks.clone());
        nodes.extend(self.nodes.iter().map(|(name, node)| (name.clone(), node.save(&self.world))));
        for (_, resident) in self.pods.iter().filter(|(_, resident)| resident.pod.is_active()) {
            if let (Some(task), Some(usage)) = (&resident.task, resident.usage(&self.world)) {
                tasks.insert(resident.pod.uid.clone(), Task { usage, ..task.clone() });
            }
        }
        Saved {
            time: cluster.time,
            energy: cluster.energy,
            facility_energy: cluster.facility_energy,
            nodes,
            tasks,
            counters: self.counters.clone(),
            run: self.save_run(),
        }
    }
}
