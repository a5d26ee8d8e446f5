//! The stretches of a sweep that have the same setpoints.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kwatt_model::{Span, Time};

use crate::Base;
use crate::names::Knob;
use crate::recording::{Kind, Setpoints};

const SHORTEST_SETTLING: Span = Span::from_secs(10);
/// After so many time constants, a lag counts as settled.
const TIME_CONSTANTS: f64 = 3.0;
pub(super) const FEWEST_SAMPLES: usize = 5;

pub(super) struct Segment<'a> {
    pub(super) setpoints: &'a Setpoints,
    /// Those of its samples, in order. There is at least one.
    times: Vec<Time>,
}

pub(super) fn split(setpoints: &BTreeMap<Time, Setpoints>) -> Vec<Segment<'_>> {
    let samples: Vec<_> = setpoints.iter().collect();
    (samples.chunk_by(|(_, a), (_, b)| a == b))
        .map(|run| Segment { setpoints: run[0].1, times: run.iter().map(|it| *it.0).collect() })
        .collect()
}

/// How much of each segment's start is skipped for this kind of component.
pub(super) fn settling(base: &Base, kind: Kind) -> Span {
    let (cpu, gpu) = (&base.hardware.cpu, &base.hardware.gpu);
    let zones = base.devices.powercap.iter().flat_map(|control_type| &control_type.zones);
    let windows = zones.flat_map(|zone| &zone.constraints).filter_map(|it| it.window_us);
    let of_cpu = (windows.map(|micros| Span::from_micros(micros.cast_signed())))
        .fold(cpu.ramp.max(cpu.cap.settling), Span::max);
    let of_gpu = gpu.cap.settling.max(gpu.window);
    let slowest = match kind {
        Kind::Gpu => of_gpu,
        Kind::Host if base.hardware.gpu_count > 0 => of_cpu.max(of_gpu),
        _ => of_cpu,
    };
    slowest.scaled(TIME_CONSTANTS).max(SHORTEST_SETTLING)
}

impl Segment<'_> {
    pub(super) fn whole(&self) -> RangeInclusive<Time> {
        self.times[0]..=self.times[self.times.len() - 1]
    }

    /// What follows the `settling`, if that has enough samples.
    pub(super) fn steady(&self, settling: Span) -> Option<RangeInclusive<Time>> {
        let unsettled = self.times.partition_point(|time| *time - self.times[0] < settling);
        let steady = &self.times[unsettled..];
        (steady.len() >= FEWEST_SAMPLES).then(|| steady[0]..=steady[steady.len() - 1])
    }

    pub(super) fn value(&self, knob: &Knob) -> Option<f64> {
        self.setpoints.get(knob).map(|setpoint| setpoint.value)
    }
}
