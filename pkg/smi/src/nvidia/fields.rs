//! Every reading of a GPU, by the name that `--query-gpu` has for it.

use std::fmt::Display;

use kwatt_gpufiles::nvidia::{Clock, ClockEvent, Driver, Gpu, Temperature};
use kwatt_gpufiles::{Error, Result};

use super::arguments::value;
use super::words::{active, dotted, enabled, local_time, shown, watts};
use super::{Failure, Outcome, bus_id, exit};
use crate::console::Console;

type Read = fn(&Driver, &Gpu) -> Result<String>;

pub(super) struct Field {
    /// The first is the one in a header.
    names: &'static [&'static str],
    unit: &'static str,
    read: Read,
}

const fn field(names: &'static [&'static str], unit: &'static str, read: Read) -> Field {
    Field { names, unit, read }
}

fn text(value: impl Display) -> Result<String> {
    Ok(value.to_string())
}

fn absent(_: &Driver, _: &Gpu) -> Result<String> {
    Err(Error::Unsupported)
}

fn event(gpu: &Gpu, event: ClockEvent) -> Result<String> {
    text(active(gpu.has_clock_event(event)?))
}

static OF_GPUS: &[Field] = &[
    field(&["timestamp"], "", |_, _| Ok(local_time("%Y/%m/%d %H:%M:%S%.3f"))),
    field(&["driver_version"], "", |driver, _| text(&driver.version)),
    field(&["count"], "", |driver, _| text(driver.slots.len())),
    field(&["index"], "", |_, gpu| text(gpu.slot.index)),
    field(&["name", "gpu_name"], "", |_, gpu| gpu.name()),
    field(&["uuid", "gpu_uuid"], "", |_, gpu| gpu.slot.uuid()),
    field(&["serial", "gpu_serial"], "", absent),
    field(&["pci.bus_id", "gpu_bus_id"], "", |_, gpu| bus_id(gpu)),
    field(&["pci.device_id"], "", |_, gpu| Ok(format!("0x{:08X}", gpu.pci_id()?))),
    field(&["compute_cap"], "", |_, gpu| dotted(gpu.compute_capability())),
    field(&["compute_mode"], "", |_, _| text("Default")),
    field(&["display_mode"], "", |_, _| text(enabled(false))),
    field(&["display_active"], "", |_, _| text(enabled(false))),
    field(&["mig.mode.current"], "", mig_mode),
    field(&["mig.mode.pending"], "", mig_mode),
    field(&["persistence_mode"], "", |_, gpu| text(enabled(gpu.is_persistent()?))),
    field(&["pstate"], "", |_, gpu| Ok(format!("P{}", gpu.performance_state()?))),
    field(&["fan.speed"], "%", absent),
    field(&["power.management"], "", |_, gpu| gpu.limit().and(text(enabled(true)))),
    field(&["power.draw"], "W", |_, gpu| gpu.average_power().map(watts)),
    field(&["power.draw.average"], "W", |_, gpu| gpu.average_power().map(watts)),
    field(&["power.draw.instant"], "W", |_, gpu| gpu.instant_power().map(watts)),
    field(&["power.limit"], "W", |_, gpu| gpu.limit().map(watts)),
    field(&["enforced.power.limit"], "W", |_, gpu| gpu.enforced_limit().map(watts)),
    field(&["power.default_limit"], "W", |_, gpu| gpu.default_limit().map(watts)),
    field(&["power.min_limit"], "W", |_, gpu| Ok(watts(*gpu.limit_range()?.start()))),
    field(&["power.max_limit"], "W", |_, gpu| Ok(watts(*gpu.limit_range()?.end()))),
    field(&["utilization.gpu"], "%", |_, gpu| text(gpu.utilization_percent()?)),
    field(&["utilization.memory"], "%", |_, gpu| text(gpu.memory_utilization_percent()?)),
    field(&["temperature.gpu"], "", |_, gpu| text(gpu.celsius(Temperature::Current)?)),
    field(&["temperature.gpu.tlimit"], "", absent),
    field(&["temperature.memory"], "", absent),
    field(&["memory.total"], "MiB", |_, gpu| text(gpu.memory()?.total_mib)),
    field(&["memory.reserved"], "MiB", |_, _| text(0)),
    field(&["memory.used"], "MiB", |_, gpu| text(gpu.memory()?.used_mib)),
    field(&["memory.free"], "MiB", |_, gpu| text(gpu.memory()?.free_mib)),
    field(&["clocks.current.graphics", "clocks.gr"], "MHz", |_, gpu| {
        text(gpu.clock_mhz(Clock::Compute)?)
    }),
    field(&["clocks.current.sm", "clocks.sm"], "MHz", |_, gpu| {
        text(gpu.clock_mhz(Clock::Compute)?)
    }),
    field(&["clocks.current.memory", "clocks.mem"], "MHz", |_, gpu| {
        text(gpu.clock_mhz(Clock::Memory)?)
    }),
    field(&["clocks.current.video", "clocks.video"], "MHz", absent),
    field(&["clocks.max.graphics", "clocks.max.gr"], "MHz", |_, gpu| {
        text(gpu.max_clock_mhz(Clock::Compute)?)
    }),
    field(&["clocks.max.sm"], "MHz", |_, gpu| text(gpu.max_clock_mhz(Clock::Compute)?)),
    field(&["clocks.max.memory", "clocks.max.mem"], "MHz", |_, gpu| {
        text(gpu.max_clock_mhz(Clock::Memory)?)
    }),
    field(&["clocks_event_reasons.supported"], "", |_, _| {
        Ok(format!("0x{:016X}", ClockEvent::ALL))
    }),
    field(&["clocks_event_reasons.active"], "", |_, gpu| {
        Ok(format!("0x{:016X}", gpu.clock_events()?))
    }),
    field(&["clocks_event_reasons.gpu_idle"], "", |_, gpu| event(gpu, ClockEvent::Idle)),
    field(&["clocks_event_reasons.applications_clocks_setting"], "", |_, gpu| {
        event(gpu, ClockEvent::Locked)
    }),
    field(&["clocks_event_reasons.sw_power_cap"], "", |_, gpu| event(gpu, ClockEvent::PowerCap)),
    field(&["clocks_event_reasons.hw_slowdown"], "", |_, gpu| {
        event(gpu, ClockEvent::HardwareSlowdown)
    }),
    field(&["clocks_event_reasons.hw_thermal_slowdown"], "", |_, gpu| {
        event(gpu, ClockEvent::HardwareThermal)
    }),
    field(&["clocks_event_reasons.hw_power_brake_slowdown"], "", |_, gpu| {
        event(gpu, ClockEvent::PowerBrake)
    }),
    field(&["clocks_event_reasons.sw_thermal_slowdown"], "", |_, gpu| {
        event(gpu, ClockEvent::Thermal)
    }),
    field(&["clocks_event_reasons.sync_boost"], "", |_, gpu| event(gpu, ClockEvent::SyncBoost)),
];

