//! The limits of QOSes and associations, and how much of each is used.

use std::collections::{BTreeMap, VecDeque};

use kwatt_model::slurm::{Limits, Site, Tres};
use kwatt_model::{JobKey, NodeId, Placement, Text, WaitReason};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::accounts::{Accounts, AssociationId};
use super::job::Request;
use super::layout::Layout;
use crate::bits::Bits;

/// An index into a site's QOSes.
pub(super) type QosId = usize;

/// The limits that bind a job. Jobs of the same user, QOS and partition QOS share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Bound(u32);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Quotas {
    counters: Vec<Counter>,
    /// By counter.
    used: Vec<Amounts>,
    /// By counter: whether it has reached its `tight_from`. Most have not, and need no closer look.
    is_tight: Vec<bool>,
    counter_of: BTreeMap<Subject, usize>,
    /// By bound.
    rules: Vec<Vec<Rule>>,
    /// The counters of those rules, in a form that fits the cache.
    counters_by_bound: Vec<SmallVec<[u32; 4]>>,
    bound_of: BTreeMap<(AssociationId, [Option<QosId>; 2]), Option<Bound>>,
}

/// A set of jobs that is limited.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Subject {
    Qos(QosId),
    UserInQos(QosId, Text),
    AccountInQos(QosId, Text),
    Association(AssociationId),
}

/// Running jobs, nodes, cores, memory and GPUs. Every pass compares these for every job.
type Amounts = [u64; 5];
const NODES: usize = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Counter {
    /// While it has less of each, it holds back no job that has been [expected](Quotas::expect).
    tight_from: Amounts,
    submitted: u64,
    /// How many of its jobs share each node. Such a node counts once.
    tenants: BTreeMap<u32, u32>,
    /// Jobs that it has no room for, even in the queue, by their limit: a QOS may overrule it.
    outside: BTreeMap<u64, VecDeque<JobKey>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Rule {
    counter: usize,
    most: Amounts,
    most_submitted: u64,
    reason: WaitReason,
}

/// What a running job counts for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Holding<'a> {
    pub(super) tres: Tres,
    /// Its nodes, if it shares them.
    pub(super) shared: Option<&'a Placement>,
}

impl Quotas {
    /// The limits on a job of `user`. Of two limits of one kind the partition's QOS decides, then
    /// the job's, then the association.
    pub(super) fn bind(
        &mut self,
        site: &Site,
        accounts: &Accounts,
        user: AssociationId,
        qoses: [Option<QosId>; 2],
    ) -> Option<Bound> {
        if let Some(known) = self.bound_of.get(&(user, qoses)) {
            return *known;
        }
        let own = &accounts.members[user].association;
        let lineage = || accounts.lineage(user).map(|id| (id, &accounts.members[id].association));
        let mut rules = Vec::new();
        let [mut group, mut each_user, mut each_account] = [Limits::default(); 3];
        let job_qos = qoses[1].filter(|qos| Some(*qos) != qoses[0]);
        for id in qoses[0].into_iter().chain(job_qos) {
            let (qos, reason) = (&site.qos[id], WaitReason::QosLimit);
            for (subject, limits, decided) in [
                (Subject::Qos(id), qos.group, &mut group),
                (Subject::UserInQos(id, own.user.clone()), qos.each_user, &mut each_user),
                (
                    Subject::AccountInQos(id, own.account.clone()),
                    qos.each_account,
                    &mut each_account,
                ),
            ] {
                rules.extend(self.rule(subject, limits, limits.zip(*decided, unless), reason));
                *decided = decided.zip(limits, Option::or);
            }
        }
        let inherited = lineage().map(|(_, it)| it.each_user).reduce(|a, b| a.zip(b, Option::or));
        let reason = WaitReason::AssociationLimit;
        for (id, association) in lineage() {
            let mut limits = association.group.zip(group, unless);
            let mut all = association.group;
            if let Some(inherited) = inherited.filter(|_| id == user) {
                limits = limits.zip(inherited.zip(each_user, unless), tighter);
                all = all.zip(inherited, tighter);
            }
            rules.extend(self.rule(Subject::Association(id), all, limits, reason));
        }
        let bound = (!rules.is_empty()).then(|| {
            self.counters_by_bound.push(rules.iter().map(|rule| rule.counter as u32).collect());
            self.rules.push(rules);
            Bound(self.rules.len() as u32 - 1)
        });
        self.bound_of.insert((user, qoses), bound);
        bound
    }

