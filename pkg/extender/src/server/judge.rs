//! The standalone placer's verdict, on kube-scheduler's scale.

use std::collections::BTreeMap;

use kwatt_model::Text;
use kwatt_sched::{Claim, Pressure, Usage};

use crate::wire::HostPriority;

/// The scheduler breaks ties at random, so only one node gets this.
const WINNER: i64 = 10;
/// For a node that kwatt does not model.
const NEUTRAL: i64 = 5;

/// The modelled nodes, by name.
pub(super) type Census = BTreeMap<Text, Usage>;

pub(super) fn is_open(census: &Census, pod: Claim, name: &str) -> bool {
    census.get(name).is_none_or(|node| pod.accepts(node.tier))
}

/// A score for each of `names`, and the one that the standalone placer would choose.
pub(super) fn rank(
    census: &Census,
    pod: Claim,
    names: &[Text],
) -> (Vec<HostPriority>, Option<Text>) {
    let pressure = Pressure::of(census.values().copied());
    let score = |name: &Text| {
        census
            .get(name)
            .filter(|node| pod.accepts(node.tier))
            .map(|node| pod.score(*node, pressure))
    };
    let scored = names.iter().filter_map(|name| Some((score(name)?, name)));
    let winner = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|best| best.1);
    let priority = |name: &Text| HostPriority {
        host: name.clone(),
        score: match score(name) {
            Some(_) if winner == Some(name) => WINNER,
            Some(score) => ((score / 10.0) as i64).min(WINNER - 1),
            None if census.contains_key(name) => 0,
            None => NEUTRAL,
        },
    };
    (names.iter().map(priority).collect(), winner.cloned())
}
