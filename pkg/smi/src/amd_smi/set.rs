//! What `amd-smi` changes.

use clap::Args;
use kwatt_gpufiles::{Error, Power};

use super::document::{Members, Value};
use super::{Outcome, bad_value};
use crate::amdgpu::{Cap, Card};

pub(super) const NEEDS_ROOT: &str = "PermissionError: Command requires elevation";

/// The tool's name for each performance level, and the kernel's.
pub(super) const LEVELS: [(&str, &str); 9] = [
    ("AUTO", "auto"),
    ("LOW", "low"),
    ("HIGH", "high"),
    ("MANUAL", "manual"),
    ("STABLE_STD", "profile_standard"),
    ("STABLE_PEAK", "profile_peak"),
    ("STABLE_MIN_MCLK", "profile_min_mclk"),
    ("STABLE_MIN_SCLK", "profile_min_sclk"),
    ("DETERMINISM", "perf_determinism"),
];

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(super) struct Set {
    /// Cap the draw: ppt0 or ppt1, and watts. ROCm 7.1 takes only the watts
    #[arg(short = 'o', long, num_args = 1..=2, value_name = "WORD")]
    power_cap: Vec<String>,
    /// AUTO, LOW, HIGH, MANUAL, STABLE_STD, STABLE_PEAK, STABLE_MIN_MCLK, STABLE_MIN_SCLK or
    /// DETERMINISM
    #[arg(short = 'l', long, value_name = "LEVEL")]
    perf_level: Option<String>,
    /// Bound a clock: sclk or mclk, min or max, and the rate
    #[arg(short = 'L', long, num_args = 3, value_names = ["CLOCK", "BOUND", "MHZ"])]
    clk_limit: Vec<String>,
}

#[derive(Args)]
pub(super) struct Reset {
    /// The power cap
    #[arg(short = 'o', long, required = true)]
    power_cap: bool,
}

impl Set {
    pub(super) fn apply(&self, card: &Card, names_caps: bool) -> Outcome<Members> {
        let (key, done) = match (&self.perf_level, &self.clk_limit[..]) {
            (Some(level), _) => ("perflevel", set_level(card, level)?),
            (_, [clock, bound, mhz]) => ("clk_limit", limit_clock(card, clock, bound, mhz)?),
            _ => ("powercap", self.set_cap(card, names_caps)?),
        };
        Ok(vec![(key, Value::Text(done))])
    }

    fn set_cap(&self, card: &Card, names_caps: bool) -> Outcome<String> {
        let (cap, watts) = match (&self.power_cap[..], names_caps) {
            ([name, watts], true) if name == "ppt0" => (card.cap(), watts),
            ([name, watts], true) if name == "ppt1" => (card.fast_cap(), watts),
            ([watts], false) => (card.cap(), watts),
            (words, _) => return Err(bad_value(&words.join(" "))),
        };
        let watts: u32 = watts.parse().map_err(|_| bad_value(watts))?;
        set_cap(card, cap, Power::from_watts(watts.into()))
    }
}

impl Reset {
    pub(super) fn apply(&self, card: &Card) -> Outcome<Members> {
        let default = card.cap().default().map_err(failure("get power cap info", card))?;
        Ok(vec![("powercap", Value::Text(set_cap(card, card.cap(), default)?))])
    }
}

fn failure(attempt: &str, card: &Card) -> impl Fn(Error) -> String {
    move |error| match error {
        Error::Denied => NEEDS_ROOT.into(),
        _ => format!(
            "ValueError: Unable to {attempt} on GPU ID: {} BDF:{}",
            card.index,
            card.address()
        ),
    }
}

/// A cap out of range is an answer, not a failure.
fn set_cap(card: &Card, cap: Cap, wanted: Power) -> Outcome<String> {
    let range = cap.range().map_err(failure("get power cap info", card))?;
    let [watts, min, max] =
        [wanted, *range.start(), *range.end()].map(|power| power.watts() as u64);
    if !range.contains(&wanted) {
        return Ok(format!("Power cap must be between {min}W and {max}W"));
    }
    if cap.current() == Ok(wanted) {
        return Ok(format!("Power cap is already set to {watts}W"));
    }
    cap.set(wanted).map_err(failure(&format!("set power cap to {watts}W"), card))?;
    Ok(format!("Successfully set power cap to {watts}W"))
}

fn set_level(card: &Card, text: &str) -> Outcome<String> {
    let known = LEVELS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let (name, in_sysfs) = known.ok_or_else(|| bad_value(text))?;
    card.set_level(in_sysfs).map_err(failure(&format!("set performance level {name}"), card))?;
    Ok(format!("Successfully set performance level {name}"))
}

fn limit_clock(card: &Card, clock: &str, bound: &str, mhz: &str) -> Outcome<String> {
    let point = match (clock, bound) {
        ("sclk", "min") => "s 0",
        ("sclk", "max") => "s 1",
        ("mclk", "max") => "m 1",
        _ => return Err(bad_value(&format!("{clock} {bound}"))),
    };
    let mhz: u32 = mhz.parse().map_err(|_| bad_value(mhz))?;
    let change = format!("{bound} of {clock} to {mhz}");
    let outcome = card.clock_range_mhz(clock).and_then(|range| {
        if range.contains(&mhz) {
            card.overdrive(&format!("{point} {mhz}"))
        } else {
            Err(Error::Invalid)
        }
    });
    outcome.map_err(failure(&format!("change {change}"), card))?;
    Ok(format!("Successfully changed {change}"))
}
