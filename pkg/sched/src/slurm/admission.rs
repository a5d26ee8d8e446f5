//! From a submitted job to a record, or to the reason why it could never start.

use kwatt_model::slurm::{Condition, Dependency, JobNumber, Submission, Tres};
use kwatt_model::{Ending, Job, JobKey, Span, Time, WaitReason};
use smallvec::SmallVec;

use super::SlurmScheduler;
use super::job::{Choice, Identity, Record, Request, Stage};
use super::layout::PartitionId;
use super::limits::QosId;
use super::need::Need;
use super::priority::Factors;
use crate::Unfit;

/// What Slurm plans with for a job that has no time limit.
const UNLIMITED: Span = Span::from_secs(365 * 86_400);

impl SlurmScheduler {
    pub(super) fn admit(
        &mut self,
        key: JobKey,
        job: &Job,
        options: &Submission,
    ) -> Result<Record, Unfit> {
        let (mut choices, mut unfit) = (SmallVec::<[Choice; 1]>::new(), None);
        for name in job.owner.partition.split(',') {
            let partition = self.partition_named(name);
            match self.choice(key, job, options, partition) {
                _ if choices.iter().any(|it| it.request.partition == partition) => {}
                Ok(mut choice) => {
                    choice.request.choice = choices.len();
                    choices.push(choice);
                }
                Err(reason) => unfit = unfit.or(Some(reason)),
            }
        }
        if let Some(unfit) = unfit.filter(|_| choices.is_empty()) {
            return Err(unfit);
        }

        let awaited = self.awaited(job, options);
        let conditions = self.dependencies.watch(key, awaited, options.any_dependency);
        let identity = job.submission.is_some().then(|| Identity {
            number: options.number,
            user: job.owner.user.clone(),
            name: options.name.clone(),
            is_retried: options.is_retried,
        });
        self.arrivals += 1;
        Ok(Record {
            id: job.id.clone(),
            array_limit: options.array_limit.filter(|_| identity.is_some()),
            identity,
            choices,
            qos: self.qos_named(&options.qos),
            conditions,
            begin: options.begin.unwrap_or(job.submit),
            withdrawal: options.withdrawal,
            may_requeue: !options.no_requeue,
            succeeds: job.ending == Ending::Completed,
            has_started: false,
            submit: job.submit,
            arrival: self.arrivals,
            eligible: job.submit,
            reason: WaitReason::Scheduler,
            seen: 0,
            stage: Stage::Outside,
        })
    }

    pub(super) fn partition_named(&self, name: &str) -> PartitionId {
        let partitions = &self.site.partitions;
        partitions.iter().position(|it| it.name == name).unwrap_or(partitions.len())
    }

    fn qos_named(&self, name: &str) -> Option<QosId> {
        self.site.qos.iter().position(|qos| qos.name == name)
    }

    fn choice(
        &mut self,
        key: JobKey,
        job: &Job,
        options: &Submission,
        partition: PartitionId,
    ) -> Result<Choice, Unfit> {
        let need = Need::of(&job.demand, self.nodes_have_one_core)?;
        let scope = self.layout.scope(&self.site, partition, options);
        let listed = self.site.partitions.get(partition);
        let name = listed.map_or("", |it| &it.name);
        if !self.layout.could_hold(need, &scope.nodes) {
            return Err(self.too_large(need, partition, scope.nodes.count_ones(..)));
        }

        let asks = need.asks(if need.is_whole() { scope.smallest } else { scope.largest });
        let user = self.accounts.find(&job.owner, name);
        let qos = self.qos_named(&options.qos);
        let qoses = [listed.and_then(|it| self.qos_named(it.qos.as_ref()?)), qos];
        let bound =
            self.quotas.bind(&self.site, &self.accounts, user, qoses).filter(|_| !options.exempt);
        match self.quotas.forbids(bound, asks).filter(|_| options.underway.is_none()) {
            Some(WaitReason::QosLimit) => return Err(Unfit::OverLimit { of: "its QOS" }),
            Some(_) => return Err(Unfit::OverLimit { of: "its user or account" }),
            None => self.quotas.expect(bound, asks),
        }

        let stated = Tres { nodes: need.fixed_nodes().unwrap_or(1).into(), ..asks };
        let first = Tres { cores: options.requested_cores.map_or(asks.cores, u64::from), ..stated };
        let qos_priority = qos.map_or(0, |qos| self.site.qos[qos].priority);
        let job_factor = listed.map_or(1, |it| it.job_factor);
        let factors = Factors {
            fixed: self.scales.fixed(&self.site, job_factor, qos_priority, options.nice),
            first_size: self.scales.size(first),
            size: self.scales.size(stated),
            prediction: options.prediction.unwrap_or_default(),
        };
        let limit = match job.limit {
            None if job.submission.is_some() => UNLIMITED,
            _ => job.estimate().clamp(Span::MICROSECOND, Span::LONGEST_INPUT),
        };
        let request = Request {
            job: key,
            choice: 0,
            partition,
            need,
            limit,
            scope,
            reservation: self.reservations.named(&options.reservation),
            bound,
            asks,
            patient_until: Time::ZERO,
        };
        Ok(Choice { request, user, factors, priority: 0 })
    }

    fn too_large(&self, need: Need, partition: PartitionId, suitable: usize) -> Unfit {
        let (asked, nodes) = (u64::from(need.units()), self.layout.len());
        let cores = || self.layout.capacity.iter().map(|it| u64::from(it.cores.floor())).sum();
        match need {
            Need::Nodes(_) if suitable == nodes => {
                Unfit::TooWide { unit: "node", asked, available: nodes as u64 }
            }
            Need::Cores(_) if suitable == nodes => {
                Unfit::TooWide { unit: "core", asked, available: cores() }
            }
            _ => Unfit::OutgrowsPartition {
                partition: self.site.partitions.get(partition).map(|it| it.name.clone()),
                suitable: suitable as u64,
            },
        }
    }

    /// The jobs that a job depends on.
    fn awaited(&self, job: &Job, options: &Submission) -> Vec<(JobNumber, Condition)> {
        let is_namesake = |it: &&Identity| {
            it.user == job.owner.user
                && it.name == options.name
                && it.number.job != options.number.job
        };
        let mut awaited = Vec::new();
        for dependency in &options.dependencies {
            match *dependency {
                Dependency::On(number, condition) => awaited.push((number, condition)),
                Dependency::Singleton => {
                    let others = self.jobs.iter().filter_map(|it| it.identity.as_ref());
                    awaited
                        .extend(others.filter(is_namesake).map(|it| (it.number, Condition::Ended)));
                }
            }
        }
        awaited
    }
}
