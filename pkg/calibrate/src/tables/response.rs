//! A workload's response to a GPU's caps.

use std::collections::BTreeSet;

use kwatt_formats::excerpt;
use kwatt_model::Watts;
use kwatt_model::names::counted;
use kwatt_physics::{CapResponse, GpuModel};
use kwatt_report::words::columns;

use super::least_squares::{Prior, minimize};
use super::machine::GpuJob;
use super::miss::{Miss, Split, cells};
use super::read::CapPoint;
use super::series::Series;
use crate::parameters::{Estimate, Parameter, Unit};
use crate::{Base, Fit};

const METHOD: &str = "cap-response";
const FEWEST_CAPS: usize = 4;
/// How much two measurements of the same thing are taken to differ, as a share.
const TIME_NOISE: f64 = 0.03;
const POWER_NOISE: f64 = 0.02;
/// No noise explains a ratio above this.
const BEYOND_NOISE: f64 = 1.15;
/// The most that a profile takes.
const MOST_LOSS: f64 = 0.999;

/// A response, and how long its work takes at full speed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fitted {
    pub(super) response: CapResponse,
    pub(super) seconds: f64,
}

impl Fitted {
    /// The least squares of the logarithms of time and power, for at least one point.
    pub(super) fn to(points: &[CapPoint]) -> Result<Self, String> {
        let (lowest, highest) = (points[0], points[points.len() - 1]);
        // On these scales any parameters make a valid response.
        let shaped = |[time, natural, headroom, loss, loss_gamma, fill_gamma]: [f64; 6]| {
            let natural = highest.power * natural.exp();
            let response = CapResponse {
                natural,
                peak: natural * (1.0 + headroom.exp()),
                floor: if lowest.power > lowest.cap { lowest.power } else { Watts::ZERO },
                lowest_cap: lowest.cap,
                loss: 1.0 / (1.0 + (-loss).exp()),
                loss_gamma: loss_gamma.exp(),
                fill_gamma: fill_gamma.exp(),
            };
            Self { response, seconds: highest.seconds * time.exp() }
        };
        let priors = [(0.0, 1.0), (0.0, 1.0), (-1.5, 1.5), (-1.0, 3.0), (1.2, 0.7), (0.0, 1.0)];
        let best = minimize(priors.map(|(mean, deviation)| Prior { mean, deviation }), |trial| {
            let Self { response, seconds } = shaped(trial);
            let residuals = points.iter().flat_map(|point| {
                let (power, pace) = response.under(point.cap);
                let time = (seconds / pace / point.seconds).ln() / TIME_NOISE;
                [time, (power / point.power).ln() / POWER_NOISE]
            });
            residuals.collect()
        })?;
        Ok(shaped(best).rounded())
    }

    /// As a profile holds it.
    fn rounded(mut self) -> Self {
        self.response.loss = self.response.loss.min(MOST_LOSS);
        for (_, unit, value) in figures(&mut self.response) {
            *value = unit.round(*value);
        }
        self
    }

    pub(super) fn job(self) -> GpuJob {
        GpuJob::responding(self.response, self.seconds)
    }
}

