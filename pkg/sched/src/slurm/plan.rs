//! The plan of a backfill pass: which nodes are promised to which job, and when.
//!
//! [`Slots`] is the rule as Slurm follows it, for any job. [`Holes`] comes to the same slots much
//! faster where all jobs take whole nodes. [`Counts`] is the textbook plan, which names no nodes.

mod counts;
mod holes;
mod slots;

use kwatt_model::{Placement, Span, Time};

use super::job::Request;
use super::layout::Layout;
use super::need::Need;
use super::nodes::Nodes;
use super::reservations::Window;
use super::running::RunningJobs;
use super::runs::Run;
use crate::bits::Bits;
pub(super) use counts::Counts;
pub(super) use holes::Holes;
pub(super) use slots::Slots;

/// What a plan starts from.
pub(super) struct Frame<'a> {
    pub(super) now: Time,
    pub(super) layout: &'a Layout,
    pub(super) state: &'a Nodes,
    /// The working nodes of the pool.
    pub(super) nodes: Bits,
    /// Whether that is the whole cluster.
    pub(super) has_every_node: bool,
    /// Those of them that have no job.
    pub(super) idle: Vec<Run>,
    /// The reservations in the way, by their start.
    pub(super) windows: Vec<Window<'a>>,
    /// Some may lie outside the pool.
    pub(super) running: &'a RunningJobs,
    /// What is added to the limit of a running job.
    pub(super) padding: Span,
    /// The soonest that a running job is expected to end.
    pub(super) overdue: Span,
    pub(super) resolution: Span,
    /// No slot begins after this.
    pub(super) horizon: Time,
}

/// A running job, and when its nodes are expected back.
#[derive(Debug, Clone, Copy)]
pub(super) struct Release<'a> {
    pub(super) time: Time,
    pub(super) need: Need,
    pub(super) placement: &'a Placement,
}

pub(super) trait Plan {
    /// Whether jobs may be passed over on the word of [`earliest`](Self::earliest).
    fn has_bounds(&self) -> bool;

    /// Whether a job would find room now. Once false, this stays so.
    fn could_start(&self, job: &Request) -> bool;

    /// Takes out of `nodes` those that are promised to a job before `limit` has passed.
    fn drop_promised(&mut self, nodes: &mut Bits, limit: Span);

    /// A time before which a job gets no slot, now or after more have been given out. `None` if it
    /// gets none that touches the time before `until`.
    fn earliest(&mut self, job: &Request, until: Time) -> Option<Time>;

    /// When a job gets its slot. The nodes are kept for one of the two calls below. With a `rack`
    /// size, a job that could start now but only across racks gets none.
    fn find(&mut self, job: &Request, earliest: Time, rack: Option<u32>) -> Option<Time>;

    /// Starts a job on the nodes just found.
    fn start(&mut self, job: &Request) -> Placement;

    /// Promises a job the nodes just found.
    fn hold(&mut self, job: &Request, start: Time);
}

impl<'a> Frame<'a> {
    /// The release that has so many before it.
    #[inline]
    fn release(&self, index: usize) -> Option<Release<'a>> {
        let (_, job) = self.running.nth(index)?;
        let time = self.release_time(index);
        Some(Release { time, need: job.request.need, placement: &job.placement })
    }

    /// Its time, or [`Time::NEVER`] if there is none.
    #[inline]
    fn release_time(&self, index: usize) -> Time {
        (self.running.nth_end(index) + self.padding).max(self.now + self.overdue)
    }

    fn releases(&self) -> impl Iterator<Item = Release<'a>> {
        (0..).map_while(|index| self.release(index))
    }

    #[inline]
    pub(super) fn rounded(&self, time: Time) -> Time {
        time + Span::from_micros(-time.offset().as_micros().rem_euclid(self.resolution.as_micros()))
    }

    /// The latest start whose slot begins before `time`, which is a rounded one.
    fn last_start_before(&self, time: Time) -> Time {
        self.horizon.min(time + Span::from_micros(-1))
    }

    /// When the nodes of a job that starts now are expected back.
    fn release_of(&self, job: &Request) -> Time {
        self.now + (job.limit + self.padding).max(self.overdue)
    }

    /// The time that the plan sets aside for a job, unless it rounds to nothing.
    fn slot(&self, start: Time, limit: Span) -> Option<(Time, Time)> {
        // Rounding must not carry a slot back into the reservation that it waits for.
        let ends = self.windows.iter().map(|window| window.until).filter(|end| *end <= start);
        let (from, until) =
            (ends.fold(self.rounded(start), Time::max), self.rounded(start + limit));
        (from < until).then_some((from, until))
    }
}

/// The times at which a plan gives back nodes, each with how many.
#[derive(Debug, Clone, Default)]
struct GiveBacks(Vec<(Time, u64)>);

impl GiveBacks {
    fn new(frame: &Frame) -> Self {
        let mut times = Self(Vec::new());
        // The end of a reservation always counts, whatever is planned on its nodes.
        frame.windows.iter().for_each(|window| times.add(window.until, u32::MAX));
        times
    }

    fn add(&mut self, time: Time, nodes: u32) {
        match self.0.binary_search_by_key(&time, |(time, _)| *time) {
            Ok(index) => self.0[index].1 += u64::from(nodes),
            Err(index) => self.0.insert(index, (time, nodes.into())),
        }
    }

    /// So many of the nodes that come back at `time` go straight to another slot.
    fn pass_on(&mut self, time: Time, nodes: u32) {
        if let Ok(index) = self.0.binary_search_by_key(&time, |(time, _)| *time) {
            self.0[index].1 -= u64::from(nodes);
            if self.0[index].1 == 0 {
                self.0.remove(index);
            }
        }
    }

    fn after(&self, time: Time) -> Time {
        let later = self.0.partition_point(|(other, _)| *other <= time);
        self.0.get(later).map_or(Time::NEVER, |(time, _)| *time)
    }

    fn before(&self, time: Time) -> Option<Time> {
        self.0[..self.0.partition_point(|(other, _)| *other < time)].last().map(|(time, _)| *time)
    }
}

/// What came of trying a job at one time.
enum Trial {
    /// Too few nodes are free before the plan next gives some back.
    TooFew,
    /// Nodes are free from this time, but one of them is promised before the job would end.
    Collides(Time),
    Fits(Time),
    /// It could start now, and holds out for a rack.
    Declines,
}

/// Slurm's search for a slot that cannot be before `earliest`. `attempt` gets each time to try, and the
/// next at which the plan gives back a node.
fn search(
    frame: &Frame,
    give_backs: &GiveBacks,
    earliest: Time,
    mut attempt: impl FnMut(Time, Time) -> Trial,
) -> Option<Time> {
    // Every trial before this one could only give a start before `earliest`.
    let mut time = give_backs.before(earliest).unwrap_or(frame.now);
    while time <= frame.horizon && time != Time::NEVER {
        let next = give_backs.after(time);
        time = match attempt(time, next) {
            Trial::TooFew => next,
            Trial::Collides(start) => start,
            Trial::Fits(start) => return (start <= frame.horizon).then_some(start),
            Trial::Declines => return None,
        };
    }
    None
}
