//! A cluster's folder, and the record in it of what was started.
//!
//! The user may keep files of their own there. The record is the proof that `control-plane/`,
//! `kubeconfig`, `url` and, if it says so, `emulate/` are ours: it is written before anything else and
//! deleted after it.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use kwatt_formats::stored::check_format;
use kwatt_tree::{Mount, Root};
use serde::{Deserialize, Serialize};

use crate::error::{During, if_found};
use crate::process::{self, Launch, Process};
use crate::{Component, Error, Result};

const FORMAT: &str = "kwatt.cluster/v1";
const START_MARK: &str = "--- started by kwatt cluster ---";
const TAIL_LINES: usize = 15;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    format: String,
    pub(crate) entries: BTreeMap<Component, Entry>,
    /// Whether the nodes are emulated.
    has_trees: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) launch: Launch,
    /// Where it listens, if it does.
    pub(crate) url: Option<String>,
    pub(crate) process: Process,
}

impl Record {
    pub(crate) fn entry(&self, component: &Component) -> Result<&Entry> {
        self.entries.get(component).ok_or_else(|| Error::NoSuchComponent(component.clone()))
    }
}

#[derive(Debug)]
pub(crate) struct Folder {
    /// Absolute, so that the paths in its files hold from anywhere.
    root: PathBuf,
}

impl Folder {
    pub(crate) fn create(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir).during_on("create", dir)?;
        let folder = Self::existing(dir)?.ok_or_else(|| Error::NotUp(dir.to_owned()))?;
        folder.root.to_str().ok_or("its name is not UTF-8").during_on("use", dir)?;
        Ok(folder)
    }

    pub(crate) fn existing(dir: &Path) -> Result<Option<Self>> {
        Ok(if_found(dir.canonicalize()).during_on("open", dir)?.map(|root| Self { root }))
    }

    pub(crate) fn of_cluster(dir: &Path) -> Result<(Self, Record)> {
        let not_up = || Error::NotUp(dir.to_owned());
        let folder = Self::existing(dir)?.ok_or_else(not_up)?;
        let record = folder.read_record()?.ok_or_else(not_up)?;
        Ok((folder, record))
    }

    /// A file or folder that outlasts the cluster.
    pub(crate) fn lasting(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Where keys, tokens and data are. Only the user can enter it, and it goes with the cluster.
    pub(crate) fn private(&self) -> PathBuf {
        self.root.join("control-plane")
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.root.join("kubeconfig")
    }

    /// The components' copy of the kubeconfig.
    pub(crate) fn own_kubeconfig(&self) -> PathBuf {
        self.private().join("kubeconfig")
    }

    pub(crate) fn url(&self) -> PathBuf {
        self.root.join("url")
    }

    /// The emulator's root, which goes with the cluster.
    pub(crate) fn trees(&self) -> PathBuf {
        crate::emulate_root(&self.root)
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.lasting("logs")
    }

    fn log(&self, component: &Component) -> PathBuf {
        self.logs().join(format!("{component}.log"))
    }

    fn record(&self) -> PathBuf {
        self.private().join("kwatt-processes.json")
    }

    /// Keeps other commands from changing the cluster for as long as the answer is held.
    pub(crate) fn lock(&self) -> Result<File> {
        let folder = File::open(&self.root).during_on("open", &self.root)?;
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Busy(self.root.clone())),
            outcome => outcome.map(|()| folder).during_on("lock", &self.root),
        }
    }

    /// Makes it ready for a new cluster, clearing away one that has died.
    pub(crate) fn claim(&self, has_trees: bool) -> Result<Record> {
        let earlier = self.read_record()?.map(|record| record.entries).unwrap_or_default();
        if earlier.values().any(|entry| entry.process.is_running()) {
            return Err(Error::AlreadyUp(self.root.clone()));
        }
        self.dismantle()?;
        let needed = [self.private(), self.kubeconfig(), self.url()].into_iter();
        let mut needed = needed.chain(has_trees.then(|| self.trees()));
        if let Some(path) = needed.find(|path| path.symlink_metadata().is_ok()) {
            return Err(Error::InTheWay(path));
        }
        fs::create_dir_all(self.logs()).during_on("create", &self.logs())?;
        DirBuilder::new()
            .mode(0o700)
            .create(self.private())
            .during_on("create", &self.private())?;
        let record = Record { format: FORMAT.into(), entries: BTreeMap::new(), has_trees };
        self.write_record(&record).map(|()| record)
    }

    /// Ends the recorded processes, last first, and deletes what is of no use without them.
    pub(crate) fn dismantle(&self) -> Result<bool> {
        let Some(record) = self.read_record()? else { return Ok(false) };
        let agents = record.entries.iter().filter(|(it, _)| matches!(it, Component::Agent(_)));
        let agents = process::terminate(agents.map(|(_, entry)| &entry.process));
        // Of the rest, only kwatt has files to finish. What the others know is about to be deleted.
        let end = |(component, entry): (&Component, &Entry)| match component {
            Component::Kwatt => process::terminate([&entry.process]),
            _ => entry.process.kill(),
        };
        process::all(record.entries.iter().rev().map(end)).and(agents)?;
        if record.has_trees {
            self.delete_trees()?;
        }
        for file in [self.kubeconfig(), self.url()] {
            if_found(fs::remove_file(&file)).during_on("delete", &file)?;
        }
        fs::remove_dir_all(self.private()).during_on("delete", &self.private())?;
        Ok(true)
    }

    fn delete_trees(&self) -> Result<()> {
        let trees = self.trees();
        let root = Root::open(&trees).during_on("delete", &trees)?;
        Mount::clear_dead(&root).during_on("delete", &trees)?;
        fs::remove_dir_all(&trees).during_on("delete", &trees)
    }

    fn read_record(&self) -> Result<Option<Record>> {
        let file = self.record();
        let Some(json) = if_found(fs::read(&file)).during_on("read", &file)? else {
            return Ok(None);
        };
        check_format(&file, &json, FORMAT)?;
        serde_json::from_slice(&json).during_on("read", &file)
    }

    pub(crate) fn write_record(&self, record: &Record) -> Result<()> {
        let (file, draft) = (self.record(), self.record().with_extension("new"));
        write_private(&draft, &serde_json::to_string_pretty(record).during_on("write", &file)?)?;
        fs::rename(draft, &file).during_on("write", &file)
    }

    /// A component's log, in which a line now divides what earlier starts wrote from what is to come.
    pub(crate) fn open_log(&self, component: &Component) -> Result<File> {
        let log = self.log(component);
        let mut file =
            File::options().create(true).append(true).open(&log).during_on("open", &log)?;
        writeln!(file, "{START_MARK}").during_on("write", &log)?;
        Ok(file)
    }

    /// The error for a component that has ended, with its last words.
    pub(crate) fn obituary(&self, component: &Component) -> Error {
        let log = self.log(component);
        let bytes = fs::read(&log).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> =
            text.rsplit(START_MARK).take(1).flat_map(|last| last.trim().lines()).collect();
        let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
        Error::Ended { component: component.clone(), log, tail }
    }
}

