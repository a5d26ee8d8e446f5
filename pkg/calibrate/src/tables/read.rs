//! From the columns of a table to its points.

use std::ops::RangeInclusive;

use kwatt_formats::InputError;
use kwatt_formats::table::{Amount, Header, Measure, Measured, Table};
use kwatt_formats::text::{Lines, Source};
use kwatt_model::Watts;
use kwatt_physics::CurvePoint;

use super::series::{Rows, Selection, Series};
use crate::statistics::mean;

type Units = &'static [(&'static [&'static str], f64)];

const POWERS: Units = &[(&["W", "watt", "watts"], 1.0), (&["kW"], 1e3), (&["mW"], 1e-3)];
const PERCENT: Units = &[(&["%", "pct", "percent"], 0.01)];
const CAP: Measure =
    Measure { names: &["cap", "power_limit", "power_cap", "gpu_cap", "limit"], units: POWERS };
const WATTS: Measure = Measure {
    names: &["watts", "average_power", "avg_power", "mean_power", "power", "power_draw"],
    units: POWERS,
};
const TIME: Measure = Measure {
    names: &["time_per_epoch", "run_time", "duration", "elapsed", "time", "seconds"],
    units: &[
        (&["s", "sec", "seconds"], 1.0),
        (&["ms"], 1e-3),
        (&["min", "minutes"], 60.0),
        (&["h", "hours"], 3_600.0),
    ],
};
const LOAD: Measure = Measure {
    names: &["load", "cpu_load", "utilization", "utilisation", "cpu_utilization", "util"],
    units: PERCENT,
};

macro_rules! levels {
    ($($percent:literal),*) => {
        [$((
            $percent as f64,
            Measure { names: &[concat!($percent, "_ActualLoad")], units: PERCENT },
            Measure { names: &[concat!($percent, "_AvgPower")], units: POWERS },
        )),*]
    };
}
/// SPECpower's target loads in percent, with the columns of the load that was reached and its power.
const LEVELS: [(f64, Measure, Measure); 10] = levels![10, 20, 30, 40, 50, 60, 70, 80, 90, 100];
const IDLE: Measure = Measure { names: &["ActiveIdle"], units: POWERS };

/// What a cell must hold.
type Expected = (RangeInclusive<f64>, &'static str);
const SOME_WATTS: Expected = (0.1..=1e6, "a power from 0.1 W to 1000 kW");
const SOME_TIME: Expected = (1e-9..=1e12, "a time above 0");
/// A benchmark overshoots its own full load by a little.
const SOME_LOAD: Expected = (0.0..=105.0, "a load from 0 to 1, or from 0 to 100 %");
/// Far more than a GPU has steps. More would be readings in the column of the caps.
const MOST_CAPS: usize = 5_000;
/// Loads are pooled in so many steps, so that a log of samples gives a short curve.
const LOAD_STEPS: f64 = 20.0;

/// What a fixed amount of work takes under one cap.
#[derive(Debug, Clone, Copy)]
pub(super) struct CapPoint {
    pub(super) cap: Watts,
    pub(super) seconds: f64,
    pub(super) power: Watts,
}

/// At least one series. Along each the setting rises, and its repeats are averaged.
#[derive(Debug)]
pub(super) enum Content {
    Caps(Vec<Series<CapPoint>>),
    Loads(Vec<Series<CurvePoint>>),
}

impl Content {
    /// `None` if `source` has no header of such a table.
    pub(super) fn read(source: &Source, selection: &Selection) -> Result<Option<Self>, InputError> {
        let is_header = |it: &Header| {
            it.holds(IDLE)
                || it.holds(CAP) && it.holds(TIME)
                || it.holds(WATTS) && (it.holds(CAP) || it.holds(LOAD))
        };
        let Some(mut table) = Table::find(Lines::open(source)?, is_header)? else {
            return Ok(None);
        };
        let header = table.header();
        let content = if header.holds(IDLE) {
            Self::Loads(servers_by_row(&mut table, selection)?)
        } else if header.holds(CAP) && (header.holds(TIME) || !header.holds(LOAD)) {
            Self::Caps(sweeps(&mut table, selection)?)
        } else {
            Self::Loads(servers(&mut table, selection)?)
        };
        let is_empty = match &content {
            Self::Caps(all) => all.is_empty(),
            Self::Loads(all) => all.is_empty(),
        };
        match (is_empty, &selection.conditions[..]) {
            (false, _) => Ok(Some(content)),
            (true, []) => Err(InputError::new(source, "has a header and no rows")),
            (true, _) => Err(InputError::new(source, "has no row that meets every --where")),
        }
    }
}

fn sweeps(table: &mut Table, selection: &Selection) -> Result<Vec<Series<CapPoint>>, InputError> {
    let columns @ [cap, time, power] =
        [table.measured(CAP)?, table.measured(TIME)?, table.measured(WATTS)?];
    let rows = Rows::read(table, &columns.map(|it| it.column), selection, |table| {
        let seconds = amount(table, time, SOME_TIME)?.value;
        Ok(CapPoint { cap: watts(table, cap)?, seconds, power: watts(table, power)? })
    })?;
    let averaged = |mut points: Vec<CapPoint>| {
        points.sort_by(|a, b| a.cap.0.total_cmp(&b.cap.0));
        let point = |repeats: &[CapPoint]| {
            Some(CapPoint {
                cap: repeats[0].cap,
                seconds: mean(repeats.iter().map(|it| it.seconds))?,
                power: Watts(mean(repeats.iter().map(|it| it.power.0))?),
            })
        };
        points.chunk_by(|a, b| a.cap == b.cap).filter_map(point).collect()
    };
    let sweeps = rows.into_sweeps(selection, |point| point.cap.0);
    let sweeps: Vec<_> = sweeps.into_iter().map(|sweep| sweep.map(averaged)).collect();
    match sweeps.iter().map(|sweep| sweep.points.len()).find(|caps| *caps > MOST_CAPS) {
        Some(caps) => {
            Err(table.error(format_args!("a sweep has {caps} caps, expected at most {MOST_CAPS}")))
        }
        None => Ok(sweeps),
    }
}

fn servers(
    table: &mut Table,
    selection: &Selection,
) -> Result<Vec<Series<CurvePoint>>, InputError> {
    let columns @ [load, power] = [table.measured(LOAD)?, table.measured(WATTS)?];
    let mut is_in_percent = false;
    let rows = Rows::read(table, &columns.map(|it| it.column), selection, |table| {
        let load = load_of(table, load)?;
        is_in_percent |= !load.has_unit && load.value > SOME_LOAD.0.end() / 100.0;
        Ok((load, watts(table, power)?))
    })?;
    let point = |(load, power): (Amount, Watts)| CurvePoint {
        load: if is_in_percent && !load.has_unit { load.value / 100.0 } else { load.value },
        power,
    };
    let servers = rows.into_sweeps(selection, |(load, _)| load.value).into_iter();
    Ok(servers.map(|it| it.map(|all| pooled(all.into_iter().map(point).collect()))).collect())
}

/// SPECpower's layout.
fn servers_by_row(
    table: &mut Table,
    selection: &Selection,
) -> Result<Vec<Series<CurvePoint>>, InputError> {
    let mut levels = vec![(0.0, None, table.measured(IDLE)?)];
    for (target, load, power) in LEVELS {
        let load = table.header().holds(load).then(|| table.measured(load)).transpose()?;
        levels.push((target, load, table.measured(power)?));
    }
    let columns = levels.iter().flat_map(|(_, load, power)| load.iter().chain([power]));
    let columns: Vec<_> = columns.map(|it| it.column).collect();
    let rows = Rows::read(table, &columns, selection, |table| {
        let point = |&(target, load, power): &(f64, Option<Measured>, Measured)| {
            let reached = load.map(|load| load_of(table, load)).transpose()?;
            let load = match reached {
                Some(Amount { value, has_unit: true }) => value,
                _ => reached.map_or(target, |it| it.value) / 100.0,
            };
            Ok(CurvePoint { load, power: watts(table, power)? })
        };
        levels.iter().map(point).collect::<Result<Vec<_>, _>>()
    })?;
    let servers = rows.into_singles(&["HW_Model", "HW_CPUName"]).into_iter();
    Ok(servers.map(|server| server.map(|points| pooled(points.concat()))).collect())
}

/// One point for each step of load. The idle server is a step of its own.
fn pooled(mut points: Vec<CurvePoint>) -> Vec<CurvePoint> {
    points.sort_by(|a, b| a.load.total_cmp(&b.load));
    let step = |it: &CurvePoint| (it.load >= 1e-3).then(|| (it.load.min(1.0) * LOAD_STEPS).round());
    let point = |near: &[CurvePoint]| {
        Some(CurvePoint {
            load: mean(near.iter().map(|it| it.load.min(1.0)))?,
            power: Watts(mean(near.iter().map(|it| it.power.0))?),
        })
    };
    points.chunk_by(|a, b| step(a) == step(b)).filter_map(point).collect()
}

fn load_of(table: &mut Table, of: Measured) -> Result<Amount, InputError> {
    match amount(table, of, SOME_LOAD)? {
        load if load.has_unit && load.value > SOME_LOAD.0.end() / 100.0 => {
            Err(table.bad_cell(of.column, SOME_LOAD.1))
        }
        load => Ok(load),
    }
}

fn watts(table: &mut Table, of: Measured) -> Result<Watts, InputError> {
    Ok(Watts(amount(table, of, SOME_WATTS)?.value))
}

fn amount(
    table: &mut Table,
    of: Measured,
    (range, expected): Expected,
) -> Result<Amount, InputError> {
    let amount = table.amount(of)?.filter(|amount| range.contains(&amount.value));
    amount.ok_or_else(|| table.bad_cell(of.column, expected))
}
