//! All nodes in one FUSE mount, which answers from the simulation at the moment of each call.

mod catalog;
mod server;
mod stale;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuser::{BackgroundSession, Config, MountOption, SessionACL};

use self::catalog::Catalog;
use self::server::Server;
use crate::{Errno, FUSE, FileId, Layout, Root, TreeError};

/// So that a call which waits for one node does not hold up the others.
const THREADS: usize = 4;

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
    path: PathBuf,
    /// Comes last, so that the next process cannot mount before this one has unmounted.
    _root: Root,
}

impl Mount {
    /// Mounts, in place of what a killed process has left. Other users get in as the files' modes
    /// say, if this is root or `/etc/fuse.conf` has `user_allow_other`.
    pub fn new(root: &Root, provider: Arc<dyn Provider>) -> Result<Self, TreeError> {
        let catalog = Arc::new(Catalog::new(&*provider)?);
        let path = root.path().join(FUSE);
        stale::clear(root).map_err(|cause| root.trouble(FUSE, cause))?;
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
        match session {
            Ok(session) => Ok(Self { _session: session, path, _root: root.clone() }),
            Err(cause) => Err(TreeError::Mount { path, cause }),
        }
    }

    /// The folder that holds the nodes.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn config(acl: SessionACL) -> Config {
    let mut config = Config::default();
    config.mount_options = vec![
        MountOption::FSName("kwatt".into()),
        MountOption::DefaultPermissions,
        MountOption::NoAtime,
    ];
    config.acl = acl;
    config.n_threads = Some(THREADS);
    config
}
