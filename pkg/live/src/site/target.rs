//! Which Nodes a run is aimed at.

use std::collections::BTreeSet;

use kwatt_model::Labels;
use kwatt_workload::{Engine, NodeShape, Options, Target};

use super::Site;
use super::node::{Node, POOL_LABELS};

impl Site {
    /// The fake Nodes that a run is aimed at: without a selector, the emulated ones if there are
    /// any. `None` if its selector rules them all out.
    pub(crate) fn target(&self, options: &Options) -> Option<Target> {
        let wanted = options
            .node_selector
            .iter()
            .flatten()
            .filter(|(key, _)| POOL_LABELS.contains(&key.as_str()));
        let is_wanted = |node: &&Node| {
            wanted.clone().all(|(key, value)| node.pool_labels.get(key) == Some(value))
        };
        let all_fake = self.nodes.values().filter(|node| node.is_fake);
        let mut fake: Vec<_> = all_fake.clone().filter(is_wanted).collect();
        if options.node_selector.is_none() && fake.iter().any(|node| node.is_emulated()) {
            fake.retain(|node| node.is_emulated());
        }
        if fake.is_empty() && all_fake.count() > 0 {
            return None;
        }
        let shared = |key: &str| {
            let values: BTreeSet<_> = fake.iter().map(|node| node.pool_labels.get(key)).collect();
            let value = values.first().copied().flatten().filter(|_| values.len() == 1)?;
            Some(Labels::from([(key.to_owned(), value.clone())]))
        };
        let [cluster, kind, _] = POOL_LABELS.map(shared);
        let joulies = Labels::from([("type".into(), "kwok".into())]);
        let selector = match options.engine {
            Engine::Legacy if fake.is_empty() => Some(joulies),
            Engine::Legacy => kind.or(cluster),
            Engine::V1 => cluster.or(kind),
        };
        Some(Target {
            selector: selector.unwrap_or_default(),
            shape: NodeShape::of(fake.iter().map(|node| &node.host.node)),
        })
    }
}
