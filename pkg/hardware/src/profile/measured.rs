//! What a profile holds of measurements as a whole: a server's load curve, and the responses of
//! workloads to its GPUs' caps.

use std::collections::BTreeMap;

use kwatt_formats::InputError;
use kwatt_model::{ResponseId, Watts};
use kwatt_physics::{CapResponse, CurvePoint};

use crate::range::Range;
use crate::yaml::Field;

/// A job that lost all its throughput would never end.
pub(super) const LOSS: Range = Range::new(0.0, 0.999);
pub(super) const PERCENT: Range = Range::new(0.0, 100.0);
/// What rounded figures may lack when they are to add up.
const ROUNDING: Watts = Watts(1e-6);

/// The packages' part of a whole server's `curve`: what the `rest` of it leaves.
pub(super) fn package_curve(curve: &Field<'_>, rest: Watts) -> Result<Vec<CurvePoint>, InputError> {
    let (mut points, mut before) = (Vec::new(), None);
    for point in curve.items()? {
        let (load, power) = (point.get("loadPct"), point.get("serverW"));
        let (percent, watts) = (load.required_number(PERCENT)?, required_watts(&power)?);
        match before {
            Some((lower, _)) if percent <= lower => {
                return Err(load.refuse(format_args!("more than the {lower} before it")));
            }
            Some((_, less)) if watts < less => {
                return Err(power.refuse(format_args!("at least the {less} before it")));
            }
            None if watts + ROUNDING < rest => {
                let expected = format!("at least the {rest} of DRAM, the platform and idle GPUs");
                return Err(power.refuse(expected));
            }
            _ => before = Some((percent, watts)),
        }
        points.push(CurvePoint { load: percent / 100.0, power: (watts - rest).max(Watts::ZERO) });
    }
    if points.len() < 2 { Err(curve.refuse("two points or more")) } else { Ok(points) }
}

pub(super) fn responses(all: &Field<'_>) -> Result<BTreeMap<ResponseId, CapResponse>, InputError> {
    let mut responses = BTreeMap::new();
    for (name, field) in all.entries()?.into_iter().filter(|(_, field)| field.is_present()) {
        if responses.insert(ResponseId::of(name), response(&field)?).is_some() {
            return Err(field.error("has a name with the same hash as another's: rename it"));
        }
    }
    Ok(responses)
}

fn response(field: &Field<'_>) -> Result<CapResponse, InputError> {
    let (natural, peak) = (required_watts(&field.get("naturalW"))?, field.get("peakW"));
    if required_watts(&peak)? < natural {
        return Err(peak.refuse(format_args!("at least naturalW, {natural}")));
    }
    Ok(CapResponse {
        natural,
        peak: required_watts(&peak)?,
        floor: Watts(field.get("floorW").figure()?.unwrap_or_default()),
        lowest_cap: required_watts(&field.get("lowestCapW"))?,
        loss: field.get("loss").required_number(LOSS)?,
        loss_gamma: field.get("lossGamma").required_number(Range::FACTOR)?,
        fill_gamma: field.get("fillGamma").required_number(Range::FACTOR)?,
    })
}

fn required_watts(field: &Field<'_>) -> Result<Watts, InputError> {
    field.required_number(Range::WATTS).map(Watts)
}