    /// A job counts towards every limit that there is, even one that is not `binding` for itself.
    fn rule(
        &mut self,
        subject: Subject,
        limits: Limits,
        binding: Limits,
        reason: WaitReason,
    ) -> Option<Rule> {
        if limits == Limits::default() {
            return None;
        }
        let counter = *self.counter_of.entry(subject).or_insert_with(|| {
            let (tenants, outside) = Default::default();
            self.counters.push(Counter {
                tight_from: [u64::MAX; 5],
                submitted: 0,
                tenants,
                outside,
            });
            self.is_tight.push(false);
            self.used.push(Amounts::default());
            self.counters.len() - 1
        });
        let Limits { running, submitted, tres } = binding;
        let most = [running, tres.nodes, tres.cores, tres.memory, tres.gpus];
        let or_all = |most: Option<u64>| most.unwrap_or(u64::MAX);
        Some(Rule { counter, most: most.map(or_all), most_submitted: or_all(submitted), reason })
    }

    #[inline]
    fn rules(&self, bound: Option<Bound>) -> &[Rule] {
        bound.map_or(&[], |bound| &self.rules[bound.0 as usize])
    }

    /// The kind of limit that a job exceeds all by itself.
    pub(super) fn forbids(&self, bound: Option<Bound>, asks: Tres) -> Option<WaitReason> {
        let forbids = |rule: &&Rule| rule.most_submitted == 0 || !rule.allows(&[0; 5], asks);
        self.rules(bound).iter().find(forbids).map(|rule| rule.reason)
    }

    /// A job has been admitted, and may from now on be asked about.
    pub(super) fn expect(&mut self, bound: Option<Bound>, asks: Tres) {
        for rule in bound.map_or(&[][..], |bound| &self.rules[bound.0 as usize]) {
            let too_much = rule.most.map(|most| most.saturating_add(1));
            let (own, counter) =
                (combine(&too_much, asks, u64::saturating_sub), &mut self.counters[rule.counter]);
            counter.tight_from = std::array::from_fn(|at| own[at].min(counter.tight_from[at]));
            self.is_tight[rule.counter] = counter.is_tight(&self.used[rule.counter]);
        }
    }

    /// The kind of limit that a job would exceed if it started now.
    #[inline]
    pub(super) fn holds_back(&self, bound: Option<Bound>, asks: Tres) -> Option<WaitReason> {
        let counters = &self.counters_by_bound[bound?.0 as usize];
        if !counters.iter().any(|counter| self.is_tight[*counter as usize]) {
            return None;
        }
        let exceeded = |rule: &&Rule| {
            self.is_tight[rule.counter] && !rule.allows(&self.used[rule.counter], asks)
        };
        self.rules(bound).iter().find(exceeded).map(|rule| rule.reason)
    }

    /// The kind of limit that a job would exceed on these nodes, which may be more or larger than
    /// it asks for.
    #[inline]
    pub(super) fn refuses(
        &self,
        job: &Request,
        placement: &Placement,
        layout: &Layout,
    ) -> Option<WaitReason> {
        let rules = self.rules(Some(job.bound?));
        let mut held = job.need.holds(placement, &layout.capacity);
        let exceeded = |rule: &&Rule| {
            let counter = &self.counters[rule.counter];
            if !job.need.is_whole() {
                let is_new = |node: &NodeId| !counter.tenants.contains_key(&node.0);
                held.nodes = placement.nodes().filter(is_new).count() as u64;
            }
            !rule.allows(&self.used[rule.counter], held)
        };
        rules.iter().find(exceeded).map(|rule| rule.reason)
    }

    /// Cuts `nodes` down to those that a job could share without adding to a count that is full.
    pub(super) fn confine(&self, bound: Option<Bound>, asks: Tres, nodes: &mut Bits) {
        for rule in self.rules(bound) {
            let (counter, used) = (&self.counters[rule.counter], &self.used[rule.counter]);
            if !rule.allows(used, Tres { nodes: 0, ..asks }) {
                nodes.clear();
            } else if !rule.allows(used, asks) {
                nodes.intersect_with(&counter.tenants.keys().map(|node| *node as usize).collect());
            }
        }
    }

