//! From a sweep file to a profile's parameters.

mod cpu;
mod errors;
mod gpu;
mod platform;
mod readings;
mod segments;
mod steps;
#[cfg(test)]
mod tests;

use kwatt_formats::InputError;
use kwatt_formats::text::Source;
use kwatt_model::Span;

use crate::parameters::{Estimate, Parameter, Unit};
use crate::recording::{Format, Kind, Recording};
use crate::{Base, Fit};
use readings::Readings;
use segments::Segment;

/// Each is held out in turn, so the time of a fit grows with their square.
const MOST_SEGMENTS: usize = 5_000;

/// How to read a sweep file.
#[derive(Debug, Clone, Copy, Default)]
pub struct SweepFile<'a> {
    /// By default the content tells.
    pub format: Option<Format>,
    /// By default the only one.
    pub node: Option<&'a str>,
    /// The fixed step of a simulator that made the file, or zero.
    pub substep: Span,
}

/// A value, or why there is none.
type Outcome<T = Estimate> = Result<T, String>;

/// What each parameter is fitted from.
struct Evidence<'a> {
    base: &'a Base,
    recording: &'a Recording,
    segments: Vec<Segment<'a>>,
}

/// Fits all of `base` that the sweep in `source` has measured.
pub fn fit_sweep(source: &Source, base: &Base, file: SweepFile<'_>) -> Result<Fit, InputError> {
    if base.hardware.cpu.full_load().0 <= 0.0 {
        let problem = "is a virtual machine's, which has no package power to fit";
        return Err(InputError::new(format_args!("the profile {}", base.name), problem));
    }
    let recording = &Recording::read(source, file.format, file.node)?;
    let evidence = Evidence { base, recording, segments: segments::split(&recording.setpoints) };
    if evidence.segments.is_empty() {
        let problem = "has no joulie.calibration.setpoint, so it has no segments to fit";
        return Err(InputError::new(source, problem));
    }
    if evidence.segments.len() > MOST_SEGMENTS {
        let found = evidence.segments.len();
        let problem = format!("has {found} segments, expected at most {MOST_SEGMENTS}");
        return Err(InputError::new(source, problem));
    }
    let origin = match recording.node.as_str() {
        "" => format!("the sweep {source}"),
        node => format!("the sweep {source} of node {node}"),
    };
    let mut fit = Fit { origin, ..Fit::default() };
    let [packages, memory, gpus, host] =
        [Kind::Package, Kind::Memory, Kind::Gpu, Kind::Host].map(|kind| evidence.readings(kind));
    cpu::fit(&mut fit, &evidence, &packages);
    platform::fit_memory(&mut fit, base, &memory);
    platform::fit_rest(&mut fit, base, &host, [&packages, &memory, &gpus]);
    if base.hardware.gpu_count > 0 {
        gpu::fit(&mut fit, &evidence, &gpus);
    }
    steps::fit(&mut fit, &evidence, file.substep);
    fit.notes.extend([packages, memory, gpus, host].iter().filter_map(Readings::note));
    Ok(fit)
}

impl Fit {
    fn add(&mut self, key: &str, unit: Unit, base: f64, method: &'static str, outcome: Outcome) {
        self.parameters.push(Parameter {
            key: key.into(),
            unit,
            base: Some(base),
            method,
            outcome,
        });
    }
}
