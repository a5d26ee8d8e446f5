//! All that the accounting says of one attempt to run a job.

use std::mem;
use std::sync::Arc;

use kwatt_model::slurm::Dependency;
use kwatt_model::{BadValue, Bytes, Ending, Joules, Span, Text, Time};

use super::JobId;
use super::times::Times;
use crate::names::Name;
use crate::submit_line::Request;
use crate::value;

/// A job has one attempt, and one more each time that it is requeued.
#[derive(Debug, Clone, Default)]
pub(crate) struct Attempt {
    pub(crate) id: JobId,
    /// The plain number that a task of an array was given, or 0.
    pub(crate) raw_id: u32,
    /// Counts from 1 if the job has a later attempt, and is 0 for the last.
    pub(crate) ordinal: u32,
    /// Whether it was requeued, and its next attempt is replayed too.
    pub(crate) is_retried: bool,
    /// The name of the file that it is from.
    pub(crate) file: Name,
    /// Whether it stands for a row in the tally. Of the tasks in one row, only the first does.
    pub(crate) is_row: bool,
    pub(crate) times: Times,
    pub(crate) state: Option<State>,
    /// Whether it was given nodes, if the row tells.
    pub(crate) is_placed: Option<bool>,
    /// Whether it was held, or never eligible for another reason.
    pub(crate) is_held: bool,
    pub(crate) limit: Option<Limit>,
    pub(crate) user: Name,
    pub(crate) account: Name,
    pub(crate) partition: Name,
    /// Which of the routes it takes.
    pub(crate) route: u32,
    pub(crate) qos: Name,
    pub(crate) reservation: Name,
    pub(crate) constraint: Name,
    pub(crate) name: Text,
    /// As a host list.
    pub(crate) nodes: Text,
    pub(crate) requested: Size,
    pub(crate) allocated: Size,
    /// Zero if it is not known.
    pub(crate) energy: Joules,
    pub(crate) request: Option<Arc<Request>>,
    pub(crate) dependencies: Box<[Dependency]>,
}

/// What a job has on all its nodes together. Zero is not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) nodes: u32,
    pub(crate) cores: u32,
    pub(crate) gpus: u32,
    pub(crate) memory: Bytes,
}

impl Size {
    /// Fills in what is not known.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            nodes: known_or(self.nodes, other.nodes),
            cores: known_or(self.cores, other.cores),
            gpus: known_or(self.gpus, other.gpus),
            memory: known_or(self.memory, other.memory),
        }
    }
}

fn known_or<T: Default + PartialEq>(value: T, other: T) -> T {
    if value == T::default() { other } else { value }
}

/// A time limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Of(Span),
    Unlimited,
    /// Whatever its partition allows.
    Partition,
}

/// The `State` column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Pending,
    Running,
    /// Preempted or requeued.
    Interrupted,
    Ended(Ending),
}

impl State {
    const WORDS: [(&str, Self); 13] = [
        ("COMPLETED", Self::Ended(Ending::Completed)),
        ("FAILED", Self::Ended(Ending::Failed)),
        ("CANCELLED", Self::Ended(Ending::Cancelled)),
        ("TIMEOUT", Self::Ended(Ending::Killed)),
        ("DEADLINE", Self::Ended(Ending::Killed)),
        ("REVOKED", Self::Ended(Ending::Cancelled)),
        ("RESIZING", Self::Ended(Ending::Completed)),
        ("PENDING", Self::Pending),
        ("RUNNING", Self::Running),
        ("COMPLETING", Self::Running),
        ("SUSPENDED", Self::Running),
        ("PREEMPTED", Self::Interrupted),
        ("REQUEUED", Self::Interrupted),
    ];

    /// Any other word in capitals, such as `NODE_FAIL`, is one of Slurm's ways to fail.
    pub(crate) fn parse(text: &str) -> Result<Self, BadValue> {
        if let Some(&(_, state)) = Self::WORDS.iter().find(|(word, _)| *word == text) {
            return Ok(state);
        }
        let length = text.bytes().take_while(|&b| b.is_ascii_alphabetic() || b == b'_').count();
        let (word, rest) = text.split_at(length);
        let known = Self::WORDS.iter().find(|(known, _)| word.eq_ignore_ascii_case(known));
        let is_other = || word.contains('_') || length > 3 && !word.contains(char::is_lowercase);
        let has_usual_end =
            matches!(rest, "" | "+") || value::starts_with(rest, " by") || rest == " +";
        match known {
            Some(&(_, state)) if has_usual_end => Ok(state),
            None if has_usual_end && is_other() => Ok(Self::Ended(Ending::Failed)),
            _ => Err(BadValue { expected: "a state such as COMPLETED" }),
        }
    }
}

