//! Carries a planned scenario out, and leaves the files by which it is judged.
//!
//! A [`Session`] plays one variant after another on a [`Stage`]: in virtual time, on a cluster of
//! its own, or on one that it is given. However a variant ends, what was started for it is stopped,
//! what was changed is put back, and its folder says why it ended.
//!
//! This crate judges nothing, and works out no progress or energy.

mod live;
mod session;
mod standalone;

use std::path::PathBuf;

pub use session::Session;

/// Where a variant is played.
#[derive(Debug)]
pub enum Stage {
    /// In virtual time, with these settings, and `SIM_*` variables for the options of its run.
    Standalone(Box<kwatt_engine::Settings>, kwatt_formats::Variables),
    /// On a cluster that is started for it.
    Own(Box<kwatt_cluster::Settings>, Tools),
    /// On a cluster that is up.
    Given(Given, Tools),
}

/// A cluster that is up.
#[derive(Debug, Clone)]
pub struct Given {
    /// The way to its API server.
    pub kubeconfig: PathBuf,
    /// Where its kwatt listens, if that is not to be found out.
    pub url: Option<String>,
    /// The speed that its kwatt must have, if any.
    pub speed: Option<f64>,
    /// The chart from which Joulie was installed, if it is at hand.
    pub joulie_chart: Option<PathBuf>,
}

/// What a live run may use besides its cluster.
#[derive(Debug, Clone)]
pub struct Tools {
    /// kwatt's bearer token.
    pub token: Option<String>,
    /// A Prometheus to ask, in place of one that is started for the run.
    pub prometheus: Option<String>,
}

/// Inside a run folder, what has happened. No run begins without it.
pub const LOG: &str = "scenario.log";
/// Inside a variant's folder, kwatt's own result files.
const RESULTS: &str = "results";
/// Inside a variant's folder, the last status of its run.
const STATUS: &str = "run-status.json";
