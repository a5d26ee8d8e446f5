//! Gathers gangs, and turns away what could not start even on the empty cluster.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::HashMap;

use kwatt_model::{Demand, Job, JobKey, NodeId, Resources, Text, Tier, Time};
use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::filter::Filters;
use super::outlook::Outlook;
use super::plan::Plan;
use super::queue::{Entry, Need, Pod};
use super::{Tiers, by_score, place};
use crate::{Backfill, Rejection, Unfit};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Admission {
    tiers: Tiers,
    /// The cluster with nothing running.
    empty: Cluster,
    /// The nodes that the last pods fitted on, one of which nearly always takes the next.
    roomy: [NodeId; 4],
    /// The gangs that still lack a member, by id.
    gathering: HashMap<u64, Gathering>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Gathering {
    members: Entry,
    /// The id of the first member that fits nowhere, and what is wrong with it.
    misfit: Option<(Text, Flaw)>,
}

/// Why a single pod fits nowhere.
#[derive(Debug, Clone, Serialize, Deserialize)]
enum Flaw {
    NoSuchGpu(Text),
    TooLarge(Resources, Text),
    NoNodeAdmits,
}

impl From<Flaw> for Unfit {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::NoSuchGpu(resource) => Self::NoSuchGpu { resource },
            Flaw::TooLarge(request, gpu_resource) => Self::TooLarge { request, gpu_resource },
            Flaw::NoNodeAdmits => Self::NoNodeAdmits,
        }
    }
}

impl Admission {
    pub(super) fn new(empty: Cluster, tiers: Tiers) -> Self {
        Self { tiers, empty, roomy: [NodeId(0); 4], gathering: HashMap::new() }
    }

    pub(super) fn set_tier(&mut self, node: NodeId, tier: Tier) {
        if self.tiers == Tiers::Fixed {
            self.empty.set_tier(node, tier);
        }
    }

    /// The entry that joins the queue with this job. `None` while its gang is incomplete.
    pub(super) fn admit(
        &mut self,
        key: JobKey,
        job: &Job,
        filters: &mut Filters,
    ) -> Result<Option<Entry>, Rejection> {
        let alone = |reason| Rejection { jobs: vec![key], reason };
        let Demand::Pod(request) = &job.demand else {
            return Err(alone(Unfit::WrongKind { asked: "nodes or cores", scheduled: "pods" }));
        };
        let pod = Pod {
            key,
            filter: filters.of(request, job.intent.is_performance()),
            need: Need { request: request.resources, estimate: job.estimate() },
        };
        let fit = self.check(pod, &request.gpu_resource, filters);
        let Some(gang) = request.gang.filter(|gang| gang.size > 1) else {
            return fit.map(|()| Some(Entry::from([pod]))).map_err(|flaw| alone(flaw.into()));
        };

        let mut gathering = self.gathering.remove(&gang.id).unwrap_or_default();
        gathering.members.push(pod);
        gathering.misfit = gathering.misfit.or_else(|| Some((job.id.clone(), fit.err()?)));
        if gathering.members.len() < gang.size as usize {
            self.gathering.insert(gang.id, gathering);
            return Ok(None);
        }
        let Gathering { mut members, misfit } = gathering;
        let jobs = members.iter().map(|pod| pod.key).collect();
        let blame =
            |(member, flaw)| Unfit::GangMember { member, reason: Box::new(Unfit::from(flaw)) };
        match misfit.map(blame).map_or_else(|| self.arrange(&mut members, filters), Err) {
            Ok(()) => Ok(Some(members)),
            Err(reason) => Err(Rejection { jobs, reason }),
        }
    }

    /// The pod under the kindest tiers that it may meet.
    fn at_best(&self, pod: Pod, filters: &Filters) -> Pod {
        match self.tiers {
            Tiers::Fixed => pod,
            Tiers::Changing => Pod { filter: filters.in_any_tier(pod.filter), ..pod },
        }
    }

    fn check(&mut self, pod: Pod, gpu_resource: &str, filters: &Filters) -> Result<(), Flaw> {
        let filter = &filters[self.at_best(pod, filters).filter];
        let (request, empty) = (pod.need.request, &self.empty);
        let takes =
            |&node: &NodeId| request.fits_in(empty.free(node)) && empty.admits(node, filter);
        if empty.kinds() > 0 && self.roomy.iter().any(takes) {
            return Ok(());
        }
        let found = Cell::new(NodeId(0));
        let note = |node| {
            found.set(node);
            true
        };
        let fits = |request| empty.has_room(filter, request, 1, note);
        if fits(request) {
            self.roomy.rotate_right(1);
            self.roomy[0] = found.get();
            Ok(())
        } else if request.gpus > 0 && !filters.offers(gpu_resource) {
            Err(Flaw::NoSuchGpu(gpu_resource.into()))
        } else if fits(Resources::default()) {
            Err(Flaw::TooLarge(request, gpu_resource.into()))
        } else {
            Err(Flaw::NoNodeAdmits)
        }
    }

    /// Members are placed in order of arrival, unless the small ones would always take the room of
    /// the large ones.
    fn arrange(&mut self, gang: &mut [Pod], filters: &Filters) -> Result<(), Unfit> {
        self.check_together(gang, filters).or_else(|_| {
            let size = |request: Resources| (request.gpus, request.cores, request.memory);
            gang.sort_by_key(|pod| Reverse(size(pod.need.request)));
            self.check_together(gang, filters)
        })
    }

    /// Whether each member fits on more nodes than the others could take, which spares a trial.
    fn has_a_node_for_each(&self, gang: &[Pod], filters: &Filters) -> bool {
        let alike = |a: &Pod, b: &Pod| (a.filter, a.need.request) == (b.filter, b.need.request);
        gang.chunk_by(alike).all(|pods| {
            let found = Cell::new(0);
            let is_last = |_| found.replace(found.get() + 1) + 1 >= gang.len();
            self.empty.has_room(&filters[pods[0].filter], pods[0].need.request, 1, is_last)
        })
    }

    fn check_together(&mut self, gang: &[Pod], filters: &Filters) -> Result<(), Unfit> {
        let gang: Entry = gang.iter().map(|&pod| self.at_best(pod, filters)).collect();
        if self.has_a_node_for_each(&gang, filters) {
            return Ok(());
        }
        let unreserved = (&mut Plan::new(Backfill::FirstFit, Time::ZERO), &Outlook::default());
        let seats = place(&gang, &mut self.empty, filters, unreserved, &mut by_score)
            .map_err(|_| Unfit::GangTooLarge { size: gang.len() })?;
        for (pod, node) in gang.iter().zip(seats) {
            self.empty.give_back(node, pod.key, pod.need.request);
        }
        Ok(())
    }
}
