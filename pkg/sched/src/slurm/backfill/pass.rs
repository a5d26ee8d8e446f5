//! One walk down the queue with a plan.
//!
//! The plan is thrown away afterwards, so only as much of it is worked out as bears on what starts:
//!
//! - Slots only ever take room away. Once no job further down could start even on the plan so far,
//!   the walk is over.
//! - A job whose slot lies beyond the ends of all that might start is passed over. The plan is then
//!   certain only up to the earliest time that such a job could get. If that turns out to be too
//!   early to decide on a start, the walk begins again and looks further.

use std::collections::BinaryHeap;

use kwatt_model::{Placement, Span, Time};

use crate::Backfill;
use crate::bits::Bits;
use crate::slurm::SlurmScheduler;
use crate::slurm::job::Request;
use crate::slurm::limits::{Holding, Quotas};
use crate::slurm::plan::{Frame, Plan};

/// The nodes that a job could have by preempting, if it may.
pub(super) type Reach<'a> = &'a dyn Fn(&Request) -> Option<&'a Bits>;

pub(super) struct Pass<'a> {
    pub(super) scheduler: &'a SlurmScheduler,
    pub(super) frame: &'a Frame<'a>,
    pub(super) jobs: &'a [&'a Request],
    /// Whether jobs have started since these were found to be within their limits.
    pub(super) is_list_stale: bool,
    /// `None` where no job may preempt.
    pub(super) reach: Option<Reach<'a>>,
    /// Left as they were found.
    pub(super) quotas: &'a mut Quotas,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub(super) starts: Vec<(Request, Placement)>,
    /// The job at which the walk stopped, because it may start on these nodes by preempting.
    pub(super) preemptor: Option<(Request, Bits)>,
}

/// The jobs that might still start, by their limits and their places in the queue.
type Hopefuls = BinaryHeap<(Span, usize)>;

/// The plan was not certain far enough ahead.
struct TooShort;

