//! Jobs that go through stages, in each of which their nodes advance in step.

use std::sync::Arc;

use kwatt_model::{Effort, JobKey, Span, Stage, Work};
use kwatt_physics::Speeds;
use serde::{Deserialize, Serialize};

use super::World;
use super::progress::Progress;

/// How far a job has got through its stages.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Staging {
    stages: Arc<[Stage]>,
    present: usize,
    /// The job's work over that of its stages.
    scale: f64,
    /// The work of the stages after the present one.
    pub(super) later: Span,
    /// That of the node that sets the pace.
    utilization: f64,
}

impl Staging {
    fn effort(&self) -> &Effort {
        &self.stages[self.present].effort
    }

    /// The job's speed, given that of each of its nodes.
    pub(super) fn speeds(&self, each: impl Iterator<Item = Speeds>) -> Speeds {
        let shares = each.enumerate().map(|(place, it)| (it.cpu, self.effort().share(place)));
        let paces = shares.filter(|(_, share)| *share > 0.0).map(|(speed, share)| speed / share);
        Speeds { cpu: paces.reduce(f64::min).unwrap_or(1.0), ..Speeds::FULL }
    }
}

impl World {
    /// Splits the CPU work that a running job has left into `stages`, in proportion to theirs. The
    /// node that holds a stage up is busy to this `utilization`.
    pub(crate) fn stage_job(&mut self, key: JobKey, stages: Arc<[Stage]>, utilization: f64) {
        let Some(job) = self.jobs.get_mut(key) else { return };
        let later = job.progress.left(self.now).cpu;
        let all = stages.iter().fold(Span::ZERO, |sum, stage| sum + stage.work);
        if later > Span::ZERO && all > Span::ZERO {
            let scale = later.as_secs() / all.as_secs();
            job.staging = Some(Box::new(Staging { stages, present: 0, scale, later, utilization }));
            self.begin_stage(key, 0);
        }
    }

    /// Moves a job on to its next stage, and tells whether it has one.
    #[inline]
    pub(super) fn next_stage(&mut self, key: JobKey) -> bool {
        let staging = self.jobs.get(key).and_then(|job| job.staging.as_ref());
        staging.map(|it| it.present + 1).is_some_and(|next| self.begin_stage(key, next))
    }

    fn begin_stage(&mut self, key: JobKey, index: usize) -> bool {
        let Some(job) = self.jobs.get_mut(key) else { return false };
        let Some(staging) = job.staging.as_mut().filter(|it| index < it.stages.len()) else {
            return false;
        };
        let cpu = staging.stages[index].work.scaled(staging.scale).max(Span::MICROSECOND);
        staging.present = index;
        staging.later = (staging.later - cpu).max(Span::ZERO);
        job.progress = Progress::begin(self.now, Work { cpu, gpu: Span::ZERO });
        self.work_ends.set(key.0, job.progress.deadline(self.now));
        self.respeeded.push((key, None));
        self.unbalanced.push(key);
        // A commit does nothing unless a node has changed.
        let first = job.placement.nodes().next();
        first.map(|node| self.change(node));
        true
    }

    /// Loads the nodes of the noted jobs by how much of the time each needs for its share.
    pub(super) fn balance(&mut self) {
        let mut keys = std::mem::take(&mut self.unbalanced);
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let Some(job) = self.jobs.get(key) else { continue };
            let Some(staging) = &job.staging else { continue };
            let need = |(place, id): (usize, kwatt_model::NodeId)| {
                // Elsewhere the pace follows from the load, so the load cannot follow from it.
                let machine = &self.nodes[id.index()].machine;
                let speed = machine.pstate_speed().unwrap_or(machine.hardware().cpu.speed);
                (id, staging.effort().share(place) / speed)
            };
            let needs: Vec<_> = job.placement.nodes().enumerate().map(need).collect();
            let longest = needs.iter().map(|(_, need)| *need).fold(f64::MIN_POSITIVE, f64::max);
            let most = staging.utilization;
            for (id, need) in needs {
                let utilization = most * (need / longest);
                let place = self.nodes[id.index()].tenants.iter().position(|it| {
                    (it.job, it.recorded) == (key, None)
                        && it.behaviour.cpu_utilization != utilization
                });
                if let Some(place) = place {
                    self.change(id).tenants[place].behaviour.cpu_utilization = utilization;
                }
            }
        }
    }
}
