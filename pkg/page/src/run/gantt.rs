//! Which job held which nodes when: job by job, or for a large run as [`Occupancy`].

use std::fmt::Write;
use std::ops::Range;

use kwatt_engine::{Fate, JobRecord, JobSnapshot};
use kwatt_model::names::{counted, grouped};
use kwatt_model::{Joules, Placement, Slice, Span, Text, Time};
use kwatt_physics::Host;
use kwatt_report::words::{duration, watt_hours};
use kwatt_report::{Clock, Timing};
use plotters::style::RGBColor;
use serde::{Deserialize, Serialize};

use super::occupancy::Occupancy;
use crate::chart::{Axis, Chart, FULL, Mark, Point, colours, shortened};
use crate::over_time::moment;

const MOST_JOBS: usize = 1_500;
const MOST_BOXES: usize = 10_000;
const MOST_RULED_NODES: usize = 64;
const LONGEST_NAME: usize = 48;
const OUTCOMES: [(&str, RGBColor); 4] = [
    ("completed", colours::BLUE),
    ("killed at its limit", colours::ORANGE),
    ("failed or cancelled", colours::PURPLE),
    ("unfinished", colours::GREY),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Gantt {
    Jobs { start: Time, jobs: Vec<Held>, boxes: usize },
    Aggregated(Occupancy),
}

/// The last attempt of a job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Held {
    /// Its id, name and user.
    names: [Text; 3],
    /// An index of [`OUTCOMES`].
    outcome: usize,
    wait: Span,
    time: Range<Time>,
    energy: Joules,
    placement: Placement,
}

impl Gantt {
    pub(super) fn new(start: Time) -> Self {
        Self::Jobs { start, jobs: Vec::new(), boxes: 0 }
    }

    #[inline]
    pub(super) fn add(&mut self, record: JobRecord, run: &JobSnapshot, hosts: &[Host]) {
        match self {
            Self::Aggregated(occupancy) => occupancy.add(run.started..run.time, &run.placement),
            Self::Jobs { .. } => self.keep(record, run, hosts),
        }
    }

    fn keep(&mut self, JobRecord { job, fate, .. }: JobRecord, run: &JobSnapshot, hosts: &[Host]) {
        let Self::Jobs { start, jobs, boxes } = self else { return };
        let name = job.submission.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        jobs.push(Held {
            names: [job.id.clone(), name, job.owner.user.clone()],
            outcome: match fate {
                Fate::Completed => 0,
                Fate::Killed => 1,
                Fate::Failed | Fate::Cancelled(_) | Fate::Rejected(_) => 2,
                Fate::Unfinished | Fate::Stalled => 3,
            },
            wait: Timing::of(job, run).wait,
            time: run.started..run.time,
            energy: run.energy.total(),
            placement: run.placement.clone(),
        });
        let needed = |slice: &Slice| if is_whole(slice, hosts) { 1 } else { slice.nodes.len() };
        *boxes += run.placement.slices().iter().map(needed).sum::<usize>();
        if jobs.len() > MOST_JOBS || *boxes > MOST_BOXES {
            let mut occupancy = Occupancy::new(*start, run.time, hosts.len());
            jobs.iter().for_each(|job| occupancy.add(job.time.clone(), &job.placement));
            *self = Self::Aggregated(occupancy);
        }
    }

    /// `None` if no job ran.
    pub(super) fn chart(&self, time: Axis, clock: &Clock, hosts: &[Host]) -> Option<Chart> {
        let height = (hosts.len() as u32 * 40).clamp(120, 512);
        let names = hosts.iter().enumerate().step_by(hosts.len().div_ceil(32).next_power_of_two());
        let names = names.map(|(row, host)| (row, shortened(&host.node.name, 24)));
        let nodes = Axis::rows(hosts.len(), names);
        let mut chart = Chart::new("gantt", "Gantt chart", (FULL, height), time, nodes);
        let jobs = match self {
            Self::Aggregated(occupancy) => return Some(occupancy.draw(chart, hosts)),
            Self::Jobs { jobs, .. } => Some(jobs).filter(|jobs| !jobs.is_empty())?,
        };

        for row in (1..hosts.len()).filter(|_| hosts.len() <= MOST_RULED_NODES) {
            chart.rule(row as f64);
        }
        let mut in_order: Vec<_> = jobs.iter().collect();
        in_order.sort_by_key(|job| (job.time.start, job.time.end));
        let mut lanes = vec![Lanes::default(); hosts.len()];
        for job in in_order {
            let (boxes, fill) = (job.boxes(&mut lanes, hosts), Some(OUTCOMES[job.outcome].1));
            chart.mark(Mark { boxes, fill, tooltip: job.tooltip(clock, hosts) });
        }
        for (outcome, (name, colour)) in OUTCOMES.into_iter().enumerate() {
            if jobs.iter().any(|job| job.outcome == outcome) {
                chart.key(name, colour);
            }
        }
        Some(chart.noting(
            "Each row is a node. A job is as high as its share of the node's cores. \
             One that was preempted shows its last attempt.",
        ))
    }
}

