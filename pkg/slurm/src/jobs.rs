//! From the attempts in a dump to the jobs of a run.
//!
//! Attempts stay in their compact form, and become a [`Job`] each time that they are asked for.

mod demand;
mod holds;
mod references;
mod route;
mod select;

use std::ops::Range;

use foldhash::HashSet;
use kwatt_formats::InputError;
use kwatt_model::names::counted;
use kwatt_model::slurm::{Site, Submission, Underway, Withdrawal};
use kwatt_model::{Job, NodeId, Owner, Span, Text, Time, Watts};

use crate::Options;
use crate::conf::Policy;
use crate::files::Files;
use crate::machine::Machine;
use crate::names::{Name, Names};
use crate::notes::Notes;
use crate::sacct::{Accounting, Attempt, Limit, Size, Stage, State};
use route::Route;

/// The attempts to replay, and what is needed to make jobs of them.
#[derive(Debug)]
pub(crate) struct Workload {
    /// What messages call the dump.
    name: String,
    attempts: Vec<Attempt>,
    names: Names,
    pub(crate) machine: Machine,
    /// Whether there is a `slurm.conf`.
    is_configured: bool,
    /// Whether the rows say which partition a job is in.
    names_partitions: bool,
    /// Whether any row says that a job held GPUs.
    counts_gpus: bool,
    features: HashSet<Text>,
    routes: Vec<Route>,
    pub(crate) policy: Policy,
    /// From the first submission to the last thing that the dump saw.
    pub(crate) record: Range<Time>,
    warm_start: Option<Time>,
    default_node_power: Option<Watts>,
}

impl Workload {
    pub(crate) fn new(
        name: &str,
        accounting: Accounting,
        machine: Machine,
        policy: Policy,
        is_configured: bool,
    ) -> Self {
        let Accounting { attempts, names, .. } = accounting;
        let times = || attempts.iter().map(|attempt| &attempt.times);
        let start = times().map(|times| times.submit).min().unwrap_or_default();
        let end = times().map(|times| times.latest()).max().unwrap_or_default();
        Self {
            name: name.into(),
            names_partitions: attempts.iter().any(|attempt| attempt.partition != Name::EMPTY),
            counts_gpus: attempts.iter().any(|attempt| attempt.allocated.gpus > 0),
            features: machine.traits.iter().flat_map(|node| &node.features).cloned().collect(),
            attempts,
            names,
            machine,
            is_configured,
            routes: Vec::new(),
            policy,
            record: start..end,
            warm_start: None,
            default_node_power: None,
        }
    }

    /// Picks the attempts to replay on this site, and tells it of the runs before them.
    pub(crate) fn prepare(
        &mut self,
        site: &mut Site,
        files: &Files,
        options: &Options,
        notes: &mut Notes,
    ) -> Result<(), InputError> {
        self.default_node_power = options.default_node_power;
        if self.policy.preemption.is_some() {
            self.join_preempted(notes);
        }
        self.number_attempts();
        self.drop_sizeless(notes)?;
        self.route(&options.partitions, notes)?;
        site.partitions = self.machine.partitions();
        if !self.is_configured && self.always_fills_nodes() {
            self.policy.shares_nodes = false;
        }
        site.past = self.cut_to_window(options, notes)?;
        self.find_reservations(site, files, notes)?;
        if let Some(count) = options.max_jobs {
            self.keep_first(count, notes);
        }
        self.settle_holds();
        self.sort();
        self.check_names(site, notes);
        self.note_doubts(notes);
        Ok(())
    }

    fn drop_sizeless(&mut self, notes: &mut Notes) -> Result<(), InputError> {
        let is_sizeless =
            |attempt: &Attempt| matches!(attempt.size(), Size { nodes: 0, cores: 0, .. });
        self.drop_where(notes, |_, attempt, _| is_sizeless(attempt).then_some("no nodes or CPUs"));
        if self.attempts.is_empty() {
            let problem = "no job has a size; dump with NNodes, NCPUS, NodeList or AllocTRES";
            return Err(InputError::new(&self.name, problem));
        }
        Ok(())
    }

    fn note_doubts(&self, notes: &mut Notes) {
        let mut note = |applies: &dyn Fn(&Attempt) -> bool, doubt: &str| {
            if let count @ 1.. = self.attempts.iter().filter(|attempt| applies(attempt)).count() {
                notes.warn(&self.name, format_args!("{} {doubt}", counted(count as u64, "job")));
            }
        };
        let is_running = |attempt: &Attempt| {
            attempt.state == Some(State::Running)
                || attempt.has_run() && attempt.times.elapsed.is_none()
        };
        note(&is_running, "still ran when dumped: the time until then is taken as the run time");
        note(&|attempt| self.lacks_gpus(attempt), "asked for GPUs on nodes with none: run without");
    }

    pub(crate) fn len(&self) -> usize {
        self.attempts.len()
    }

    /// The users who have jobs.
    pub(crate) fn users(&self) -> HashSet<&str> {
        self.attempts.iter().map(|attempt| self.names.text(attempt.user)).collect()
    }

    /// The first submission, unless that is before `sim_start`.
    pub(crate) fn start(&self, sim_start: Option<Time>) -> Time {
        let first = self.attempts.first().map(|attempt| attempt.times.submit);
        first.max(sim_start).unwrap_or(self.record.start)
    }

