//! Going over the objects again after a call has failed.

use std::fmt::Display;
use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Whether a pass over the objects has left something undone.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    has_failed: bool,
}

impl Outcome {
    /// Notes that it was not possible to do `what`.
    pub(crate) fn note(&mut self, what: impl Display, error: &kube::Error) {
        // It is routine that an object changes or goes between reading and writing it.
        if matches!(error, kube::Error::Api(status) if [404, 409].contains(&status.code)) {
            self.has_failed = true;
        } else {
            self.warn(what, why(error));
        }
    }

    /// The same, for a failure that is always worth a line in the log.
    pub(crate) fn warn(&mut self, what: impl Display, why: impl Display) {
        self.has_failed = true;
        tracing::warn!("cannot {what}, will try again: {why}");
    }
}

/// Waits that double for as long as passes fail.
#[derive(Debug, Default)]
pub(crate) struct Retry {
    wait: Duration,
}

impl Retry {
    /// Waits until another pass is due. After one that went well, none is.
    pub(crate) async fn after(&mut self, outcome: Outcome) {
        if !outcome.has_failed {
            self.wait = Duration::ZERO;
            return std::future::pending().await;
        }
        self.wait = (2 * self.wait).clamp(FIRST_WAIT, LONGEST_WAIT);
        tokio::time::sleep(self.wait).await;
    }
}

/// An error in the API server's own words, if it has any.
pub(crate) fn why(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}
