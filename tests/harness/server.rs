//! The `kwatt` binary under test.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::Process;
use super::http::{self, Reply};
use super::process::isolated;

/// A command line in the making, with a folder of its own to run in.
pub(crate) struct Launch {
    command: Command,
    folder: TempDir,
}

impl Launch {
    /// `kwatt` with these arguments, which are split at spaces.
    pub(crate) fn kwatt(arguments: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), folder.path());
        command.args(arguments.split_whitespace());
        command.env("SIM_ADDR", "127.0.0.1:0").env("SIM_DEBUG_PERSIST_DIR", "debug");
        Self { command, folder }
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn file(self, name: &str, text: &str) -> Self {
        fs::write(self.folder.path().join(name), text).unwrap();
        self
    }

    /// Runs it to its end. Gives its exit status, its output and its folder.
    pub(crate) fn finish(mut self) -> (Option<i32>, String, TempDir) {
        let mut process = self.spawn();
        (process.wait().code(), process.log(), self.folder)
    }

    /// Runs it until it says where it listens.
    pub(crate) fn serve(mut self) -> Server {
        let mut process = self.spawn();
        let address = process.wait_for("kwatt listens", |process| {
            let log = process.log();
            let (line, _) = log.split_once("listening on http://")?.1.split_once('\n')?;
            Some(line.to_owned())
        });
        Server { process, address, folder: self.folder }
    }

    fn spawn(&mut self) -> Process {
        Process::spawn(&mut self.command, self.folder.path().join("kwatt.log"))
    }
}

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: String,
    folder: TempDir,
}

impl Server {
    pub(crate) fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        http::send(method, &format!("http://{}{path}", self.address), body).unwrap()
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    /// The JSON of a request that must succeed.
    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> Value {
        let reply = self.get(path);
        assert!(reply.status == 200 && reply.body.ends_with('\n'), "{path}: {reply:?}");
        reply.json()
    }

    #[track_caller]
    pub(crate) fn state(&self, node: &str) -> Value {
        self.read(&format!("/state/{node}"))["state"].take()
    }

    #[track_caller]
    pub(crate) fn control(&self, node: &str, request: Value) -> Value {
        let reply = self.send("POST", &format!("/control/{node}"), &request.to_string());
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()
    }

    /// The value of a series, named without the prefix and with its labels.
    pub(crate) fn metric(&self, series: &str) -> Option<f64> {
        let start = format!("joulie_sim_{series} ");
        self.get("/metrics").body.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    pub(crate) fn debug_file(&self, name: &str) -> PathBuf {
        self.folder.path().join("debug").join(name)
    }
}
