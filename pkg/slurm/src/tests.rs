//! Whole dumps, from files to jobs.

mod conf;
mod damage;
mod fastsim;
mod files;
mod jobs;
mod limits;
mod savings;
mod site;
mod window;

use std::fs;
use std::path::PathBuf;

use kwatt_model::slurm::Submission;
use kwatt_model::{Job, NodeId, Span, Time};
use tempfile::TempDir;

use crate::{Dump, Options};

const CONF: &str = "\
NodeName=n[1-4] CPUs=8 RealMemory=32000
NodeName=g1 CPUs=8 RealMemory=32000 Gres=gpu:4 Feature=fast,big
PartitionName=cpu Nodes=n[1-4] Default=YES MaxTime=2:00:00
PartitionName=gpu Nodes=g1
";

/// The time that `@0` stands for in a test's files: 2024-01-01T00:00:00Z.
const EPOCH: i64 = 1_704_067_200;

fn at(seconds: i64) -> Time {
    Time::from_secs(EPOCH + seconds)
}

fn secs(seconds: i64) -> Span {
    Span::from_secs(seconds)
}

fn ids(numbers: &[u32]) -> Vec<NodeId> {
    numbers.iter().copied().map(NodeId).collect()
}

/// A folder of files, in which `@90` is written as the time 90 s after [`EPOCH`].
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            let mut parts = text.split('@');
            let mut written = parts.next().unwrap().to_owned();
            for part in parts {
                let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
                let time = at(part[..part.len() - rest.len()].parse().unwrap());
                written += &(crate::clock::written(time, &jiff::tz::TimeZone::UTC) + rest);
            }
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), written).unwrap();
        }
        folder
    }

    /// One `sacct` file, and [`CONF`] with further lines.
    fn of(jobs: &str, settings: &str) -> Self {
        Self::with(&[("jobs", jobs), ("slurm.conf", &format!("{settings}\n{CONF}"))])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open_with(&self, options: &Options) -> Result<Dump, String> {
        let dump = Dump::open(&[self.0.path().into()], options);
        dump.map_err(|error| self.shortened(&error.to_string()))
    }

    fn open(&self) -> Dump {
        self.open_with(&Options::default()).unwrap()
    }

    fn error(&self) -> String {
        self.open_with(&Options::default()).unwrap_err()
    }

    fn warnings(&self) -> Vec<String> {
        self.open().warnings().iter().map(|warning| self.shortened(warning)).collect()
    }

    fn shortened(&self, message: &str) -> String {
        let folder = self.0.path().to_str().unwrap();
        message.replace(&format!("{folder}/"), "").replace(folder, "dump")
    }
}

fn each<T>(dump: &Dump, get: impl Fn(&Job, &Submission) -> T) -> Vec<T> {
    dump.jobs().map(|job| get(&job, job.submission.as_ref().unwrap())).collect()
}

fn job_ids(dump: &Dump) -> String {
    each(dump, |job, _| job.id.clone()).join(" ")
}

fn skipped(dump: &Dump) -> Vec<(&'static str, u64)> {
    dump.tally().skipped.clone().into_iter().collect()
}
