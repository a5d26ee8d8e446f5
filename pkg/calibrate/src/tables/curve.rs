//! A server's power against its load.

use kwatt_hardware::devices::{Domain, Term};
use kwatt_model::Watts;
use kwatt_model::names::counted;
use kwatt_physics::{CpuModel, CurvePoint};
use kwatt_report::words::columns;
use serde_json::{Value, json};

use super::least_squares::{Prior, minimize};
use super::machine::Server;
use super::miss::{Miss, Split, cells};
use super::series::Series;
use crate::parameters::{Estimate, Parameter, Unit};
use crate::profile::SOURCE;
use crate::{Base, Fit};

const METHOD: &str = "load-curve";
const FEWEST_LOADS: usize = 3;
/// A curve is flat beyond its points, so they must come this near to no load and to full load.
const NEAR_THE_END: f64 = 0.05;
const POWER_NOISE: f64 = 0.02;

/// The nearest curve that never falls, by pooling adjacent violators, as a profile holds it.
pub(super) fn monotone(points: &[CurvePoint]) -> CpuModel {
    let mut pools: Vec<(Watts, usize)> = Vec::new();
    let level = |(sum, size): (Watts, usize)| sum.0 / size as f64;
    for point in points {
        let mut pool = (point.power, 1);
        while let Some((sum, size)) = pools.pop_if(|before| level(*before) > level(pool)) {
            pool = (pool.0 + sum, pool.1 + size);
        }
        pools.push(pool);
    }
    let levels = pools.into_iter().flat_map(|pool| std::iter::repeat_n(level(pool), pool.1));
    let point = |(point, watts): (&CurvePoint, f64)| CurvePoint {
        load: percent(point.load) / 100.0,
        power: Watts(Unit::Watts.round(watts)),
    };
    CpuModel { curve: points.iter().zip(levels).map(point).collect(), ..CpuModel::default() }
}

fn percent(load: f64) -> f64 {
    Unit::Factor.round(100.0 * load)
}

/// The analytic model through the first and the last point, with its usual exponent.
pub(super) fn through_ends(points: &[CurvePoint]) -> CpuModel {
    let (idle, peak) = (points[0].power, points[points.len() - 1].power);
    CpuModel { idle, peak: peak.max(idle), ..CpuModel::default() }
}

/// The analytic model with the least squares of the logarithm of power.
pub(super) fn analytic(points: &[CurvePoint]) -> Result<CpuModel, String> {
    let start = through_ends(points);
    let shaped = |[idle, peak, alpha]: [f64; 3]| {
        let idle = start.idle * idle.exp();
        let (peak, alpha) = ((start.peak * peak.exp()).max(idle), start.alpha * alpha.exp());
        CpuModel { idle, peak, alpha, ..CpuModel::default() }
    };
    let best = minimize([Prior { mean: 0.0, deviation: 1.0 }; 3], |trial| {
        let server = Server::new(shaped(trial));
        points.iter().map(|it| (server.at(it.load) / it.power).ln() / POWER_NOISE).collect()
    })?;
    Ok(shaped(best))
}

pub(super) fn miss(points: &[CurvePoint], cpu: CpuModel) -> Miss {
    let server = Server::new(cpu);
    Miss::of(points.iter().map(|point| (server.at(point.load).0, point.power.0)))
}

