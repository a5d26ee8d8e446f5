//! The task that owns the site, and the way to reach it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify, mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::{Clock, Site, Store};

/// Senders wait once so many commands are queued.
const QUEUE_LENGTH: usize = 256;

/// Every command first brings the site up to date, so waking for the physics only keeps that
/// backlog short. Deadlines closer together are met in one go, each at its own simulated time.
const SLEEP_FOR_PHYSICS: Duration = Duration::from_millis(100);
/// Waking to create or end a pod cannot wait as long, since the wait counts as lag.
const SLEEP_FOR_ORDERS: Duration = Duration::from_millis(2);

type Command = Box<dyn FnOnce(&mut Site) + Send>;

/// The task that owns the site has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the simulation has stopped")]
pub struct Stopped;

/// The way to a running [`Site`].
#[derive(Debug, Clone)]
pub struct Handle {
    commands: mpsc::Sender<Command>,
    orders: Arc<Notify>,
    store: Option<Arc<Mutex<Store>>>,
    speed: f64,
}

impl Handle {
    /// Runs `command` at the present instant, after all that were sent before it. No simulated time
    /// passes while it runs, and everyone else waits, so slow work belongs outside.
    pub async fn call<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Site) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (command, answer) = with_answer(command);
        self.commands.send(command).await.map_err(|_| Stopped)?;
        answer.await.map_err(|_| Stopped)
    }

    /// [`Handle::call`] for a thread that may block, which no async task may.
    pub fn blocking_call<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Site) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (command, answer) = with_answer(command);
        self.blocking_send(command)?;
        answer.blocking_recv().map_err(|_| Stopped)
    }

    /// The same, without waiting for the command to run.
    pub fn blocking_send(
        &self,
        command: impl FnOnce(&mut Site) + Send + 'static,
    ) -> Result<(), Stopped> {
        self.commands.blocking_send(Box::new(command)).map_err(|_| Stopped)
    }

    /// Like [`Handle::call`], but the answer comes only once the site has been saved. A counter
    /// that is read this way never falls, even if the process is killed the moment after.
    pub async fn call_and_save<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Site) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let answer = self.call(command).await?;
        self.save().await?;
        Ok(answer)
    }

    /// Writes the site to its store, if it has one.
    pub async fn save(&self) -> Result<(), Stopped> {
        let Some(store) = &self.store else { return Ok(()) };
        // Holding the lock from the copy to the write keeps the saves in order.
        let mut store = store.clone().lock_owned().await;
        let saved = self.call(Site::save).await?;
        tokio::task::spawn_blocking(move || store.write(&saved)).await.map_err(|_| Stopped)
    }

    /// Simulated seconds to each real one.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// Waits until [`Site::take_orders`] may have something. It is for one waiter only.
    pub async fn orders_ready(&self) {
        self.orders.notified().await;
    }

    /// A handle whose saves go to `store`, as do those of its clones.
    #[must_use]
    pub fn saving_to(self, store: Store) -> Self {
        Self { store: Some(Arc::new(Mutex::new(store))), ..self }
    }
}

fn with_answer<T: Send + 'static>(
    command: impl FnOnce(&mut Site) -> T + Send + 'static,
) -> (Command, oneshot::Receiver<T>) {
    let (reply, answer) = oneshot::channel();
    let command: Command = Box::new(move |site| {
        // A caller that has given up needs no answer.
        let _ = reply.send(command(site));
    });
    (command, answer)
}

/// Gives `site` to a new task, which runs until the last handle is dropped.
pub fn start(site: Site, clock: Clock) -> (Handle, JoinHandle<()>) {
    let (sender, commands) = mpsc::channel(QUEUE_LENGTH);
    let orders = Arc::new(Notify::new());
    let task = tokio::spawn(drive(site, clock, commands, orders.clone()));
    (Handle { commands: sender, orders, store: None, speed: clock.speed }, task)
}

async fn drive(
    mut site: Site,
    mut clock: Clock,
    mut commands: mpsc::Receiver<Command>,
    orders: Arc<Notify>,
) {
    loop {
        let sleep = |next: Option<_>, least| {
            next.map_or(Duration::MAX, |next| clock.until(next).max(least))
        };
        let patience = sleep(site.next_deadline(), SLEEP_FOR_PHYSICS)
            .min(sleep(site.next_order(), SLEEP_FOR_ORDERS));
        let woken = tokio::time::timeout(patience, commands.recv()).await;
        if site.is_resuming() {
            clock = clock.restarted();
        } else {
            site.advance_to(clock.now());
        }
        match woken {
            Ok(Some(command)) => command(&mut site),
            Ok(None) => return,
            Err(_deadline_reached) => {}
        }
        if site.has_orders() {
            orders.notify_one();
        }
    }
}
