//! A variant's folder: the names of its files, and those that a runner records.

pub(crate) mod harness;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kwatt_formats::InputError;
use kwatt_formats::text::{Source, read_at_most};
use kwatt_model::Time;
use kwatt_report::replace_file_with;
use kwatt_telemetry::calendar;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::Variant;

pub(crate) const EFFECTIVE: &str = "scenario.effective.yaml";
pub(crate) const IDENTITY: &str = "variant.json";
pub(crate) const END: &str = "run-end.json";
pub(crate) const ANSWERS: &str = "prometheus.json";
pub(crate) const SUMMARY: &str = "summary.json";
/// Far above what a person writes: a snapshot holds all pods, and a line of metrics all nodes.
pub(crate) const LARGEST_DOCUMENT: usize = 512 << 20;

/// The folder of one variant. In a scenario without variants it is the run folder itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder(pub(crate) PathBuf);

/// `variant.json`: whose folder this is. Its schema is the version of the whole folder's format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Identity {
    pub(crate) schema: String,
    pub(crate) variant: Option<String>,
    pub(crate) run_id: String,
    pub(crate) git: Git,
}

impl Identity {
    pub(crate) const SCHEMA: &str = "kwatt.scenario.folder/v1";
}

/// The commit that a scenario was planned at. The default is that of no repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Git {
    /// Its hash.
    pub sha: String,
    /// Whether the work tree differed from it.
    pub dirty: bool,
}

/// `run-end.json`: how a run ended, and what it had to run on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct End {
    /// Why it ended.
    pub reason: Reason,
    /// When, by the wall clock.
    #[serde(with = "calendar")]
    pub at: Time,
    /// What it ran on.
    pub mode: Mode,
    /// What there was of Joulie.
    pub joulie: JoulieState,
    /// What the runner has to say: a setting that it could not honour, or why the run failed.
    #[serde(default)]
    pub notes: Vec<String>,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    /// All jobs had ended.
    Finished,
    /// The scenario's time was up.
    Deadline,
    /// It had stalled.
    Stalled,
    /// A signal came.
    Interrupted,
    /// It could not be carried out.
    Failed,
}

/// What a run ran on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Virtual time, with no API server.
    Standalone,
    /// A control plane.
    Cluster,
    /// A control plane whose nodes have emulated hardware, and so its events.
    Emulated,
}

/// What there was of Joulie in a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JoulieState {
    /// It is not installed.
    Absent,
    /// It ran as it was found, whatever the `joulie` block says.
    AsFound,
    /// It was set up, or removed, as the `joulie` block says.
    Configured,
}

/// A kind of object of which snapshots are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Objects {
    /// Nodes.
    Nodes,
    /// The pods of all namespaces.
    Pods,
    /// Jobs.
    Jobs,
    /// Events.
    Events,
    /// Joulie's NodeTwins.
    NodeTwins,
    /// Joulie's NodeHardwares.
    NodeHardwares,
}

/// When a snapshot was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// Before the run.
    Start,
    /// After it, before the cleanup.
    End,
}

impl Folder {
    /// The folders that a runner may keep at the top of a run folder, which no variant can have.
    pub(crate) const RESERVED: [&str; 3] = ["k8s", "logs", "otlp"];

    pub(crate) fn of(run_folder: &Path, variant: &Variant) -> Self {
        Self(variant.name.as_ref().map_or(run_folder.into(), |name| run_folder.join(name)))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The trace to play, in schema v3.
    pub fn trace(&self) -> PathBuf {
        self.0.join("trace.jsonl")
    }

    /// Where the simulator's events belong.
    pub(crate) fn simulator_logs(&self) -> PathBuf {
        self.0.join("otlp/simulator.logs.jsonl")
    }

    /// Where the simulator's metrics belong.
    pub(crate) fn simulator_metrics(&self) -> PathBuf {
        self.0.join("otlp/simulator.metrics.jsonl")
    }

    /// Keeps the API server's answer to a list, which has the objects as its `items`.
    pub fn record_objects(&self, kind: Objects, at: Moment, list: &Json) -> Result<(), InputError> {
        // JSON is YAML too, and far quicker to read back.
        write_json(&self.snapshot(kind, at), list)
    }

    /// Keeps, for each of [`Scenario::queries`](crate::Scenario::queries), the body with which
    /// Prometheus answered `/api/v1/query`. A query that it did not answer is left out.
    pub fn record_answers(&self, answers: &BTreeMap<String, Json>) -> Result<(), InputError> {
        write_json(&self.0.join(ANSWERS), answers)
    }

    /// Keeps a file that no check reads, by its path in the folder.
    pub fn keep(&self, name: impl AsRef<Path>, content: &[u8]) -> Result<(), InputError> {
        write(&self.0.join(name), content)
    }

    /// Says that the run is over.
    pub fn record_end(&self, end: &End) -> Result<(), InputError> {
        write_json(&self.0.join(END), end)
    }

    pub(crate) fn snapshot(&self, kind: Objects, at: Moment) -> PathBuf {
        self.0.join(format!("k8s/{kind:?}-{at:?}.yaml").to_lowercase())
    }
}

/// Writes a file, and its folder if need be. It appears under its name only when whole.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), InputError> {
    let written = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| replace_file_with(path, |file| file.write_all(content.as_ref())));
    written.map_err(|error| unwritable(path, &error))
}

fn unwritable(path: &Path, error: &dyn std::error::Error) -> InputError {
    InputError::new(path.display(), format_args!("cannot be written: {error}"))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), InputError> {
    let text = serde_json::to_string_pretty(value).map_err(|error| unwritable(path, &error))?;
    write(path, text + "\n")
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, InputError> {
    let json = read_at_most(&Source::new(path)?, LARGEST_DOCUMENT)?;
    serde_json::from_str(&json).map_err(|error| damaged(path, error))
}

pub(crate) fn damaged(path: &Path, cause: impl std::fmt::Display) -> InputError {
    InputError::new(path.display(), format_args!("is damaged or cut off: {cause}"))
}
