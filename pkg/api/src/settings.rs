//! The variables that this crate reads.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kwatt_formats::{InputError, Variables};
use kwatt_telemetry::otlp::Resource;

use crate::guard::Token;

/// The folder in which Joulie's tools look for a simulator's files, in every mode.
pub fn debug_folder(variables: &Variables) -> PathBuf {
    variables.path("SIM_DEBUG_PERSIST_DIR").unwrap_or_else(|| "/tmp/joulie-simulator-debug".into())
}

/// How the server records events and keeps its files.
#[derive(Debug, Clone)]
pub struct Settings {
    pub(crate) event_buffer: usize,
    pub(crate) events_shown: usize,
    pub(crate) debug_folder: PathBuf,
    pub(crate) snapshot_interval: Duration,
    pub(crate) row_interval: Duration,
    pub(crate) resource: Resource,
    pub(crate) token: Option<Token>,
}

impl Settings {
    /// Reads and checks them.
    pub fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let count = |name, default: i64| {
            let count = variables.parse(name, "a whole number", |text| text.parse().ok())?;
            Ok::<_, InputError>(usize::try_from(count.unwrap_or(default)).unwrap_or(0))
        };
        let interval = |name, seconds| {
            let span = variables.interval(name)?;
            Ok::<_, InputError>(span.map_or(Duration::from_secs(seconds), |it| it.as_duration()))
        };
        Ok(Self {
            event_buffer: count("SIM_EVENT_BUFFER", 300)?,
            events_shown: match count("SIM_DEBUG_EVENT_LIMIT", 200)? {
                0 => usize::MAX,
                limit => limit,
            },
            debug_folder: debug_folder(variables),
            snapshot_interval: interval("SIM_DEBUG_SNAPSHOT_INTERVAL", 5)?,
            row_interval: interval("SIM_WORKLOAD_TICK", 1)?,
            resource: Resource::from_variables(variables),
            token: Token::from_variables(variables)?,
        })
    }

    /// Where the debug files go.
    pub fn debug_folder(&self) -> &Path {
        &self.debug_folder
    }
}
