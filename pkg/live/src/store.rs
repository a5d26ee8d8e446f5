//! The state folder: what a site needs to carry on after its process has been killed.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kwatt_engine::Ledger;
use kwatt_formats::InputError;
use kwatt_formats::stored::check_format;
use kwatt_model::{Joules, Text, Time};
use kwatt_report::replace_file;
use kwatt_telemetry::Trouble;
use kwatt_workload::Progress;
use serde::{Deserialize, Serialize};

use crate::JobCounters;
use crate::site::{RunRecord, SavedNode, Task};

const FORMAT: &str = "kwatt.state/v1";
const LOCK_POLL: Duration = Duration::from_millis(200);

/// A site at one instant. Nodes and pods are not listed for their own sake: the API server knows
/// which exist.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub(crate) time: Time,
    pub(crate) energy: Ledger,
    pub(crate) facility_energy: Joules,
    /// By name.
    pub(crate) nodes: BTreeMap<Text, SavedNode>,
    /// By the pod's UID.
    pub(crate) tasks: BTreeMap<Text, Task>,
    pub(crate) counters: JobCounters,
    pub(crate) run: Option<(RunRecord, Progress)>,
}

impl Saved {
    /// The instant.
    pub fn time(&self) -> Time {
        self.time
    }
}

#[derive(Serialize, Deserialize)]
struct Document<S> {
    format: String,
    /// Who wrote it, as the Lease knows them.
    #[serde(default)]
    identity: String,
    site: S,
}

/// A state folder, held by this process alone.
#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    identity: String,
    trouble: Trouble,
    _lock: File,
}

impl Store {
    /// Takes the folder, waiting for as long as another process has it, and reads what it holds.
    /// A state that cannot be read is an error, and is left as it is.
    ///
    /// `identity` is used only if the folder is new. Otherwise this process carries on under the
    /// name of the one before, whose Lease it then need not wait for.
    pub async fn open(
        folder: &Path,
        identity: String,
    ) -> Result<(Self, Option<Saved>), InputError> {
        let trouble = |error: io::Error| InputError::new(folder.display(), error);
        fs::create_dir_all(folder).map_err(trouble)?;
        let lock =
            File::options().append(true).create(true).open(folder.join("lock")).map_err(trouble)?;
        for attempt in 0_u64.. {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(trouble(error)),
                Err(TryLockError::WouldBlock) if attempt == 0 => {
                    tracing::info!("waiting for the process that holds {}", folder.display());
                }
                Err(TryLockError::WouldBlock) => {}
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        let path = folder.join("state.json");
        let document = read(&path)?;
        let identity = document.as_ref().map_or(identity, |document| document.identity.clone());
        let action = format!("save {}, so a restart would lose progress", path.display());
        Ok((
            Self { path, identity, trouble: Trouble::with(action), _lock: lock },
            document.map(|document| document.site),
        ))
    }

    /// The name under which this process takes part in the election.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// A full disk must not stop the simulation, so a failure is one warning until a write works.
    pub(crate) fn write(&mut self, site: &Saved) {
        let document = Document { format: FORMAT.into(), identity: self.identity.clone(), site };
        let json = serde_json::to_vec(&document).map_err(io::Error::from);
        self.trouble.note(json.and_then(|json| replace_file(&self.path, &json)));
    }
}

fn read(path: &Path) -> Result<Option<Document<Saved>>, InputError> {
    let json = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        outcome => outcome.map_err(|error| InputError::new(path.display(), error))?,
    };
    let damaged = |error| {
        InputError::new(
            path.display(),
            format_args!("is damaged ({error}); move it away to start afresh"),
        )
    };
    check_format(path, &json, FORMAT)?;
    serde_json::from_slice(&json).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use kwatt_physics::Facility;

    use super::*;
    use crate::{Runs, Site};

    #[tokio::test]
    async fn a_state_of_the_first_format_opens_with_its_run() {
        let folder = tempfile::tempdir().unwrap();
        fs::copy("samples/state-v1/state.json", folder.path().join("state.json")).unwrap();
        let (store, saved) = Store::open(folder.path(), "newcomer".into()).await.unwrap();
        assert_ne!(store.identity(), "newcomer");
        let saved = saved.unwrap();
        let mut site = Site::new(saved.time(), Facility::default());
        Runs::restore(&mut site, saved.clone()).unwrap();
        assert_eq!(site.save(), saved);
        let run = site.run_report().unwrap();
        let jobs = run.progress.tally(&run.plan, run.elapsed);
        assert_eq!([jobs.completed, jobs.running, jobs.not_due], [1, 1, 1]);
    }
}
