//! The inspector, checkpoints and the lockstep server: what can be done with a standalone run
//! between its steps.
//!
//! [`drive`] plays a run under the given [`Controls`]. This crate reads a run and decides when it
//! goes on, but never changes it: no control but the two that end a run early alters a result.

mod checkpoint;
mod driver;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod inspector;
mod lockstep;
mod signals;

use std::io;
use std::path::PathBuf;

pub use checkpoint::{Refusal, Resumable, Saving, spool_of};
pub use driver::{Controls, Ended, Farewell, Run, drive};
pub use lockstep::{Endpoint, Lockstep};
pub use signals::{Interrupts, Signal};

/// Why a run under control has no results.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// A signal asked it to stop.
    #[error("stopped by {0}; no results were written")]
    Stopped(Signal),
    /// The run cannot go on from this file.
    #[error("cannot resume from {}: {why}", path.display())]
    Resume {
        /// The file, which is left as it is.
        path: PathBuf,
        /// What is wrong with it.
        why: Refusal,
    },
    /// The run was to end before the point that it is resumed at.
    #[error(
        "the checkpoint is at step {steps}, past the limit of {limit}; steps count from the start"
    )]
    PastLimit {
        /// The steps that the checkpoint has behind it.
        steps: u64,
        /// The most that the run may take.
        limit: u64,
    },
    /// Another file is where the checkpoint should go.
    #[error("will not replace {} with a checkpoint: {why}", path.display())]
    Occupied {
        /// The file, which is left as it is.
        path: PathBuf,
        /// What sets it apart from a checkpoint of this run.
        why: Refusal,
    },
    /// The file system refused a checkpoint.
    #[error("cannot write the checkpoint {}: {cause}", path.display())]
    Save {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The lockstep server did not start.
    #[error("cannot serve on {endpoint}: {cause}")]
    Serve {
        /// Where it was to listen.
        endpoint: Endpoint,
        /// What the system said.
        cause: io::Error,
    },
    /// The inspector got no input.
    #[error("cannot open the inspector: {0}")]
    Inspector(io::Error),
}
