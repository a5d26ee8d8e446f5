//! One reading for each component and steady window, and a count of those that were lost.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kwatt_model::names::counted;
use kwatt_model::{Span, Time, Watts};

use super::segments::{FEWEST_SAMPLES, Segment, settling};
use super::{Evidence, Outcome};
use crate::names::Knob;
use crate::recording::{Kind, Quantity};
use crate::statistics::mean;

/// Below this utilisation a component is idle.
const IDLE: f64 = 0.02;
/// From this share of its limit on, a component may be held back by it.
const CAPPED: f64 = 0.98;

type Window = RangeInclusive<Time>;

#[derive(Debug, Clone, Copy)]
pub(super) struct Reading {
    /// The index of its segment.
    pub(super) segment: usize,
    pub(super) power: Watts,
    pub(super) utilization: f64,
    /// A package's, as a share of the highest.
    pub(super) clock: f64,
    is_capped: bool,
}

/// All readings of one kind of component.
pub(super) struct Readings {
    kind: Kind,
    /// How many of these components the file has.
    pub(super) components: usize,
    /// In the order of their segments.
    pub(super) all: Vec<Reading>,
    settling: Span,
    short_segments: usize,
    /// Windows in which a component has no power.
    gaps: usize,
    /// Intervals that were dropped.
    resets: usize,
    /// Windows in which a component's power is 0.
    standstills: usize,
}

impl Reading {
    pub(super) fn is_idle(&self) -> bool {
        self.utilization < IDLE
    }
}

impl Readings {
    pub(super) fn uncapped(&self) -> impl Iterator<Item = Reading> {
        self.all.iter().copied().filter(|reading| !reading.is_capped)
    }

    pub(super) fn of_segment(&self, segment: usize) -> Vec<Reading> {
        self.all.iter().copied().filter(|reading| reading.segment == segment).collect()
    }

    /// Fails with what is `lacking`, and with all that may have caused that.
    pub(super) fn lack<T>(&self, lacking: &str) -> Outcome<T> {
        Err(match self.losses() {
            _ if self.components == 0 => format!("the file has no {} energy or power", self.name()),
            Some(losses) => format!("{lacking} ({losses})"),
            None => lacking.into(),
        })
    }

    pub(super) fn note(&self) -> Option<String> {
        let losses = self.losses().filter(|_| self.components > 0)?;
        Some(format!("Left out of the {} readings: {losses}.", self.name()))
    }

    fn losses(&self) -> Option<String> {
        let (settling, capped) =
            (self.settling.as_secs(), self.all.len() - self.uncapped().count());
        let too_short = format!("with fewer than {FEWEST_SAMPLES} samples after {settling} s");
        let losses = [
            (self.short_segments, "segment", too_short.as_str()),
            (self.gaps, "window", "with a gap"),
            (self.resets, "interval", "with a counter reset"),
            (self.standstills, "window", "in which the sensor stands still"),
            (capped, "reading", "at the power limit"),
        ];
        let losses: Vec<_> = (losses.iter().filter(|(number, ..)| *number > 0))
            .map(|(number, thing, cause)| format!("{} {cause}", counted(*number as u64, thing)))
            .collect();
        (!losses.is_empty()).then(|| losses.join(", "))
    }

    fn name(&self) -> &'static str {
        match self.kind {
            Kind::Package => "package",
            Kind::Memory => "DRAM",
            Kind::Gpu => "GPU",
            Kind::Host => "host",
        }
    }
}

impl Evidence<'_> {
    pub(super) fn readings(&self, kind: Kind) -> Readings {
        let sensors = [Quantity::Energy(kind), Quantity::Power(kind)];
        let ids: BTreeSet<_> =
            sensors.iter().flat_map(|it| self.recording.all(*it)).map(|(id, _)| id).collect();
        let mut readings = Readings {
            kind,
            components: ids.len(),
            all: Vec::new(),
            settling: settling(self.base, kind),
            short_segments: 0,
            gaps: 0,
            resets: 0,
            standstills: 0,
        };
        for (index, segment) in self.segments.iter().enumerate() {
            let Some(window) = segment.steady(readings.settling) else {
                readings.short_segments += 1;
                continue;
            };
            for id in &ids {
                let Some(power) = self.power(id, &window, &mut readings) else { continue };
                let limit = self.mean(Quantity::EnforcedLimit(kind), id, &window);
                readings.all.push(Reading {
                    segment: index,
                    power,
                    utilization: self.utilization(kind, id, segment, &window).clamp(0.0, 1.0),
                    clock: self.clock(id, &window),
                    is_capped: limit.is_some_and(|it| it > 0.0 && power.0 >= CAPPED * it),
                });
            }
        }
        readings
    }

    fn mean(&self, quantity: Quantity, id: &str, window: &Window) -> Option<f64> {
        self.recording.series(quantity, id)?.mean(window)
    }

    /// From energy if possible, which misses nothing between the samples.
    fn power(&self, id: &str, window: &Window, readings: &mut Readings) -> Option<Watts> {
        let energy = self.recording.series(Quantity::Energy(readings.kind), id);
        let growth = energy.map(|series| series.growth(window));
        let resets = growth.map_or(0, |growth| growth.resets);
        let gauge = self.mean(Quantity::Power(readings.kind), id, window);
        let found = [growth.and_then(|growth| growth.per_second), gauge];
        let power = found.into_iter().flatten().find(|watts| *watts > 0.0);
        readings.resets += resets;
        match found {
            [None, None] if resets == 0 => readings.gaps += 1,
            [None, None] => {}
            _ => readings.standstills += usize::from(power.is_none()),
        }
        power.map(Watts)
    }

    /// As measured, or else as it was set.
    fn utilization(&self, kind: Kind, id: &str, segment: &Segment<'_>, window: &Window) -> f64 {
        let (measured, knob) = match kind {
            Kind::Package => (self.idle_share(id, window).map(|idle| 1.0 - idle), Knob::CpuLoad),
            Kind::Gpu => (self.mean(Quantity::GpuUtilization, id, window), Knob::GpuLoad),
            Kind::Memory | Kind::Host => return 0.0,
        };
        measured.or_else(|| segment.value(&knob)).unwrap_or(0.0)
    }

    /// Of the CPUs that the profile puts on this package, or else of the whole host.
    fn idle_share(&self, package: &str, window: &Window) -> Option<f64> {
        let cpus = &self.base.devices.cpu;
        let socket = package.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok();
        let is_its_own = |number: &str| {
            number
                .parse()
                .is_ok_and(|it| it < cpus.count() && Some(cpus.place(it).socket) == socket)
        };
        let mean_where = |is_wanted: &dyn Fn(&str) -> bool| {
            let wanted = self.recording.all(Quantity::IdleShare).filter(|(id, _)| is_wanted(id));
            mean(wanted.filter_map(|(_, series)| series.mean(window)))
        };
        mean_where(&is_its_own).or_else(|| mean_where(&|_| true))
    }

    fn clock(&self, id: &str, window: &Window) -> f64 {
        let measured = |quantity| self.mean(quantity, id, window).filter(|hertz| *hertz > 0.0);
        let highest =
            measured(Quantity::HighestClock).unwrap_or(self.base.hardware.cpu.max_mhz * 1e6);
        measured(Quantity::Clock).map_or(1.0, |hertz| hertz / highest)
    }
}
