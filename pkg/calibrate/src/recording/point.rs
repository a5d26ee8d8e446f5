//! What a data point means, whichever format it came in.

use std::borrow::Cow;

use kwatt_formats::excerpt;
use kwatt_model::{GpuClass, Time};

use super::series::Sample;
use super::{Recording, Setpoint};
use crate::names::{
    CLASS, CPU_MODE, CPU_NUMBER, GPU_TASK, ID, KNOB, Knob, LIMIT_STATE, LIMIT_TYPE,
    MEMORY_INTENSITY, TYPE,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Package,
    Memory,
    Gpu,
    Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quantity {
    Energy(Kind),
    Power(Kind),
    EnforcedLimit(Kind),
    Clock,
    HighestClock,
    IdleShare,
    GpuUtilization,
}

/// What is wrong with a point, without its place.
type Problem = String;

pub(super) struct Point<'a> {
    pub(super) metric: &'a str,
    pub(super) unit: &'a str,
    pub(super) attributes: Vec<(&'a str, Cow<'a, str>)>,
    pub(super) time: Time,
    pub(super) sample: Sample,
}

impl Point<'_> {
    /// Empty if it is absent.
    fn attribute(&self, key: &str) -> &str {
        self.attributes.iter().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }

    /// The series that it belongs to and the unit of that, if a fit has a use for it.
    fn meaning(&self) -> Option<(Quantity, &str, &'static str)> {
        let id = self.attribute(ID);
        let is = |key, values: &[&str]| values.contains(&self.attribute(key));
        Some(match self.metric {
            "hw.energy" => (Quantity::Energy(self.kind()?), id, "J"),
            "hw.power" => (Quantity::Power(self.kind()?), id, "W"),
            "hw.host.energy" => (Quantity::Energy(Kind::Host), "", "J"),
            "hw.host.power" => (Quantity::Power(Kind::Host), "", "W"),
            "joulie.hw.power.limit" if is(LIMIT_STATE, &["enforced"]) => {
                (Quantity::EnforcedLimit(self.kind()?), id, "W")
            }
            "hw.cpu.speed" => (Quantity::Clock, id, "Hz"),
            "hw.cpu.speed.limit" if is(LIMIT_TYPE, &["max"]) => (Quantity::HighestClock, id, "Hz"),
            "system.cpu.utilization" if is(CPU_MODE, &["idle"]) => {
                (Quantity::IdleShare, self.attribute(CPU_NUMBER), "1")
            }
            "hw.gpu.utilization" if is(GPU_TASK, &["", "general"]) => {
                (Quantity::GpuUtilization, id, "1")
            }
            _ => return None,
        })
    }

    /// By its type, or else by an id such as `cpu0`.
    fn kind(&self) -> Option<Kind> {
        let by_id = || self.attribute(ID).trim_end_matches(|c: char| c.is_ascii_digit());
        match Some(self.attribute(TYPE)).filter(|it| !it.is_empty()).unwrap_or_else(by_id) {
            "cpu" => Some(Kind::Package),
            "memory" => Some(Kind::Memory),
            "gpu" => Some(Kind::Gpu),
            _ => None,
        }
    }

    fn setpoint(&self) -> Result<(Knob, Setpoint), Problem> {
        let knob = match self.attribute(KNOB) {
            "" => return Err(format!("a setpoint has no {KNOB}")),
            name => Knob::named(name),
        };
        let (value, class) = (self.sample.value, self.attribute(CLASS));
        if matches!(knob, Knob::CpuLoad | Knob::GpuLoad) {
            check_share(knob.name(), value)?;
        } else if !value.is_finite() {
            return Err(format!("{} is {value}, expected a finite number", excerpt(knob.name())));
        }
        if knob == Knob::GpuLoad && !class.is_empty() && GpuClass::named(class).is_none() {
            let classes = GpuClass::ALL.map(GpuClass::name).join(" or ");
            return Err(format!("{CLASS} is {}, expected {classes}", excerpt(class)));
        }
        let memory_intensity = match self.attribute(MEMORY_INTENSITY) {
            "" => 0.0,
            text => (text.replace(',', ".").parse()).map_err(|_| {
                format!("{MEMORY_INTENSITY} is {}, expected a number", excerpt(text))
            })?,
        };
        check_share(MEMORY_INTENSITY, memory_intensity)?;
        Ok((knob, Setpoint { value, class: class.into(), memory_intensity }))
    }
}

fn check_share(name: &str, value: f64) -> Result<(), Problem> {
    // Collectors that divide one timer by another overshoot a little.
    match (0.0..=1.05).contains(&value) {
        true => Ok(()),
        false => Err(format!("{name} is {value}, expected a share from 0 to 1")),
    }
}

impl Recording {
    /// Keeps the point, if a fit has a use for it.
    pub(super) fn add(&mut self, point: &Point<'_>) -> Result<(), Problem> {
        let Point { metric, time, sample: Sample { value, .. }, .. } = *point;
        let twice = |name: &str| {
            format!("{name} has two values at one time: are times rounded, or attributes missing?")
        };
        if metric == "joulie.calibration.setpoint" {
            let (knob, setpoint) = point.setpoint()?;
            let held = self.setpoints.entry(time).or_default();
            let is_agreed = *held.entry(knob.clone()).or_insert(setpoint.clone()) == setpoint;
            return if is_agreed { Ok(()) } else { Err(twice(&excerpt(knob.name()))) };
        }
        let Some((quantity, id, unit)) = point.meaning() else { return Ok(()) };
        if !point.unit.is_empty() && !point.unit.eq_ignore_ascii_case(unit) {
            return Err(format!(
                "the unit of {metric} is {}, expected {unit}",
                excerpt(point.unit)
            ));
        }
        if unit == "1" {
            check_share(metric, value)?;
        } else if !(0.0..f64::INFINITY).contains(&value) {
            return Err(format!("{metric} is {value}, expected a finite number of at least 0"));
        }
        let series = self.series.entry(quantity).or_default().entry(id.into()).or_default();
        if series.insert(time, point.sample) { Ok(()) } else { Err(twice(metric)) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.series.is_empty() && self.setpoints.is_empty()
    }
}
