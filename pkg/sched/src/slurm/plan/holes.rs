//! The plan as the holes between its slots, for jobs that take whole nodes.
//!
//! Nodes that have the same past and future are kept together, so a job's slot is found by adding
//! up holes, and only the chosen ones are looked into.

mod list;

use kwatt_model::{Placement, Span, Time};
use smallvec::SmallVec;

use super::{Frame, GiveBacks, Plan, Trial, search};
use crate::bits::Bits;
use crate::slurm::job::Request;
use crate::slurm::runs::Run;
use list::{Holder, Hole, HoleList};

pub(crate) struct Holes<'a> {
    frame: &'a Frame<'a>,
    give_backs: GiveBacks,
    holes: HoleList<'a>,
    /// The holes that are free now, how many nodes they have, and how long the longest lasts.
    idle: SmallVec<[Hole; 8]>,
    idle_nodes: u32,
    longest_idle: Span,
    /// How many jobs this pass has started.
    started: u32,
    /// The holes that the last search has drawn on.
    sources: Vec<Source>,
    /// The nodes that it has chosen of them. None are listed where it takes them all.
    chosen: Vec<Run>,
    /// Where [`Plan::hold`] gathers the holes that follow its slot.
    after_slot: Vec<Hole>,
}

/// A hole that a job draws on, and how many of its nodes the job may use.
#[derive(Clone, Copy)]
struct Source {
    holder: Holder,
    index: usize,
    count: u32,
}

impl<'a> Holes<'a> {
    pub(crate) fn new(frame: &'a Frame) -> Self {
        let mut plan = Self {
            frame,
            give_backs: GiveBacks::new(frame),
            holes: HoleList::new(frame),
            idle: SmallVec::new(),
            idle_nodes: 0,
            longest_idle: Span::ZERO,
            started: 0,
            sources: Vec::with_capacity(32),
            chosen: Vec::with_capacity(128),
            after_slot: Vec::with_capacity(16),
        };
        plan.list_idle();
        plan
    }

    fn list_idle(&mut self) {
        let now = self.frame.now;
        self.idle.clear();
        (self.idle_nodes, self.longest_idle) = (0, Span::ZERO);
        for hole in self.holes.sorted().take_while(|it| it.from <= now).filter(|it| it.count > 0) {
            self.idle.push(*hole);
            self.idle_nodes += hole.count;
            self.longest_idle = self.longest_idle.max(hole.until - now);
        }
    }
}

/// Finds the holes that a job draws on in a trial at `time`. Gives when the last of them is free,
/// and how many nodes they have.
///
/// Running jobs are released one at a time, and only until there are enough nodes. So `sources` is
/// kept in that order, and cut back whenever its last job is not needed.
fn gather(
    holes: &mut HoleList,
    job: &Request,
    (time, mut latest): (Time, Time),
    sources: &mut Vec<Source>,
) -> Option<(Time, u32)> {
    sources.clear();
    let (wanted, end, mut free, mut start, mut unread) =
        (job.need.units(), time + job.limit, 0, time, 0);
    let mut last_needed = (Time::NEVER, u32::MAX);
    'holes: while let Some(indexes) = holes.read_from(unread, latest) {
        unread = indexes.end;
        for (index, hole) in indexes.clone().zip(&holes[indexes]) {
            if hole.from > latest {
                break 'holes;
            }
            if hole.until <= end || hole.opens > time || hole.holder > last_needed {
                continue;
            }
            let count @ 1.. = holes.count_for(hole, job) else { continue };
            (free, start) = (free + count, start.max(hole.from));
            let (source, mut place) = (Source { holder: hole.holder, index, count }, sources.len());
            sources.push(source);
            while place > 0 && sources[place - 1].holder > source.holder {
                sources.swap(place - 1, place);
                place -= 1;
            }
            while free >= wanted
                && let Some(last) = sources.chunk_by(|a, b| a.holder.1 == b.holder.1).next_back()
            {
                (latest, last_needed) = (start, last[0].holder);
                let without = free - last.iter().map(|source| source.count).sum::<u32>();
                if without < wanted {
                    break;
                }
                free = without;
                sources.truncate(sources.len() - last.len());
            }
        }
    }
    (free >= wanted).then_some((start, free))
}

