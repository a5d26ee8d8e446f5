//! Slurm's dumps and configuration, as a site and its jobs.
//!
//! A [`Dump`] is read in steps. `files` tells by content what each file is, and `table` cuts its
//! text into rows. `sacct` gathers the rows of all job files into one record of each attempt to run
//! a job, and `jobs` picks the attempts to replay and says what each asks for. Every row that is
//! dropped on the way is counted. This crate simulates nothing and writes nothing.

mod accounts;
mod allowance;
mod clock;
mod conf;
mod dump;
mod events;
mod fastsim;
mod files;
mod guess;
mod host_list;
mod hosts;
mod jobs;
mod machine;
mod names;
mod notes;
mod options;
mod reservations;
mod sacct;
mod site;
mod submit_line;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub use clock::instant;
pub use conf::SlurmConf;
pub use dump::{Dump, Jobs};
pub use fastsim::FastSim;
pub use hosts::Host;
pub use options::{Options, PowerOptions, Sliding};
