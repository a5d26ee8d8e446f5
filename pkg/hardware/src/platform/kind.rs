//! From a host's lists of speeds and watts to its hardware.

use std::collections::BTreeSet;
use std::sync::Arc;

use kwatt_formats::{InputError, flops};
use kwatt_model::{Span, Watts};
use kwatt_physics::{CpuModel, Hardware, Identity, Pstate, Pstates, Sleep, Switch};

use super::Element;
use crate::range::Range;

const CLASS: &str = "simgrid";
const WATTS: &str = "wattage_per_state";
const OLD_WATTS: &str = "watt_per_state";
const SLEEP: &str = "sleep_pstates";
const MOST_PSTATES: usize = 1_000;

/// All that a host says of its hardware, as it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Spelling<'a> {
    pub(super) cores: u32,
    speeds: &'a str,
    initial: &'a str,
    /// With the name of the property.
    watts: Option<(&'static str, &'a str)>,
    sleep: Option<&'a str>,
}

impl<'a> Spelling<'a> {
    pub(super) fn of(element: Element<'a>) -> Result<Self, InputError> {
        let speeds = element.required("speed", "a speed for each pstate");
        let watts = |name| Some((name, element.property(name)?));
        Ok(Self {
            cores: element.cores()?,
            // Up to version 3 of the format, speed was called power.
            speeds: element.node.attribute("power").map_or(speeds, Ok)?,
            initial: element.node.attribute("pstate").unwrap_or("0"),
            watts: watts(WATTS).or_else(|| watts(OLD_WATTS)),
            sleep: element.property(SLEEP),
        })
    }
}

/// Equal hosts.
pub(super) struct Kind {
    pstates: Pstates,
    sleep: Option<Sleep>,
}

impl Kind {
    pub(super) fn read(element: Element<'_>, spelling: Spelling<'_>) -> Result<Self, InputError> {
        if entries(spelling.speeds).nth(MOST_PSTATES).is_some() {
            return Err(element.error(format_args!("has over {MOST_PSTATES} pstates")));
        }
        let speed =
            |text| flops::parse(text).map_err(|bad| element.refuse("speed", text, bad.expected));
        let speeds = entries(spelling.speeds).map(speed).collect::<Result<Vec<_>, _>>()?;
        let triples = triples(element, spelling.sleep.unwrap_or_default(), speeds.len())?;
        let for_sleep: BTreeSet<usize> = triples.iter().flatten().copied().collect();
        let is_computing = |number: usize| speeds[number] > 0.0 && !for_sleep.contains(&number);

        let states = match spelling.watts {
            Some((name, list)) => stated(element, name, list, &speeds, spelling.cores)?,
            None => generic(element, &speeds),
        };
        if (states.len()..speeds.len()).any(is_computing) {
            element.warn(format_args!(
                "the pstates from {} on have no watts, so they are left out",
                states.len()
            ));
        }
        let described = triples.iter().find(|triple| triple.iter().all(|it| *it < states.len()));
        let sleep = (described.filter(|_| spelling.watts.is_some()))
            .map(|triple| sleep(element, triple.map(|number| &states[number])))
            .transpose()?;

        let off = described.or(triples.first()).map_or(speeds.len(), |[off, ..]| *off) as u32;
        let computing = states.into_iter().filter(|it| is_computing(it.number as usize)).collect();
        let initial = spelling.initial.trim().parse().ok();
        let pstates = initial.and_then(|initial| Pstates::new(computing, initial, off));
        let expected =
            "a computing pstate: one with watts and a speed above 0, not in sleep_pstates";
        let pstates =
            pstates.ok_or_else(|| element.refuse("pstate", spelling.initial, expected))?;
        Ok(Self { pstates, sleep })
    }

    /// The hardware of each kind. Full speed is that of the fastest pstate of all.
    pub(super) fn hardware(kinds: Vec<Self>) -> Vec<Arc<Hardware>> {
        let fastest = kinds.iter().map(|kind| kind.pstates.fastest().flops).fold(0.0, f64::max);
        let hardware = |(number, Self { pstates, sleep })| {
            let identity = Identity {
                class: CLASS.into(),
                family: format!("cpu:{CLASS}-{number}"),
                cpu_provenance: CLASS.into(),
                ..Identity::default()
            };
            let cpu = CpuModel::stepped(pstates, fastest);
            Arc::new(Hardware { cpu, sleep, identity, ..Hardware::default() })
        };
        kinds.into_iter().enumerate().map(hardware).collect()
    }
}

/// The entries of a list, which may end in a comma.
fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.trim().split_terminator(',').map(str::trim)
}

/// The numbers of the pstates for sleep, for switching off and for switching on.
fn triples(element: Element<'_>, list: &str, count: usize) -> Result<Vec<[usize; 3]>, InputError> {
    let triple = |entry: &str| {
        let number = |text: &str| text.trim().parse().ok().filter(|number| *number < count);
        let numbers = entry.split(':').map(number).collect::<Option<Vec<_>>>();
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
            let expected =
                format_args!("sleep:switching off:switching on, as pstates below {count}");
            element.refuse(SLEEP, entry, expected)
        })
    };
    entries(list).map(triple).collect()
}

/// The pstates that have both a speed and an entry in the `list` of watts.
fn stated(
    element: Element<'_>,
    name: &str,
    list: &str,
    speeds: &[f64],
    cores: u32,
) -> Result<Vec<Pstate>, InputError> {
    let range = Range::WATTS.or_zero();
    let watts = |text: &str| text.trim().parse().ok().filter(|it| range.contains(*it)).map(Watts);
    let state = |((entry, flops), number): ((&str, &f64), u32)| {
        let (idle, middle, full) = match entry.split(':').map(watts).collect::<Vec<_>>()[..] {
            [Some(idle), Some(full)] => (idle, idle, full),
            // Under the old name, the middle figure is that of one busy core.
            [Some(idle), Some(one), Some(full)] if name == OLD_WATTS && cores > 1 => {
                let middle = one - (full - one) * (1.0 / f64::from(cores - 1));
                (idle, middle.max(Watts::ZERO), full)
            }
            [Some(idle), Some(middle), Some(full)] => (idle, middle, full),
            _ => {
                let expected = format_args!("idle:full or idle:middle:full, each {range}");
                return Err(element.refuse(name, entry, expected));
            }
        };
        Ok(Pstate { number, flops: *flops, idle, middle, full })
    };
    entries(list).zip(speeds).zip(0..).map(state).collect()
}

/// The generic server's watts, of which those above idle go with the speed.
fn generic(element: Element<'_>, speeds: &[f64]) -> Vec<Pstate> {
    let CpuModel { idle, peak, .. } = CpuModel::default();
    element.warn(format_args!(
        "there is no {WATTS}, so it and all like it draw a generic server's {idle} to {peak}"
    ));
    let fastest = speeds.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let state = |(&flops, number)| Pstate {
        number,
        flops,
        idle,
        middle: idle,
        full: idle + (peak - idle) * (flops / fastest),
    };
    speeds.iter().zip(0..).map(state).collect()
}

/// A switch computes one operation, at full load.
fn sleep(element: Element<'_>, [off, down, up]: [&Pstate; 3]) -> Result<Sleep, InputError> {
    let switch = |state: &Pstate| match Span::try_from_secs(1.0 / state.flops) {
        Some(time) => Ok(Switch { power: state.full, time }),
        None => Err(element.error(format_args!(
            "pstate {} is too slow for a switch, which lasts 1 / speed seconds",
            state.number
        ))),
    };
    Ok(Sleep { off: off.idle, switching_off: switch(down)?, switching_on: switch(up)? })
}