impl Plan for Holes<'_> {
    fn has_bounds(&self) -> bool {
        true
    }

    #[inline]
    fn could_start(&self, job: &Request) -> bool {
        if job.limit >= self.longest_idle || job.need.units() > self.idle_nodes {
            return false;
        }
        let end = self.frame.now + job.limit;
        let usable = self.idle.iter().filter(|hole| hole.until > end);
        usable.map(|hole| self.holes.count_for(hole, job)).sum::<u32>() >= job.need.units()
    }

    fn drop_promised(&mut self, nodes: &mut Bits, limit: Span) {
        let (now, mut unplanned) = (self.frame.now, Bits::with_capacity(nodes.len()));
        self.holes.read_from(usize::MAX, Time::NEVER);
        for hole in self.holes.sorted().filter(|hole| hole.opens <= now && hole.until > now + limit)
        {
            let runs = self.holes.nodes_of(hole).iter();
            runs.for_each(|run| unplanned.insert_range(run.start as usize..run.end as usize));
        }
        nodes.intersect_with(&unplanned);
    }

    fn earliest(&mut self, job: &Request, until: Time) -> Option<Time> {
        let (latest, wanted) = (self.frame.last_start_before(until), job.need.units());
        let (mut free, mut unread) = (0, 0);
        // The holes that have been counted and will close, and when the first does.
        let (mut closing, mut first_close) = (SmallVec::<[(Time, u32); 32]>::new(), Time::NEVER);
        loop {
            let indexes = self.holes.read_from(unread, latest)?;
            unread = indexes.end;
            for hole in &self.holes[indexes] {
                let end = hole.from + job.limit;
                if hole.from > latest {
                    return None;
                } else if hole.until < end {
                    continue;
                }
                let count = self.holes.count_for(hole, job);
                free += count;
                if hole.until != Time::NEVER && count > 0 {
                    closing.push((hole.until, count));
                    first_close = first_close.min(hole.until);
                }
                if free >= wanted && first_close < end {
                    closing.retain(|(until, count)| {
                        free -= if *until < end { *count } else { 0 };
                        *until >= end
                    });
                    first_close = closing.iter().fold(Time::NEVER, |first, it| first.min(it.0));
                }
                if free >= wanted {
                    return Some(hole.from);
                }
            }
        }
    }

    fn find(&mut self, job: &Request, earliest: Time, rack: Option<u32>) -> Option<Time> {
        let Self { frame, give_backs, holes, sources, chosen, .. } = self;
        search(frame, give_backs, earliest, |time, latest| {
            let Some((start, free)) = gather(holes, job, (time, latest), sources) else {
                return Trial::TooFew;
            };
            chosen.clear();
            let (wanted, starts_now) = (job.need.units(), start == frame.now);
            if free > wanted || starts_now || job.scope.classes.is_none() {
                sources.iter().for_each(|it| holes.add_nodes_for(&holes[it.index], job, chosen));
                if !frame.layout.choose_whole(chosen, wanted, rack.filter(|_| starts_now)) {
                    return Trial::Declines;
                }
            }
            let is_chosen = |run: &Run| {
                let first = chosen.partition_point(|chosen| chosen.end <= run.start);
                chosen.is_empty() || chosen.get(first).is_some_and(|chosen| chosen.start < run.end)
            };
            let end = start + job.limit;
            let collides =
                |hole: &Hole| hole.until < end && holes.nodes_of(hole).iter().any(is_chosen);
            if start > time && sources.iter().any(|source| collides(&holes[source.index])) {
                return Trial::Collides(start);
            }
            Trial::Fits(start)
        })
    }

    fn start(&mut self, job: &Request) -> Placement {
        self.started += 1;
        let number = self.frame.running.len() as u32 + self.started;
        self.holes.occupy(&self.chosen, (self.frame.release_of(job), number));
        self.list_idle();
        self.frame.layout.whole(&self.chosen)
    }

    fn hold(&mut self, job: &Request, start: Time) {
        let Some((from, until)) = self.frame.slot(start, job.limit) else { return };
        let mut before_slot = SmallVec::<[Hole; 8]>::new();
        let (mut passed_on, mut given_back, mut takes_idle) = (0, 0, false);
        self.after_slot.clear();
        for &Source { index, .. } in &self.sources {
            let hole = self.holes[index];
            let parts = match &self.chosen[..] {
                [] => Some((hole.emptied(), hole)),
                chosen => self.holes.split(&hole, chosen),
            };
            let Some((left, taken)) = parts else { continue };
            self.holes[index] = left;
            takes_idle |= taken.from <= self.frame.now;
            if taken.opens == from {
                passed_on += taken.count;
            } else if taken.opens < from && left.count == 0 {
                self.holes[index] = Hole { until: from, ..taken };
            } else if taken.opens < from {
                before_slot.push(Hole { until: from, ..taken });
            }
            if until < taken.until {
                given_back += taken.count;
                self.after_slot.push(Hole { opens: until, from: until, ..taken });
            }
        }
        if passed_on > 0 {
            self.give_backs.pass_on(from, passed_on);
        }
        if given_back > 0 {
            self.give_backs.add(until, given_back);
            self.holes.insert_all(until, &self.after_slot);
        }
        before_slot.iter().for_each(|hole| self.holes.insert(*hole));
        if takes_idle {
            self.list_idle();
        }
    }
}
