//! `kwatt run`, `kwatt demo` and `SIM_STANDALONE=true`, used as a person would.

mod answers;
mod bad_input;
mod batch;
mod batsim;
mod batsim_tables;
mod compare;
mod condo;
mod control;
mod dr_evt;
mod dump_script;
mod dumps;
pub(crate) mod extender;
mod fitted;
mod generate;
mod interrupted;
mod limits;
mod names;
mod page;
mod pods;
mod policy_command;
mod power;
mod results;
mod saved;
mod sweep;
mod traces;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const LOG: &str = include_str!("../../docs/examples/log.swf");
const PODS: &str = include_str!("../../docs/examples/pods.jsonl");
const SMALL: &str = include_str!("../../simcluster/clusters/small.yaml");

type Table = Vec<BTreeMap<String, String>>;

/// A scratch folder in which kwatt runs with an empty environment. It holds the examples of the
/// docs as `log.swf`, `pods.jsonl` and `small.yaml`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("log.swf", LOG).write("pods.jsonl", PODS).write("small.yaml", SMALL);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: &str) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// A command line as a shell would take it: variables first, then arguments.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kwatt"));
        command.env_clear().current_dir(self.0.path());
        for word in line.split_whitespace() {
            match word.split_once('=') {
                Some((name, value)) if name.starts_with("SIM_") => command.env(name, value),
                _ => command.arg(word),
            };
        }
        command
    }

    fn kwatt(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Runs `kwatt run` with these variables and arguments, which must succeed.
    #[track_caller]
    fn run(&self, line: &str) -> Results {
        Results::of(&self.kwatt(&format!("run {line} --out out")), &self.path("out"))
    }
}

#[derive(Debug, PartialEq)]
struct Results {
    stdout: String,
    stderr: String,
    files: BTreeMap<String, String>,
}

impl Results {
    #[track_caller]
    fn of(output: &Output, folder: &Path) -> Self {
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| text(bytes));
        assert!(output.status.success(), "{stderr}");
        Self { stdout, stderr, files: files_in(folder) }
    }

    fn summary(&self) -> Value {
        serde_json::from_str(&self.files["summary.json"]).unwrap()
    }

    /// A number of the summary, by its JSON pointer.
    fn figure(&self, pointer: &str) -> f64 {
        self.summary().pointer(pointer).and_then(Value::as_f64).unwrap()
    }

    fn table(&self, name: &str) -> Table {
        csv::Reader::from_reader(self.files[name].as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    /// A column of a table, as numbers.
    fn numbers(&self, name: &str, column: &str) -> Vec<f64> {
        self.table(name).iter().map(|row| row[column].parse().unwrap()).collect()
    }

    /// A column of `jobs.csv`, in the order of the job ids.
    fn by_job(&self, column: &str) -> Vec<String> {
        let mut jobs = self.table("jobs.csv");
        jobs.sort_by(|a, b| a["job_id"].cmp(&b["job_id"]));
        jobs.iter().map(|job| job[column].clone()).collect()
    }
}

#[track_caller]
fn assert_says(found: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(found.contains(phrase), "{phrase} in\n{found}"));
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap()
}

fn files_in(folder: &Path) -> BTreeMap<String, String> {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    fs::read_dir(folder).into_iter().flatten().map(Result::unwrap).map(read).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs(),
        "found {found}, expected {expected}"
    );
}
