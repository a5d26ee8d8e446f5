//! What signals ask of a run. They are only noted here, and the run acts between two steps.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fmt, process, thread};

use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, signal_name};

/// How long a run that waits goes without looking for signals.
pub(crate) const ATTENTION_SPAN: Duration = Duration::from_millis(20);
/// A signal that is repeated later than this kills a run that has not stopped. `timeout` and batch
/// systems send it twice in a row.
const TIME_TO_STOP: Duration = Duration::from_secs(1);

/// A signal that stopped a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signal(i32);

impl Signal {
    /// Ends the process as the signal would have, so that a shell can tell.
    pub fn end_process(self) -> ! {
        let _ = emulate_default_handler(self.0);
        process::exit(128 + self.0)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(signal_name(self.0).unwrap_or("a signal"))
    }
}

/// The wishes to pause and to stop that a run has yet to follow.
#[derive(Debug, Default)]
pub struct Interrupts {
    /// Whether Ctrl-C pauses the run first.
    can_pause: bool,
    is_paused: AtomicBool,
    /// Whether there are files to save or remove before the process may end.
    is_guarded: AtomicBool,
    /// The number of the signal, or 0.
    stopped_by: AtomicI32,
}

/// While this lives, a signal leaves it to the run to stop.
#[derive(Debug)]
pub(crate) struct Guard<'a>(&'a Interrupts);

impl Interrupts {
    /// Takes over the signals of the process, for good. Ctrl-C opens the inspector if there is a
    /// terminal and nothing else needs stdin.
    pub fn catch(is_stdin_taken: bool) -> io::Result<Arc<Self>> {
        let can_pause = !is_stdin_taken && is_on_terminal();
        let interrupts = Arc::new(Self { can_pause, ..Self::default() });
        let mut signals = Signals::new(kwatt_signals::stopping())?;
        let noted = interrupts.clone();
        thread::Builder::new().name("signals".into()).spawn(move || {
            let mut first_stop = None;
            for signal in &mut signals {
                noted.note(signal);
                if noted.stop().is_some() {
                    let waited = first_stop.get_or_insert_with(Instant::now).elapsed();
                    if !noted.is_guarded.load(SeqCst) || waited > TIME_TO_STOP {
                        Signal(signal).end_process();
                    }
                }
            }
        })?;
        Ok(interrupts)
    }

    pub(crate) fn guard(&self) -> Guard<'_> {
        self.is_guarded.store(true, SeqCst);
        Guard(self)
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.is_paused.load(SeqCst)
    }

    pub(crate) fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, SeqCst);
    }

    #[inline]
    pub(crate) fn stop(&self) -> Option<Signal> {
        Some(Signal(self.stopped_by.load(SeqCst))).filter(|signal| signal.0 != 0)
    }

    /// Ctrl-C at the prompt, where it is a key like any other.
    pub(crate) fn abort(&self) {
        self.stopped_by.store(SIGINT, SeqCst);
    }

    fn note(&self, signal: i32) {
        if signal != SIGINT || !self.can_pause || self.is_paused.swap(true, SeqCst) {
            self.stopped_by.store(signal, SeqCst);
        }
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.is_guarded.store(false, SeqCst);
    }
}

pub(crate) fn is_on_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

#[cfg(test)]
mod tests {
    use signal_hook::consts::SIGTERM;

    use super::*;

    #[test]
    fn only_a_first_ctrl_c_on_a_terminal_pauses() {
        let after = |can_pause, signals: &[i32]| {
            let interrupts = Interrupts { can_pause, ..Interrupts::default() };
            signals.iter().for_each(|signal| interrupts.note(*signal));
            (interrupts.is_paused(), interrupts.stop())
        };
        assert_eq!(after(true, &[SIGINT]), (true, None));
        assert_eq!(after(true, &[SIGINT, SIGINT]), (true, Some(Signal(SIGINT))));
        assert_eq!(after(true, &[SIGTERM]), (false, Some(Signal(SIGTERM))));
        assert_eq!(after(false, &[SIGINT]), (false, Some(Signal(SIGINT))));
    }
}