fn figures(response: &mut CapResponse) -> [(&'static str, Unit, &mut f64); 7] {
    [
        ("naturalW", Unit::Watts, &mut response.natural.0),
        ("peakW", Unit::Watts, &mut response.peak.0),
        ("floorW", Unit::Watts, &mut response.floor.0),
        ("lowestCapW", Unit::Watts, &mut response.lowest_cap.0),
        ("loss", Unit::Factor, &mut response.loss),
        ("lossGamma", Unit::Factor, &mut response.loss_gamma),
        ("fillGamma", Unit::Factor, &mut response.fill_gamma),
    ]
}

/// How far `predict` misses the times and the powers of `points`.
pub(super) fn misses(points: &[CapPoint], predict: impl Fn(Watts) -> CapPoint) -> [Miss; 2] {
    let pairs: Vec<_> = points.iter().map(|point| (predict(point.cap), point)).collect();
    [
        Miss::of(pairs.iter().map(|(predicted, point)| (predicted.seconds, point.seconds))),
        Miss::of(pairs.iter().map(|(predicted, point)| (predicted.power.0, point.power.0))),
    ]
}

/// A response for each sweep that supports one. `stem` names a sweep that has no key.
pub(super) fn fit_all(
    sweeps: &[Series<CapPoint>],
    base: &Base,
    name: Option<&str>,
    stem: &str,
) -> Result<Fit, String> {
    if base.hardware.gpu_count == 0 {
        return Err(format!("holds a GPU's caps, but the profile {} has no GPUs", base.name));
    }
    if let Some(name) = name.filter(|name| name.is_empty() || slug([*name]) != *name) {
        return Err(format!(
            "--response is {}, expected words of a-z and 0-9 joined by -",
            excerpt(name)
        ));
    }
    let (mut fit, mut taken, mut doubts) = (Fit::default(), BTreeSet::new(), BTreeSet::new());
    for sweep in sweeps {
        let name = match (name, sweeps.len()) {
            (Some(name), 1) => name.to_owned(),
            _ => slug(name.into_iter().chain(sweep.values())),
        };
        let name = if name.is_empty() { slug([stem]) } else { name };
        if name.is_empty() || !taken.insert(name.clone()) {
            let label = excerpt(&sweep.label());
            return Err(format!(
                "the sweep {label} has no name of its own: use --where and --response"
            ));
        }
        let key = format!("gpu.responses.{name}");
        let row = |key, unit, outcome| Parameter { key, unit, base: None, method: METHOD, outcome };
        let (points, samples) = (&sweep.points[..], sweep.points.len());
        match supported(points) {
            Ok((mut fitted, errors)) => {
                if sweeps.len() == 1 {
                    fit.notes
                        .extend(residual_table(points, &fitted.job()).lines().map(str::to_owned));
                    fit.notes.push(String::new());
                }
                fit.notes.push(format!("{name}: {errors}"));
                fit.parameters.extend(figures(&mut fitted.response).map(
                    |(figure, unit, value)| {
                        row(
                            format!("{key}.{figure}"),
                            unit,
                            Ok(Estimate { value: *value, samples }),
                        )
                    },
                ));
                doubts.extend(doubts_about(points, &base.hardware.gpu));
            }
            Err(reason) => fit.parameters.push(row(key, Unit::Factor, Err(reason))),
        }
    }
    fit.notes.extend(doubts.iter().map(|doubt| format!("warning: {doubt} of {}'s GPU", base.name)));
    Ok(fit)
}

/// The fit and a line on its errors, or why the points do not support one.
pub(super) fn supported(points: &[CapPoint]) -> Result<(Fitted, String), String> {
    let (lowest, highest) = (points[0], points[points.len() - 1]);
    if points.len() < FEWEST_CAPS {
        return Err(format!(
            "{}, expected at least {FEWEST_CAPS}",
            counted(points.len() as u64, "cap")
        ));
    }
    if highest.seconds > lowest.seconds * BEYOND_NOISE {
        return Err(format!(
            "the work takes less time under {} than under {}; is the time a throughput?",
            lowest.cap, highest.cap
        ));
    }
    if highest.power > highest.cap * BEYOND_NOISE {
        return Err(format!(
            "{:.0} is drawn under the highest cap, {}; is that more than one GPU?",
            highest.power, highest.cap
        ));
    }
    let fitted = Fitted::to(points)?;
    let job = fitted.job();
    let [time, power] = misses(points, |cap| job.under(cap));
    time.check("times")?;
    power.check("watts")?;

    let (some, others) = Split::Even.of(points);
    let partial = Fitted::to(&some)?.job();
    let [held_time, held_power] = misses(&others, |cap| partial.under(cap));
    let errors = format!(
        "{:.3} s at full speed. Residuals: time {time}, watts {power}. Held out, {}: time \
         {held_time}, watts {held_power}.",
        fitted.seconds,
        counted(held_time.points, "cap")
    );
    Ok((fitted, errors))
}

fn residual_table(points: &[CapPoint], job: &GpuJob) -> String {
    let row = |point: &CapPoint| {
        let CapPoint { seconds, power, .. } = job.under(point.cap);
        let both = [cells(seconds, point.seconds), cells(power.0, point.power.0)];
        [point.cap.to_string()].into_iter().chain(both.concat()).collect()
    };
    let header = ["CAP", "SECONDS", "FITTED", "RESIDUAL", "WATTS", "FITTED", "RESIDUAL"];
    columns(&header, 0, points.iter().map(row))
}

/// The signs that `points` were measured on another kind of board than `gpu`.
fn doubts_about(points: &[CapPoint], gpu: &GpuModel) -> impl Iterator<Item = String> {
    let (lowest, highest, caps) = (points[0], points[points.len() - 1], gpu.cap);
    let doubts = [
        (lowest.cap < caps.min, format!("caps go below {}, the lowest", caps.min)),
        (highest.cap > caps.max, format!("caps go above {}, the highest", caps.max)),
        (
            highest.cap * BEYOND_NOISE < caps.max,
            format!("caps end well below {}, the highest", caps.max),
        ),
        (lowest.power < gpu.idle, format!("watts go below {}, the idle power", gpu.idle)),
    ];
    doubts.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt))
}

fn slug<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let words = parts.into_iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase()
}
