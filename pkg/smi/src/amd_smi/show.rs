//! What `amd-smi` shows.

use clap::Args;
use kwatt_gpufiles::{Error, Result};

use super::document::{Members, Value};
use crate::amdgpu::{Cap, Card};

const MIB: u64 = 1 << 20;

#[derive(Args)]
pub(super) struct Static {
    /// The product and its ids
    #[arg(short, long)]
    asic: bool,
    /// The power caps and their range
    #[arg(short, long)]
    limit: bool,
}

#[derive(Args)]
pub(super) struct Metric {
    /// The share of time that it is busy
    #[arg(short, long)]
    usage: bool,
    /// The draw
    #[arg(short, long)]
    power: bool,
    /// The temperature
    #[arg(short, long)]
    temperature: bool,
    /// The performance level
    #[arg(short = 'l', long)]
    perf_level: bool,
    /// How full its memory is
    #[arg(short, long)]
    mem_usage: bool,
}

/// The parts that were asked for, or all of them if none was.
fn chosen(parts: &[(bool, &'static str, &dyn Fn() -> Value)]) -> Members {
    let wants_all = parts.iter().all(|(is_asked, ..)| !is_asked);
    let wanted = parts.iter().filter(|(is_asked, ..)| wants_all || *is_asked);
    wanted.map(|(_, key, read)| (*key, read())).collect()
}

/// Made from the serial id and the model, as the real one is.
pub(super) fn uuid(card: &Card) -> Result<String> {
    let (serial, model) = (card.unique_id()?, card.attribute::<String>("device")?);
    let [top, next] = [serial >> 56, serial >> 48 & 0xff];
    let (model, rest) = (model.trim_start_matches("0x"), serial & 0xffff_ffff_ffff);
    Ok(format!("{top:02x}ff{model}-0000-1000-80{next:02x}-{rest:012x}"))
}

pub(super) fn list(card: &Card) -> Members {
    vec![
        ("bdf", Value::Text(card.address())),
        ("uuid", Value::text(uuid(card))),
        ("kfd_id", Value::count(card.kfd_id())),
        ("node_id", Value::Count(card.node_id())),
        ("partition_id", Value::Count(0)),
    ]
}

impl Static {
    pub(super) fn of(&self, card: &Card, names_caps: bool) -> Members {
        chosen(&[
            (self.asic, "asic", &|| asic(card)),
            (self.limit, "limit", &|| limits(card, names_caps)),
        ])
    }
}

fn asic(card: &Card) -> Value {
    let attribute = |name| Value::text(card.attribute(name));
    Value::Group(vec![
        ("market_name", attribute("product_name")),
        ("vendor_id", attribute("vendor")),
        ("device_id", attribute("device")),
        ("subsystem_id", attribute("subsystem_device")),
        ("rev_id", attribute("revision")),
        ("asic_serial", Value::text(card.unique_id().map(|id| format!("{id:#018X}")))),
        ("target_graphics_version", Value::text(card.fact("gfx_version"))),
    ])
}

fn limits(card: &Card, names_caps: bool) -> Value {
    let group = |cap: Cap, keys: [&'static str; 3]| {
        let range = cap.range().map(|range| range.into_inner());
        let values = [range.map(|(_, max)| max), range.map(|(min, _)| min), cap.current()];
        Value::Group(keys.into_iter().zip(values.map(Value::watts)).collect())
    };
    if !names_caps {
        return group(card.cap(), ["max_power", "min_power", "socket_power"]);
    }
    let keys = ["max_power_limit", "min_power_limit", "socket_power_limit"];
    Value::Group(vec![("ppt0", group(card.cap(), keys)), ("ppt1", group(card.fast_cap(), keys))])
}

impl Metric {
    pub(super) fn of(&self, card: &Card) -> Members {
        let power = || Value::Group(vec![("socket_power", Value::watts(card.socket_power()))]);
        chosen(&[
            (self.usage, "usage", &|| usage(card)),
            (self.power, "power", &power),
            (self.temperature, "temperature", &|| temperature(card)),
            (self.perf_level, "perf_level", &|| Value::text(card.level().map(|name| level(&name)))),
            (self.mem_usage, "mem_usage", &|| memory(card)),
        ])
    }
}

fn usage(card: &Card) -> Value {
    let percent = |name| Value::measure(card.attribute(name), "%");
    Value::Group(vec![
        ("gfx_activity", percent("gpu_busy_percent")),
        ("umc_activity", percent("mem_busy_percent")),
    ])
}

fn temperature(card: &Card) -> Value {
    let at = |place| {
        let (sensor, degrees) = card.temperature()?;
        if sensor == place { Ok(degrees.round() as u64) } else { Err(Error::Unsupported) }
    };
    let places = [("edge", "edge"), ("hotspot", "junction"), ("mem", "mem")];
    Value::Group(places.map(|(key, place)| (key, Value::measure(at(place), "C"))).into())
}

fn level(in_sysfs: &str) -> String {
    let known = super::set::LEVELS.iter().find(|(_, name)| *name == in_sysfs);
    format!("AMDSMI_DEV_PERF_LEVEL_{}", known.map_or("UNKNOWN", |(name, _)| name))
}

fn memory(card: &Card) -> Value {
    let [total, used] = ["mem_info_vram_total", "mem_info_vram_used"]
        .map(|name| card.attribute::<u64>(name).map(|bytes| bytes / MIB));
    let free = total.and_then(|total| Ok(total.saturating_sub(used?)));
    let parts = [("total_vram", total), ("used_vram", used), ("free_vram", free)];
    Value::Group(parts.map(|(key, amount)| (key, Value::measure(amount, "MB"))).into())
}
