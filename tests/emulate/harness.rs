//! `kwatt serve --offline --emulate` on a temporary root, and the harness that all tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{StatVfs, StatVfsMountFlags, statvfs};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use crate::harness::*;

const MEMORY: &str = "/dev/shm";

/// A ClusterSpec with one node for each pair of a pool and a profile. The node of `a` is `a-0`.
pub(crate) fn spec(pools: &[(&str, &str)]) -> String {
    let pool =
        |(name, profile): &(&str, &str)| json!({"name": name, "profile": profile, "count": 1});
    json!({
        "apiVersion": "sim.joulie.io/v1alpha1",
        "kind": "ClusterSpec",
        "metadata": {"name": "lab"},
        "spec": {"pools": Vec::from_iter(pools.iter().map(pool))},
    })
    .to_string()
}

/// The folder of the node trees, which can outlast one emulator and serve the next.
pub(crate) struct Root(TempDir);

impl Root {
    pub(crate) fn new() -> Self {
        // Some disks take half a minute to delete the many small files of a few trees.
        let is_roomy = |space: StatVfs| {
            space.f_bavail * space.f_frsize > 4 << 30
                && !space.f_flag.contains(StatVfsMountFlags::NOEXEC)
        };
        let in_memory = statvfs(MEMORY).is_ok_and(is_roomy).then(|| tempfile::tempdir_in(MEMORY));
        Self(in_memory.unwrap_or_else(tempfile::tempdir).unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// The command that emulates `spec` here, with a short tick and further `flags`.
    pub(crate) fn launch(&self, spec: &str, flags: &str) -> Launch {
        Launch::kwatt(&format!("serve --offline --emulate --cluster=spec.yaml {flags}"))
            .file("spec.yaml", spec)
            .env("PATH", search_path())
            .env("SIM_HWEMU_ROOT", self.path())
            .env("SIM_EMULATE_TICK", "100ms")
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        // An emulator that was killed leaves its FUSE mount behind. Mostly there is none.
        let _ = Command::new("fusermount3").arg("-uz").arg(self.path().join("fuse")).output();
    }
}

pub(crate) struct Emulator {
    pub(crate) server: Server,
    pub(crate) root: Root,
}

impl Emulator {
    /// Emulates the [`spec`] of these pools, with plain files.
    pub(crate) fn of(pools: &[(&str, &str)]) -> Self {
        let root = Root::new();
        Self::start(root.launch(&spec(pools), ""), root)
    }

    /// Runs what [`Root::launch`] gave until it is ready.
    pub(crate) fn start(launch: Launch, root: Root) -> Self {
        let mut server = launch.serve();
        let url = format!("http://{}/readyz", server.address);
        server.process.wait_for("the emulator is ready", |_| {
            http::send("GET", &url, "").ok().filter(|reply| reply.status == 200)
        });
        Self { server, root }
    }

    /// Ends it with SIGKILL.
    pub(crate) fn kill(self) -> Root {
        self.root
    }

    /// A file of a node, such as `sys/class/powercap/intel-rapl:0/name`, through FUSE if that is on.
    pub(crate) fn path(&self, node: &str, file: &str) -> PathBuf {
        let view = self.root.path().join("fuse").join(node);
        if view.exists() { view.join(file) } else { self.root.path().join(node).join(file) }
    }

    /// A file's text, without its final newline.
    #[track_caller]
    pub(crate) fn read(&self, node: &str, file: &str) -> String {
        fs::read_to_string(self.path(node, file)).unwrap().trim_end().to_owned()
    }

    #[track_caller]
    pub(crate) fn write(&self, node: &str, file: &str, text: &str) {
        fs::write(self.path(node, file), text).unwrap();
    }

    /// Sets a load such as `{"cpuUtil": 1}`, and waits until the files show it.
    #[track_caller]
    pub(crate) fn set_load(&self, node: &str, load: Value) {
        let path = format!("/sim/v1/nodes/{node}/load");
        let reply = self.server.send("PUT", &path, &load.to_string());
        assert!((200..300).contains(&reply.status), "{reply:?}");
        self.pass_a_tick();
    }

    /// Waits until a tick that began after this call has ended.
    pub(crate) fn pass_a_tick(&self) {
        let tick = || number(&self.snapshot()["seq"]);
        let first = tick();
        wait_until("a whole tick", || tick() >= first + 2.0);
    }

    /// `/debug/emulate`.
    #[track_caller]
    pub(crate) fn snapshot(&self) -> Value {
        self.server.read("/debug/emulate")
    }

    /// The present [`component`].
    #[track_caller]
    pub(crate) fn component(&self, node: &str, id: &str) -> Value {
        component(&self.snapshot(), node, id).clone()
    }

    /// `kwatt exec NODE --`, to which the caller adds a program and its arguments.
    pub(crate) fn exec(&self, node: &str) -> Command {
        let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), self.root.path());
        command.env("PATH", search_path()).env("SIM_HWEMU_ROOT", self.root.path());
        command.args(["exec", node, "--"]);
        command
    }

    /// The output of a program that must succeed on a node. The words are split at spaces.
    #[track_caller]
    pub(crate) fn run(&self, node: &str, words: &str) -> String {
        or_fail(outcome(self.exec(node).args(words.split_whitespace())))
    }
}

/// A node of a snapshot.
#[track_caller]
pub(crate) fn node<'a>(snapshot: &'a Value, name: &str) -> &'a Value {
    find(&snapshot["nodes"], "name", name)
}

/// A component of a snapshot, such as `cpu0`, `memory1` or `gpu3`.
#[track_caller]
pub(crate) fn component<'a>(snapshot: &'a Value, node_name: &str, id: &str) -> &'a Value {
    find(&node(snapshot, node_name)["components"], "id", id)
}

#[track_caller]
fn find<'a>(list: &'a Value, key: &str, wanted: &str) -> &'a Value {
    let found = list.as_array().and_then(|items| items.iter().find(|item| item[key] == wanted));
    found.unwrap_or_else(|| panic!("{wanted} is not in {list}"))
}
