//! A real Kubernetes control plane, with kwatt as its kubelet, as local processes on loopback.
//!
//! No process supervises the others. [`up`] starts them detached and writes down in the cluster's
//! folder how it did, and every later call works from that record. The crate ends no process and
//! deletes no file that the record does not account for, and knows nothing of the simulation.

mod agents;
mod api_server;
mod component;
mod error;
mod fleet;
mod folder;
mod http;
mod plan;
mod process;
mod programs;
mod settings;
mod start;
mod status;

use std::path::{Path, PathBuf};

pub use component::Component;
pub use error::Error;
pub use fleet::Fleet;
pub use programs::find_program;
pub use settings::{Agent, Emulation, Extender, Settings, Simulator};
pub use start::{restart, up};
pub use status::{NodeCount, Status, status};

use error::Result;
use folder::Folder;

/// Ends the cluster in `dir`, and says whether there was one. Logs and results stay.
pub fn down(dir: &Path) -> Result<bool> {
    let Some(folder) = Folder::existing(dir)? else { return Ok(false) };
    let _turn = folder.lock()?;
    folder.dismantle()
}

/// Ends one component without warning, as a crash would. [`restart`] brings it back.
pub fn crash(dir: &Path, component: &Component) -> Result<()> {
    let (_, record) = Folder::of_cluster(dir)?;
    record.entry(component)?.process.kill()
}

/// Where the cluster in `dir` has the trees of its emulated nodes.
pub fn emulate_root(dir: &Path) -> PathBuf {
    dir.join("emulate")
}