    pub(crate) fn job(&self, index: usize) -> Job {
        let attempt = &self.attempts[index];
        let underway = self.underway(attempt);
        let submit = underway.and(self.warm_start).unwrap_or(attempt.times.submit);
        let limit = match attempt.limit {
            Some(Limit::Of(limit)) => Some(limit),
            Some(Limit::Unlimited) => None,
            Some(Limit::Partition) => self.route_of(attempt).limit,
            None => attempt.request().limit,
        };
        let gone = self.departure(attempt);
        let run_time = match underway {
            Some(_) => gone - submit,
            None if attempt.has_run() => self.elapsed(attempt),
            None => limit.unwrap_or(gone - submit + Span::from_secs(1)),
        };
        let mut id = attempt.id.text();
        if attempt.ordinal > 0 {
            id.push('#');
            id.push_str(itoa::Buffer::new().format(attempt.ordinal));
        }
        let (demand, least_per_node) = self.demand(attempt);
        let submission = Submission { least_per_node, underway, ..self.submission(attempt) };
        let mut owner = self.owner(attempt);
        let recorded = self.names.text(attempt.partition);
        if underway.is_some() && owner.partition.split(',').any(|name| name == recorded) {
            owner.partition = recorded.into();
        }
        Job {
            limit,
            ending: attempt.ending(),
            owner,
            draw: self.draw(attempt, &demand),
            recorded_start: attempt.start(),
            submission: Some(Box::new(submission)),
            ..Job::batch(id, submit, demand, run_time, None)
        }
    }

    fn submission(&self, attempt: &Attempt) -> Submission {
        let request = attempt.request();
        let withdrawal = match attempt.stage() {
            _ if attempt.has_run() => None,
            Stage::Over => Some(Withdrawal::Cancelled(self.departure(attempt))),
            Stage::Waiting | Stage::Running => Some(Withdrawal::EndOfRecord(self.record.end)),
        };
        // A list of too few nodes is one to add to, which only_nodes cannot say.
        let only_nodes = Some(self.nodes(&request.node_list))
            .filter(|nodes| nodes.len() >= self.node_count(attempt) as usize);
        Submission {
            number: attempt.id.number(),
            name: attempt.name.clone(),
            qos: self.names.text(attempt.qos).into(),
            reservation: self.names.text(attempt.reservation).into(),
            begin: attempt.times.eligible,
            dependencies: attempt.dependencies.clone(),
            any_dependency: request.any_dependency,
            array_limit: request.array_limit,
            nice: request.nice,
            requested_cores: Some(attempt.requested.cores)
                .filter(|&cores| cores > 0)
                .or(request.tasks),
            features: self.features(attempt),
            only_nodes: only_nodes.unwrap_or_default(),
            excluded_nodes: self.nodes(&request.excluded),
            no_requeue: !request.requeues.unwrap_or(self.policy.requeues),
            is_retried: attempt.is_retried,
            withdrawal,
            recorded_nodes: self.nodes(&attempt.nodes),
            ..Submission::default()
        }
    }

    /// The features of a constraint such as `a&b`, as far as any node has them.
    fn features(&self, attempt: &Attempt) -> Box<[Text]> {
        let recorded = Some(self.names.text(attempt.constraint)).filter(|text| !text.is_empty());
        let constraint = recorded.unwrap_or(&attempt.request().constraint);
        if constraint.is_empty() || constraint.contains(['|', '*', '[']) {
            return Box::default();
        }
        constraint
            .split(['&', ',', '(', ')'])
            .filter_map(|name| self.features.get(name))
            .cloned()
            .collect()
    }

    fn nodes(&self, list: &str) -> Box<[NodeId]> {
        if list.is_empty() {
            return Box::default();
        }
        self.machine.hosts.resolve(list, |_| ()).unwrap_or_default().into()
    }

    fn owner(&self, attempt: &Attempt) -> Owner {
        Owner {
            user: self.names.text(attempt.user).into(),
            account: self.names.text(attempt.account).into(),
            partition: self.route_of(attempt).partitions.clone(),
        }
    }

    fn route_of(&self, attempt: &Attempt) -> &Route {
        &self.routes[attempt.route as usize]
    }

    /// How long an attempt that started ran, as far as the dump saw.
    fn elapsed(&self, attempt: &Attempt) -> Span {
        let so_far = attempt.start().map(|start| self.record.end - start);
        attempt.times.elapsed.or(so_far).unwrap_or_default()
    }

    /// When an attempt ended or left the queue, or else the end of the record.
    fn departure(&self, attempt: &Attempt) -> Time {
        let times = attempt.times;
        match attempt.stage() {
            _ if attempt.has_run() => {
                attempt.start().unwrap_or(times.submit) + self.elapsed(attempt)
            }
            Stage::Over => times.end.map_or(times.submit, |end| end.max(times.submit)),
            Stage::Waiting | Stage::Running => self.record.end,
        }
    }

    /// Of the attempts in the window, those that started before it.
    fn underway(&self, attempt: &Attempt) -> Option<Underway> {
        let warm_start = self.warm_start?;
        attempt.start().filter(|&since| since < warm_start).map(|since| Underway { since })
    }
}
