//! Pods that have been sent to a node, and that the watch has not yet shown there.
//!
//! The scheduler asks about the next pod before it has bound the last. Without these, a whole burst
//! would be sent to the node that was emptiest when it began.

use std::collections::BTreeMap;
use std::time::Duration;

use kwatt_model::{Cores, Text};
use tokio::time::Instant;

use super::judge::Census;

/// A pod that takes longer to show up is probably not being bound at all.
const PATIENCE: Duration = Duration::from_secs(2);

/// By the pod's UID.
#[derive(Debug, Default)]
pub(super) struct Assumed(BTreeMap<String, Sent>);

#[derive(Debug)]
struct Sent {
    node: Text,
    cores: Cores,
    at: Instant,
}

impl Assumed {
    pub(super) fn expect(&mut self, uid: &str, cores: Cores, node: Text, at: Instant) {
        self.0.insert(uid.into(), Sent { node, cores, at });
    }

    pub(super) fn uids(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Forgets these pods, and those that are overdue.
    pub(super) fn forget<'a>(&mut self, uids: impl IntoIterator<Item = &'a String>, now: Instant) {
        uids.into_iter().for_each(|uid| _ = self.0.remove(uid));
        self.0.retain(|_, pod| now - pod.at < PATIENCE);
    }

    pub(super) fn added_to(&self, mut census: Census) -> Census {
        for Sent { node, cores, .. } in self.0.values() {
            if let Some(usage) = census.get_mut(node) {
                usage.requested = usage.requested + *cores;
            }
        }
        census
    }
}
