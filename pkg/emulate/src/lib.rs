//! Nodes whose files follow the site, and whose limits follow the files.
//!
//! [`Nodes::open`] renders or resumes the trees, [`Nodes::join`] adds their nodes to a site, and
//! [`Nodes::start`] sets off a thread that ticks until [`Running`] is dropped. Each tick
//!
//! 1. gives what agents have written to the drivers, and their controls to the site;
//! 2. gives the site's sensors to the drivers, and stores every total;
//! 3. writes the files that have changed.
//!
//! With FUSE, a write or a read does its part of this at once, and a tick has only the second step
//! left. The site's task never waits for a file, and this crate works out no physics.

mod emulator;
mod fuse;
mod journal;
mod ledger;
mod library;
mod node;
mod plan;
mod room;
mod settings;
mod start;
#[cfg(test)]
mod tests;
mod tick;
mod ticks;
mod workers;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use emulator::{Emulator, FaultError};
pub use kwatt_drivers::{Device, Fault};
pub use settings::{Settings, USUAL_ROOT};
pub use start::{Nodes, Running, StartError};
pub use ticks::{Tick, Ticks};

/// A panic that concerns one node must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
