//! Signals that would end the process, as reasons to stop the sweep in good order.

use std::sync::mpsc::Sender;
use std::{fs, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::signal_name;

use super::error::{Result, SweepError};

pub(super) fn forward(tell: Sender<Result<()>>) -> Result<()> {
    let failure = |cause| SweepError::System("catch signals", cause);
    // A handler would undo `nohup`.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let caught = [SIGINT, SIGTERM, SIGQUIT, SIGXFSZ].into_iter().chain(hangup);
    let mut signals = Signals::new(caught).map_err(failure)?;
    let forward = move || {
        // Once it is caught, a file that grows too large is an error of the write.
        for signal in signals.forever().filter(|signal| *signal != SIGXFSZ) {
            let name = signal_name(signal).unwrap_or("a signal");
            let _ = tell.send(Err(SweepError::Interrupted(name)));
        }
    };
    thread::Builder::new().name("signals".into()).spawn(forward).map(drop).map_err(failure)
}

fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
}