    pub(super) fn start(&mut self, bound: Option<Bound>, job: Holding) {
        for rule in bound.map_or(&[][..], |bound| &self.rules[bound.0 as usize]) {
            let (used, tenants) =
                (&mut self.used[rule.counter], &mut self.counters[rule.counter].tenants);
            *used = combine(used, job.unshared(), u64::saturating_add);
            for node in job.shared.into_iter().flat_map(Placement::nodes) {
                let jobs = tenants.entry(node.0).or_default();
                used[NODES] += u64::from(*jobs == 0);
                *jobs += 1;
            }
            self.is_tight[rule.counter] = self.counters[rule.counter].is_tight(used);
        }
    }

    pub(super) fn stop(&mut self, bound: Option<Bound>, job: Holding) {
        for rule in bound.map_or(&[][..], |bound| &self.rules[bound.0 as usize]) {
            let (used, tenants) =
                (&mut self.used[rule.counter], &mut self.counters[rule.counter].tenants);
            *used = combine(used, job.unshared(), u64::saturating_sub);
            for node in job.shared.into_iter().flat_map(Placement::nodes) {
                match tenants.remove(&node.0) {
                    Some(jobs @ 2..) => drop(tenants.insert(node.0, jobs - 1)),
                    _ => used[NODES] -= 1,
                }
            }
            self.is_tight[rule.counter] = self.counters[rule.counter].is_tight(used);
        }
    }

    /// Counts a job as submitted, or else has it wait outside the queue for [`leave`](Self::leave).
    pub(super) fn enter(&mut self, bound: Option<Bound>, job: JobKey) -> Result<(), WaitReason> {
        let rules = bound.map_or(&[][..], |bound| &self.rules[bound.0 as usize]);
        let is_full = |rule: &&Rule| self.counters[rule.counter].submitted >= rule.most_submitted;
        if let Some(full) = rules.iter().find(is_full) {
            let outside = &mut self.counters[full.counter].outside;
            outside.entry(full.most_submitted).or_default().push_back(job);
            return Err(full.reason);
        }
        self.count_submitted(bound);
        Ok(())
    }

    /// Counts a job as submitted, whatever the limits.
    pub(super) fn count_submitted(&mut self, bound: Option<Bound>) {
        for rule in bound.map_or(&[][..], |bound| &self.rules[bound.0 as usize]) {
            self.counters[rule.counter].submitted += 1;
        }
    }

    /// Undoes [`enter`](Self::enter).
    pub(super) fn leave(&mut self, bound: Option<Bound>, job: JobKey, has_entered: bool) {
        for rule in bound.map_or(&[][..], |bound| &self.rules[bound.0 as usize]) {
            let counter = &mut self.counters[rule.counter];
            if has_entered {
                counter.submitted -= 1;
            } else if let Some(outside) = counter.outside.get_mut(&rule.most_submitted) {
                outside.retain(|other| *other != job);
            }
        }
    }

    /// A job that waits outside one of these limits, which has room for it now.
    pub(super) fn next_outside(&mut self, bound: Option<Bound>) -> Option<JobKey> {
        self.rules[bound?.0 as usize].iter().find_map(|rule| {
            let counter = &mut self.counters[rule.counter];
            let mut with_room = counter.outside.range_mut(counter.submitted + 1..);
            with_room.find_map(|(_, jobs)| jobs.pop_front())
        })
    }
}

impl Counter {
    #[inline]
    fn is_tight(&self, used: &Amounts) -> bool {
        used.iter().zip(self.tight_from).any(|(used, tight)| *used >= tight)
    }
}

impl Rule {
    #[inline]
    fn allows(&self, used: &Amounts, asks: Tres) -> bool {
        let wanted = combine(used, asks, u64::saturating_add);
        wanted.iter().zip(self.most).fold(true, |all, (wanted, most)| all & (*wanted <= most))
    }
}

/// What is `used`, with or without one job that holds `job`.
#[inline]
fn combine(used: &Amounts, job: Tres, by: fn(u64, u64) -> u64) -> Amounts {
    let job = [1, job.nodes, job.cores, job.memory, job.gpus];
    std::array::from_fn(|index| by(used[index], job[index]))
}

impl Holding<'_> {
    fn unshared(self) -> Tres {
        Tres { nodes: if self.shared.is_some() { 0 } else { self.tres.nodes }, ..self.tres }
    }
}

fn unless(limit: Option<u64>, overruling: Option<u64>) -> Option<u64> {
    limit.filter(|_| overruling.is_none())
}

fn tighter(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).min()
}
