//! The Gantt chart of a large run: the share of cores held, by bands of nodes and slots of time.

use std::ops::Range;

use kwatt_model::names::counted;
use kwatt_model::{Placement, Span, Time};
use kwatt_physics::Host;
use kwatt_report::words::duration;
use plotters::style::RGBColor;
use serde::{Deserialize, Serialize};

use crate::chart::{Chart, Mark};

const MOST_BANDS: usize = 64;
const MOST_SLOTS: i64 = 400;
/// From light to dark, each for a quarter of the cores.
const SHADES: [(&str, RGBColor); 4] = [
    ("up to 25 % of the cores held", RGBColor(0xD3, 0xE7, 0xF5)),
    ("up to 50 %", RGBColor(0x8F, 0xC3, 0xE4)),
    ("up to 75 %", RGBColor(0x3D, 0x93, 0xC8)),
    ("up to 100 %", RGBColor(0x00, 0x5A, 0x92)),
];
/// Less than this share is left white.
const FAINTEST: f64 = 0.001;

/// A job touches only the slots of its start and its end, however long it runs. Sizes are powers of
/// two, so that finding a cell takes no division.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Occupancy {
    start: Time,
    bands: usize,
    /// A band has two to this power of nodes.
    band_bits: u32,
    /// A slot has two to this power of microseconds.
    slot_bits: u32,
    /// The bands of the first slot, then those of the next.
    cells: Vec<Cell>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Cell(
    /// How many more millicores are held at its end than at its start.
    f64,
    /// Each such change, times the microseconds of the slot that had passed before it.
    f64,
);

impl Occupancy {
    /// With slots that are long enough for the time up to `now`.
    pub(super) fn new(start: Time, now: Time, nodes: usize) -> Self {
        let band_bits = nodes.div_ceil(MOST_BANDS).next_power_of_two().ilog2();
        let bands = nodes.div_ceil(1 << band_bits).max(1);
        let slot_bits =
            ((now - start).as_micros() / MOST_SLOTS).checked_ilog2().map_or(0, |it| it + 1);
        Self { start, bands, band_bits, slot_bits, cells: Vec::new() }
    }

    #[inline]
    pub(super) fn add(&mut self, time: Range<Time>, placement: &Placement) {
        let [from, until] = [time.start, time.end].map(|it| (it - self.start).as_micros().max(0));
        if (until >> self.slot_bits) as usize * self.bands >= self.cells.len() {
            self.reach(until);
        }
        let [(first, early), (last, late)] = [from, until].map(|micros| {
            let slot = micros >> self.slot_bits;
            (slot as usize * self.bands, (micros - (slot << self.slot_bits)) as f64)
        });
        for slice in placement.slices() {
            let (mut node, millicores) = (slice.nodes.start, slice.cores.as_millis() as i64);
            while node < slice.nodes.end {
                let band = node >> self.band_bits;
                let next = slice.nodes.end.min((band + 1) << self.band_bits);
                let held = (i64::from(next - node) * millicores) as f64;
                self.cells[first + band as usize].change(held, early);
                self.cells[last + band as usize].change(-held, late);
                node = next;
            }
        }
    }

    #[cold]
    fn reach(&mut self, micros: i64) {
        while micros >> self.slot_bits >= MOST_SLOTS {
            let (bands, length) = (self.bands, self.slot_micros());
            let joined = self.cells.chunks(2 * bands).flat_map(|pair| {
                (0..bands).map(move |band| {
                    let (a, b) = (pair[band], pair.get(bands + band).copied().unwrap_or_default());
                    Cell(a.0 + b.0, a.1 + b.1 + b.0 * length)
                })
            });
            self.cells = joined.collect();
            self.slot_bits += 1;
        }
        let needed = ((micros >> self.slot_bits) as usize + 1) * self.bands;
        self.cells.resize(needed.max(self.cells.len()), Cell::default());
    }

