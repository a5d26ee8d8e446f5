//! Which signals ask a command to stop.
//!
//! This crate catches none of them: how to stop in good order is each command's own matter.

use std::ffi::c_int;
use std::fs;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// SIGINT, SIGTERM and, unless the process ignores it, SIGHUP. A handler would undo `nohup`.
pub fn stopping() -> impl Iterator<Item = c_int> {
    [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP))
}

/// `sigaction` would tell too, but only to unsafe code.
fn is_ignored(signal: c_int) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
}
