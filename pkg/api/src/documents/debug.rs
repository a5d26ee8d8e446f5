//! The documents that both the debug routes and the debug files hold.

use std::collections::BTreeMap;

use kwatt_live::{SiteReport, timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::model::Model;
use super::state::NodeState;

#[derive(Debug, Serialize)]
pub(crate) struct Nodes<'a> {
    count: usize,
    nodes: Vec<Entry<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    node: &'a str,
    selected: bool,
    class: &'a str,
    known: bool,
    seen_by_api: bool,
    state: NodeState<'a>,
    model: Model<'a>,
}

pub(crate) fn nodes(site: &SiteReport) -> Nodes<'_> {
    let entries = site.nodes.iter().map(|node| Entry {
        node: &node.name,
        // A node that is not selected is not kept at all.
        selected: true,
        known: true,
        class: &node.snapshot.hardware.identity.class,
        seen_by_api: node.is_listed,
        state: NodeState::of(node),
        model: Model(&node.snapshot.hardware),
    });
    Nodes { count: site.nodes.len(), nodes: entries.collect() }
}

pub(crate) fn energy(site: &SiteReport) -> Value {
    let by_node: BTreeMap<_, _> = (site.nodes.iter())
        .map(|node| (node.name.as_str(), node.snapshot.meter.energy.parts.total().0))
        .collect();
    json!({
        "totalJoules": site.cluster.energy.parts.total().0,
        "byNodeJoules": by_node,
        "lastUpdated": timestamp(site.cluster.time).to_string(),
    })
}