/// How far an attempt had got when it was dumped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Waiting,
    Running,
    Over,
}

impl Attempt {
    /// What is the same in every row about this attempt.
    pub(crate) fn key(&self) -> (JobId, Time) {
        (self.id, self.times.written_submit)
    }

    /// Slurm submits a requeued job again at once. A later job with its id is another job.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        const LONGEST_REQUEUE: Span = Span::from_secs(86_400);
        self.id == earlier.id && self.times.submit <= earlier.times.latest() + LONGEST_REQUEUE
    }

    pub(crate) fn stage(&self) -> Stage {
        match self.state {
            Some(State::Pending) => Stage::Waiting,
            Some(State::Running) => Stage::Running,
            Some(State::Interrupted | State::Ended(_)) => Stage::Over,
            None if self.times.end.is_some() => Stage::Over,
            None if self.times.start.is_some() => Stage::Running,
            None => Stage::Waiting,
        }
    }

    /// Older Slurms give a job that was cancelled in the queue a start that equals its end.
    pub(crate) fn has_run(&self) -> bool {
        let Times { start, end, elapsed, .. } = self.times;
        let is_cancelled = self.state == Some(State::Ended(Ending::Cancelled));
        match self.state {
            Some(State::Pending) => false,
            _ if elapsed > Some(Span::ZERO) => true,
            _ if start.is_some() => self.is_placed.unwrap_or(!is_cancelled),
            Some(State::Ended(Ending::Completed)) => true,
            _ if self.is_placed == Some(true) => true,
            state => state.is_some() && !is_cancelled && end.is_none(),
        }
    }

    /// When it really started, if it did and the row tells.
    pub(crate) fn start(&self) -> Option<Time> {
        self.times.start.filter(|_| self.has_run())
    }

    pub(crate) fn ending(&self) -> Ending {
        match self.state {
            Some(State::Ended(ending)) if self.has_run() => ending,
            Some(State::Interrupted) => Ending::Cancelled,
            _ => Ending::Completed,
        }
    }

    /// What it held, or else what it asked for.
    pub(crate) fn size(&self) -> Size {
        let (requested, allocated) = (self.requested, self.allocated);
        let size = if self.has_run() { allocated.or(requested) } else { requested.or(allocated) };
        size.or(Size { nodes: self.request().nodes.unwrap_or(0), ..Size::default() })
    }

    pub(crate) fn request(&self) -> &Request {
        self.request.as_deref().unwrap_or(Request::plain())
    }

    /// The lists of the nodes that it had, asked for and excluded, unless they are empty.
    pub(crate) fn host_lists(&self) -> impl Iterator<Item = &str> {
        let Request { node_list, excluded, .. } = self.request();
        [&*self.nodes, node_list, excluded].into_iter().filter(|list| !list.is_empty())
    }

    /// About how much memory a copy of it takes.
    pub(crate) fn footprint(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.dependencies) + self.name.len() + self.nodes.len()
    }

    /// Takes in another row about the same attempt. The one that was dumped later prevails.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        if (other.stage(), other.times.elapsed) > (self.stage(), self.times.elapsed) {
            mem::swap(self, &mut other);
        }
        if self.stage() == other.stage() {
            self.state = self.state.or(other.state);
            self.times.end = self.times.end.or(other.times.end);
            self.is_placed = self.is_placed.or(other.is_placed);
            self.is_held |= other.is_held;
            self.energy = self.energy.max(other.energy);
        }
        self.times.start = self.times.start.or(other.times.start);
        self.times.eligible = self.times.eligible.or(other.times.eligible);
        self.is_row |= other.is_row;
        self.raw_id = known_or(self.raw_id, other.raw_id);
        self.reservation = self.reservation.or(other.reservation);
        self.allocated = self.allocated.or(other.allocated);
        self.inherit(&other);
        self.nodes = known_or(mem::take(&mut self.nodes), other.nodes);
    }

    /// Fills in what was submitted from another row of the job, which may be another attempt.
    pub(crate) fn inherit(&mut self, other: &Self) {
        self.limit = self.limit.or(other.limit);
        self.user = self.user.or(other.user);
        self.account = self.account.or(other.account);
        self.partition = self.partition.or(other.partition);
        self.qos = self.qos.or(other.qos);
        self.constraint = self.constraint.or(other.constraint);
        self.requested = self.requested.or(other.requested);
        if self.name.is_empty() {
            self.name.clone_from(&other.name);
        }
        if self.request.is_none() || other.request().has_line && !self.request().has_line {
            self.request.clone_from(&other.request);
            self.dependencies.clone_from(&other.dependencies);
        }
    }
}
