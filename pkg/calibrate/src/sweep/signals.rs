//! Signals that would end the process, as reasons to stop the sweep in good order.

use std::sync::mpsc::Sender;
use std::thread;

use signal_hook::consts::{SIGQUIT, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::signal_name;

use super::error::{Result, SweepError};

pub(super) fn forward(tell: Sender<Result<()>>) -> Result<()> {
    let failure = |cause| SweepError::System("catch signals", cause);
    let caught = kwatt_signals::stopping().chain([SIGQUIT, SIGXFSZ]);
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
