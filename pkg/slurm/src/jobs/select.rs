//! Which attempts are replayed.

use std::mem;

use kwatt_formats::InputError;
use kwatt_model::Time;
use kwatt_model::slurm::{PastRun, Tres};

use super::Workload;
use crate::notes::Notes;
use crate::sacct::{Attempt, JobId, State};
use crate::{Options, clock};

impl Workload {
    /// Drops the attempts for which `fault` gives a reason.
    pub(super) fn drop_where(
        &mut self,
        notes: &mut Notes,
        mut fault: impl FnMut(&Self, &mut Attempt, &mut Notes) -> Option<&'static str>,
    ) {
        let mut attempts = mem::take(&mut self.attempts);
        attempts.retain_mut(|attempt| {
            let reason = fault(self, attempt, notes);
            if let Some(reason) = reason.filter(|_| attempt.is_row) {
                notes.skip(reason);
            }
            reason.is_none()
        });
        self.attempts = attempts;
    }

    /// Makes one job of an attempt that was preempted and the next: whether that happens again is
    /// for the simulation to find.
    pub(super) fn join_preempted(&mut self, notes: &mut Notes) {
        self.attempts.dedup_by(|next, first| {
            let is_joined = first.state == Some(State::Interrupted) && next.follows(first);
            if is_joined {
                mem::swap(first, next);
                (first.times.submit, first.times.eligible) =
                    (next.times.submit, next.times.eligible);
                first.is_held = next.is_held;
                if first.is_row && next.is_row {
                    notes.skip("preempted attempt of a job that is kept");
                }
                first.is_row |= next.is_row;
            }
            is_joined
        });
    }

    /// Tells apart the attempts that share an id.
    pub(super) fn number_attempts(&mut self) {
        for attempts in self.attempts.chunk_by_mut(|one, other| one.id == other.id) {
            let Some((last, earlier)) = attempts.split_last_mut() else { continue };
            for (attempt, ordinal) in earlier.iter_mut().zip(1..) {
                attempt.ordinal = ordinal;
                // A file that was dumped without --duplicates has its columns only for the last.
                attempt.inherit(last);
            }
        }
    }

    /// Keeps the jobs of the window, and gives the runs before it.
    pub(super) fn cut_to_window(
        &mut self,
        options: &Options,
        notes: &mut Notes,
    ) -> Result<Vec<PastRun>, InputError> {
        let (from, until) = (options.sim_start, options.sim_end);
        let written = |time| clock::written(time, &options.timezone);
        if let Some((from, until)) = from.zip(until).filter(|(from, until)| until < from) {
            let problem =
                format!("sim_end {} is before sim_start {}", written(until), written(from));
            return Err(InputError::new(
                &self.name,
                format_args!("the window is empty: {problem}"),
            ));
        }
        let (first, last) = (from.unwrap_or(Time::ZERO), until.unwrap_or(Time::NEVER));
        let is_warm = options.warm_start.unwrap_or(true) && from.is_some();
        self.warm_start = from.filter(|_| is_warm);

        let mut past = Vec::new();
        self.drop_where(notes, |workload, attempt, _| {
            let (submit, gone) = (attempt.times.submit, workload.departure(attempt));
            let anchor = attempt.start().unwrap_or(submit);
            if is_warm && attempt.has_run() && anchor < first {
                past.push(workload.past_run(attempt, anchor, gone.min(first)));
            }
            match is_warm && submit < first && first < gone {
                false if anchor < first => Some("before sim_start"),
                false if anchor > last => Some("after sim_end"),
                _ => None,
            }
        });
        if self.attempts.is_empty() {
            let bound =
                |name, time: Option<Time>| time.map(|time| format!("{name} {}", written(time)));
            let bounds = [bound("from sim_start", from), bound("until sim_end", until)];
            let problem = format!(
                "the window is empty: no job starts {}; the record is from {} to {}",
                bounds.into_iter().flatten().collect::<Vec<_>>().join(" "),
                written(self.record.start),
                written(self.record.end),
            );
            return Err(InputError::new(&self.name, problem));
        }
        Ok(past)
    }

    fn past_run(&self, attempt: &Attempt, from: Time, until: Time) -> PastRun {
        let size = attempt.size();
        let cores = if self.takes_whole_nodes(attempt) { 0 } else { size.cores.into() };
        let nodes = self.node_count(attempt).into();
        let held = Tres { nodes, cores, memory: size.memory.get(), gpus: size.gpus.into() };
        let mut owner = self.owner(attempt);
        owner.partition = self.names.text(attempt.partition).into();
        PastRun { owner, held, from, until }
    }

    /// Keeps the first so many jobs to be submitted, in the order that they are in.
    pub(super) fn keep_first(&mut self, count: u64, notes: &mut Notes) {
        let mut turns: Vec<_> =
            self.attempts.iter().map(|one| self.turn(one)).zip(0_u64..).collect();
        turns.sort_unstable();
        let Some(&first_dropped) = turns.get(count as usize) else { return };
        let mut places = 0..;
        self.drop_where(notes, |workload, attempt, _| {
            let turn = (workload.turn(attempt), places.next()?);
            (turn >= first_dropped).then_some("beyond --max-jobs")
        });
    }

    /// Puts the jobs in the order of their submission.
    pub(super) fn sort(&mut self) {
        let mut attempts = mem::take(&mut self.attempts);
        attempts.sort_by_cached_key(|one| self.turn(one));
        attempts.shrink_to_fit();
        self.attempts = attempts;
    }

    /// Those that are underway come first, since those that wait may depend on them.
    fn turn(&self, attempt: &Attempt) -> (bool, Time, JobId) {
        (self.underway(attempt).is_none(), attempt.times.submit, attempt.id)
    }
}
