//! The signals that ask a command to stop, for the commands that are asynchronous.

use std::future::poll_fn;
use std::task::Poll;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};

/// Waits for one of them. They are caught from this call on, although the future is first polled
/// later.
pub(crate) fn interruption() -> Result<impl Future<Output = ()>> {
    let caught = kwatt_signals::stopping().map(|number| signal(SignalKind::from_raw(number)));
    let mut caught = caught.collect::<Result<Vec<_>, _>>().context("cannot listen for signals")?;
    Ok(poll_fn(move |context| {
        let has_come = caught.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    }))
}
