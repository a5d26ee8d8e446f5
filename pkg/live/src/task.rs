//! The task that owns the site, and the way to reach it.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::{Clock, Site};

/// Senders wait once so many commands are queued.
const QUEUE_LENGTH: usize = 256;

/// Every command first brings the site up to date, so waking for a deadline only keeps that backlog
/// short. Deadlines closer together than this are met in one go, each at its own simulated time.
const SHORTEST_SLEEP: Duration = Duration::from_millis(100);

type Command = Box<dyn FnOnce(&mut Site) + Send>;

/// The task that owns the site has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the simulation has stopped")]
pub struct Stopped;

/// The way to a running [`Site`].
#[derive(Debug, Clone)]
pub struct Handle(mpsc::Sender<Command>);

impl Handle {
    /// Runs `command` at the present instant, after all that were sent before it. No simulated time
    /// passes while it runs, and everyone else waits, so slow work belongs outside.
    pub async fn call<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Site) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (reply, answer) = oneshot::channel();
        let command: Command = Box::new(move |site| {
            // A caller that has given up needs no answer.
            let _ = reply.send(command(site));
        });
        self.0.send(command).await.map_err(|_| Stopped)?;
        answer.await.map_err(|_| Stopped)
    }
}

/// Gives `site` to a new task, which runs until the last handle is dropped.
pub fn start(site: Site, clock: Clock) -> (Handle, JoinHandle<()>) {
    let (sender, commands) = mpsc::channel(QUEUE_LENGTH);
    (Handle(sender), tokio::spawn(drive(site, clock, commands)))
}

async fn drive(mut site: Site, clock: Clock, mut commands: mpsc::Receiver<Command>) {
    loop {
        let patience = site.next_deadline().map_or(Duration::MAX, |next| clock.until(next));
        let woken = tokio::time::timeout(patience.max(SHORTEST_SLEEP), commands.recv()).await;
        site.advance_to(clock.now());
        match woken {
            Ok(Some(command)) => command(&mut site),
            Ok(None) => return,
            Err(_deadline_reached) => {}
        }
    }
}
