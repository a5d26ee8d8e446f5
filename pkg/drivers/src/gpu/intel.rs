//! The hwmon device of i915 and xe.

use kwatt_hardware::devices::{Gpus, Intel};
use kwatt_tree::Class;

use super::pci::Card;
use super::{GpuFile, Unit, microwatts};
use crate::blueprint::Register;
use crate::builder::{Builder, Hwmon};
use crate::{Device, Outcome, Refusal, text};

pub(super) fn driver(intel: Intel) -> &'static str {
    if intel.is_xe { "xe" } else { "i915" }
}

pub(super) fn lay_out(tree: &mut Builder, gpus: &Gpus, intel: Intel, card: Card) {
    let register = |file| Register::Gpu(card.index, file);
    let channel = if intel.is_xe { 2 } else { 1 };
    let hwmon = Hwmon { number: card.hwmon, name: driver(intel), part: None };
    tree.hwmon(&card.path(), hwmon, Device::Gpu(card.index))
        .live(&format!("power{channel}_max"), Class::Setting, 0o664, register(GpuFile::Limit))
        .fixed(&format!("power{channel}_rated_max"), microwatts(gpus.default))
        .fixed(&format!("power{channel}_max_interval"), intel.interval_ms)
        .counter(&format!("energy{channel}_input"), register(GpuFile::Energy(Unit::Micro)));
}

/// The microwatts that a write leaves as the limit. No number is refused, and 0 lifts the limit.
pub(super) fn limit(gpus: &Gpus, intel: Intel, text: &str) -> Result<(u64, Outcome), Refusal> {
    let asked = i128::from(text::decimal::<i64>(text)?);
    if asked == 0 {
        return Ok((0, Outcome::Accepted));
    }
    let nearest_step = ((asked << intel.power_unit_shift) + 500_000) / 1_000_000;
    let cut = (nearest_step * 1_000_000) >> intel.power_unit_shift;
    let kept = cut.max(microwatts(gpus.min).max(1).into()).min(microwatts(gpus.max).into());
    Ok((kept as u64, Outcome::of(asked, cut, kept)))
}
