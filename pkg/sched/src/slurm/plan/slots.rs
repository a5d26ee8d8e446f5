//! The plan as the slots on each node. A slot holds its nodes whole, even for a job of one core.

mod gains;

use std::collections::BinaryHeap;

use kwatt_model::{Placement, Resources, Span, Time};
use smallvec::SmallVec;

use super::{Frame, GiveBacks, Plan, Trial, search};
use crate::bits::Bits;
use crate::slurm::job::Request;
use crate::slurm::select::Room;
use gains::Gains;

pub(crate) struct Slots<'a> {
    frame: &'a Frame<'a>,
    give_backs: GiveBacks,
    /// By node.
    lanes: Vec<Lane>,
    gains: Gains<'a>,
    /// The nodes that have a core to spare now, or had when the pass began.
    open: Vec<usize>,
    /// Whether to look for a bound before searching, or to search from now.
    has_bounds: bool,
    found: Placement,
}

/// The slots on one node, by their starts.
#[derive(Debug, Clone, Default)]
struct Lane {
    slots: SmallVec<[(Time, Time); 2]>,
}

impl Lane {
    /// Whether no slot touches the time from `first` to `last`, both included.
    #[inline]
    fn is_unplanned(&self, first: Time, last: Time) -> bool {
        self.slots.iter().all(|(from, until)| *until <= first || *from > last)
    }

    /// The first time from `time` on that no slot follows within `limit`.
    #[inline]
    fn first_gap(&self, time: Time, limit: Span) -> Time {
        let after = |time: Time, &(from, until): &(Time, Time)| {
            if from < time + limit { time.max(until) } else { time }
        };
        self.slots.iter().fold(time, after)
    }

    fn add_slot(&mut self, from: Time, until: Time) {
        self.slots.insert(self.slots.partition_point(|slot| slot.0 <= from), (from, until));
    }
}

/// A job, as a search sees it.
struct Search<'a> {
    frame: &'a Frame<'a>,
    job: &'a Request,
    /// A node that has less free is of no use to a job that shares it.
    least_free: Resources,
    least_nodes: u32,
}

impl<'a> Search<'a> {
    /// `None` if no node is of use.
    fn new(frame: &'a Frame, job: &'a Request) -> Option<Self> {
        let largest = frame.layout.largest;
        let (units, most) = (job.need.units(), job.need.units_in(largest, largest).max(1));
        let elsewhere = |nodes: u32| (nodes - 1).saturating_mul(most);
        let least_units = units.saturating_sub(job.need.fixed_nodes().map_or(units, elsewhere));
        let least_nodes = job.need.fixed_nodes().unwrap_or_else(|| units.div_ceil(most));
        Some(Self { frame, job, least_free: job.need.least_for(least_units.max(1))?, least_nodes })
    }

    /// Whether a node is of use while it has so much `free`.
    #[inline]
    fn suits(&self, node: usize, free: &Resources) -> bool {
        let has_room = match self.job.need.is_whole() {
            true => *free == self.frame.layout.capacity[node],
            false => self.least_free.fits_in(*free),
        };
        has_room && self.job.scope.nodes.contains(node)
    }

    #[inline]
    fn room(&self, node: usize, free: Resources) -> Room {
        let units = self.job.need.units_in(free, self.frame.layout.capacity[node]);
        Room { node: node as u32, units }
    }

    #[inline]
    fn might_do(&self, rooms: usize, units: u64) -> bool {
        rooms >= self.least_nodes as usize && units >= self.job.need.units().into()
    }
}

impl<'a> Slots<'a> {
    pub(crate) fn new(frame: &'a Frame, has_bounds: bool) -> Self {
        let mut lanes: Vec<_> = (0..frame.layout.len()).map(|_| Lane::default()).collect();
        for window in &frame.windows {
            window.nodes.ones().for_each(|node| lanes[node].add_slot(window.from, window.until));
        }
        Self {
            frame,
            give_backs: GiveBacks::new(frame),
            lanes,
            gains: Gains::new(frame),
            open: frame.nodes.intersection(&frame.state.open).collect(),
            has_bounds,
            found: Placement::default(),
        }
    }

    /// The room that there is now on the nodes that are not promised from `time` on.
    #[inline]
    fn rooms_now(&self, search: &Search, time: Time) -> impl Iterator<Item = Room> {
        let end = time + search.job.limit;
        self.open.iter().filter_map(move |&node| {
            let free = self.gains.free_now(node);
            (search.suits(node, &free) && self.lanes[node].is_unplanned(time, end))
                .then(|| search.room(node, free))
        })
    }

