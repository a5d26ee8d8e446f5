//! Finding a run's folder and its trace, and reading that into a plan.

use std::fs;
use std::path::{Path, PathBuf};

use kwatt_formats::InputError;
use kwatt_formats::trace::{Order, Trace, TraceError, TraceOptions};
use kwatt_model::{Job, Time};
use kwatt_report::Input;
use kwatt_workload::{Options, Plan, Target};

const LONGEST_ID: usize = 200;

/// The folder of the run named `id`, which need not exist.
pub(super) fn folder_of(runs: &Path, id: &str) -> Result<PathBuf, InputError> {
    let is_plain = !matches!(id, "" | "." | "..")
        && id.len() <= LONGEST_ID
        && !id.contains(|c: char| c.is_control() || matches!(c, '/' | '\\'));
    let folder = runs.join(id);
    if !is_plain || folder.is_symlink() {
        let expected = format!("the name of a folder, of up to {LONGEST_ID} bytes");
        return Err(InputError::field("request", "runId", id, &expected));
    }
    Ok(folder)
}

/// `path`, which counts from `runs`, provided that neither it nor a link in it leads out of there.
pub(super) fn confined(runs: &Path, path: &Path) -> Result<PathBuf, InputError> {
    let inside = |path: &Path| {
        path.canonicalize()
            .ok()
            .filter(|real| runs.canonicalize().is_ok_and(|runs| real.starts_with(runs)))
    };
    let has_no_way_out = |real: &PathBuf| {
        fs::read_dir(real)
            .into_iter()
            .flatten()
            .flatten()
            .all(|entry| inside(&entry.path()).is_some())
    };
    // One message for both, so that it tells nothing of the files outside.
    inside(&runs.join(path))
        .filter(|real| (real.is_file() || real.is_dir()) && has_no_way_out(real))
        .ok_or_else(|| {
            let expected = format!("a file or folder that exists inside {}", runs.display());
            InputError::field("request", "trace", &path.to_string_lossy(), &expected)
        })
}

/// A whole trace.
pub(super) struct Loaded {
    jobs: Vec<Job>,
    origin: Time,
    pub(super) input: Input,
}

impl Loaded {
    pub(super) fn read(path: &Path, options: &Options) -> Result<Self, InputError> {
        // One job too many is enough for the plan to refuse the trace.
        let max_jobs = Some(Plan::MOST_PODS as u64 + 1);
        let reading =
            TraceOptions { base_speed: options.base_speed, max_jobs, ..TraceOptions::default() };
        let trace = Trace::open(&[path.to_owned()], reading)?.keeping_templates();
        let mut reader = trace.jobs(Order::Sorted)?;
        let jobs = reader.by_ref().collect::<Result<Vec<_>, _>>().map_err(|error| match error {
            TraceError::Input(error) => error,
            TraceError::OutOfOrder => InputError::new(path.display(), error),
        })?;
        let tally = reader.tally();
        Ok(Self {
            origin: jobs
                .first()
                .filter(|_| trace.is_calendar())
                .map_or(Time::ZERO, |job| job.submit),
            input: Input::new(tally.rows, tally.skipped),
            jobs,
        })
    }

    pub(super) fn plan(
        self,
        id: String,
        options: Options,
        target: Target,
    ) -> Result<(Plan, Input), InputError> {
        Ok((Plan::new(id, options, target, self.origin, self.jobs)?, self.input))
    }
}
