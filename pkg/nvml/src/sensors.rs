//! Utilisation, temperature, memory and processes.

use kwatt_gpufiles::nvidia::{Gpu, Temperature};

use crate::code::{Failure, Result};
use crate::pointers::Place;
use crate::session::Device;

const MIB: u64 = 1 << 20;

/// `nvmlUtilization_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct Utilization {
    gpu_percent: u32,
    memory_percent: u32,
}

/// `nvmlTemperature_v1_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct SensorReading {
    version: u32,
    sensor: u32,
    celsius: u32,
}

/// `nvmlMemory_t`, in bytes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Memory {
    total: u64,
    free: u64,
    used: u64,
}

/// `nvmlMemory_v2_t`, in bytes.
#[derive(Clone, Copy)]
#[repr(C)]
struct MemoryV2 {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

fn memory(gpu: &Gpu) -> Result<Memory> {
    let mib = gpu.memory()?;
    Ok(Memory { total: mib.total_mib * MIB, free: mib.free_mib * MIB, used: mib.used_mib * MIB })
}

/// From `nvmlTemperatureSensors_t`: the die, and its hottest spot.
fn sensor(kind: u32) -> Result<Temperature> {
    match kind {
        0 => Ok(Temperature::Current),
        1 => Err(Failure::NotSupported),
        _ => Err(Failure::InvalidArgument),
    }
}

/// From `nvmlTemperatureThresholds_t`.
fn threshold(kind: u32) -> Result<Temperature> {
    match kind {
        0 => Ok(Temperature::Shutdown),
        1 => Ok(Temperature::Slowdown),
        2..=7 => Err(Failure::NotSupported),
        _ => Err(Failure::InvalidArgument),
    }
}

export! {
    fn nvmlDeviceGetUtilizationRates(device: Device, utilization: Place<Utilization>) {
        let gpu = device.gpu()?;
        utilization.set(Utilization {
            gpu_percent: gpu.utilization_percent()?,
            memory_percent: gpu.memory_utilization_percent()?,
        })
    }

    fn nvmlDeviceGetTemperature(device: Device, kind: u32, celsius: Place<u32>) {
        celsius.set(device.gpu()?.celsius(sensor(kind)?)?)
    }

    fn nvmlDeviceGetTemperatureV(device: Device, reading: Place<SensorReading>) {
        let (gpu, asked) = (device.gpu()?, reading.get_versioned(1)?);
        reading.set(SensorReading { celsius: gpu.celsius(sensor(asked.sensor)?)?, ..asked })
    }

    fn nvmlDeviceGetTemperatureThreshold(device: Device, kind: u32, celsius: Place<u32>) {
        celsius.set(device.gpu()?.celsius(threshold(kind)?)?)
    }

    fn nvmlDeviceGetMemoryInfo(device: Device, info: Place<Memory>) {
        info.set(memory(&device.gpu()?)?)
    }

    fn nvmlDeviceGetMemoryInfo_v2(device: Device, info: Place<MemoryV2>) {
        let (gpu, version) = (device.gpu()?, info.get_versioned(2)?.version);
        let Memory { total, free, used } = memory(&gpu)?;
        info.set(MemoryV2 { version, total, reserved: 0, free, used })
    }

    // A simulated job has no process, so the last argument, the list, is left alone.
    fn nvmlDeviceGetComputeRunningProcesses
        | nvmlDeviceGetComputeRunningProcesses_v2
        | nvmlDeviceGetComputeRunningProcesses_v3
        | nvmlDeviceGetGraphicsRunningProcesses
        | nvmlDeviceGetGraphicsRunningProcesses_v2
        | nvmlDeviceGetGraphicsRunningProcesses_v3
        | nvmlDeviceGetMPSComputeRunningProcesses
        | nvmlDeviceGetMPSComputeRunningProcesses_v2
        | nvmlDeviceGetMPSComputeRunningProcesses_v3(device: Device, count: Place<u32>)
    {
        device.gpu()?;
        count.set(0)
    }

    // NVML says "not found" where there are no samples.
    fn nvmlDeviceGetProcessUtilization(
        device: Device,
        _list: Place<u8>,
        count: Place<u32>,
        _since: u64,
    ) {
        device.gpu()?;
        count.set(0)?;
        Err(Failure::NotFound)
    }
}
