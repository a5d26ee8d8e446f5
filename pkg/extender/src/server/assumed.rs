//! Pods that have been sent to a node, and that the watch has not yet shown there.
//!
//! The scheduler asks about the next pod before it has bound the last. Without these, a whole burst
//! would be sent to the node that was emptiest when it began.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use kwatt_model::{Cores, Text};
use tokio::time::Instant;

use super::judge::Census;

/// A pod that takes longer to show up has probably gone elsewhere.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct Assumed(BTreeMap<Text, Inbound>);

/// What is on its way to one node.
#[derive(Debug)]
struct Inbound {
    /// What the node's pods requested at the last look.
    seen: Cores,
    /// Oldest first.
    pods: VecDeque<Sent>,
}

#[derive(Debug)]
struct Sent {
    uid: String,
    cores: Cores,
    at: Instant,
}

impl Assumed {
    pub(super) fn expect(
        &mut self,
        uid: &str,
        cores: Cores,
        node: Text,
        seen: &Census,
        now: Instant,
    ) {
        let Some(usage) = seen.get(&node) else { return };
        let nothing = Inbound { seen: usage.requested, pods: VecDeque::new() };
        self.0.entry(node).or_insert(nothing).pods.push_back(Sent {
            uid: uid.into(),
            cores,
            at: now,
        });
    }

    /// Forgets the pods that have arrived, those that are overdue, and the one that is being asked
    /// about again.
    pub(super) fn review(&mut self, seen: &Census, asking: Option<&str>, now: Instant) {
        self.0.retain(|node, inbound| {
            let Some(usage) = seen.get(node) else { return false };
            inbound.pods.retain(|pod| now - pod.at < PATIENCE && asking != Some(&pod.uid));
            inbound.note(usage.requested);
            !inbound.pods.is_empty()
        });
    }

    pub(super) fn added_to(&self, mut census: Census) -> Census {
        for (node, inbound) in &self.0 {
            if let Some(usage) = census.get_mut(node) {
                usage.requested = usage.requested + inbound.pods.iter().map(|pod| pod.cores).sum();
            }
        }
        census
    }
}

impl Inbound {
    /// Takes a change in the node's requests for the arrival of the oldest pod, and of as many more
    /// as the growth covers. Even a fall may hide an arrival, behind a pod that has ended.
    fn note(&mut self, requested: Cores) {
        if requested != self.seen {
            let mut growth = requested - self.seen;
            while let Some(pod) = self.pods.pop_front() {
                growth = growth - pod.cores;
                if growth == Cores::ZERO {
                    break;
                }
            }
        }
        self.seen = requested;
    }
}
