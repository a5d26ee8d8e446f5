//! How `nvidia-smi` writes values.

use std::fmt::Display;
use std::{env, fs};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use kwatt_gpufiles::{Error, Power, Result};

/// A value, or the word for its absence.
pub(super) fn shown(value: Result<impl Display>) -> String {
    match value {
        Ok(value) => value.to_string(),
        Err(Error::Unsupported) => "N/A".into(),
        Err(Error::Lost) => "GPU is lost".into(),
        Err(_) => "Unknown Error".into(),
    }
}

/// Without the unit.
pub(super) fn watts(power: Power) -> String {
    format!("{:.2}", power.watts())
}

pub(super) fn dotted(version: Result<(u32, u32)>) -> Result<String> {
    version.map(|(major, minor)| format!("{major}.{minor}"))
}

pub(super) fn enabled(is_on: bool) -> &'static str {
    if is_on { "Enabled" } else { "Disabled" }
}

pub(super) fn active(is_on: bool) -> &'static str {
    if is_on { "Active" } else { "Not Active" }
}

/// The date at the top of a table or a log.
pub(super) fn date() -> String {
    local_time("%a %b %e %H:%M:%S %Y")
}

pub(super) fn local_time(format: &str) -> String {
    let zone = match env::var("TZ") {
        Ok(name) => TimeZone::get(name.trim_start_matches(':')).or(TimeZone::posix(&name)).ok(),
        Err(_) => fs::read("/etc/localtime").ok().and_then(|data| TimeZone::tzif("", &data).ok()),
    };
    Timestamp::now().to_zoned(zone.unwrap_or(TimeZone::UTC)).strftime(format).to_string()
}