    /// Tries the nodes that are not promised from `time` on, with the jobs on them released one at a
    /// time until `latest`. Gives the start, what is free of them then, and where the job goes.
    fn first_fit(
        &mut self,
        search: &Search,
        time: Time,
        latest: Time,
    ) -> Option<(Time, Vec<Room>, Placement)> {
        let mut rooms: Vec<_> = self.rooms_now(search, time).collect();
        let mut units: u64 = rooms.iter().map(|room| u64::from(room.units)).sum();
        let place = |rooms: &[Room], units| {
            let choose = || self.frame.layout.choose(search.job.need, &mut rooms.to_vec(), None);
            search.might_do(rooms.len(), units).then(choose)?
        };
        if let Some(placement) = place(&rooms, units) {
            return Some((time, rooms, placement));
        }
        let (end, mut has_grown) = (time + search.job.limit, false);
        for index in 0.. {
            let gain = self.gains.nth(index, latest)?;
            if search.suits(gain.node, &gain.after) && self.lanes[gain.node].is_unplanned(time, end)
            {
                let gained = search.room(gain.node, gain.after);
                (units, has_grown) = (units + u64::from(gained.units), true);
                match rooms.binary_search_by_key(&gained.node, |room| room.node) {
                    Ok(at) => units -= u64::from(std::mem::replace(&mut rooms[at], gained).units),
                    Err(at) => rooms.insert(at, gained),
                }
            }
            if gain.ends_job
                && std::mem::take(&mut has_grown)
                && let Some(placement) = place(&rooms, units)
            {
                return Some((time.max(gain.time), rooms, placement));
            }
        }
        None
    }

    fn attempt(&mut self, search: &Search, time: Time, latest: Time, rack: Option<u32>) -> Trial {
        let Some((start, mut rooms, mut placement)) = self.first_fit(search, time, latest) else {
            return Trial::TooFew;
        };
        if rack.is_some() && start == self.frame.now {
            let in_one_rack = self.frame.layout.choose(search.job.need, &mut rooms, rack);
            let Some(in_one_rack) = in_one_rack else { return Trial::Declines };
            placement = in_one_rack;
        }
        let last = start + (search.job.limit - Span::MICROSECOND);
        if !placement.nodes().all(|node| self.lanes[node.index()].is_unplanned(start, last)) {
            return Trial::Collides(start);
        }
        self.found = placement;
        Trial::Fits(start)
    }
}

impl Plan for Slots<'_> {
    fn has_bounds(&self) -> bool {
        self.has_bounds
    }

    fn could_start(&self, job: &Request) -> bool {
        let Some(search) = Search::new(self.frame, job) else { return false };
        let (mut rooms, mut units) = (0, 0);
        self.rooms_now(&search, self.frame.now).any(|room| {
            (rooms, units) = (rooms + 1, units + u64::from(room.units));
            search.might_do(rooms, units)
        })
    }

    fn drop_promised(&mut self, nodes: &mut Bits, limit: Span) {
        let now = self.frame.now;
        *nodes =
            nodes.ones().filter(|node| self.lanes[*node].is_unplanned(now, now + limit)).collect();
    }

    /// When enough nodes have each had room and a long enough gap, if not all at once.
    fn earliest(&mut self, job: &Request, until: Time) -> Option<Time> {
        if !self.has_bounds {
            return Some(self.frame.now);
        }
        let search = Search::new(self.frame, job)?;
        let (wanted, mut soonest) = (search.least_nodes as usize, BinaryHeap::new());
        // Notes a node that has room from `ready` on, and gives the new bound.
        let mut add = |node: usize, ready: Time, latest: Time| {
            let gap = self.lanes[node].first_gap(ready, job.limit);
            if gap <= latest {
                soonest.push(gap);
            }
            if soonest.len() > wanted {
                soonest.pop();
            }
            soonest.peek().copied().filter(|_| soonest.len() == wanted).unwrap_or(latest)
        };
        let (mut latest, mut index) = (self.frame.last_start_before(until), 0);
        for &node in self.open.iter().filter(|it| search.suits(**it, &self.gains.free_now(**it))) {
            latest = add(node, self.frame.now, latest);
        }
        while let Some(gain) = self.gains.nth(index, latest) {
            if search.suits(gain.node, &gain.after) && !search.suits(gain.node, &gain.before) {
                latest = add(gain.node, gain.time, latest);
            }
            index += 1;
        }
        (soonest.len() == wanted).then_some(latest)
    }

    fn find(&mut self, job: &Request, earliest: Time, rack: Option<u32>) -> Option<Time> {
        let (frame, job_search) = (self.frame, Search::new(self.frame, job)?);
        let give_backs = std::mem::take(&mut self.give_backs);
        let attempt = |time, latest| self.attempt(&job_search, time, latest, rack);
        let start = search(frame, &give_backs, earliest, attempt);
        self.give_backs = give_backs;
        start
    }

    fn start(&mut self, job: &Request) -> Placement {
        let placement = std::mem::take(&mut self.found);
        self.gains.start(self.frame.release_of(job), job.need, &placement);
        placement
    }

    fn hold(&mut self, job: &Request, start: Time) {
        let Some((from, until)) = self.frame.slot(start, job.limit) else { return };
        for node in self.found.nodes() {
            let lane = &mut self.lanes[node.index()];
            if lane.slots.iter().any(|other| other.1 == from) {
                self.give_backs.pass_on(from, 1);
            }
            if lane.slots.iter().all(|other| other.0 != until) {
                self.give_backs.add(until, 1);
            }
            lane.add_slot(from, until);
        }
    }
}