fn is_whole(slice: &Slice, hosts: &[Host]) -> bool {
    slice.nodes.clone().all(|node| slice.cores >= hosts[node as usize].node.cores)
}

impl Held {
    fn boxes(&self, lanes: &mut [Lanes], hosts: &[Host]) -> Vec<[Point; 2]> {
        let [from, until] = [self.time.start, self.time.end].map(|time| time.offset().as_secs());
        let mut boxes = Vec::new();
        for slice in self.placement.slices() {
            if is_whole(slice, hosts) {
                boxes.push([(from, slice.nodes.start.into()), (until, slice.nodes.end.into())]);
                continue;
            }
            for node in slice.nodes.clone() {
                let capacity = hosts[node as usize].node.cores.as_millis();
                let row = |millis: u64| f64::from(node) + millis as f64 / capacity as f64;
                let taken =
                    lanes[node as usize].take(&self.time, slice.cores.as_millis(), capacity);
                boxes.extend(taken.iter().map(|it| [(from, row(it.start)), (until, row(it.end))]));
            }
        }
        boxes
    }

    fn tooltip(&self, clock: &Clock, hosts: &[Host]) -> String {
        let mut text = String::with_capacity(160);
        for (lead, name) in ["job ", ", named ", ", of user "].into_iter().zip(&self.names) {
            if !name.is_empty() {
                text.extend([lead, &shortened(name, LONGEST_NAME)]);
            }
        }
        let slices = self.placement.slices();
        let nodes = match slices {
            [one] if one.nodes.len() == 1 => {
                shortened(&hosts[one.nodes.start as usize].node.name, LONGEST_NAME)
            }
            _ => format!("{} nodes", grouped(slices.iter().map(|it| it.nodes.len() as u64).sum())),
        };
        let gpus = match self.placement.gpus() {
            0 => String::new(),
            gpus => format!(" and {}", counted(gpus, "GPU unit")),
        };
        // Writing to a string cannot fail.
        let _ = write!(
            text,
            "\n{} cores{gpus} on {nodes}\nwaited {}, ran {} from {}, used {}",
            self.placement.cores().as_f64(),
            duration(self.wait.as_secs()),
            duration((self.time.end - self.time.start).as_secs()),
            moment(clock, self.time.start),
            watt_hours(self.energy.0),
        );
        text
    }
}

/// Gives the jobs that share a node places of their own in its row, counted in millicores.
#[derive(Debug, Clone, Default)]
struct Lanes {
    /// From the top down, each with the time when it is free again.
    taken: Vec<(Range<u64>, Time)>,
}

impl Lanes {
    /// One gap that is large enough, or else several. Jobs must come in the order of their starts.
    fn take(&mut self, time: &Range<Time>, size: u64, capacity: u64) -> Vec<Range<u64>> {
        self.taken.retain(|(_, free)| *free > time.start);
        let tops = [0].into_iter().chain(self.taken.iter().map(|(place, _)| place.end));
        let bottoms = self.taken.iter().map(|(place, _)| place.start).chain([capacity]);
        let gaps = tops.zip(bottoms).map(|(top, bottom)| top..bottom.max(top));
        let roomy = gaps.clone().position(|gap| gap.end - gap.start >= size);
        let (mut places, mut left) = (Vec::new(), size);
        for gap in gaps.skip(roomy.unwrap_or(0)).filter(|gap| !gap.is_empty()) {
            let part = left.min(gap.end - gap.start);
            places.push(gap.start..gap.start + part);
            left -= part;
            if left == 0 {
                break;
            }
        }
        self.taken.extend(places.iter().map(|place| (place.clone(), time.end)));
        self.taken.sort_by_key(|(place, _)| (place.start, place.end));
        // A replay can put more on a node than it has. That is drawn over the rest.
        if places.is_empty() {
            places.push(0..size);
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_on_one_node_never_cover_each_other() {
        let mut lanes = Lanes::default();
        let mut take = |from, until, size| {
            let places = lanes.take(&(Time::from_secs(from)..Time::from_secs(until)), size, 8);
            places.into_iter().map(|place| (place.start, place.end)).collect::<Vec<_>>()
        };
        assert_eq!([take(0, 5, 2), take(0, 50, 3), take(1, 5, 3)], [[(0, 2)], [(2, 5)], [(5, 8)]]);
        assert_eq!(take(5, 9, 3), [(5, 8)]);
        assert_eq!(take(9, 20, 4), [(0, 2), (5, 7)]);
    }
}