/// Only ever a header.
static OF_PROCESSES: &[Field] = &[
    field(&["timestamp"], "", absent),
    field(&["gpu_name"], "", absent),
    field(&["gpu_bus_id"], "", absent),
    field(&["gpu_serial"], "", absent),
    field(&["gpu_uuid"], "", absent),
    field(&["pid"], "", absent),
    field(&["process_name", "name"], "", absent),
    field(&["used_gpu_memory", "used_memory"], "MiB", absent),
];

fn mig_mode(_: &Driver, gpu: &Gpu) -> Result<String> {
    if gpu.is_mig_capable()? { text(enabled(false)) } else { Err(Error::Unsupported) }
}

fn find(fields: &'static [Field], name: &str) -> Option<&'static Field> {
    let name = name.replace("clocks_throttle_reasons", "clocks_event_reasons");
    fields.iter().find(|field| field.names.contains(&name.as_str()))
}

/// A field's value with its unit, for the table and the log.
pub(super) fn reading(name: &str, driver: &Driver, gpu: &Gpu) -> String {
    let field = find(OF_GPUS, name).ok_or(Error::Unknown);
    shown(field.and_then(|field| field.with_unit(driver, gpu)))
}

/// One line for each field of a GPU.
pub(super) fn names() -> impl Iterator<Item = String> {
    OF_GPUS.iter().map(|field| format!("\"{}\"", field.names.join("\" or \"")))
}

impl Field {
    fn with_unit(&self, driver: &Driver, gpu: &Gpu) -> Result<String> {
        let value = (self.read)(driver, gpu)?;
        Ok(if self.unit.is_empty() { value } else { format!("{value} {}", self.unit) })
    }

    fn heading(&self) -> String {
        match self.unit {
            "" => self.names[0].into(),
            unit => format!("{} [{unit}]", self.names[0]),
        }
    }
}

/// Some fields, and the form of their CSV.
pub(super) struct Query {
    fields: Vec<&'static Field>,
    has_header: bool,
    has_units: bool,
}

impl Query {
    pub(super) fn of_gpus(names: &str, format: Option<&str>) -> Outcome<Self> {
        Self::parse(OF_GPUS, names, format)
    }

    pub(super) fn of_processes(names: &str, format: Option<&str>) -> Outcome<Self> {
        Self::parse(OF_PROCESSES, names, format)
    }

    fn parse(known: &'static [Field], names: &str, format: Option<&str>) -> Outcome<Self> {
        let invalid = |message| Failure::new(exit::INVALID_ARGUMENT, message);
        let format = format.ok_or_else(|| {
            invalid("\"--format=\" switch is missing. Please run 'nvidia-smi -h' for help.".into())
        })?;
        let options: Vec<_> = format.split(',').map(str::trim).collect();
        let is_known = |option| matches!(option, &"csv" | &"noheader" | &"nounits");
        value(
            "format",
            format,
            (options.contains(&"csv") && options.iter().all(is_known)).then_some(()),
        )?;
        let fields = names.split(',').map(str::trim).map(|name| {
            find(known, name)
                .ok_or_else(|| invalid(format!("Field \"{name}\" is not a valid field to query.")))
        });
        Ok(Self {
            fields: fields.collect::<Outcome<_>>()?,
            has_header: !options.contains(&"noheader"),
            has_units: !options.contains(&"nounits"),
        })
    }

    pub(super) fn header(&self, console: &mut Console) {
        if self.has_header {
            console.say(self.join(Field::heading));
        }
    }

    pub(super) fn row(&self, driver: &Driver, gpu: &Gpu) -> String {
        self.join(|field| {
            let value = if self.has_units {
                field.with_unit(driver, gpu)
            } else {
                (field.read)(driver, gpu)
            };
            if value.is_ok() { shown(value) } else { format!("[{}]", shown(value)) }
        })
    }

    fn join(&self, cell: impl Fn(&Field) -> String) -> String {
        self.fields.iter().map(|field| cell(field)).collect::<Vec<_>>().join(", ")
    }
}
