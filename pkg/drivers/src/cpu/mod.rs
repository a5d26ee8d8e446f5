//! The kernel's drivers for the processors.

pub(crate) mod cpufreq;
mod governing;
pub(crate) mod hwmon;
pub(crate) mod policy;
pub(crate) mod powercap;
mod stat;
pub(crate) mod topology;
pub(crate) mod uncore;
pub(crate) mod zone;

/// The folder of all CPUs.
const CPUS: &str = "sys/devices/system/cpu";
