//! A cluster that `kwatt cluster up` has started.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Condvar, Mutex};
use std::{fs, thread};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::http::{self, Reply};
use super::outcome::{or_fail, outcome};
use super::process::{isolated, print_tail, search_path, tool};

/// More than this would starve each other on the two cores of CI.
const MOST_AT_ONCE: usize = 2;
static RUNNING: Mutex<usize> = Mutex::new(0);
static ONE_HAS_ENDED: Condvar = Condvar::new();

/// The right to run a control plane.
pub(crate) struct Turn(());

impl Turn {
    pub(crate) fn wait() -> Self {
        let is_full = |running: &mut usize| *running == MOST_AT_ONCE;
        *ONE_HAS_ENDED.wait_while(RUNNING.lock().unwrap(), is_full).unwrap() += 1;
        Self(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *RUNNING.lock().unwrap() -= 1;
        ONE_HAS_ENDED.notify_one();
    }
}

/// One temporary folder is the cluster's `--dir` and the working directory of every command.
pub(crate) struct Lab {
    folder: TempDir,
    _turn: Turn,
}

impl Lab {
    /// Writes `files`, by name and text, and runs `kwatt cluster up` with `flags` and `variables`.
    #[track_caller]
    pub(crate) fn up(flags: &str, files: &[(&str, &str)], variables: &[(&str, &str)]) -> Self {
        let lab = Self::with_files(files);
        let mut up = lab.cluster_command(&format!("up {flags}"));
        or_fail(outcome(up.envs(variables.iter().copied())));
        lab
    }

    /// A lab in which nothing has been started yet.
    pub(crate) fn with_files(files: &[(&str, &str)]) -> Self {
        let lab = Self { _turn: Turn::wait(), folder: tempfile::tempdir().unwrap() };
        for (name, text) in files {
            fs::create_dir_all(lab.path(name).parent().unwrap()).unwrap();
            fs::write(lab.path(name), text).unwrap();
        }
        lab
    }

    /// A file in the folder, such as `runs` or `logs/kwatt.log`.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.path("kubeconfig")
    }

    /// What a component, such as `kwatt`, has logged so far.
    pub(crate) fn log(&self, component: &str) -> String {
        let bytes = fs::read(self.path(&format!("logs/{component}.log"))).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// `kwatt cluster` for this cluster. The arguments are split at spaces.
    pub(crate) fn cluster_command(&self, arguments: &str) -> Command {
        let mut command = isolated(env!("CARGO_BIN_EXE_kwatt"), self.folder.path());
        command.env("PATH", search_path());
        command.arg("cluster").args(arguments.split_whitespace()).arg("--dir=.");
        command
    }

    /// Kills a component, such as `kube-apiserver` or `kwatt`, as a crash would.
    #[track_caller]
    pub(crate) fn stop(&self, component: &str) {
        or_fail(outcome(&mut self.cluster_command(&format!("stop {component}"))));
    }

    /// Starts it again on its old ports, and waits until it answers.
    #[track_caller]
    pub(crate) fn start(&self, component: &str) {
        or_fail(outcome(&mut self.cluster_command(&format!("start {component}"))));
    }

    /// A program, such as `helm`, that is pointed at this cluster.
    pub(crate) fn tool(&self, name: &str) -> Command {
        let mut command = isolated(tool(name), self.folder.path());
        command.env("KUBECONFIG", self.kubeconfig());
        command
    }

    /// Runs kubectl. The arguments are split at spaces.
    pub(crate) fn try_kubectl(&self, arguments: &str) -> Result<String, String> {
        outcome(self.tool("kubectl").args(arguments.split_whitespace()))
    }

    #[track_caller]
    pub(crate) fn kubectl(&self, arguments: &str) -> String {
        or_fail(self.try_kubectl(arguments))
    }

    /// Applies one or more documents of YAML or JSON.
    #[track_caller]
    pub(crate) fn apply(&self, yaml: &str) {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(yaml.as_bytes()).unwrap();
        or_fail(outcome(self.tool("kubectl").args(["apply", "--filename"]).arg(file.path())));
    }

    /// What `kubectl get` finds for these arguments, such as `node cpu-0` or `pods`.
    #[track_caller]
    pub(crate) fn object(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {arguments} --output=json"))).unwrap()
    }

    /// Where kwatt listens, as `http://HOST:PORT`.
    pub(crate) fn url(&self) -> String {
        fs::read_to_string(self.path("url")).unwrap().trim().to_owned()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Reply {
        http::send("GET", &format!("{}{path}", self.url()), "").unwrap()
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: impl ToString) -> Reply {
        http::send("POST", &format!("{}{path}", self.url()), &body.to_string()).unwrap()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if thread::panicking() {
            let logs = fs::read_dir(self.path("logs")).into_iter().flatten().flatten();
            logs.for_each(|log| print_tail(&log.path()));
        }
        let down = outcome(&mut self.cluster_command("down"));
        assert!(down.is_ok() || thread::panicking(), "{down:?}");
    }
}
