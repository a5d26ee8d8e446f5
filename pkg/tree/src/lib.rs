//! A node's files, as plain files or through FUSE.
//!
//! A [`Layout`] says which files there are, and [`Files`] what they hold and what a write does. This
//! crate puts them where programs can open them, and knows nothing of what they mean. Whatever those
//! programs plant in a tree, it writes nothing outside the [`Root`].
//!
//! # Plain files
//!
//! Trees are independent of each other, so several threads may open and tick them.
//!
//! ```no_run
//! # use std::{path::Path, time::Instant};
//! # use kwatt_tree::{Files, Root, TreeError, Trees};
//! # fn run(files: &mut impl Files) -> Result<(), TreeError> {
//! let root = Root::open(Path::new("/var/lib/kwatt"))?;
//! let trees = Trees::new(&root);
//! let (mut tree, rendered) = trees.open("gpu-0", files)?;
//! // Let `files` continue from `rendered.kept`. Then, in every tick:
//! let writes = tree.collect(files, Instant::now());
//! // Report the refused `writes`, and advance the simulation.
//! let published = tree.publish(files);
//! // Report `published.restored` and `published.error`.
//! root.replace("gpu-0/state/ledger.json", b"{}", 0o644)?;
//! # Ok(()) }
//! ```
//!
//! # FUSE
//!
//! There is no tick: a [`Mount`] passes each read and write on to its [`Provider`].
//!
//! ```no_run
//! # use std::sync::Arc;
//! # use kwatt_tree::{Mount, Provider, Root, TreeError};
//! # fn run(root: &Root, provider: Arc<impl Provider>) -> Result<(), TreeError> {
//! let mount = Mount::new(root, provider)?;
//! // Programs open `<root>/fuse/<node>/sys/...`, until:
//! drop(mount);
//! # Ok(()) }
//! ```

mod error;
mod folder;
mod fuse;
mod index;
mod layout;
mod plain;
mod root;
mod sysfs;
#[cfg(test)]
mod testing;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::TreeError;
pub use fuse::{Mount, Provider};
pub use layout::{Class, Entry, Errno, File, FileId, Files, Kind, Layout};
pub use plain::{Published, Rendered, Tree, Trees, Write};
pub use root::Root;

/// The root's folder of tools and libraries.
const LIB: &str = "lib";
/// The root's mount point.
const FUSE: &str = "fuse";

/// What these locks guard is sound after every step, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