/// The curve of the only one of `servers`.
pub(super) fn fit_one(servers: &[Series<CurvePoint>], base: &Base) -> Result<Fit, String> {
    let [Series { points, .. }] = servers else {
        let labels: Vec<_> = servers.iter().take(5).map(Series::label).collect();
        let (all, labels) = (counted(servers.len() as u64, "server"), labels.join("; "));
        return Err(format!("holds {all}, and a profile one; choose with --where, as in {labels}"));
    };
    let cpu = supported(points).map_err(|reason| format!("supports no curve: {reason}"))?;
    let platform = platform_for(&cpu.curve, base)?;

    let point = |it: &CurvePoint| json!({"loadPct": percent(it.load), "serverW": it.power.0});
    let curve: Value = cpu.curve.iter().map(point).collect();
    let curve = json!({"v": curve, "src": format!("measured:{SOURCE}#{METHOD}")});
    let extras = vec![("cpu.model".into(), json!("curve")), ("cpu.curve".into(), curve)];
    let governor = base.hardware.cpu.is_governed().then_some("performance");
    let (dram, other) = (base.devices.dram, base.devices.other);
    let sockets = f64::from(base.hardware.cpu.sockets);
    // Rounded down, so that the two never come to more than the idle server.
    let dram_each = dram.min(Watts((platform.0 / sockets * 100.0).floor() / 100.0));
    let row = |key: &str, base: Watts, value: Watts| Parameter {
        key: key.into(),
        unit: Unit::Watts,
        base: Some(base.0),
        method: METHOD,
        outcome: Ok(Estimate { value: value.0, samples: points.len() }),
    };
    let parameters = vec![
        row("dram.wattsPerSocket", dram, dram_each),
        row("platform.otherW", other, platform - dram_each * sockets),
    ];
    Ok(Fit { parameters, extras, governor, notes: notes(points, cpu)?, ..Fit::default() })
}

/// The curve, or why the points do not support one.
pub(super) fn supported(points: &[CurvePoint]) -> Result<CpuModel, String> {
    let (first, last) = (points[0], points[points.len() - 1]);
    if points.len() < FEWEST_LOADS {
        return Err(format!(
            "{}, expected at least {FEWEST_LOADS}",
            counted(points.len() as u64, "load")
        ));
    }
    if first.load > NEAR_THE_END || last.load < 1.0 - NEAR_THE_END {
        let [first, last] = [first.load, last.load].map(percent);
        return Err(format!(
            "the loads go from {first} to {last} %, expected from idle to full load"
        ));
    }
    if last.power <= first.power {
        return Err("the power at full load is no higher than at idle".into());
    }
    let cpu = monotone(points);
    miss(points, cpu.clone()).check("watts")?;
    Ok(cpu)
}

/// The constant part of `curve`: that of `base`, but no more than the idle server leaves, and so
/// much that the packages' own power limit does not cut the rest.
fn platform_for(curve: &[CurvePoint], base: &Base) -> Result<Watts, String> {
    let (hardware, name) = (&base.hardware, &base.name);
    let gpus = hardware.gpu.idle * f64::from(hardware.gpu_count);
    let (idle, full) = (curve[0].power, curve[curve.len() - 1].power);
    if idle < gpus {
        return Err(format!("idles at {idle}, but the GPUs of {name} alone at {gpus:.1}"));
    }
    let limit = if has_power_limit(base) { hardware.cpu.cap.initial } else { full };
    if full - idle > limit {
        return Err(format!(
            "rises by {:.1} from idle to full load, but the packages of {name} are limited to \
             {limit}; extend a profile with a higher limit or none",
            full - idle
        ));
    }
    Ok(hardware.platform.max(full - gpus - limit).min(idle - gpus))
}

fn has_power_limit(base: &Base) -> bool {
    let zones = base.devices.powercap.iter().flat_map(|it| &it.zones);
    let mut limits =
        zones.filter(|zone| zone.domain == Domain::Package).flat_map(|it| &it.constraints);
    base.devices.hsmp.is_some() || limits.any(|limit| limit.term == Term::LongTerm)
}

fn notes(points: &[CurvePoint], cpu: CpuModel) -> Result<Vec<String>, String> {
    let server = Server::new(cpu.clone());
    let row = |point: &CurvePoint| {
        let watts = cells(server.at(point.load).0, point.power.0);
        [format!("{:.1} %", 100.0 * point.load)].into_iter().chain(watts).collect()
    };
    let table = columns(&["LOAD", "WATTS", "FITTED", "RESIDUAL"], 0, points.iter().map(row));
    let (some, others) = Split::Even.of(points);
    let errors = format!(
        "physics.cpu.curve: Residuals: {}. Held out, {}: {}; the analytic model would miss them by {}.",
        miss(points, cpu),
        counted(others.len() as u64, "load"),
        miss(&others, monotone(&some)),
        miss(&others, analytic(&some)?),
    );
    Ok(table.lines().map(str::to_owned).chain([String::new(), errors]).collect())
}
