//! One warning for a failure that repeats.

use std::fmt::Display;

/// Warns when an action begins to fail, and not again until it has worked.
#[derive(Debug)]
pub struct Trouble {
    action: String,
    is_known: bool,
}

impl Trouble {
    /// For an action that reads well after "cannot".
    pub fn with(action: String) -> Self {
        Self { action, is_known: false }
    }

    /// Takes how one more try went.
    pub fn note(&mut self, outcome: Result<(), impl Display>) {
        if let (Err(error), false) = (&outcome, self.is_known) {
            tracing::warn!("cannot {}: {error}", self.action);
        }
        self.is_known = outcome.is_err();
    }
}
