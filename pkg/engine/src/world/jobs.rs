//! A job's way onto its nodes, through its work and off them again.

use std::iter::once_with;

use kwatt_model::{JobKey, NodeId, Placement, Time, Work};
use kwatt_physics::Speeds;
use serde::{Deserialize, Serialize};

use super::node::Used;
use super::progress::{Progress, slowest};
use super::recorded::Fitter;
use super::stages::Staging;
use super::tenant::Tenant;
use super::{JobSnapshot, Load, World, WorldError, split};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Running {
    started: Time,
    pub(super) placement: Placement,
    pub(super) progress: Progress,
    pub(super) staging: Option<Box<Staging>>,
    /// The lowest that it has on any node.
    speeds: Speeds,
    /// What it used on the nodes that it has left.
    pub(super) used: Used,
}

impl Running {
    #[inline]
    pub(super) fn into_snapshot(self, key: JobKey, time: Time) -> JobSnapshot {
        let Self { started, placement, progress, staging, used, .. } = self;
        let Used { energy, footprint } = used;
        let mut work_left = progress.left(time);
        work_left.cpu += staging.map(|it| it.later).unwrap_or_default();
        JobSnapshot { key, started, time, placement, work_left, energy, footprint }
    }
}

impl World {
    /// Starts a job. It runs until its work is done, which [`World::advance_to`] reports, or until
    /// it is stopped. On several nodes it goes at the speed of the slowest.
    pub fn start_job(
        &mut self,
        key: JobKey,
        work: Work,
        load: impl Into<Load>,
        placement: Placement,
    ) -> Result<(), WorldError> {
        self.check_nodes(&placement)?;
        if self.jobs.get(key).is_some() {
            return Err(WorldError::KeyInUse(key));
        }
        let (started, used) = (self.now, Used::default());
        let progress = Progress::begin(started, work);
        self.work_ends.set(key.0, progress.deadline(started));
        let (staging, speeds) = (None, Speeds::FULL);
        self.lodge(
            key,
            load.into(),
            Running { started, placement, progress, staging, speeds, used },
        );
        Ok(())
    }

    /// Lets a job, if it is running, go on elsewhere. It keeps its start, progress and energy.
    pub(crate) fn move_job(
        &mut self,
        key: JobKey,
        load: impl Into<Load>,
        placement: Placement,
    ) -> Result<(), WorldError> {
        self.check_nodes(&placement)?;
        if let Some(job) = self.evict(key) {
            self.lodge(key, load.into(), Running { placement, ..job });
            self.respeeded.push((key, None));
            self.unbalanced.push(key);
        }
        Ok(())
    }

    /// Stops a job, if it is running.
    pub fn stop_job(&mut self, key: JobKey) -> Option<JobSnapshot> {
        let job = self.evict(key)?;
        self.work_ends.set(key.0, Time::NEVER);
        Some(job.into_snapshot(key, self.now))
    }

    #[inline]
    fn check_nodes(&self, placement: &Placement) -> Result<(), WorldError> {
        placement.nodes().try_for_each(|id| match self.nodes.get(id.index()) {
            None => Err(WorldError::NoSuchNode(id)),
            Some(node) => node.asleep.map_or(Ok(()), |_| Err(WorldError::NotOn(id))),
        })
    }

    /// Puts a job on its nodes.
    #[inline]
    fn lodge(&mut self, key: JobKey, load: Load, job: Running) {
        let activity = job.progress.activity(self.now);
        let watts_for = load.watts.map(|watts| split(watts, &job.placement));
        let mut fitter = Fitter::default();
        for share in job.placement.slices() {
            let watts = watts_for.as_ref().map(|watts_for| watts_for(share.cores));
            for id in share.nodes.clone().map(NodeId) {
                let node = self.change(id);
                let fit = watts.map(|it| (it, fitter.fit(&load.behaviour, it, share, node)));
                // Made in its place, since a tenant is large.
                node.tenants.extend(once_with(|| Tenant::new(key, share, &load, activity)));
                if let Some(((watts, utilization), tenant)) = fit.zip(node.tenants.last_mut()) {
                    tenant.follow_recording(watts, utilization);
                }
            }
        }
        self.jobs.insert(key, job);
    }

    /// Takes a job off its nodes, and books what it used on them.
    #[inline]
    fn evict(&mut self, key: JobKey) -> Option<Running> {
        let mut job = self.jobs.remove(key)?;
        for id in job.placement.nodes() {
            self.change(id).evict(key, &mut job.used);
        }
        Some(job)
    }

    /// Ends the job if both kinds of work are done, and otherwise unloads the kind that is. A
    /// recorded load is the mean of a whole run, and stays to the end.
    #[inline]
    pub(super) fn run_out_of_work(&mut self, key: JobKey) -> Option<JobSnapshot> {
        let job = self.jobs.get(key)?;
        let activity = job.progress.activity(self.now);
        if !activity.cpu && !activity.gpu {
            return if self.next_stage(key) { None } else { self.stop_job(key) };
        }
        self.work_ends.set(key.0, job.progress.deadline(self.now));
        for id in job.placement.clone().nodes() {
            let tenants = self.change(id).tenants.iter_mut();
            tenants
                .filter(|tenant| tenant.job == key && tenant.recorded.is_none())
                .for_each(|tenant| tenant.activity = activity);
        }
        None
    }

    #[inline]
    pub(super) fn update_progress(&mut self) {
        if self.respeeded.is_empty() {
            return;
        }
        self.respeeded.sort_unstable_by_key(|(key, _)| *key);
        for changes in self.respeeded.chunk_by(|a, b| a.0 == b.0) {
            let key = changes[0].0;
            let Some(job) = self.jobs.get_mut(key) else { continue };
            let tenants = job.placement.nodes().filter_map(|id| self.nodes[id.index()].tenant(key));
            let each = tenants.map(|tenant| tenant.speeds);
            job.speeds = match &job.staging {
                Some(staging) => staging.speeds(each),
                None => slowest(job.speeds, changes.iter().map(|(_, speeds)| *speeds), each),
            };
            job.progress.set_speeds(self.now, job.speeds);
            self.work_ends.set(key.0, job.progress.deadline(self.now));
        }
        self.respeeded.clear();
    }
}
