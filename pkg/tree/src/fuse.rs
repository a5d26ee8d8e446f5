//! All nodes in one FUSE mount, which answers from the simulation at the moment of each call.

mod catalog;
mod server;
mod stale;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use fuser::{BackgroundSession, Config, MountOption, SessionACL};

use self::catalog::Catalog;
use self::server::Server;
use self::stale::MountPoint;
use crate::{Errno, FUSE, FileId, Layout, Root, TreeError};

/// So that a call which waits for one node does not hold up the others.
const THREADS: usize = 4;
/// The name in the table of mounts.
const SOURCE: &str = "kwatt";

/// What a mount shows. A `node` is a place in the list that [`Provider::nodes`] gave.
///
/// Calls come from the mount's own threads, and may block briefly. They must not use the mount, and
/// neither may any thread that they wait for.
pub trait Provider: Send + Sync + 'static {
    /// Each node's name and layout. It is asked once.
    fn nodes(&self) -> Vec<(String, Arc<Layout>)>;

    /// Appends a file's text, with its final newline.
    fn read(&self, node: usize, file: FileId, text: &mut String) -> Result<(), Errno>;

    /// Takes one `write` call's bytes. The file is always a setting.
    fn write(&self, node: usize, file: FileId, bytes: &[u8]) -> Result<(), Errno>;

    /// The text of `state/ledger.json`. The file exists if there is one when mounting.
    fn ledger(&self, _node: usize) -> Option<String> {
        None
    }
}

/// `<root>/fuse`, mounted until this is dropped.
#[derive(Debug)]
pub struct Mount {
    _session: BackgroundSession,
    /// Comes last, and holds the root, so that no other process mounts before this one is done.
    _point: MountPoint,
}

impl Mount {
    /// Mounts, in place of what a killed process has left. Other users get in as the files' modes
    /// say, if this is root or `/etc/fuse.conf` has `user_allow_other`.
    pub fn new(root: &Root, provider: Arc<dyn Provider>) -> Result<Self, TreeError> {
        let catalog = Arc::new(Catalog::new(&*provider)?);
        let path = Self::folder(root);
        let (point, dead) = MountPoint::prepare(root).map_err(|cause| root.trouble(FUSE, cause))?;
        let mount = |acl| {
            let server = Server::new(Arc::clone(&catalog), Arc::clone(&provider));
            fuser::spawn_mount(server, &path, &config(acl))
        };
        let session = mount(SessionACL::All).or_else(|_: io::Error| {
            mount(SessionACL::Owner).inspect(|_| {
                tracing::info!(
                    "other users cannot open {} unless /etc/fuse.conf has user_allow_other",
                    path.display()
                );
            })
        });
        let session = session.map_err(|cause| TreeError::Mount { path: path.clone(), cause })?;
        if let Some(dead) = dead {
            catalog.views().for_each(|view| dead.revive(&view, &path));
        }
        Ok(Self { _session: session, _point: point })
    }

    /// Removes what a killed process has left, for one that mounts nothing in its place.
    pub fn clear_dead(root: &Root) -> Result<(), TreeError> {
        MountPoint(root.clone()).clear().map_err(|cause| root.trouble(FUSE, cause))
    }

    /// Where the nodes of this root are while it is mounted.
    pub fn folder(root: &Root) -> PathBuf {
        root.path().join(FUSE)
    }
}

fn config(acl: SessionACL) -> Config {
    let mut config = Config::default();
    config.mount_options = vec![
        MountOption::FSName(SOURCE.into()),
        MountOption::DefaultPermissions,
        MountOption::NoAtime,
    ];
    config.acl = acl;
    config.n_threads = Some(THREADS);
    config
}