impl Pass<'_> {
    /// `None` if no job has a hope even on a `blank` plan.
    pub(super) fn run<P: Plan>(&mut self, blank: impl Fn() -> P) -> Option<Verdict> {
        let mut plan = blank();
        let has_hope = self.jobs.iter().any(|job| self.has_hope(&mut plan, job));
        if !has_hope && !self.scheduler.is_exhaustive {
            return None;
        }
        let may_pass_over = plan.has_bounds() && self.scheduler.rules.backfill == Backfill::Slurm;
        let mut foresight = may_pass_over.then_some(1.0);
        loop {
            let mut verdict = Verdict::default();
            let walked = self.walk(&mut plan, foresight, &mut verdict);
            for (job, placement) in &verdict.starts {
                self.quotas.stop(job.bound, self.holding(job, placement));
            }
            if walked.is_ok() {
                return Some(verdict);
            }
            (plan, foresight) = (blank(), foresight.map(|times| times * 2.0));
        }
    }

    fn holding<'p>(&self, job: &Request, placement: &'p Placement) -> Holding<'p> {
        job.holding(job.need.holds(placement, &self.frame.layout.capacity), placement)
    }

    #[inline]
    fn has_hope(&self, plan: &mut impl Plan, job: &Request) -> bool {
        plan.could_start(job) || self.nodes_to_preempt_on(plan, job).is_some()
    }

    #[inline]
    fn nodes_to_preempt_on(&self, plan: &mut impl Plan, job: &Request) -> Option<Bits> {
        self.reach?(job).and_then(|reach| self.unpromised(plan, job, reach))
    }

    /// Those of the nodes in a job's `reach` that it may have, if they are enough.
    fn unpromised(&self, plan: &mut impl Plan, job: &Request, reach: &Bits) -> Option<Bits> {
        let mut nodes = reach.clone();
        nodes.intersect_with(&job.scope.nodes);
        let suffice = |nodes: &Bits| self.frame.layout.could_hold(job.need, nodes);
        suffice(&nodes).then(|| plan.drop_promised(&mut nodes, job.limit))?;
        suffice(&nodes).then_some(nodes)
    }

    fn hopefuls(&self, plan: &mut impl Plan, first: usize) -> Hopefuls {
        let mut hopefuls = Vec::with_capacity(self.jobs.len() - first);
        for (index, job) in (first..).zip(&self.jobs[first..]) {
            if self.has_hope(plan, job) {
                hopefuls.push((job.limit, index));
            }
        }
        hopefuls.into()
    }

    /// Sees to it that the longest of the `hopefuls` is one still, and is at `first` or behind.
    #[inline]
    fn drop_hopeless(
        &self,
        plan: &mut impl Plan,
        hopefuls: &mut Hopefuls,
        first: usize,
        has_changed: bool,
    ) {
        const ONE_BY_ONE: usize = 4;
        if !has_changed && hopefuls.peek().is_none_or(|(_, index)| *index >= first) {
            return;
        }
        let mut stays = |&(_, index): &_| index >= first && self.has_hope(plan, self.jobs[index]);
        for _ in 0..ONE_BY_ONE {
            if hopefuls.peek().is_none_or(&mut stays) {
                return;
            }
            hopefuls.pop();
        }
        // One slot often ends the hopes of most.
        hopefuls.retain(stays);
    }

    /// Passing over begins with a job that cannot start within `foresight` times the longest limit
    /// of the hopefuls.
    fn walk(
        &mut self,
        plan: &mut impl Plan,
        foresight: Option<f64>,
        verdict: &mut Verdict,
    ) -> Result<(), TooShort> {
        let (frame, jobs, rule) = (self.frame, self.jobs, self.scheduler.rules.backfill);
        let now = frame.now;
        let (mut certain_until, mut first_slot, mut has_changed) = (Time::NEVER, None, false);
        // Jobs that get no slot while the plan is certain rule out all that ask for more.
        let (mut hopefuls, mut too_late) = (None, Vec::new());
        for (index, job) in jobs.iter().copied().enumerate() {
            // Most jobs have a hope until the first slot is given, so they are listed only then.
            let mut longest = Span::FOREVER;
            if first_slot.is_some() && !self.scheduler.is_exhaustive {
                let hopefuls = hopefuls.get_or_insert_with(|| self.hopefuls(plan, index));
                self.drop_hopeless(plan, hopefuls, index, std::mem::take(&mut has_changed));
                let Some(first) = hopefuls.peek() else { break };
                longest = first.0;
            }
            let may_be_held = self.is_list_stale || !verdict.starts.is_empty();
            if may_be_held && self.quotas.holds_back(job.bound, job.asks).is_some()
                || verdict.starts.iter().any(|(other, _)| other.job == job.job)
            {
                continue;
            }
            if let Some(nodes) =
                self.nodes_to_preempt_on(plan, job).filter(|_| !plan.could_start(job))
            {
                verdict.preemptor = Some((job.clone(), nodes));
                break;
            }
            let gets_slot = match rule {
                Backfill::Slurm | Backfill::Conservative => true,
                Backfill::Easy | Backfill::Barrier => first_slot.is_none(),
                Backfill::None | Backfill::FirstFit => false,
            };
            let is_barred =
                rule == Backfill::Barrier && first_slot.is_some_and(|slot| now + job.limit >= slot);
            if is_barred || !(gets_slot || plan.could_start(job)) {
                continue;
            }

            if too_late.iter().any(|smaller: &&Request| job.is_no_easier_than(smaller)) {
                continue;
            }
            let Some(earliest) = plan.earliest(job, certain_until) else {
                too_late.retain(|larger| !larger.is_no_easier_than(job));
                too_late.push(job);
                continue;
            };
            let is_far = certain_until == Time::NEVER
                && foresight
                    .is_some_and(|times| frame.rounded(earliest) > now + longest.scaled(times));
            let is_certain = |start: Time| start + job.limit < certain_until;
            let slot = (!is_far && is_certain(earliest))
                .then(|| plan.find(job, earliest, self.scheduler.rack_for(job, now)));
            match slot {
                Some(Some(start)) if is_certain(start) => {
                    if start == now {
                        let placement = plan.start(job);
                        if self.quotas.refuses(job, &placement, frame.layout).is_none() {
                            self.quotas.start(job.bound, self.holding(job, &placement));
                            verdict.starts.push((job.clone(), placement));
                        }
                    } else if gets_slot {
                        plan.hold(job, start);
                        first_slot = first_slot.or(Some(start));
                    }
                    has_changed = true;
                }
                Some(None) if certain_until == Time::NEVER => {}
                _ => {
                    certain_until = certain_until.min(frame.rounded(earliest));
                    if certain_until <= now + longest {
                        return Err(TooShort);
                    }
                }
            }
        }
        Ok(())
    }
}