    fn slot_micros(&self) -> f64 {
        (1_i64 << self.slot_bits) as f64
    }

    /// The mean millicores that are held in a band, slot by slot.
    fn held(&self, band: usize) -> impl Iterator<Item = f64> {
        let length = self.slot_micros();
        self.cells.iter().skip(band).step_by(self.bands).scan(0.0, move |level, cell| {
            *level += cell.0;
            Some(*level - cell.1 / length)
        })
    }

    pub(super) fn draw(&self, mut chart: Chart, hosts: &[Host]) -> Chart {
        let slot = Span::from_micros(1 << self.slot_bits).as_secs();
        let time = |slots: usize| self.start.offset().as_secs() + slots as f64 * slot;
        let mut boxes = SHADES.map(|_| Vec::new());
        for (band, members) in hosts.chunks(1 << self.band_bits).enumerate() {
            let capacity: f64 = members.iter().map(|host| host.node.cores.as_millis() as f64).sum();
            let shade = |held: f64| {
                let share = held / capacity;
                (share >= FAINTEST).then(|| ((share * 4.0 - 1e-9) as usize).min(SHADES.len() - 1))
            };
            let shades: Vec<_> = self.held(band).map(shade).collect();
            let (top, mut first) = ((band << self.band_bits) as f64, 0);
            for alike in shades.chunk_by(|a, b| a == b) {
                let next = first + alike.len();
                if let Some(shade) = alike[0] {
                    boxes[shade]
                        .push([(time(first), top), (time(next), top + members.len() as f64)]);
                }
                first = next;
            }
        }
        for (boxes, (name, colour)) in boxes.into_iter().zip(SHADES) {
            chart.mark(Mark { boxes, fill: Some(colour), tooltip: String::new() });
            chart.key(name, colour);
        }
        chart.noting(format!(
            "Aggregated, because there are too many jobs to draw one by one: each cell is the mean \
             of {} over {}. jobs.csv has every job.",
            counted(1 << self.band_bits, "node"),
            duration(slot),
        ))
    }
}

impl Cell {
    #[inline]
    fn change(&mut self, millicores: f64, micros_into_slot: f64) {
        self.0 += millicores;
        self.1 += millicores * micros_into_slot;
    }
}

#[cfg(test)]
mod tests {
    use kwatt_model::{Cores, Slice};

    use super::*;

    #[test]
    fn each_cell_holds_what_the_jobs_overlap_with_it() {
        let mut occupancy = Occupancy::new(Time::from_secs(1_000), Time::from_secs(1_100), 200);
        let jobs: Vec<_> = (0..300_u32)
            .map(|n| {
                (i64::from(n * n), i64::from(n * n + n * 37 % 9_000), n % 150..n % 150 + 1 + n % 23)
            })
            .collect();
        for (from, until, nodes) in jobs.clone() {
            let mut placement = Placement::default();
            placement.push_slice(Slice { nodes, cores: Cores::whole(2), gpus: 0 });
            occupancy
                .add(Time::from_secs(1_000 + from)..Time::from_secs(1_000 + until), &placement);
        }

        let length = occupancy.slot_micros() / 1e6;
        assert_eq!(occupancy.bands, 50);
        assert!((200..=400).contains(&occupancy.held(0).count()));
        for band in 0..50 {
            for (slot, found) in (0..).map(f64::from).zip(occupancy.held(band as usize)) {
                let overlap = |(from, until, nodes): &(i64, i64, Range<u32>)| {
                    let seconds = (*until as f64).min((slot + 1.0) * length)
                        - (*from as f64).max(slot * length);
                    seconds.max(0.0) * nodes.clone().filter(|node| node / 4 == band).count() as f64
                };
                let expected = 2_000.0 * jobs.iter().map(overlap).sum::<f64>() / length;
                assert!((found - expected).abs() < 1e-3, "{band}, {slot}: {found}, not {expected}");
            }
        }
    }
}