/// Writes a file that only the user can read.
pub(crate) fn write_private(path: &Path, text: &str) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).during_on("write", path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_file_is_neither_replaced_nor_deleted() {
        for name in ["kubeconfig", "url", "control-plane/notes", "emulate/notes"] {
            let dir = tempfile::tempdir().unwrap();
            let file = dir.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, "mine").unwrap();
            let folder = Folder::create(dir.path()).unwrap();
            assert!(matches!(folder.claim(true), Err(Error::InTheWay(_))), "{name}");
            assert!(!folder.dismantle().unwrap());
            assert_eq!(fs::read_to_string(file).unwrap(), "mine");
        }
    }

    #[test]
    fn a_cluster_that_has_died_makes_way_for_the_next() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::create(dir.path()).unwrap();
        folder.claim(false).unwrap();
        write_private(&folder.kubeconfig(), "stale").unwrap();
        folder.claim(false).unwrap();
        assert!(!folder.kubeconfig().exists());
    }

    #[test]
    fn last_words_are_those_of_the_latest_start() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::create(dir.path()).unwrap();
        folder.claim(false).unwrap();
        for words in ["all is well", "out of disk"] {
            writeln!(folder.open_log(&Component::Etcd).unwrap(), "{words}").unwrap();
        }
        assert!(folder.obituary(&Component::Etcd).to_string().ends_with("etcd.log:\nout of disk"));
    }

    #[test]
    fn commands_take_turns() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::create(dir.path()).unwrap();
        let _turn = folder.lock().unwrap();
        assert!(matches!(crate::down(dir.path()), Err(Error::Busy(_))));
    }
}
