//! Measurements of a node, and the profile that fits them.
//!
//! A fit takes a [`Base`] profile and measurements, and gives a [`Fit`], which is printed and
//! written as a profile. Only a sweep touches a node's files. Nothing here simulates a run.

mod measured;
mod names;
mod parameters;
mod profile;
mod recording;
mod statistics;
mod sweep;
mod tables;

pub use measured::{SweepFile, fit_sweep};
pub use parameters::Fit;
pub use profile::{Base, WriteError};
pub use recording::Format;
pub use sweep::{Endpoint, Sweep, SweepError};
pub use tables::{Condition, HeldOut, Selection, Split, fit_table};
