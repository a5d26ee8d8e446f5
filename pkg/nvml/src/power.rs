//! Power, energy, limits and persistence mode.

use std::time::{Instant, SystemTime};

use kwatt_gpufiles::Power;
use kwatt_gpufiles::nvidia::Gpu;

use crate::code::{Failure, Result, SUCCESS};
use crate::pointers::Place;
use crate::session::Device;

/// The other scopes, up to the last, are a module or its parts, which these GPUs lack.
const SCOPE_GPU: u32 = 0;
const LAST_SCOPE: u32 = 3;

const TYPE_UNSIGNED_INT: u32 = 1;
const TYPE_UNSIGNED_LONG_LONG: u32 = 3;

/// `nvmlPowerValue_v2_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct PowerValue {
    version: u32,
    scope: u8,
    milliwatts: u32,
}

/// `nvmlFieldValue_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct FieldValue {
    field: u32,
    scope: u32,
    unix_microseconds: i64,
    latency_microseconds: i64,
    value_type: u32,
    code: u32,
    /// A union. NVIDIA's platforms are little-endian, so this is also its narrower members.
    value: u64,
}

/// The `NVML_FI_DEV_*` numbers.
mod field {
    pub(super) const TOTAL_ENERGY: u32 = 83;
    pub(super) const POWER_AVERAGE: u32 = 185;
    pub(super) const POWER_INSTANT: u32 = 186;
    pub(super) const MIN_LIMIT: u32 = 187;
    pub(super) const MAX_LIMIT: u32 = 188;
    pub(super) const DEFAULT_LIMIT: u32 = 189;
    pub(super) const CURRENT_LIMIT: u32 = 190;
    pub(super) const ENERGY: u32 = 191;
    pub(super) const REQUESTED_LIMIT: u32 = 192;
}

fn check_scope(scope: u32) -> Result {
    match scope {
        SCOPE_GPU => Ok(()),
        1..=LAST_SCOPE => Err(Failure::NotSupported),
        _ => Err(Failure::InvalidArgument),
    }
}

/// A field's type and value.
fn read_field(gpu: &Gpu, asked: FieldValue) -> Result<(u32, u64)> {
    let energy = || Ok((TYPE_UNSIGNED_LONG_LONG, gpu.energy_millijoules()?));
    let power = match asked.field {
        field::TOTAL_ENERGY => return energy(),
        field::ENERGY => return check_scope(asked.scope).and_then(|()| energy()),
        field::POWER_AVERAGE => gpu.average_power()?,
        field::POWER_INSTANT => gpu.instant_power()?,
        field::MIN_LIMIT => *gpu.limit_range()?.start(),
        field::MAX_LIMIT => *gpu.limit_range()?.end(),
        field::DEFAULT_LIMIT => gpu.default_limit()?,
        field::CURRENT_LIMIT => gpu.enforced_limit()?,
        field::REQUESTED_LIMIT => gpu.limit()?,
        _ => return Err(Failure::NotSupported),
    };
    check_scope(asked.scope)?;
    Ok((TYPE_UNSIGNED_INT, power.milliwatts().into()))
}

fn answer_field(gpu: &Gpu, asked: FieldValue) -> FieldValue {
    let began = Instant::now();
    let (code, (value_type, value)) = match read_field(gpu, asked) {
        Ok(found) => (SUCCESS, found),
        Err(failure) => (failure as u32, (TYPE_UNSIGNED_INT, 0)),
    };
    FieldValue {
        unix_microseconds: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64,
        latency_microseconds: began.elapsed().as_micros() as i64,
        value_type,
        code,
        value,
        ..asked
    }
}

export! {
    fn nvmlDeviceGetPowerUsage(device: Device, milliwatts: Place<u32>) {
        milliwatts.set(device.gpu()?.average_power()?.milliwatts())
    }

    fn nvmlDeviceGetTotalEnergyConsumption(device: Device, millijoules: Place<u64>) {
        millijoules.set(device.gpu()?.energy_millijoules()?)
    }

    fn nvmlDeviceGetFieldValues(device: Device, count: i32, values: Place<FieldValue>) {
        let gpu = device.gpu()?;
        let count = usize::try_from(count).map_err(|_| Failure::InvalidArgument)?;
        (0..count).try_for_each(|index| {
            let value = values.at(index)?;
            value.set(answer_field(&gpu, value.get()?))
        })
    }

    fn nvmlDeviceGetPowerManagementMode(device: Device, is_enabled: Place<u32>) {
        device.gpu()?.limit()?;
        is_enabled.set(true.into())
    }

    fn nvmlDeviceGetPowerManagementLimit(device: Device, milliwatts: Place<u32>) {
        milliwatts.set(device.gpu()?.limit()?.milliwatts())
    }

    fn nvmlDeviceGetEnforcedPowerLimit(device: Device, milliwatts: Place<u32>) {
        milliwatts.set(device.gpu()?.enforced_limit()?.milliwatts())
    }

    fn nvmlDeviceGetPowerManagementDefaultLimit(device: Device, milliwatts: Place<u32>) {
        milliwatts.set(device.gpu()?.default_limit()?.milliwatts())
    }

    fn nvmlDeviceGetPowerManagementLimitConstraints(
        device: Device,
        min: Place<u32>,
        max: Place<u32>,
    ) {
        let range = device.gpu()?.limit_range()?;
        min.set(range.start().milliwatts())?;
        max.set(range.end().milliwatts())
    }

    fn nvmlDeviceSetPowerManagementLimit(device: Device, milliwatts: u32) {
        Ok(device.gpu()?.set_limit(Power::from_milliwatts(milliwatts.into()))?)
    }

    fn nvmlDeviceSetPowerManagementLimit_v2(device: Device, limit: Place<PowerValue>) {
        let (gpu, limit) = (device.gpu()?, limit.get_versioned(2)?);
        check_scope(limit.scope.into())?;
        Ok(gpu.set_limit(Power::from_milliwatts(limit.milliwatts.into()))?)
    }

    fn nvmlDeviceGetPersistenceMode(device: Device, is_enabled: Place<u32>) {
        is_enabled.set(device.gpu()?.is_persistent()?.into())
    }

    fn nvmlDeviceSetPersistenceMode(device: Device, is_enabled: u32) {
        let gpu = device.gpu()?;
        match is_enabled {
            0 | 1 => Ok(gpu.set_persistent(is_enabled == 1)?),
            _ => Err(Failure::InvalidArgument),
        }
    }
}
