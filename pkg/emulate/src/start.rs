//! From a cluster to a running emulation, and to its end.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use jiff::Timestamp;
use kwatt_formats::InputError;
use kwatt_formats::epoch::time_of;
use kwatt_hardware::devices::Board;
use kwatt_hardware::{Cluster, Member};
use kwatt_live::{Handle, Site, Stopped};
use kwatt_model::Text;
use kwatt_physics::Onset;
use kwatt_telemetry::Pusher;
use kwatt_tree::{Mount, Root, TreeError, Trees};
use tokio::sync::oneshot;

use crate::journal::{Earlier, Journal};
use crate::node::{Node, Opening};
use crate::room::Room;
use crate::tick::Shared;
use crate::{Emulator, Settings, Ticks, library, plan, workers};

/// Lets those in who wait for a tick to end, even if the next is overdue.
const SHORTEST_REST: Duration = Duration::from_millis(1);

/// Why emulate mode did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The cluster has no profiles.
    #[error("emulate mode needs a ClusterSpec, and the cluster file is of another kind")]
    NoSpec,
    /// The cluster is past a limit.
    #[error("cannot emulate so much: {0}")]
    TooLarge(String),
    /// What is stored of a node is damaged, or is not this node's.
    #[error("node {node}: {cause}; delete {} to reset the node", folder.display())]
    Node {
        /// Its name.
        node: Text,
        /// Its folder.
        folder: PathBuf,
        /// What is wrong.
        cause: Box<Self>,
    },
    /// The facility's ledger is damaged.
    #[error("{0}; delete it to reset the facility's energy")]
    Facility(Box<Self>),
    /// Another file is not as it should be.
    #[error(transparent)]
    File(#[from] InputError),
    /// The root or a tree cannot be used.
    #[error(transparent)]
    Tree(#[from] TreeError),
    /// A thread cannot be started.
    #[error("cannot start the emulator's threads: {0}")]
    Threads(#[from] io::Error),
    /// The process is shutting down.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// The nodes of a spec, with their trees in place.
#[derive(Debug)]
pub struct Nodes {
    settings: Settings,
    cluster: Text,
    root: Root,
    /// Sorted by name, as are the `nodes`.
    members: Vec<Member>,
    nodes: Vec<Node>,
    room: Room,
    journal: Journal,
}

impl Nodes {
    /// Takes the root, and renders or resumes every tree. This blocks for as long as that takes.
    pub fn open(settings: Settings, cluster: &Cluster) -> Result<Self, StartError> {
        let name = Text::from(cluster.name.as_ref().ok_or(StartError::NoSpec)?);
        let planned = plan::nodes(cluster, settings.uses_fuse)?;

        let root = Root::open(&settings.root)?;
        if !settings.uses_fuse {
            Mount::clear_dead(&root)?;
        }
        let mut gpus = planned.iter().filter_map(|(_, it)| it.devices().gpus.as_ref());
        library::install(&root, &settings, gpus.any(|it| matches!(it.board, Board::Nvidia(_))))?;
        let (earlier, now) = (Earlier::read(&root)?, time_of(Timestamp::now()));
        let (trees, uses_fuse) = (&Trees::new(&root), settings.uses_fuse);
        let opening = Opening { root: &root, trees, uses_fuse, earlier: &earlier, now };
        let nodes = workers::map(settings.workers, &planned, |(member, blueprint)| {
            Node::open(&member.host, blueprint, opening)
        });
        let nodes = nodes.into_iter().collect::<Result<Vec<_>, _>>()?;
        let room = Room::open(&root, &name, &nodes, &earlier, now)?;
        let accounts = nodes.iter().map(Node::account).chain(room.accounts()).collect();
        let journal = Journal::create(&root, accounts, earlier)?;
        let members = planned.into_iter().map(|(member, _)| member.clone()).collect();
        Ok(Self { settings, cluster: name, root, members, nodes, room, journal })
    }

    /// Adds the nodes to a site, with their base loads and the limits that they had.
    pub fn join(&mut self, site: &mut Site) {
        for (Member { host, base_load, .. }, node) in self.members.drain(..).zip(&mut self.nodes) {
            site.add_emulated_node(host);
            let controls = node.drivers.take_controls().unwrap_or_default();
            (site.set_controls(&node.name, &controls, Onset::Immediate))
                .and_then(|()| site.set_base_load(&node.name, base_load))
                .expect("the node has just been added");
            node.note_ready(site.now());
        }
        self.room.count_from(&site.cluster());
    }

    /// Makes the first tick on the site that the nodes have joined, and mounts them if they use
    /// FUSE. This blocks. With an API server, a node that it lacks or misdescribes is reported.
    pub fn start(self, site: Handle, has_api_server: bool) -> Result<Running, StartError> {
        let Self { settings, cluster, root, nodes, room, journal, .. } = self;
        let names: Arc<[Text]> = nodes.iter().map(|node| node.name.clone()).collect();
        let errors = names.iter().map(|name| (name.clone(), 0)).collect();
        let simulator = settings.simulator.in_cluster(&cluster);
        let shared = Arc::new(Shared {
            site,
            views: if settings.uses_fuse { Mount::folder(&root) } else { root.path().into() },
            root,
            cluster,
            uses_fuse: settings.uses_fuse,
            has_api_server,
            interval: settings.tick,
            workers: settings.workers,
            names,
            nodes: nodes.into_iter().map(Mutex::new).collect(),
            room: Mutex::new(room),
            journal: Mutex::new(journal),
            exporters: Mutex::new(settings.exporters),
            seq: AtomicU64::new(0),
            ticks: Mutex::new(Ticks { errors, ..Ticks::default() }),
        });
        let source = shared.clone();
        let snapshot = move || (source.seq() > 0).then(|| Arc::new(source.snapshot()));
        let pusher = Arc::new(Pusher::start(settings.telemetry, simulator, snapshot)?);
        shared.tick(&pusher, false)?;
        let mount =
            shared.uses_fuse.then(|| Mount::new(&shared.root, shared.clone())).transpose()?;
        tracing::info!("emulating {} nodes in {}", shared.names.len(), shared.views.display());
        Running::spawn(Emulator { shared, pusher }, mount)
    }
}

/// The thread that ticks. Dropping this unmounts, stores all and exports once more, and waits for
/// that. The site should still be running then.
#[derive(Debug)]
pub struct Running {
    emulator: Emulator,
    stop: mpsc::Sender<()>,
    /// Closes when the thread ends.
    ended: oneshot::Receiver<()>,
    thread: Option<thread::JoinHandle<Result<(), Stopped>>>,
}

impl Running {
    fn spawn(emulator: Emulator, mount: Option<Mount>) -> Result<Self, StartError> {
        let ((stop, told_to_stop), (alive, ended)) = (mpsc::channel(), oneshot::channel());
        let Emulator { shared, pusher } = emulator.clone();
        let thread = thread::Builder::new().name("tick".into()).spawn(move || {
            let (_alive, mut rest) = (alive, shared.interval);
            while told_to_stop.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                shared.tick(&pusher, false)?;
                rest = shared.interval.saturating_sub(began.elapsed()).max(SHORTEST_REST);
            }
            drop(mount);
            shared.tick(&pusher, true)?;
            pusher.finish();
            Ok(())
        })?;
        Ok(Self { emulator, stop, ended, thread: Some(thread) })
    }

    /// The way to its nodes.
    pub fn emulator(&self) -> &Emulator {
        &self.emulator
    }

    /// Completes if the ticks end by themselves.
    pub async fn failure(&mut self) {
        let _closed = (&mut self.ended).await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Either fails only if the thread has ended already, which has been told of.
        let _ = self.stop.send(());
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}
