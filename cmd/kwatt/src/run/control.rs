//! The flags that pause, save and hold back a run.

use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use kwatt_control::{
    ControlError, Controls, Ended, Endpoint, Interrupts, Lockstep, Resumable, Run, Saving, spool_of,
};
use kwatt_model::{Job, Span};

use crate::console;

const USUAL_CHECKPOINT_STEPS: u64 = 50_000;
const USUAL_BUFFER: Span = Span::from_secs(900);

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Control")]
pub(super) struct ControlArgs {
    /// Start paused, in the inspector; on a terminal, Ctrl-C opens it at any time
    #[arg(long)]
    inspect: bool,
    /// End the run after N event times; 0 is no limit
    #[arg(long, alias = "max_steps", value_name = "N")]
    max_steps: Option<u64>,
    /// Save the run here as it goes, and when a signal or --max-steps stops it
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The event times between checkpoints; 0 is only at a stop [default: 50000]
    #[arg(long, alias = "save_interval_steps", value_name = "STEPS", requires = "checkpoint")]
    checkpoint_every: Option<u64>,
    /// Go on from this checkpoint; give the same trace, cluster and settings
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// Let a ZeroMQ client follow the run second by second
    #[arg(long, requires = "endpoint")]
    serve: bool,
    /// Where to serve: ipc://PATH or tcp://HOST:PORT
    #[arg(long, value_name = "ADDRESS", requires = "serve")]
    endpoint: Option<Endpoint>,
    /// How far the run may get ahead of the client [default: 900]
    #[arg(long, alias = "buffer_seconds", value_name = "B", requires = "serve")]
    buffer_seconds: Option<Span>,
}

impl ControlArgs {
    /// Comes before the traces are read, so that a Ctrl-C meanwhile opens the inspector too.
    pub(super) fn catch_signals(&self, traces: &[PathBuf]) -> Result<Arc<Interrupts>> {
        let reads_stdin = traces.iter().any(|trace| trace == Path::new("-"));
        ensure!(
            !(self.inspect && reads_stdin),
            "--inspect reads its commands from stdin, so the trace cannot be -; expected a file"
        );
        Interrupts::catch(reads_stdin).context("cannot catch signals")
    }

    /// The checkpoint that is written, and its spool.
    pub(super) fn written_files(&self) -> impl Iterator<Item = PathBuf> {
        self.checkpoint.iter().flat_map(|path| [path.clone(), spool_of(path)])
    }

    /// The checkpoint that is read, and its spool.
    pub(super) fn read_files(&self) -> impl Iterator<Item = PathBuf> {
        self.resume.iter().flat_map(|path| [path.clone(), spool_of(path)])
    }

    pub(super) fn has_max_steps(&self) -> bool {
        self.max_steps.is_some_and(|steps| steps > 0)
    }

    /// `configured_steps` is the checkpoint interval of a FastSim config, which the flag beats.
    pub(super) fn controls(&self, configured_steps: Option<u64>) -> Controls {
        let every = self.checkpoint_every.or(configured_steps).unwrap_or(USUAL_CHECKPOINT_STEPS);
        let buffer = self.buffer_seconds.unwrap_or(USUAL_BUFFER);
        let mut controls = Controls::default();
        controls.inspect = self.inspect;
        controls.max_steps = self.max_steps.and_then(NonZeroU64::new);
        controls.saving =
            self.checkpoint.clone().map(|path| Saving { path, every: NonZeroU64::new(every) });
        controls.resume = self.resume.clone();
        controls.lockstep = self.endpoint.clone().map(|endpoint| Lockstep { endpoint, buffer });
        controls
    }
}

/// [`kwatt_control::drive`] beside a progress bar. A signal that stops the run ends the process.
pub(super) fn drive<'a, O, J>(
    controls: &Controls,
    run: Run<'a>,
    jobs: impl Iterator<Item = Result<Job>>,
    reread: impl FnOnce() -> Result<J>,
    new_observer: impl FnMut() -> Result<O>,
    progress: &ProgressBar,
) -> Result<Ended<'a, O>>
where
    J: Iterator<Item = Result<Job>>,
    O: Resumable<Error: Display>,
    Error: From<O::Error>,
{
    let show_progress =
        |is_shown| if is_shown { progress.reset() } else { progress.finish_and_clear() };
    let ended = kwatt_control::drive(controls, run, jobs, reread, new_observer, &show_progress);
    progress.finish_and_clear();
    if let Err(error) = &ended
        && let Some(ControlError::Stopped(signal)) = error.downcast_ref()
    {
        console::report_failure(error);
        signal.end_process();
    }
    ended
}
