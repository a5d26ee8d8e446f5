//! Load that is no pod. It holds only what the pods of its node leave, so it never crowds them.

use kwatt_engine::World;
use kwatt_model::{Behaviour, Cores, GpuSharing, JobKey, NodeId, Span, Text};
use kwatt_physics::Host;

use super::{Assignment, PodLoad, Pods, start};

/// What the world counts a job for at least when it shares out a node's cores.
const LEAST_CORES: Cores = Cores::from_millis(100);

#[derive(Debug)]
pub(in crate::site) struct Background {
    node: Text,
    /// What it holds of an empty node.
    whole: PodLoad,
    sharing: GpuSharing,
    job: Option<(JobKey, PodLoad)>,
}

impl Background {
    pub(in crate::site) fn new(host: &Host, behaviour: Behaviour) -> Self {
        let sharing = host.node.gpu_offer.sharing;
        let gpus = host.hardware.gpu_count.saturating_mul(sharing.units_per_device());
        let whole = PodLoad { cores: host.node.cores, gpus, behaviour };
        Self { node: Text::from(&host.node.name), whole, sharing, job: None }
    }

    fn beside(&self, pods: impl Iterator<Item = PodLoad>) -> Option<PodLoad> {
        let mut left = self.whole;
        for pod in pods {
            left.cores = left.cores - pod.cores.max(LEAST_CORES);
            left.gpus = match self.sharing {
                // Its turns would be taken on the pod's own device.
                GpuSharing::TimeShared(_) if pod.gpus > 0 => 0,
                _ => left.gpus.saturating_sub(pod.gpus),
            };
        }
        if left.cores < LEAST_CORES {
            left.cores = Cores::ZERO;
        }
        (left.cores > Cores::ZERO || left.gpus > 0).then_some(left)
    }
}

impl Pods {
    /// Replaces or removes the background of a node.
    pub(in crate::site) fn set_background(
        &mut self,
        node: NodeId,
        background: Option<Background>,
        world: &mut World,
    ) {
        self.stop_background(self.backgrounds.get(&node).and_then(|it| it.job), world);
        match background {
            Some(background) => self.backgrounds.insert(node, background),
            None => self.backgrounds.remove(&node),
        };
        self.refit_background(node, world);
    }

    /// How many of the world's jobs are no pods.
    pub(in crate::site) fn background_jobs(&self) -> usize {
        self.background_jobs
    }

    /// Follows every change to the jobs of a node's pods.
    pub(super) fn refit_background(&mut self, node: NodeId, world: &mut World) {
        let Some(background) = self.backgrounds.get(&node) else { return };
        let jobs = self.names_on(&background.node).filter_map(|name| self.residents[name].job);
        let wanted = background.beside(jobs.map(|(_, assignment)| assignment.load));
        if wanted == background.job.map(|(_, load)| load) {
            return;
        }
        self.stop_background(background.job, world);
        let job = wanted.map(|load| {
            let key = JobKey(self.jobs.insert(None) as u32);
            let mut work = load.work(Span::FOREVER);
            if load.cores == Cores::ZERO {
                work.cpu = Span::ZERO;
            }
            start(
                world,
                key,
                Some(work),
                Assignment { node: Some(node), load, makes_progress: false },
            );
            self.background_jobs += 1;
            (key, load)
        });
        self.backgrounds.entry(node).and_modify(|background| background.job = job);
    }

    fn stop_background(&mut self, job: Option<(JobKey, PodLoad)>, world: &mut World) {
        if let Some((key, _)) = job {
            world.stop_job(key);
            self.jobs.remove(key.index());
            self.background_jobs -= 1;
        }
    }
}
